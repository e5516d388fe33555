"""The tables that the terminal and the report share, as cells of text."""

from dataclasses import dataclass

import numpy as np

from biasvar.models.local.smooth import Smooth
from biasvar.present import diagnosis_words, words
from biasvar.present.formats import change, number, setting, span, with_span, without_dust
from biasvar.study.comparison import Comparison, ComplexityCurve
from biasvar.study.decompose.analysis import Decomposition
from biasvar.study.decompose.learning_curve import LearningCurve
from biasvar.study.diagnosis import Diagnosis
from biasvar.study.inference.estimate import Estimate
from biasvar.study.simulation.simulate import Simulation

INTERVAL = "95% interval"
_DUST = 1e-9
_SMOOTH_ROWS = 11


@dataclass(frozen=True)
class Grid:
    """The first column names the row, and the others hold numbers."""

    header: list[str]
    rows: list[list[str]]


@dataclass(frozen=True)
class Step:
    """A term or a total. A total has no share of the error, nor has a shift that is not sure."""

    key: str
    name: str
    estimate: Estimate
    share: float | None = None

    @property
    def is_total(self) -> bool:
        return self.share is None and self.key != "shift"


@dataclass(frozen=True)
class Entry:
    """One model of a comparison or a complexity curve."""

    name: str
    result: Decomposition
    gap: Estimate
    best: bool

    @property
    def median(self) -> float | None:
        """What stands for the risk, if that has no stable mean."""
        result = self.result
        if isinstance(result, Simulation) and result.heavy_tailed:
            return result.risk_quantiles[0.5]
        return None


def steps(result: Decomposition) -> list[Step]:
    result = without_dust(result)
    terms = [(key, name, getattr(result, key)) for key, name in words.term_names(result).items()]
    found = [Step(key, name, term, words.share(result, term)) for key, name, term in terms]
    found.append(Step("risk", words.RISK, result.risk))
    if isinstance(result, Diagnosis) and result.shift and result.deployed_error:
        share = words.share(result, result.shift) if words.sure_shift(result) else None
        found.append(Step("shift", "shift", result.shift, share))
        found.append(Step("deployed_error", words.IN_USE, result.deployed_error))
    return [*found, Step("train_error", words.TRAINING, result.train_error)]


def entries(contest: Comparison | ComplexityCurve) -> list[Entry]:
    if isinstance(contest, Comparison):
        names, best = list(contest.results), contest.best
        results, gaps = [contest[name] for name in names], [contest.differences[n] for n in names]
    else:
        names, best = [setting(value) for value in contest.values], setting(contest.best)
        results, gaps = list(contest.results), list(contest.differences)
    return [
        Entry(name, without_dust(result), gap, name == best)
        for name, result, gap in zip(names, results, gaps, strict=True)
    ]


def contest(result: Comparison | ComplexityCurve) -> Grid:
    def row(entry: Entry) -> list[str]:
        split = entry.result
        terms = split.risk, split.noise, split.bias2, split.variance, split.train_error
        risk, noise, bias2, variance, training = (number(term.value) for term in terms)
        gap = "best" if entry.best else with_span(entry.gap)
        if entry.median is not None:
            risk, bias2, variance = f"median {number(entry.median)}", "?", "?"
            gap = "no stable mean"
        score = [number(split.score.value)] if split.score else []
        return [entry.name, risk, gap, noise, bias2, variance, training, *score]

    title = "model" if isinstance(result, Comparison) else words.parameter(result)
    found = entries(result)
    terms = words.term_names(found[0].result).values()
    header = [title, "error", "above the best (95%)", *terms, "training"]
    header += filter(None, [found[0].result.scoring])
    return Grid(header, [row(entry) for entry in found])


def remedies(dx: Diagnosis) -> Grid:
    measure = dx.scoring or "the AUC"
    rows = [
        [remedy.description, change(diagnosis_words.remedy_change(remedy))]
        + [_signed(gain) for gain in [remedy.score_gain or remedy.auc_gain] if gain]
        for remedy in dx.remedies
    ]
    header = ["change tried", f"effect on the error ({INTERVAL})", f"on {measure}"]
    return Grid(header[: len(rows[0])], rows)


def _signed(gain: Estimate) -> str:
    """All three numbers get the decimals that the largest needs."""
    ends = gain.value, gain.low, gain.high
    decimals = int(np.clip(1 - np.floor(np.log10(max(map(abs, ends)) or 1)), 0, 6))
    value, low, high = (f"{end:+z,.{decimals}f}".replace("-", "−") for end in ends)
    return f"{value} ({low} to {high})" if any(ends) else "0"


def learning(curve: LearningCurve) -> Grid:
    points = [(f"{size:,}", risk) for size, risk in zip(curve.sizes, curve.risks, strict=True)]
    points += [(f"{ahead.rows:,} (forecast)", ahead.risk) for ahead in curve.outlook]
    points.append(("noise floor", curve.noise))
    rows = [[name, number(risk.value), span(risk)] for name, risk in points]
    return Grid(["training rows", curve.loss_words.label, INTERVAL], rows)


def along(smooth: Smooth) -> Grid:
    """The fit and its band at a few x, evenly spread over the rows."""
    distinct = np.unique(smooth.x, return_index=True)[1]
    shown = distinct[np.unique(np.linspace(0, len(distinct) - 1, _SMOOTH_ROWS).round().astype(int))]
    # Three digits of the band's width are all that it can vouch for.
    widths = smooth.high - smooth.low if smooth.has_band else np.abs(smooth.y - smooth.fit)
    width = max(float(np.median(widths)), 1e-6 * np.abs(smooth.fit).max(), 1e-99)
    decimals = max(0, 2 - int(np.floor(np.log10(width))))
    style = f"z,.{decimals}f" if decimals < 9 and width < 1e12 else ".6g"
    rows = [
        [
            str(smooth.x[row].item()) if smooth.unit else f"{smooth.x[row]:.13g}",
            format(smooth.fit[row], style),
            f"{smooth.low[row]:{style}} to {smooth.high[row]:{style}}",
        ]
        for row in shown
    ]
    columns = 3 if smooth.has_band else 2
    return Grid([smooth.x_name, "fit", smooth.band][:columns], [row[:columns] for row in rows])


def simulated_coefficients(result: Simulation) -> Grid | None:
    if (coef := result.coefficients) is None or result.heavy_tailed:
        return None
    # Each coefficient has its own units, so each is its own yardstick, unless nothing varies.
    scale = np.maximum(np.abs(coef.truth), np.sqrt(coef.mse))
    if coef.total_mse <= (_DUST * scale.max()) ** 2:
        scale = np.full_like(scale, _DUST**0.5 * scale.max())
    least = _DUST * scale
    columns = [np.where(np.abs(each) > least, each, 0) for each in (coef.truth, coef.bias)]
    columns += [np.where(each > least**2, each, 0) for each in (coef.variance, coef.mse)]
    rows = zip(words.input_names(result, coef.terms), *columns, strict=True)
    return Grid(
        ["coefficient", "truth", "bias", "variance", "mean squared error"],
        [[term, *map(number, numbers)] for term, *numbers in rows],
    )
