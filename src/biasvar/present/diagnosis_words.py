"""The sentences of a diagnosis: its verdict, what to do, what changed and where the error lies."""

import math
import shlex

from biasvar.present import score_words
from biasvar.present.formats import listed, number, percent, with_span
from biasvar.present.words import (
    IN_USE,
    RISK,
    outlook,
    share,
    sure_shift,
    term_names,
)
from biasvar.study.advice.remedies import Remedy
from biasvar.study.decompose.terms import WORTH_HAVING
from biasvar.study.diagnosis import Diagnosis
from biasvar.study.inference.estimate import Estimate
from biasvar.study.shift.causes import ShiftCauses


def headline(dx: Diagnosis) -> str:
    terms = {"noise": dx.noise, "bias": dx.bias2, "variance": dx.variance}
    if dx.shift and sure_shift(dx):
        terms["shift"] = dx.shift
    shares = {name: share(dx, term) for name, term in terms.items()}
    whole = IN_USE if sure_shift(dx) else "error"
    if dx.verdict == "unclear":
        return _unclear(dx, shares, whole)
    if dx.verdict == "noise" and dx.exact:
        return "The model is exact on this data, up to rounding."
    measure = f" {dx.loss_words.label}" if dx.scoring else ""
    start = {
        "bias": _kind_of_bias(dx),
        "variance": "Too sensitive to its training rows",
        "shift": "The data changed",
        "noise": f"Close to the best{measure} found with these rows",
    }[dx.verdict]
    return f"{start}: {dx.verdict} is {percent(shares[dx.verdict])} of the {whole}."


def _kind_of_bias(dx: Diagnosis) -> str:
    part = dx.miscalibration
    if part and score_words.is_miscalibrated(dx) and part.value > dx.bias2.value / 2:
        return "Decides at the wrong threshold" if dx.loss_words.signed else "Miscalibrated"
    if _hides_bias(dx):
        return "Misses a pattern in new rows"
    return (
        "Too simple for this data"
        if _aims_right(dx)
        else "Too simple, or not trained for this loss"
    )


def _aims_right(dx: Diagnosis) -> bool:
    return dx.loss_words.aims_at_mean or dx.trained_for_loss


def _hides_bias(dx: Diagnosis) -> bool:
    """A model that is too simple misses its training rows too, by about noise + bias²."""
    return dx.train_error.value < max(dx.bias2.value / 2, dx.noise.low)


def _unclear(dx: Diagnosis, shares: dict[str, float], whole: str) -> str:
    first, *others = sorted(shares, key=lambda name: -shares[name])
    rest = listed([f"{name} {percent(shares[name])}" for name in others])
    split = f"{first} is {percent(shares[first])} of the {whole}, {rest}"
    without = "the model is exact" if dx.exact else split
    if dx.shift and dx.shift.high == math.inf:
        return f"Unclear: the new rows may be too unlike the old. As far as can be seen, {without}."
    if dx.shift and not sure_shift(dx) and dx.shift.value > max(dx.bias2.value, dx.variance.value):
        added = f"shift may add {number(dx.shift.value)} to the error, or may be chance"
        return f"Unclear: {added}. Without it, {without}."
    if first != "noise" and shares[first] > 0.5:
        return f"Probably {first}, though these rows cannot make it sure: {split}."
    return f"Unclear which part matters most: {split}."


def remedy_change(remedy: Remedy) -> Estimate:
    return Estimate(-remedy.share.value, -remedy.share.high, -remedy.share.low)


def best_remedy(dx: Diagnosis) -> Remedy | None:
    """The one to recommend, if any. Wild errors widen every interval, so there a gain is enough."""
    harmless = [r for r in dx.remedies if not r.harms_ranking]
    gaining = [r for r in harmless if r.score_gain or round(100 * (r.share.value - r.luck)) > 0]
    unsure = [r for r in gaining if dx.heavy_tailed and r is dx.remedies[0] and not r.score_gain]
    return next(iter([r for r in gaining if r.merit.low > 0] + unsure), None)


def how_to_run(dx: Diagnosis, remedy: Remedy) -> tuple[str, str]:
    """Return a sentence that leads in, and what to type."""
    if remedy.spec is None:
        return f"To use {remedy.description}, in Python:", remedy.code
    # The loss may have been the old model's default, and not be the new one's.
    loss = f" --loss {dx.loss}" * (dx.loss not in ("squared", "brier"))
    return f"To use {remedy.description}, pass:", f"--model {shlex.quote(remedy.spec)}{loss}"


def _recommendation(dx: Diagnosis, remedy: Remedy) -> str:
    gain, fair = remedy.share, remedy.share.value - remedy.luck
    fall = f"the {RISK if sure_shift(dx) else 'error'} by {percent(gain.value)}"
    text = f"{'Best' if remedy is dx.remedies[0] else 'Surest'} change tried: {remedy.description}"
    if remedy.score_gain:
        return f"{text}, which raises {dx.scoring} by {with_span(remedy.score_gain)}."
    if gain.low > 0:
        text += f", which lowers {fall} ({percent(gain.low)} to {percent(gain.high)})."
    else:
        text += f", which lowered {fall}, though that may be chance."
    if percent(fair) != percent(gain.value):
        text += f" Without the luck of picking it, expect {percent(fair)}."
    if gain.low > 0 and (1 - gain.low) * dx.risk.value < dx.noise.value:
        text += " That takes it below the noise shown, so the noise must be lower."
    return text


def _against_shift(causes: ShiftCauses) -> str:
    inputs, relation = causes.inputs, causes.relation
    if relation and relation.low > 0 and relation.value > inputs.value:
        return "Retrain on recent rows: the relation to the target changed, or grew noisier."
    if not relation or (inputs.low > 0 and inputs.value >= relation.value):
        return "Train on rows like the new ones: the error is higher where the inputs now lie."
    return "Train on rows like the new ones. These rows cannot show which change matters most."


def advice(dx: Diagnosis) -> list[str]:
    sentences = []
    if dx.verdict == "shift" and dx.shift_causes:
        sentences.append(_against_shift(dx.shift_causes))
    if dx.exact:
        return sentences
    if dx.verdict == "bias" and not (_aims_right(dx) or dx.mistakes):
        sentences.append(f"If the model does not aim at the {dx.loss_words.label}, start there.")
    if best := best_remedy(dx):
        sentences.append(_recommendation(dx, best))
    elif dx.remedies:
        goal = f"raised {dx.scoring}" if dx.scoring else "lowered the error"
        harmful = any(r.harms_ranking and r.merit.low > 0 for r in dx.remedies)
        sentences.append(
            f"None of the changes tried clearly {goal}{' and kept the AUC' * harmful}."
        )
    elif dx.verdict == "bias" and _hides_bias(dx):
        sentences.append("It fits its training rows closely. Try another kind of model.")
    elif dx.verdict == "bias":
        sentences.append("Try a more flexible model: curves, interactions or a weaker penalty.")
    elif dx.verdict == "variance" or (dx.heavy_tailed and share(dx, dx.variance) > 0.5):
        sentences.append("Try a steadier model: fewer terms, a stronger penalty or averaging.")
    if dx.verdict == "shift":  # the rest is about rows like the old ones, which are no answer
        return sentences
    sentences += [*score_words.miscalibration(dx), *_better_model(dx, best)]
    return [*sentences, outlook(dx.curve), _maybe_noise(dx)]


def _better_model(dx: Diagnosis, recommended: Remedy | None) -> list[str]:
    """What a better model would gain now, unless the remedy that is recommended has said it."""
    if not (dx.reachable and (gain := dx.reachable_gain)):
        return []
    if recommended and (gain.low <= 0 or round(100 * (gain.value - recommended.share.value)) < 1):
        return []
    if gain.low <= 0:
        most = f": the best gains {percent(gain.high)} at most" if gain.high >= 0.005 else ""
        return [f"No model tried does clearly better with these rows{most}."]
    return [
        f"A better model would gain {percent(gain.value)} now ({percent(gain.low)} to "
        f"{percent(gain.high)}): the best found with these rows has an error of "
        f"{number(dx.reachable.value)}."
    ]


def _maybe_noise(dx: Diagnosis) -> str:
    """No more can be noise than the best model leaves."""
    most = min(dx.noise.high, (dx.reachable or dx.risk).value) / dx.risk.value
    ends = dict.fromkeys(percent(end) for end in (min(dx.noise.low / dx.risk.value, most), most))
    return (
        f"What may be noise, which only new columns would lower, is {' to '.join(ends)} of the "
        f"{RISK if sure_shift(dx) else 'error'}."
    )


def shift_story(dx: Diagnosis) -> list[str]:
    if not (dx.shift and (causes := dx.shift_causes)):
        return []
    rows = f"{causes.rows:,} {'later' if causes.source == 'time' else 'deployed'} rows"
    if causes.relation is None:
        story = (
            f"The {rows} have no labels, so the shift is only what their inputs imply, within the "
            "old range. A changed relation cannot be seen."
        )
    elif dx.shift.low > 0 and not causes.comparable:
        story = f"On {rows} the error is higher by {number(dx.shift.value)}."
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
        outside = f" {percent(causes.outside)} of those rows leave some column's old range."
        sentences.append(
            f"Columns that moved: {listed([moved.column for moved in causes.moved])}."
            + (outside if causes.outside >= 0.01 else "")
        )
    if not causes.comparable:
        sentences.append(
            "Too many of those rows are unlike any old row, "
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
        if profile and total > 2 * WORTH_HAVING * dx.risk.value:
            worst = max(profile.regions, key=lambda r: (getattr(r, term) - total) * r.share_of_rows)
            if getattr(worst, term) >= 1.5 * total:
                sentences.append(
                    f"{term_names(dx)[term].capitalize()} is high where {profile.column} is "
                    f"{worst.label}: {getattr(worst, term) / total:.1f}× its average."
                )
    return sentences
