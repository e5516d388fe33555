"""Shift in time: the error on the later half, each part predicted from all that came before."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from biasvar.errors import InputError
from biasvar.frames.table import read_columns
from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.study.data.copies import renumbered
from biasvar.study.data.sample import FEWEST_ROWS, FEWEST_UNITS, Sample, column_names
from biasvar.study.data.target import check_learnable
from biasvar.study.data.timeline import Timeline, time_blocks
from biasvar.study.decompose.analysis import Analysis, analyse
from biasvar.study.decompose.terms import LITTLE
from biasvar.study.inference.estimate import Estimate
from biasvar.study.inference.measured import Measured, exactly, mean_of
from biasvar.study.noise.floor import NoiseFloor
from biasvar.study.resampling.levels import predict_held_out, require_success
from biasvar.study.resampling.plan import fits_for_remedies
from biasvar.study.resampling.refit import describe_failures, stack_predictions
from biasvar.study.resampling.setting import Setting
from biasvar.study.resampling.splits import Panel, require_training_rows
from biasvar.study.resampling.trials import Trials
from biasvar.study.shift.causes import MOST_COMPARED, Shift, ShiftCauses, find_causes
from biasvar.study.shift.covariates import Eras
from biasvar.study.shift.deployed import Deployed

_MOST_STEPS = 5
_USUAL_COST = 8.0  # the walk, and ten folds of the earlier half


@dataclass(frozen=True)
class _Walk:
    """Every row's prediction and loss: cross-validated before `seam`, then walked forward.

    `later` are the rows from `seam` on that could be predicted. No other from there on counts.
    """

    sample: Sample
    timeline: Timeline
    seam: int
    later: IntArray
    predictions: FloatArray
    losses: FloatArray

    def later_less(self, baseline: FloatArray) -> tuple[Measured, float]:
        """Return the later rows' error less the first rows' mean `baseline`, and the memory."""
        later, first = self.later, np.arange(len(baseline))
        rise = mean_of(self.losses[later], self.sample, later) - mean_of(
            baseline, self.sample, first
        )
        terms = np.zeros(len(self.sample))
        for rows, values in ((later, self.losses[later]), (first, -baseline)):
            weights = self.sample.weights_at(rows)
            terms[rows] += values * weights / weights.sum()
        # Blocks that differ for good are the signal here, and must not count as chance.
        error, memory = self.timeline.error_of_sum(terms, self.seam)
        return (rise * min(error / (rise.error or 1), 1.2)).at(rise.value), memory


def fits_for_shift(setting: Setting, deployed: Deployed | None) -> float:
    """Under a budget, a walk gets half of what a bare split does not need, or its first step."""
    if deployed is not None:
        return float(deployed.target is not None)
    if setting.sample.timeline is None:
        return 0.0
    step = sum(len(split.train) for split in setting.splitter("forward").forward(1))
    return float(np.clip((setting.fits_left - 5) / 2, step / len(setting.sample), _USUAL_COST))


def later_shift(
    model: Any, analysis: Analysis, noise: Estimate | float | None
) -> tuple[Analysis, Shift]:
    """Return the shift, and the analysis that it adds to.

    A change within the table passes for noise and bias in a split of all its rows. So where the
    later half is plainly worse than the earlier, the split is made anew on the earlier half alone.
    """
    setting, by_row = analysis.setting, analysis.trials.by_row()
    sample, timeline = setting.sample, setting.sample.timeline
    assert timeline is not None
    walks = [setting.splitter("forward").forward(steps) for steps in range(_MOST_STEPS, 0, -1)]
    panel = require_training_rows(next(filter(setting.affords, walks), walks[-1]))
    refits = setting.attempt(model, [panel], "Walking forward")[0]
    rows, (later,) = stack_predictions(refits, len(sample))
    seam, rows = int(rows[0]), rows[~np.isnan(later).any(axis=1)]
    if not len(rows) or any(refit.overflowed for refit in refits):
        require_success(refits)
    notes: tuple[str, ...] = ()
    if failures := describe_failures(refits):
        count = f"{len(later) - len(rows):,} of the {len(later):,} later rows"
        notes = (f"The shift leaves out {count}, because {failures}",)
    try:
        earlier = replace(setting, sample=_first_rows(sample, timeline, seam))
        folds = require_training_rows(earlier.splitter("splits").folds(10))
        if not earlier.affords(folds):
            raise InputError("The budget has no room for these fits.")
        before = predict_held_out(model, earlier, folds, "The earlier half")
    except InputError:  # too little to learn from alone, or too few fits
        earlier, before = setting, by_row.held_out[0, :seam]
    # Rows without a prediction do not count, but need one that the loss can score.
    predictions = np.concatenate(
        [before, np.where(np.isnan(later), by_row.held_out[0, seam:], later)]
    )
    losses = setting.loss.value(sample.target.values, predictions)
    walk = _Walk(sample, timeline, seam, rows, predictions, losses)
    rise, memory = walk.later_less(walk.losses[:seam])
    in_use = mean_of(losses[rows], sample, rows)
    if earlier is not setting and rise.estimate().low > 0 and rise.value > LITTLE * in_use.value:
        try:
            given = None if isinstance(noise, NoiseFloor) else noise
            split = analyse([model], earlier, given, True, fits_for_remedies(earlier.fits_left))[0]
        except InputError:
            pass
        else:
            note = (
                f"The data changes within the table, so the split, the forecast and the remedies "
                f"are for its first {seam:,} rows, and the shift is all that the later rows add."
            )
            notes = (note, *split.result.notes, *notes)
            result = replace(split.result, rows=len(sample), notes=notes)
            amount = exactly(in_use.value - split.terms.risk.value, earlier.sample).with_error(
                rise.error
            )
            causes = _causes(analysis, walk, amount, memory)
            return replace(split, result=result), Shift(amount, split.terms.risk + amount, causes)
    handicap = _handicap(
        analysis.trials, [r.split for r in refits if np.isfinite(r.predictions).any()]
    )
    amount = walk.later_less(by_row.loss)[0]
    amount = amount.at(amount.value - handicap.value).with_error(handicap.error)
    result = replace(analysis.result, notes=(*analysis.result.notes, *notes))
    return replace(analysis, result=result), Shift(
        amount, analysis.terms.risk + amount, _causes(analysis, walk, amount, memory)
    )


def _first_rows(sample: Sample, timeline: Timeline, count: int) -> Sample:
    rows, clock = np.arange(count), timeline.clock[:count]
    target, blocks = sample.target.take(rows), time_blocks(clock)
    if count < FEWEST_ROWS or blocks[-1] + 1 < FEWEST_UNITS:
        raise InputError("The earlier half is too short.")
    check_learnable(target)
    return sample.take(rows, blocks, Timeline(clock, blocks, timeline.gap))


def _handicap(trials: Trials, panel: Panel) -> Measured:
    """By how much the risk at these splits' training sizes exceeds cross-validation's."""
    half, risk = trials.levels[0], trials.validation
    if half.rows >= trials.validation_rows:  # overlapping parts, which show no fall with the rows
        return risk * 0
    sizes = np.array([len(split.train) for split in panel])
    smallness = np.mean(trials.validation_rows / sizes - 1) / (
        trials.validation_rows / half.rows - 1
    )
    handicap = (half.risk - risk) * float(np.clip(smallness, 0, 1))
    # A model that blows up at half the rows says nothing there of these sizes.
    return handicap * float(np.clip(risk.value / (handicap.value or 1), 0, 1))


def _causes(analysis: Analysis, walk: _Walk, amount: Measured, memory: float) -> ShiftCauses:
    sample = walk.sample
    known = np.append(np.arange(walk.seam), walk.later)
    rows = np.sort(analysis.setting.rng("shift").permutation(known)[: 2 * MOST_COMPARED])
    eras = Eras(
        column_names(sample.X),
        read_columns(sample.inputs(rows)),
        rows >= walk.seam,
        renumbered(sample.units[rows]),
        renumbered(walk.timeline.stretches(4 * memory)[rows]),
        sample.extras.take(rows).weights,
    )
    residual = (sample.target.matrix() - walk.predictions)[rows]
    return find_causes(analysis, eras, walk.losses[rows], residual, amount, "time", len(walk.later))
