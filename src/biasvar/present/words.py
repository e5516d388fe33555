"""The sentences that the terminal and the report share."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from biasvar.models.local.smooth import Smooth
from biasvar.present.formats import (
    change,
    listed,
    model_label,
    number,
    percent,
    setting,
    with_span,
    without_dust,
)
from biasvar.present.score_words import best_by_score, classes, score, score_outlook
from biasvar.study.comparison import Comparison, ComplexityCurve
from biasvar.study.decompose.analysis import Decomposition
from biasvar.study.decompose.learning_curve import LearningCurve
from biasvar.study.decompose.terms import WORTH_HAVING
from biasvar.study.diagnosis import Diagnosis
from biasvar.study.inference.estimate import Estimate
from biasvar.study.noise.floor import NoiseFloor
from biasvar.study.simulation.simulate import Simulation

RISK, IN_USE, TRAINING = "expected error", "error in use", "training error"
NO_STABLE_MEAN = (
    "Heavy tails: a few wild fits make most of the error. Go by its median, not its mean."
)


def is_wild(result: Decomposition) -> bool:
    """Whether a simulation's means are too unstable to show."""
    return isinstance(result, Simulation) and result.heavy_tailed


def term_names(result: Decomposition) -> dict[str, str]:
    """Where a loss has no split of its own, its terms are effects on the error."""
    if result.loss_words.signed:
        return {"noise": "noise", "bias2": "effect of bias", "variance": "effect of variance"}
    return {"noise": "noise", "bias2": "bias²", "variance": "variance"}


def sure_shift(result: Decomposition) -> float:
    """The shift where chance cannot explain it, and else 0, as the verdict counts it."""
    shift = result.shift if isinstance(result, Diagnosis) else None
    return shift.value if shift and shift.low > 0 else 0.0


def share(result: Decomposition, term: Estimate) -> float:
    """Shares are of the risk, plus a sure shift."""
    return term.value / ((result.risk.value + sure_shift(result)) or 1.0)


def task(result: Decomposition | LearningCurve) -> str:
    return f"predicting {result.target}: {result.rows:,} rows, {result.loss_words.label}"


def subject(result: Decomposition | LearningCurve) -> str:
    return f"{model_label(result.model)} {task(result)}"


def split_headline(result: Decomposition) -> str:
    """For a split with no verdict."""
    result = without_dust(result)
    if is_wild(result):
        return NO_STABLE_MEAN
    if result.exact:
        return "The model is exact, up to rounding."
    shares = [
        f"{percent(share(result, getattr(result, term)))} {name}"
        for term, name in term_names(result).items()
    ]
    return f"The {RISK} is {number(result.risk.value)}: {listed(shares)}."


def in_plain_units(result: Decomposition, model: str = "The model") -> list[str]:
    about_classes = classes(result) if isinstance(result, Diagnosis) else []
    return [*_in_own_units(result, model), *score(result), *about_classes]


def _in_own_units(result: Decomposition, model: str) -> list[str]:
    """Say the error in the target's own units, or as a share of rows, where the loss has such."""
    # Under heavy tails the root mean square is far from a typical miss.
    if result.heavy_tailed or result.exact or not result.loss_words.plain:
        return []
    squared, noise = result.loss_words.plain == "root", without_dust(result).noise

    def plain(error: float) -> str:
        return number(math.sqrt(error)) if squared else f"{min(error, 1):.1%}"

    risk = plain(result.risk.value)

    later = ""
    if isinstance(result, Diagnosis) and result.deployed_error and result.shift_causes:
        in_use = f", and {'by' if squared else 'on'} {plain(result.deployed_error.value)} in use"
        later = in_use if result.shift_causes.relation else ""  # without labels it is not known
    floor = plain(noise.value)
    if plain(noise.low) != plain(noise.high):
        floor += f" ({plain(noise.low)} to {plain(noise.high)})"
    if squared:
        return [
            f"{model} typically misses {result.target} by {risk} (root mean square)"
            f"{later}. The best possible one would miss by {floor}."
        ]
    return [
        f"{model} is wrong on {risk} of new rows{later}. "
        f"The best possible one would be wrong on {floor}."
    ]


def noise_headline(noise: Estimate) -> str:
    loss = noise.loss_words.label if isinstance(noise, NoiseFloor) else "error"
    return f"The least {loss} that these columns allow is {with_span(noise)}."


def outlook(curve: LearningCurve) -> str:
    furthest = curve.outlook[-1].change
    likely, most = (round(-100 * end) / 100 for end in (furthest.value, furthest.low))  # as shown
    if likely > WORTH_HAVING:
        answer = "should help" if furthest.high < 0 else "may help"
    else:
        answer = "are unlikely to help much" if most >= WORTH_HAVING else "will not help much"
    changes = (f"{o.rows // curve.rows}× the rows: {change(o.change)}" for o in curve.outlook)
    text = f"More rows {answer}. Effect of {'; '.join(changes)}."
    if curve.outlook[-1].risk.high < curve.noise.value:
        text += " That is below the noise shown, which may be too high."
    return " ".join([text, *score_outlook(curve)])


def caveats(result: Decomposition) -> list[str]:
    sentences = []
    if result.noise_is_bound and not result.exact:
        sentences.append(
            "Bias and noise cannot be fully told apart with these rows: some of the noise may be "
            "bias. The intervals allow for it."
        )
    if result.heavy_tailed and not result.exact:
        units = {"time": "stretches of time", "groups": "groups"}
        few = " or ".join(unit for name, unit in units.items() if name in result.options) or "rows"
        rough = f"A few {few} make much of the error, so the figures are rough."
        sentences.append(NO_STABLE_MEAN if is_wild(result) else rough)
    return [*sentences, *result.notes]


def risk_quantiles(result: Simulation) -> list[str]:
    if result.exact:
        return []
    low, _, median, _, high = map(number, result.risk_quantiles.values())
    noise = f" The noise is {number(result.noise.value)}." if result.heavy_tailed else ""
    return [
        f"Over {result.rounds:,} training sets, one fit's error has median {median}; "
        f"nine in ten lie from {low} to {high}.{noise}"
    ]


def shared_caveats(contest: Comparison | ComplexityCurve) -> list[str]:
    """A caveat that holds for only some of the models names them."""
    if isinstance(contest, Comparison):
        results = contest.results
    else:
        labels = (choice(contest, value) for value in contest.values)
        results = dict(zip(labels, contest.results, strict=True))
    holders: dict[str, list[str]] = {}
    for name, result in results.items():
        for sentence in caveats(replace(result, notes=())):
            holders.setdefault(sentence, []).append(name)
    named = (
        sentence if len(names) == len(results) else f"{listed(names)}: {sentence}"
        for sentence, names in holders.items()
    )
    return [*named, *contest.notes]


def contest_headline(result: Comparison | ComplexityCurve) -> str:
    if isinstance(result, Comparison):
        names = list(result.results)
    else:
        names = [choice(result, value) for value in result.values]
    return " ".join([_lowest_error(result), *best_by_score(result, names)])


def _lowest_error(result: Comparison | ComplexityCurve) -> str:
    if isinstance(result, ComplexityCurve):
        best, simplest = (choice(result, value) for value in (result.best, result.simplest))
        simpler = "" if simplest == best else f" {simplest} is simpler, and within chance of it."
        return f"The error is lowest at {best}.{simpler}"
    close = [
        name
        for name, gap in result.differences.items()
        if gap.low <= 0 and name != result.best and not is_wild(result[name])
    ]
    doubt = f", but chance could explain its lead over {listed(close)}" if close else ""
    return f"{result.best} has the lowest error{doubt}."


def parameter(curve: ComplexityCurve) -> str:
    return curve.parameter.rpartition("__")[2]


def choice(curve: ComplexityCurve, value: object) -> str:
    return f"{parameter(curve)}={setting(value)}"


def sweep_advice(curve: ComplexityCurve) -> list[str]:
    """The most flexible model is the one that fits its training rows best."""
    best = curve.results[curve.values.index(curve.best)]
    others = [result.train_error.value for result in curve.results if result is not best]
    if not others or curve.simplest != curve.best or min(others) <= best.train_error.value:
        return []
    numbers = [value for value in curve.values if type(value) in (int, float)]
    if not numbers or curve.best not in (min(numbers), max(numbers)):
        return []
    return ["That is the most flexible value tried, so any beyond it may be better still."]


def bandwidth(smooth: Smooth) -> str:
    """One radius, or the range of one that varies, with its unit."""
    ends = dict.fromkeys(f"{end(smooth.bandwidth):.4g}" for end in (np.min, np.max))
    return " ".join([" to ".join(f"{float(end):,.12g}" for end in ends), smooth.unit]).strip()


def input_names(result: Decomposition, names: Iterable[str]) -> list[str]:
    """An array's only column is x0 to the models, and x to a reader."""
    return [name.replace("x0", "x") if result.features == ("x0",) else name for name in names]
