"""The sentences of a diagnosis, which the terminal and the report share."""

from collections.abc import Iterable
from dataclasses import replace

from biasvar.study.comparison import Comparison, ComplexityCurve
from biasvar.study.curves import LearningCurve
from biasvar.study.decomposition import Decomposition
from biasvar.study.diagnosis import Diagnosis
from biasvar.study.estimate import Estimate
from biasvar.study.remedies import Remedy
from biasvar.study.simulation import Simulation

LOSS_NAMES = {
    "squared": "mean squared error",
    "brier": "Brier score",
    "log": "log loss",
    "zero_one": "error rate",
}
NO_STABLE_MEAN = (
    "Heavy tails: rare, wild fits make most of the error, so its mean is not stable. "
    "Go by the quantiles."
)
_WORTH_HAVING = 0.05  # of the error


def number(value: float) -> str:
    if 999.5 <= abs(value) < 1e9:
        return f"{float(f'{value:.3g}'):,.0f}".replace("-", "−")
    return f"{value + 0.0:#.3g}".rstrip(".").replace("-", "−") if value else "0"


def span(estimate: Estimate) -> str:
    return f"{number(estimate.low)} to {number(estimate.high)}"


def percent(share: float, signed: bool = False) -> str:
    rounded = round(100 * share)
    if abs(rounded) >= 100_000:
        return f"{'+' if signed and rounded > 0 else ''}{number(100 * share)}%"
    return f"{rounded:{'+' if signed and rounded else ''},}%".replace("-", "−")


def change(estimate: Estimate) -> str:
    low, high = (percent(end, True) for end in (estimate.low, estimate.high))
    return percent(estimate.value, True) + ("" if low == high else f" ({low[:-1]} to {high[:-1]})")


def remedy_change(remedy: Remedy) -> str:
    return change(Estimate(-remedy.share.value, -remedy.share.high, -remedy.share.low))


def listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def term_names(result: Decomposition) -> dict[str, str]:
    """0-1 loss has no split of its own, so its terms are effects on the error rate."""
    if result.loss == "zero_one":
        return {"noise": "Bayes error", "bias2": "effect of bias", "variance": "effect of variance"}
    return {"noise": "noise", "bias2": "bias²", "variance": "variance"}


def whole_error(result: Decomposition) -> float:
    """What shares are shares of: the risk, plus the shift where that adds to it."""
    shift = result.shift if isinstance(result, Diagnosis) else None
    return (result.risk.value + (max(shift.value, 0) if shift else 0)) or 1.0


def subject(result: Decomposition) -> str:
    return (
        f"{result.model} predicting {result.target}: {result.rows:,} rows, "
        f"{LOSS_NAMES[result.loss]}"
    )


def headline(dx: Diagnosis) -> str:
    def share(term: Estimate) -> str:
        return percent(term.value / whole_error(dx))

    at_least, at_most = ("at least ", "at most ") if dx.noise_is_bound else ("", "")
    match dx.verdict:
        case "bias":
            return f"Too simple for this data: bias is {at_least}{share(dx.bias2)} of the error."
        case "variance":
            return f"Too sensitive to its training rows: variance is {share(dx.variance)} of the error."
        case "shift" if dx.shift:
            return f"The data changed: shift is {share(dx.shift)} of the error in use."
        case "noise" if dx.risk.value <= 1e-16 * dx.constant_risk.value:
            return "The model is exact on this data, up to rounding."
        case "noise":
            return f"Close to the best that these columns allow: noise is {at_most}{share(dx.noise)} of the error."
    shift = f", shift {share(dx.shift)}" if dx.shift and dx.shift.value > 0 else ""
    return (
        f"Unclear: bias is {at_least}{share(dx.bias2)} of the error, variance "
        f"{share(dx.variance)}{shift}, and the intervals do not single one out."
    )


def outlook(curve: LearningCurve) -> str:
    figures = "; ".join(
        f"{o.rows // curve.rows}× the rows: {change(o.change)}" for o in curve.outlook
    )
    furthest = curve.outlook[-1].change
    if -furthest.value >= _WORTH_HAVING:
        return f"More rows should help. {figures}."
    return (
        f"More rows will {'hardly' if -furthest.low >= _WORTH_HAVING else 'not'} help. {figures}."
    )


def advice(dx: Diagnosis) -> list[str]:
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
    if dx.remedies and dx.remedies[0].gain.low > 0:
        best = dx.remedies[0]
        sentences.append(f"Best change tried: {best.description}, {remedy_change(best)}.")
    elif dx.remedies and dx.heavy_tailed and dx.remedies[0].gain.value > 0:
        best = dx.remedies[0]
        sentences.append(f"Make it steadier. Best change tried: {best.description}.")
    elif dx.remedies:
        sentences.append("None of the changes tried lowered the error beyond chance.")
    return [*sentences, outlook(dx.curve)]


def shift_story(dx: Diagnosis) -> list[str]:
    if not (dx.shift and (causes := dx.shift_causes)):
        return []
    rows = f"{causes.rows:,} {'later' if causes.source == 'time' else 'deployed'} rows"
    if causes.relation is None:
        sentences = [
            f"The {rows} have no labels, so the shift is only what their inputs imply, within the "
            "old range. A changed relation cannot be seen."
        ]
    elif dx.shift.low > 0:
        sentences = [
            f"On {rows} the error is higher by {number(dx.shift.value)}: "
            f"{number(causes.inputs.value)} ({span(causes.inputs)}) because the inputs moved, and "
            f"{number(causes.relation.value)} ({span(causes.relation)}) because the relation changed."
        ]
    else:
        sentences = [
            f"On {rows} the error is {'lower' if dx.shift.high < 0 else 'no higher, beyond chance'}."
        ]
    if causes.moved:
        sentences.append(
            f"Columns that moved: {listed([moved.column for moved in causes.moved])}. "
            f"{percent(causes.outside)} of those rows lie outside the old range."
        )
    if causes.changed:
        sentences.append(f"The relation changed along {listed(list(causes.changed))}.")
    return sentences


def hotspots(dx: Diagnosis) -> list[str]:
    sentences = []
    for term in ("bias2", "variance"):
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
    if result.noise_is_bound:
        sentences.append(
            "Bias and noise cannot be fully told apart with these rows. Read the figures as "
            "noise at most, bias² at least: the intervals allow for it."
        )
    if result.heavy_tailed:
        rough = "A few rows make much of the error, so every figure here is rough."
        sentences.append(NO_STABLE_MEAN if isinstance(result, Simulation) else rough)
    return [*sentences, *result.notes]


def risk_quantiles(result: Simulation) -> str:
    low, _, median, _, high = map(number, result.risk_quantiles.values())
    return (
        f"Over {result.rounds:,} training sets, one fit's risk has median {median}; nine in ten "
        f"lie from {low} to {high}. The noise is {number(result.noise.value)}."
    )


def shared_caveats(results: Iterable[Decomposition], notes: tuple[str, ...]) -> list[str]:
    own = (caveats(replace(result, notes=())) for result in results)
    return [*dict.fromkeys(sentence for sentences in own for sentence in sentences), *notes]


def comparison_headline(result: Comparison) -> str:
    close = [
        name for name, gap in result.differences.items() if gap.low <= 0 and name != result.best
    ]
    if not close:
        return f"{result.best} has the lowest error."
    return f"{result.best} has the lowest error, but chance could explain its lead over {listed(close)}."


def complexity_headline(curve: ComplexityCurve) -> str:
    name = curve.parameter.rpartition("__")[2]
    simpler = (
        "" if curve.simplest is curve.best else f" {name}={curve.simplest} is simpler, and as good."
    )
    return f"The error is lowest at {name}={curve.best}.{simpler}"
