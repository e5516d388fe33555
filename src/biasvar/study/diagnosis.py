"""From the split to a decision: shift, a verdict, a forecast, and remedies that were tried."""

from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Unpack

import numpy as np

from biasvar.errors import InputError
from biasvar.study.advice.changes import Change, code_to_open
from biasvar.study.advice.decisions import Mistakes, count_mistakes
from biasvar.study.advice.findings import Finding, constant_risk, find
from biasvar.study.advice.miscalibration import miscalibration
from biasvar.study.advice.profiles import Profile, profile_inputs
from biasvar.study.advice.reachable import best_score, by_references, with_remedies
from biasvar.study.advice.remedies import Remedy, Restate, try_remedies
from biasvar.study.advice.verdict import Verdict, reach_verdict
from biasvar.study.decompose.analysis import Analysis, Decomposition, analyse
from biasvar.study.decompose.drawn import draw
from biasvar.study.decompose.learning_curve import LearningCurve, learning_curve_of
from biasvar.study.decompose.scoring import score_law
from biasvar.study.decompose.terms import WORTH_HAVING
from biasvar.study.inference.estimate import Estimate
from biasvar.study.inference.scores import AUC
from biasvar.study.losses.loss import Loss
from biasvar.study.losses.objectives import objective_of
from biasvar.study.noise.floor import check_noise
from biasvar.study.resampling.opening import open_study
from biasvar.study.resampling.plan import fits_for_remedies
from biasvar.study.resampling.setting import Options
from biasvar.study.shift.causes import ShiftCauses, deployed_shift
from biasvar.study.shift.deployed import check_deployed
from biasvar.study.shift.walk_forward import fits_for_shift, later_shift


@dataclass(frozen=True, repr=False, kw_only=True)
class Diagnosis(Decomposition):
    """A decomposition, and what follows from it. deployed_error = risk + shift.

    `reachable` is the held-out error of the best learner found for these rows, and
    `reachable_gain` the share of the risk that it removes. `miscalibration` is the part of the risk
    that recalibrating removes, and `best_score` the best found under `scoring`. A classifier has
    its `auc` and its `mistakes`. A stored result may lack any of these.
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
    miscalibration: Estimate | None = None
    best_score: Estimate | None = None
    auc: Estimate | None = None
    mistakes: tuple[Mistakes, ...] = ()
    trained_for_loss: bool = False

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
    drawn = draw(X, y, options)
    opened = open_study([model], drawn.X, drawn.y, loss, options)
    given, model, setting = model, opened.models[0], opened.setting
    new_rows = None if deployed is None else check_deployed(deployed, setting.sample, options)
    reserved = fits_for_shift(setting, new_rows)
    reserved += fits_for_remedies(setting.fits_left - reserved) if remedy_seconds else 0
    analysis = analyse([model], setting, noise, True, reserved)[0]
    shift = None
    if new_rows is not None:
        shift = deployed_shift(model, analysis, new_rows)
    elif setting.sample.timeline is not None:
        analysis, shift = later_shift(model, analysis, noise)
    constant = constant_risk(analysis.setting)
    whole = drawn.restate(analysis, same_rows=shift is not None)
    terms, curve, setting = whole.terms, learning_curve_of(whole), analysis.setting
    rows_gain = -curve.outlook[-1].change.value
    best = by_references(analysis.twin.found_blend, analysis.terms, setting.sample, setting.loss)
    in_place = reach_verdict(terms, None, constant.value, best.gain, rows_gain)
    settled = in_place == "noise" and best.gain.low < WORTH_HAVING and not setting.metric
    removable = miscalibration(analysis)
    miscalibrated = removable is not None and removable.value > WORTH_HAVING * terms.risk.value

    def restate(change: Change) -> Change:
        change = replace(
            change, code="\n".join([*code_to_open(given, model, opened.held[0]), change.code])
        )
        return restate_change(change) if restate_change else change

    remedies, notes = try_remedies(
        analysis, miscalibrated, 0 if settled else remedy_seconds, restate
    )
    best = with_remedies(best, remedies, analysis.trials.validation.value, analysis.result.risk)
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
        miscalibration=removable,
        best_score=best_score(analysis, remedies),
        trained_for_loss=bool(aim := setting.loss.objective)
        and not setting.loss.quadratic
        and objective_of(model) == aim,
        **_about_classes(analysis),
    )


def _about_classes(analysis: Analysis) -> dict[str, Any]:
    setting, by_row = analysis.setting, analysis.trials.by_row()
    if not setting.loss.classify:
        return {}
    auc = score_law(AUC, by_row, analysis.terms.risk.value, setting).estimate().within(0)
    return {"auc": auc, "mistakes": count_mistakes(by_row.outputs, setting.sample.target)}
