"""The noise floor: the error that no model could avoid with these columns."""

from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Unpack

import numpy as np

from biasvar.errors import InputError
from biasvar.frames.features import Features, make_features
from biasvar.frames.table import read_columns
from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.study.data.copies import label_equal_rows, renumbered
from biasvar.study.data.sample import LARGE, column_names
from biasvar.study.data.target import Target, looks_like_classes
from biasvar.study.inference.estimate import Estimate
from biasvar.study.inference.measured import Measured, exactly, mean_of
from biasvar.study.losses.choice import as_loss
from biasvar.study.losses.loss import Loss, LossWords
from biasvar.study.noise.origin import Origin
from biasvar.study.noise.stacking import stack_weights
from biasvar.study.resampling.refit import Job, describe_failures, refit, stack_predictions
from biasvar.study.resampling.setting import Options, Setting, prepare
from biasvar.study.resampling.splits import Panel, require_training_rows, thin

_MOST_TESTED = 60_000
_MOST_TRAINED = 15_000
_TESTED_WHEN_SMALLER = 20_000
_FEWEST_TWINS = 20
# The references' own bias, as a share of their variance: the likely amount, and the most.
_LIKELY_BIAS = 0.45
_MOST_BIAS = 1.3


@dataclass(frozen=True)
class Floor:
    """The floor, and how much lower it may be, beyond sampling error, were there more rows.

    `guess` is what was taken off for the references' own bias. They may have none.
    """

    level: Measured
    reach: float = 0.0
    given: bool = False
    notes: tuple[str, ...] = ()
    row_terms: FloatArray | None = None
    guess: float = 0.0

    def estimate(self) -> Estimate:
        return self.level.estimate().widened(self.reach, self.guess).within(0)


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
    return Floor(level.with_error(above / 1.96), max(below - above, 0))


def measure_floor(setting: Setting) -> Floor:
    sample, loss, y = setting.sample, setting.loss, setting.sample.target.values
    columns = read_columns(sample.X)
    features = make_features(columns, column_names(sample.X))
    (rows, fits), (fewer, smaller_fits) = refit_references(
        setting, features, _panels(setting), "Noise floor"
    )
    Y = sample.target.take(rows).matrix()
    weights = stack_weights(fits, Y, sample.units[rows], loss)
    blend = np.einsum("frlc,rl->frc", fits, weights)
    terms = loss.floor(y[rows], blend)
    variance = float(np.mean(loss.value(y[rows], _acted_on(blend, loss)).mean(axis=0) - terms))
    at = np.searchsorted(rows, fewer)
    smaller = loss.floor(y[fewer], np.einsum("frlc,rl->frc", smaller_fits, weights[at]))
    fall = max(float(np.mean(smaller - terms[at])), 0)
    # References whose variance is small beside the floor have found what there is to find.
    unsettled = max(variance, 0) ** 2 / (abs(variance) + 0.5 * abs(terms.mean()) + 1e-300)
    likely, most = _LIKELY_BIAS * unsettled, _MOST_BIAS * unsettled + fall
    most *= 1 + 2 * most / (abs(terms.mean()) + 1e-300)  # the more is open, the less is known
    if sample.independent and loss.quadratic:
        cells = label_equal_rows(column.values for column in columns)
        twins, pure = _pure_error(cells[rows], Y, sample.units[rows])
        pure *= 0.5 if Y.shape[1] == 2 else 1
        if len(twins) >= _FEWEST_TWINS:
            excess = mean_of(terms[twins] - pure, sample, rows[twins])
            trust = max(0.0, 1 - 4 * excess.error**2 / (excess.value**2 + 1e-300))
            terms[twins] -= trust * (terms[twins] - pure)
            rest = 1 - len(twins) / len(rows)
            likely *= rest
            most = rest * max(most, trust * excess.value) + (1 - rest) * (1 - trust) * most
    level = mean_of(terms, sample, rows).with_error(0.7 * variance / np.sqrt(sample.unit_count))
    row_terms = np.full(len(sample), level.value)
    row_terms[rows] = terms
    level = level.at(max(level.value - likely, 0))
    return Floor(level, most - likely, False, features.notes, row_terms, likely)


def _acted_on(fits: FloatArray, loss: Loss) -> FloatArray:
    """For classes the references give chances, from which the best prediction follows."""
    return np.array([loss.best_prediction(chances) for chances in fits]) if loss.classify else fits


def refit_references(
    setting: Setting, features: Features, panels: list[Panel], label: str
) -> list[tuple[IntArray, FloatArray]]:
    """Return each panel's tested rows, and their predictions: fits × rows × learners × columns."""
    # Printing a fit must not wait for ensembles.
    from biasvar.study.noise.aimed import AimedReferences
    from biasvar.study.noise.references import References

    sample, target, loss = setting.sample, setting.sample.target, setting.loss
    centre, scale, values = 0, 1, target.values
    references = References(features.label_columns, len(target.classes))
    if loss.quadratic and not loss.classify:
        centre, scale = values.mean(), values.std()
        values = np.round((values - centre) / scale, 12)
    elif not loss.classify:
        loss.value(values, np.full((len(values), 1), values.mean()))  # refuse a y out of its domain
        references = AimedReferences(features.label_columns, loss, values.mean())
    job = Job(
        references,
        replace(sample, X=features.matrix, target=Target(target.name, values, values)),
        lambda model, X, target: model.predict(X),
        releases_gil=True,
    )
    refitted = refit(job, panels, setting.workers, setting.rng("references"), label)
    if failures := describe_failures([each for panel in refitted for each in panel]):
        raise InputError(f"biasvar's reference learners cannot fit this table. {failures}")
    stacked = (stack_predictions(panel, len(sample)) for panel in refitted)
    return [(rows, centre + scale * fits) for rows, fits in stacked]


def _panels(setting: Setting) -> list[Panel]:
    """The main training size, and about half of it."""
    rows, splitter = len(setting.sample), setting.splitter("floor splits")
    if rows <= LARGE:
        panels = [splitter.folds(8 if rows <= 500 else 5, 2), splitter.slices(5)]
    else:
        thirds, place = splitter.slices(3), setting.rng("floor rows").permutation(rows)
        most = _MOST_TRAINED / max(1, len(setting.sample.target.classes) / 2)
        trained = min(3 * most, rows)
        one_third = place < _TESTED_WHEN_SMALLER
        one_third[thirds[0].test] = False  # two fits test it, and two are enough
        panels = [
            thin(thirds, place < trained, place < _MOST_TESTED),
            thin(thirds, place < trained / 2, one_third),
        ]
    return [require_training_rows(panel) for panel in panels]


def _pure_error(cells: IntArray, Y: FloatArray, units: IntArray) -> tuple[IntArray, FloatArray]:
    """Find the rows whose inputs another row repeats, and their unbiased squares within cells."""
    originals = np.sort(np.unique(units, return_index=True)[1])
    cell = renumbered(cells[originals])
    size = np.bincount(cell)
    means = np.column_stack([np.bincount(cell, y[originals]) / size for y in Y.T])
    twinned = size[cell] > 1
    twins, cell = originals[twinned], cell[twinned]
    return twins, np.sum((Y[twins] - means[cell]) ** 2, axis=1) * size[cell] / (size[cell] - 1)
