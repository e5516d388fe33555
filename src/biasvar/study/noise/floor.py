"""The noise floor: the error that no model could avoid with these columns."""

from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Real
from typing import Any, Unpack

import numpy as np

from biasvar.errors import InputError
from biasvar.frames.table import read_columns
from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.study.data.copies import label_equal_rows, renumbered
from biasvar.study.data.target import looks_like_classes
from biasvar.study.inference.estimate import Estimate
from biasvar.study.inference.measured import Measured, exactly, mean_of
from biasvar.study.losses.choice import as_loss
from biasvar.study.losses.loss import Loss, LossWords
from biasvar.study.noise.blend import (
    ReferenceBlend,
    ReferenceFits,
    blend_of,
    blended,
    fit_references,
    losses_of,
)
from biasvar.study.noise.origin import Origin
from biasvar.study.noise.stacking import stack_weights
from biasvar.study.resampling.setting import Options, Setting, prepare

_FEWEST_REPEATS = 20


@dataclass(frozen=True)
class Floor:
    """The floor, and how far it may be off beyond sampling error.

    It may be lower by `reach`, since the references are still learning, and by `hidden` more, for
    patterns that they have not begun to see. It may be higher by `guess`, which was taken off for
    their bias: they may have none. A floor from this table has its `row_terms` and its `blend`.
    """

    level: Measured
    reach: float = 0.0
    hidden: float = 0.0
    guess: float = 0.0
    given: bool = False
    notes: tuple[str, ...] = ()
    row_terms: FloatArray | None = None
    blend: ReferenceBlend | None = None

    def estimate(self) -> Estimate:
        return self.level.estimate().widened(self.reach + self.hidden, self.guess).within(0)


@dataclass(frozen=True)
class NoiseFloor(Estimate):
    """An estimate that keeps its per-row terms, so that a study on the same rows can pair them."""

    loss: str
    loss_words: LossWords
    floor: Floor = field(repr=False, compare=False)
    origin: Origin = field(repr=False, compare=False)


def noise_floor(
    X: Any, y: Any, *, loss: str | Loss | None = None, **options: Unpack[Options]
) -> NoiseFloor:
    """Estimate the least error that any model could reach with the columns of X.

    The default loss is Brier where y is text or has two values, and else squared. Pass the result
    as `noise=` to reuse it. The options are those of `decompose`.
    """
    chosen = as_loss(loss or ("brier" if looks_like_classes(y) else "squared"))
    setting = prepare(X, y, chosen, **options)
    floor = measure_floor(setting)
    ends = floor.estimate()
    return NoiseFloor(
        ends.value, ends.low, ends.high, chosen.name, chosen.words, floor, Origin.of(setting)
    )


def check_noise(noise: Any) -> None:
    value = noise.value if isinstance(noise, Estimate) else noise
    if noise is not None and not (isinstance(value, Real) and 0 <= float(value) < np.inf):
        raise InputError(
            f"noise must be a number from 0, in the loss's units, or a noise floor, not {noise!r}."
        )


def floor_for(setting: Setting, noise: Estimate | float | None) -> Floor:
    """Measure the floor, or take the one that the user gave."""
    if noise is None:
        return measure_floor(setting)
    if isinstance(noise, NoiseFloor):
        here = Origin.of(setting)
        if noise.loss != setting.loss.name:
            other: str | None = f"{noise.loss.removesuffix(' loss')} loss"
        else:
            other = noise.origin.differs_from(here)
        if other:
            note = f"The noise floor given was for {other}, so it was estimated anew."
            floor = measure_floor(setting)
            return replace(floor, notes=(note, *floor.notes))
        if noise.origin.target == here.target:
            return noise.floor
    level = exactly(float(noise), setting.sample)
    if not isinstance(noise, Estimate):
        return Floor(level, given=True)
    above, below = noise.high - noise.value, noise.value - noise.low
    return Floor(level.with_error(above / 1.96), hidden=max(below - above, 0))


def measure_floor(setting: Setting) -> Floor:
    fits = fit_references(setting)
    return floor_of(fits, blend_of(fits, setting), setting)


def floor_of(fits: ReferenceFits, blend: ReferenceBlend, setting: Setting) -> Floor:
    """Take from the blend's held-out error what its own variance and bias are likely to add."""
    sample, loss, fitted, rows = setting.sample, setting.loss, setting.calibration, fits.rows
    target, units = sample.target.take(rows), sample.units[rows]
    y, Y, mean = (
        target.values,
        target.matrix(),
        partial(np.average, weights=sample.weights_at(rows)),
    )
    weights = stack_weights(fits.disjoint, sample, rows, loss, fitted.variance_price)
    disjoint = blended(fits.disjoint, weights)
    terms = loss.floor(y, disjoint)
    steady = float(np.clip(mean(terms) / (mean(losses_of(disjoint, y, loss)) or 1), 0, 1))
    reached = float(mean(losses_of(blend.held_out[None], y, loss)))
    likely = reached * steady**fitted.floor_power
    if loss.classify and not loss.probabilities:  # chances are steadier than a count of mistakes
        likely = (likely + float(loss.least_risk(blend.held_out).mean())) / 2
    least = likely * np.exp(-((fitted.floor_reach * blend.unlearnt) ** 2))
    guess, reach = max(min(mean(terms), reached) - likely, 0), max(likely - least, 0)
    # Each row's term moves by the same amount, which keeps its noise paired with a model's.
    move, hidden = np.full(len(rows), likely - mean(terms)), fitted.hidden_share * least
    if sample.independent and loss.quadratic and sample.weights is None and not sample.wordy:
        cells = label_equal_rows(column.values for column in read_columns(sample.inputs(rows)))
        repeats, pure = _pure_error(cells, Y, units)
        pure *= 0.5 if Y.shape[1] == 2 else 1
        if len(repeats) >= _FEWEST_REPEATS:
            inferred = (terms + move)[repeats]
            excess = mean_of(inferred - pure, sample, rows[repeats])
            trust = max(0.0, 1 - (1.96 * excess.error) ** 2 / (excess.value**2 + 1e-300))
            trust = 1.0 if pure.std() < inferred.std() else trust
            move[repeats] -= trust * (inferred - pure)
            rest = 1 - len(repeats) / len(rows)
            reach = rest * max(reach, trust * excess.value) + (1 - rest) * (1 - trust) * reach
            hidden, guess = hidden * rest, guess * (1 - (1 - rest) * trust)
    level = mean_of(terms + move, sample, rows)
    row_terms = np.full(len(sample), level.value)
    row_terms[rows] = terms + move
    level = level.at(max(level.value, 0))
    return Floor(level, reach, hidden, guess, False, fits.features.notes, row_terms, blend)


def _pure_error(cells: IntArray, Y: FloatArray, units: IntArray) -> tuple[IntArray, FloatArray]:
    """Find the rows whose inputs another row repeats, and their unbiased squares within cells."""
    originals = np.sort(np.unique(units, return_index=True)[1])
    cell = renumbered(cells[originals])
    size = np.bincount(cell)
    means = np.column_stack([np.bincount(cell, y[originals]) / size for y in Y.T])
    repeated = size[cell] > 1
    rows, cell = originals[repeated], cell[repeated]
    return rows, np.sum((Y[rows] - means[cell]) ** 2, axis=1) * size[cell] / (size[cell] - 1)
