"""The sentences that the terminal and the report share."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from biasvar.models.local_smooth import Smooth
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
from biasvar.study.comparison import Comparison, ComplexityCurve
from biasvar.study.curves import LearningCurve
from biasvar.study.decomposition import Decomposition
from biasvar.study.diagnosis import Diagnosis
from biasvar.study.estimate import Estimate
from biasvar.study.noise import NoiseFloor
from biasvar.study.remedies import Remedy
from biasvar.study.simulation import Simulation

LOSS_NAMES = {
    "squared": "mean squared error",
    "brier": "Brier score",
    "log": "log loss",
    "zero_one": "error rate",
}
RISK, IN_USE, TRAINING = "expected error", "error in use", "training error"
NO_STABLE_MEAN = (
    "Heavy tails: a few wild fits make most of the error. Go by its median, not its mean."
)
_WORTH_HAVING = 0.05  # of the error


def is_wild(result: Decomposition) -> bool:
    """Whether a simulation's means are too unstable to show."""
    return isinstance(result, Simulation) and result.heavy_tailed


def term_names(result: Decomposition) -> dict[str, str]:
    """0-1 loss has no split of its own, so its terms are effects on the error rate."""
    if result.loss == "zero_one":
        return {"noise": "noise", "bias2": "effect of bias", "variance": "effect of variance"}
    return {"noise": "noise", "bias2": "bias²", "variance": "variance"}


def share(result: Decomposition, term: Estimate) -> float:
    """Shares are of the risk, plus the shift where that adds to it."""
    shift = result.shift if isinstance(result, Diagnosis) else None
    return term.value / ((result.risk.value + (max(shift.value, 0) if shift else 0)) or 1.0)


def task(result: Decomposition | LearningCurve) -> str:
    return f"predicting {result.target}: {result.rows:,} rows, {LOSS_NAMES[result.loss]}"


def subject(result: Decomposition | LearningCurve) -> str:
    return f"{model_label(result.model)} {task(result)}"


def headline(dx: Diagnosis) -> str:
    noise, bias, variance = (percent(share(dx, t)) for t in (dx.noise, dx.bias2, dx.variance))
    if dx.noise_is_bound:
        noise, bias = f"at most {noise}", "possibly none" if bias == "0%" else f"at least {bias}"
    shift = percent(share(dx, dx.shift)) if dx.shift and dx.shift.value > 0 else ""
    match dx.verdict:
        case "bias":
            return f"Too simple for this data: bias is {bias} of the error."
        case "variance":
            return f"Too sensitive to its training rows: variance is {variance} of the error."
        case "shift":
            return f"The data changed: shift is {shift} of the error in use."
        case "noise" if dx.exact:
            return "The model is exact on this data, up to rounding."
        case "noise":
            return f"Close to the best that these columns allow: noise is {noise} of the error."
    return (
        f"Unclear: bias is {bias} of the error, variance {variance}"
        f"{f', shift {shift}' if shift else ''}, and no one cause stands out beyond doubt."
    )


def split_headline(result: Decomposition) -> str:
    """For a split with no verdict."""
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
    """Say the error in the target's own units, or as a share of rows, where the loss has such."""
    # Under heavy tails the root mean square is far from a typical miss.
    if result.heavy_tailed or result.exact or result.loss not in ("squared", "zero_one"):
        return []
    squared, noise = result.loss == "squared", without_dust(result).noise

    def plain(error: Estimate) -> str:
        return number(math.sqrt(error.value)) if squared else f"{100 * error.value:.1f}%"

    in_use = result.deployed_error if isinstance(result, Diagnosis) else None
    later = f", and {'by' if squared else 'on'} {plain(in_use)} in use" if in_use else ""
    floor = f"about {plain(noise)} or less" if result.noise_is_bound else plain(noise)
    if squared:
        return [
            f"{model} typically misses {result.target} by {plain(result.risk)} (root mean square)"
            f"{later}. The best possible one would miss by {floor}."
        ]
    return [
        f"{model} is wrong on {plain(result.risk)} of new rows{later}. "
        f"The best possible one would be wrong on {floor}."
    ]


def noise_headline(noise: Estimate) -> str:
    loss = LOSS_NAMES[noise.loss] if isinstance(noise, NoiseFloor) else "error"
    return f"The least {loss} that these columns allow is {with_span(noise)}."


def outlook(curve: LearningCurve) -> str:
    furthest = curve.outlook[-1].change
    if -furthest.value >= _WORTH_HAVING:
        answer = "should help"
    else:
        answer = "are unlikely to help" if -furthest.low >= _WORTH_HAVING else "will not help"
    changes = (f"{o.rows // curve.rows}× the rows: {change(o.change)}" for o in curve.outlook)
    return f"More rows {answer}. Effect of {'; '.join(changes)}."


def remedy_change(remedy: Remedy) -> Estimate:
    return Estimate(-remedy.share.value, -remedy.share.high, -remedy.share.low)


def best_remedy(dx: Diagnosis) -> Remedy | None:
    """The one to recommend, if any. Wild errors widen every interval, so there a gain is enough."""
    best = dx.remedies[0] if dx.remedies else None
    return best if best and (best.gain.value if dx.heavy_tailed else best.gain.low) > 0 else None


def advice(dx: Diagnosis) -> list[str]:
    if dx.verdict == "noise" and dx.exact:
        return []
    sentences = []
    if dx.verdict == "shift" and dx.shift_causes:
        relation = dx.shift_causes.relation
        sentences.append(
            "Retrain on recent rows: the old ones teach a relation that no longer holds."
            if relation and relation.value > dx.shift_causes.inputs.value
            else "Train on rows like the new ones: the model is weak where the inputs now lie."
        )
    if dx.verdict == "noise":
        sentences.append("Another model would gain little. Only new columns can lower the noise.")
    if best := best_remedy(dx):
        sure = best.gain.low > 0
        value, low, high = map(percent, (best.share.value, best.share.low, best.share.high))
        gain = f", which lowers the error by {value} ({low} to {high})" if sure else ""
        start = "" if sure else "Make it steadier. "
        sentences.append(f"{start}Best change tried: {best.description}{gain}.")
    elif dx.remedies:
        sentences.append("None of the changes tried lowered the error beyond chance.")
    elif dx.verdict == "bias":
        sentences.append("Try a more flexible model: curves, interactions or a weaker penalty.")
    elif dx.verdict == "variance" or (dx.heavy_tailed and dx.variance.value > dx.noise.value):
        sentences.append("Try a steadier model: fewer terms, a stronger penalty or averaging.")
    # The forecast is for more rows like the old ones, which is no answer to a shift.
    return sentences if dx.verdict == "shift" else [*sentences, outlook(dx.curve)]


def shift_story(dx: Diagnosis) -> list[str]:
    if not (dx.shift and (causes := dx.shift_causes)):
        return []
    rows = f"{causes.rows:,} {'later' if causes.source == 'time' else 'deployed'} rows"
    if causes.relation is None:
        story = (
            f"The {rows} have no labels, so the shift is only what their inputs imply, within the "
            "old range. A changed relation cannot be seen."
        )
    elif dx.shift.low > 0:
        story = (
            f"On {rows} the error is higher by {number(dx.shift.value)}: "
            f"{with_span(causes.inputs)} because the inputs moved, and "
            f"{with_span(causes.relation)} because their relation to {dx.target} changed."
        )
    elif dx.shift.high < 0:
        story = f"On {rows} the error is lower by {number(-dx.shift.value)}."
    else:
        story = f"On {rows} the error differs by {with_span(dx.shift)}, which may be chance."
    sentences = [story]
    if causes.moved:
        outside = f" {percent(causes.outside)} of those rows lie outside the old range."
        sentences.append(
            f"Columns that moved: {listed([moved.column for moved in causes.moved])}."
            + (outside if causes.outside >= 0.01 else "")
        )
    if not causes.comparable:
        sentences.append(
            "Too many of them are unlike any old row, "
            + (
                "so the error there could be far higher. Label some to find out."
                if causes.relation is None
                else "so a changed relation cannot be told from the move itself."
            )
        )
    if causes.changed:
        sentences.append(f"The relation changed along {listed(causes.changed)}.")
    return sentences


def hotspots(dx: Diagnosis) -> list[str]:
    sentences = []
    for term in () if dx.exact else ("bias2", "variance"):
        total = getattr(dx, term).value
        profile = next((p for p in dx.profiles if term in p.uneven), None)
        if profile and total > 2 * _WORTH_HAVING * dx.risk.value:
            worst = max(profile.regions, key=lambda r: (getattr(r, term) - total) * r.share_of_rows)
            if getattr(worst, term) >= 1.5 * total:
                sentences.append(
                    f"{term_names(dx)[term].capitalize()} is highest where {profile.column} is "
                    f"{worst.label}: {getattr(worst, term) / total:.1f}× its average."
                )
    return sentences


def caveats(result: Decomposition) -> list[str]:
    sentences = []
    if result.noise_is_bound and not result.exact:
        sentences.append(
            "Bias and noise cannot be fully told apart with these rows. Read the figures as "
            "noise at most, bias² at least. The intervals allow for it."
        )
    if result.heavy_tailed and not result.exact:
        rough = "A few rows make much of the error, so every figure here is rough."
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


def shared_caveats(results: Iterable[Decomposition], notes: tuple[str, ...]) -> list[str]:
    own = (caveats(replace(result, notes=())) for result in results)
    return [*dict.fromkeys(sentence for sentences in own for sentence in sentences), *notes]


def comparison_headline(result: Comparison) -> str:
    close = [
        name
        for name, gap in result.differences.items()
        if gap.low <= 0 and name != result.best and not is_wild(result[name])
    ]
    doubt = f", but chance could explain its lead over {listed(close)}" if close else ""
    return f"{result.best} has the lowest error{doubt}."


def parameter(curve: ComplexityCurve) -> str:
    return curve.parameter.rpartition("__")[2]


def complexity_headline(curve: ComplexityCurve) -> str:
    best, simplest = (f"{parameter(curve)}={setting(v)}" for v in (curve.best, curve.simplest))
    simpler = "" if simplest == best else f" {simplest} is simpler, and as good."
    return f"The error is lowest at {best}.{simpler}"


def sweep_advice(curve: ComplexityCurve) -> list[str]:
    """The most flexible model is the one that fits its training rows best."""
    freest = min(curve.results, key=lambda result: result.train_error.value)
    best = curve.results[curve.values.index(curve.best)]
    if best is not freest or curve.simplest != curve.best or len(curve.values) < 2:
        return []
    return ["That is the most flexible value tried, so one beyond it may be better still."]


def bandwidth(smooth: Smooth) -> str:
    """One radius, or the range of one that varies, with its unit."""
    ends = dict.fromkeys(f"{end(smooth.bandwidth):.4g}" for end in (np.min, np.max))
    return " ".join([" to ".join(f"{float(end):,.12g}" for end in ends), smooth.unit]).strip()


def input_names(result: Decomposition, names: Iterable[str]) -> list[str]:
    """An array's only column is x0 to the models, and x to a reader."""
    return [name.replace("x0", "x") if result.features == ("x0",) else name for name in names]
