"""The verdict follows from the terms, and from what a better model and more rows would gain."""

from typing import Literal

from biasvar.study.decompose.terms import LITTLE, Terms
from biasvar.study.inference.estimate import Estimate
from biasvar.study.inference.measured import Measured

Verdict = Literal["bias", "variance", "noise", "shift", "unclear"]

_LITTLE_AT_MOST = 0.3
_ALL_BUT_PERFECT = 0.01  # of a constant's error
_LEAD_LEVEL = 0.8  # a lead must be one that chance gives in under a tenth of tables


def reach_verdict(
    terms: Terms,
    shift: Measured | None,
    constant_risk: float,
    model_gain: Estimate,
    rows_gain: float,
) -> Verdict:
    """The gains are shares of the risk: by the best model found, and by ten times the rows."""
    reducible: dict[Verdict, Measured] = {"bias": terms.bias2, "variance": terms.variance}
    total = terms.risk
    if shift is not None and shift.estimate().low > 0:
        reducible["shift"], total = shift, total + shift
    if total.value <= terms.rounding:
        return "noise" if shift is None or shift.value <= terms.rounding else "unclear"
    share = (total - terms.noise).share_of(total)
    if share.value < LITTLE:
        most = max(share.estimate(_LEAD_LEVEL).high, model_gain.high)
        little = most < _LITTLE_AT_MOST and max(model_gain.value, rows_gain) < LITTLE
        settled = little or total.value < _ALL_BUT_PERFECT * constant_risk
        # A large shift that chance might explain still forbids saying that all is well.
        doubtful = shift is not None and shift.value > 2 * _LITTLE_AT_MOST * total.value
        return "noise" if settled and not doubtful else "unclear"
    first, *others = sorted(reducible, key=lambda name: -reducible[name].value)
    for other in others:
        # As shares, the two do not inherit the doubt about the size of the whole.
        lead = (reducible[first] - reducible[other]).share_of(total).estimate(_LEAD_LEVEL)
        if lead.low <= 0:
            return "unclear"
    if first != "shift" and shift is not None and shift.value > reducible[first].value:
        return "unclear"
    if first == "bias" and not (model_gain.low > 0 or terms.noise_given):
        return "unclear"  # it is only inferred: no model was found that removes it
    return first if share.estimate(_LEAD_LEVEL).low > LITTLE / 2 else "unclear"
