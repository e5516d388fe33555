"""The best error found with these rows. Unlike the noise, it is measured and not inferred."""

from contextlib import suppress
from dataclasses import dataclass

from biasvar.errors import InputError
from biasvar.study.advice.remedies import Remedy
from biasvar.study.data.sample import Sample
from biasvar.study.decompose.analysis import Analysis
from biasvar.study.decompose.terms import Terms
from biasvar.study.inference.estimate import Estimate
from biasvar.study.inference.measured import mean_of
from biasvar.study.inference.scores import outputs_of
from biasvar.study.losses.loss import Loss
from biasvar.study.noise.blend import ReferenceBlend, losses_of


@dataclass(frozen=True)
class Reachable:
    """A learner's held-out `error`, and its `gain` on the user's model as a share of the risk."""

    error: Estimate
    gain: Estimate


def by_references(
    blend: ReferenceBlend | None, terms: Terms, sample: Sample, loss: Loss
) -> Reachable:
    """Return the references' blend or the model itself, whichever is the better."""
    risk = terms.estimates()["risk"]
    if blend is None or risk.value <= terms.rounding:
        return Reachable(risk, Estimate(0, 0, 0))
    losses = losses_of(blend.held_out[None], sample.target.values[blend.rows], loss)
    error = mean_of(losses, sample, blend.rows)
    gain = (terms.risk - error).share_of(terms.risk).estimate().within(0, 1)
    return Reachable(error.estimate().within(0) if gain.value > 0 else risk, gain)


def with_remedies(
    found: Reachable, remedies: list[Remedy], validation: float, risk: Estimate
) -> Reachable:
    """Count the best remedy too, without its luck. It was judged against the `validation` error."""
    if not remedies:
        return found
    remedy = max(remedies, key=lambda each: each.share.value)
    share, scale = remedy.share, validation / risk.value
    left = scale * (1 - share.value + remedy.luck)
    if left * risk.value >= found.error.value:
        return found
    gain = Estimate(1 - left, 1 - scale * (1 - share.low), 1 - scale * (1 - share.high))
    error = Estimate(left * risk.value, left * risk.low, left * risk.high)
    return Reachable(error, gain.within(0, 1))


def best_score(analysis: Analysis, remedies: list[Remedy]) -> Estimate | None:
    """The highest held-out score of the model, its remedies and the references' blend."""
    setting, law, blend = analysis.setting, analysis.score, analysis.twin.found_blend
    if law is None or setting.metric is None:
        return None
    now = law.estimate()
    gains = [remedy.score_gain.value for remedy in remedies if remedy.score_gain]
    found = [Estimate(now.value + gain, now.low + gain, now.high + gain) for gain in (0, *gains)]
    if blend is not None:
        chosen = setting.loss.best_prediction(blend.held_out) if setting.loss.classify else None
        with suppress(InputError):  # as for a prediction below 0 under a logarithm
            outputs = outputs_of(blend.held_out, chosen)
            found.append(setting.metric.measure(outputs, setting.sample, blend.rows).estimate())
    return law.bounded(max(found, key=lambda score: score.value))
