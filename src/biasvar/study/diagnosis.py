"""From the split to a decision: shift, a verdict, a forecast, and remedies that were tried."""

from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Unpack

import numpy as np

from biasvar.errors import InputError
from biasvar.study.advice.findings import Finding, constant_risk, find
from biasvar.study.advice.profiles import Profile, profile_inputs
from biasvar.study.advice.reachable import by_references, with_remedy
from biasvar.study.advice.remedies import Remedy, Restate, try_remedies
from biasvar.study.advice.verdict import Verdict, reach_verdict
from biasvar.study.decompose.analysis import Decomposition, analyse
from biasvar.study.decompose.drawn import draw
from biasvar.study.decompose.learning_curve import LearningCurve, learning_curve_of
from biasvar.study.decompose.terms import WORTH_HAVING
from biasvar.study.inference.estimate import Estimate
from biasvar.study.losses.choice import loss_for
from biasvar.study.losses.loss import Loss
from biasvar.study.noise.floor import check_noise
from biasvar.study.resampling.setting import Options, prepare
from biasvar.study.shift.causes import ShiftCauses, deployed_shift
from biasvar.study.shift.deployed import check_deployed
from biasvar.study.shift.walk_forward import later_shift


@dataclass(frozen=True, repr=False, kw_only=True)
class Diagnosis(Decomposition):
    """A decomposition, and what follows from it. deployed_error = risk + shift.

    `reachable` is the held-out error of the best learner found for these rows, and
    `reachable_gain` the share of the risk that it removes. A stored result may have neither.
    """

    kind = "diagnosis"
    verdict: Verdict
    constant_risk: Estimate
    shift: Estimate | None
    deployed_error: Estimate | None
    shift_causes: ShiftCauses | None
    remedies: tuple[Remedy, ...]
    findings: tuple[Finding, ...]
    profiles: tuple[Profile, ...]
    curve: LearningCurve = field(compare=False)
    reachable: Estimate | None = None
    reachable_gain: Estimate | None = None

    def forecast(self, rows: float) -> Estimate:
        """Estimate the risk of this model when it is trained on that many rows."""
        return self.curve.forecast(rows)

    def rows_for(self, error: float) -> int | None:
        """Return the rows forecast to bring the risk down to `error`, or None if none would."""
        return self.curve.rows_for(error)


def diagnose(
    model: Any,
    X: Any,
    y: Any,
    *,
    loss: str | Loss | None = None,
    noise: Estimate | float | None = None,
    deployed: Any = None,
    remedy_seconds: float = np.inf,
    **options: Unpack[Options],
) -> Diagnosis:
    """Say why a model's error is what it is, and what would lower it.

    It takes the options of `decompose`, and:

    Args:
        deployed: `(X_new, y_new)`, or `X_new` alone: rows met in use. Without it, `time` gives
            the shift on later rows.
        remedy_seconds: Start no further remedy after this long; 0 tries none.
    """
    return diagnosis_of(
        model,
        X,
        y,
        loss=loss,
        noise=noise,
        deployed=deployed,
        remedy_seconds=remedy_seconds,
        **options,
    )


def diagnosis_of(
    model: Any,
    X: Any,
    y: Any,
    restate_change: Restate | None = None,
    /,
    *,
    loss: str | Loss | None,
    noise: Estimate | float | None,
    deployed: Any,
    remedy_seconds: float,
    **options: Unpack[Options],
) -> Diagnosis:
    """`diagnose`, for a caller that puts each change in its own terms before it is tried."""
    check_noise(noise)
    if not isinstance(remedy_seconds, Real) or not remedy_seconds >= 0:
        raise InputError(f"remedy_seconds must be a number from 0, not {remedy_seconds!r}.")
    chosen = loss_for([model], loss)
    drawn = draw(X, y, options)
    setting = prepare(drawn.X, drawn.y, chosen, **options)
    new_rows = None if deployed is None else check_deployed(deployed, setting.sample, options)
    analysis = analyse([model], setting, noise)[0]
    shift = None
    if new_rows is not None:
        shift = deployed_shift(model, analysis, new_rows)
    elif setting.sample.timeline is not None:
        analysis, shift = later_shift(model, analysis, noise)
    constant = constant_risk(analysis.setting)
    whole = drawn.restate(model, analysis, same_rows=shift is not None)
    terms, curve, setting = whole.terms, learning_curve_of(whole), analysis.setting
    rows_gain = -curve.outlook[-1].change.value
    best = by_references(analysis.twin.found_blend, analysis.terms, setting.sample, setting.loss)
    in_place = reach_verdict(terms, None, constant.value, best.gain, rows_gain)
    seconds = 0 if in_place == "noise" and best.gain.low < WORTH_HAVING else remedy_seconds
    remedies, notes = try_remedies(model, analysis, seconds, restate_change)
    if remedies:
        validation = analysis.trials.validation.value
        best = with_remedy(best, remedies[0], validation, analysis.result.risk)
    if refuted := terms.noise_given and best.error.high < terms.noise.value:
        notes.append("A model was found whose error is below the noise given, so that was lowered.")
    if refuted or not terms.noise_given:
        terms = terms.with_noise_at_most(best.error.value)
    verdict = reach_verdict(
        terms, shift.amount if shift else None, constant.value, best.gain, rows_gain
    )
    if shift and shift.unbounded and verdict != "shift":
        verdict = "unclear"
    ends = terms.estimates()
    return Diagnosis(
        **{**vars(whole.result), **ends, "notes": (*curve.notes, *notes)},
        verdict=verdict,
        constant_risk=constant.estimate().within(0),
        shift=shift.estimate(shift.amount) if shift else None,
        deployed_error=shift.estimate(shift.error).within(0) if shift else None,
        shift_causes=shift.causes if shift else None,
        remedies=tuple(remedies),
        findings=find(analysis, constant),
        profiles=profile_inputs(analysis),
        curve=replace(curve, noise=ends["noise"]),
        reachable=best.error.at(min(max(best.error.value, terms.noise.value), terms.risk.value)),
        reachable_gain=best.gain,
    )
