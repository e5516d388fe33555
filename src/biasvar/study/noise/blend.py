"""The reference learners' fits to a table, and the blend of them that predicts best."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from biasvar.errors import InputError
from biasvar.frames.features import Features, make_features
from biasvar.frames.table import read_columns
from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.study.data.extras import Extras
from biasvar.study.data.sample import LARGE, Sample, column_names
from biasvar.study.data.sparse import SparseInputs
from biasvar.study.data.target import Target
from biasvar.study.losses.loss import Loss
from biasvar.study.noise.stacking import stack_weights
from biasvar.study.resampling.refit import Job, describe_failures, refit, stack_predictions
from biasvar.study.resampling.setting import Setting
from biasvar.study.resampling.splits import Panel, Split, require_training_rows, thin

_MOST_TESTED = 60_000
_MOST_TRAINED = 15_000


@dataclass(frozen=True)
class ReferenceFits:
    """Predictions at the tested `rows`, as fits × rows × learners × columns.

    The fits of `disjoint` share no training row. Those of `largest` had the most rows: they are
    cross-validation's, or else the disjoint ones again, whose mean is then the learner.
    """

    features: Features
    rows: IntArray
    disjoint: FloatArray
    largest: FloatArray


@dataclass(frozen=True)
class ReferenceBlend:
    """The best learner that the references make, with its predictions at `rows` that it never saw.

    For classes they are chances. `unlearnt` is the share of its error that more rows would remove.
    """

    features: Features
    rows: IntArray
    weights: FloatArray
    held_out: FloatArray
    unlearnt: float


def fit_references(setting: Setting, thorough: bool = True) -> ReferenceFits:
    """Three fits to thirds of the rows; or if `thorough` and the table is small, fifteen."""
    sample, splitter = setting.sample, setting.splitter("floor splits")
    if thorough and len(sample) <= LARGE:
        panels = [splitter.folds(5, 2), splitter.folds(5)]
    else:
        place = setting.rng("floor rows").permutation(len(sample))
        panels = [thin(splitter.slices(3), place < 3 * most_trained(setting), place < _MOST_TESTED)]
    features = make_features(read_columns(sample.X), column_names(sample.X))
    if sample.sparse and sample.sparse.wide:
        features = replace(features, words=sample.sparse.matrix)
    panels = [require_training_rows(panel) for panel in panels]
    refitted = refit_references(setting, features, panels, "Noise floor")
    rows = refitted[0][0]
    tested = replace(features, matrix=features.matrix[rows])
    return ReferenceFits(tested, rows, refitted[0][1], refitted[-1][1])


def most_trained(setting: Setting) -> int:
    return int(_MOST_TRAINED / max(1, len(setting.sample.target.classes) / 2))


def blend_of(fits: ReferenceFits, setting: Setting) -> ReferenceBlend:
    sample, loss, y = setting.sample, setting.loss, setting.sample.target.values[fits.rows]
    largest, counts = fits.largest.mean(axis=0, keepdims=True), sample.weights_at(fits.rows)
    weights = stack_weights(largest, sample, fits.rows, loss)
    held_out = blended(largest, weights)[0]
    disjoint = blended(fits.disjoint, stack_weights(fits.disjoint, sample, fits.rows, loss))
    smaller = float(counts @ losses_of(disjoint, y, loss)) or 1.0
    # The error fell by this factor as the rows doubled, and the variance is still to fall.
    fallen = min(float(counts @ losses_of(held_out[None], y, loss)) / smaller, 1)
    steady = float(np.clip(counts @ loss.floor(y, disjoint) / smaller, 0, 1))
    return ReferenceBlend(
        fits.features, fits.rows, weights.mean(axis=0), held_out, 1 - fallen * steady
    )


def blended(fits: FloatArray, weights: FloatArray) -> FloatArray:
    return np.asarray(np.einsum("frlc,rl->frc", fits, weights))


def losses_of(fits: FloatArray, y: Any, loss: Loss) -> FloatArray:
    """Each row's mean loss. For classes the fits are chances, whose best prediction is scored."""
    if loss.classify:
        fits = np.array([loss.best_prediction(chances) for chances in fits])
    return np.asarray(loss.value(y, fits).mean(axis=0))


def references_for(setting: Setting, features: Features) -> tuple[Any, Any, float, float]:
    """Return the unfitted references, their y, and the centre and scale of its units."""
    # Printing a fit must not wait for ensembles.
    from biasvar.study.noise.aimed import AimedReferences
    from biasvar.study.noise.references import References
    from biasvar.study.noise.words import WordReferences

    target, loss = setting.sample.target, setting.loss
    y, references = target.values, References(features.label_columns, len(target.classes))
    centre, scale, plain = 0.0, 1.0, loss.classify or loss.quadratic
    if not plain:
        loss.value(y, np.full((len(y), 1), y.mean()))  # refuse a y out of its domain
        references = AimedReferences(features.label_columns, loss, y.mean())
    elif not loss.classify:
        y, centre, scale = np.round((y - y.mean()) / y.std(), 12), y.mean(), y.std()
    if features.words is not None:
        dense = features.matrix.shape[1]
        references = WordReferences(references, dense, len(target.classes), plain)
    return references, y, centre, scale


def refit_references(
    setting: Setting, features: Features, panels: list[Panel], label: str
) -> list[tuple[IntArray, FloatArray]]:
    """Return each panel's tested rows, and their predictions: fits × rows × learners × columns."""
    sample = setting.sample
    references, y, centre, scale = references_for(setting, features)
    words = None
    if features.words is not None:
        words = SparseInputs.of(sparse.hstack([features.matrix, features.words]))
    target, extras = Target(sample.target.name, y, y), Extras(sample.weights)
    encoded = Sample(features.matrix, target, sample.units, extras=extras, sparse=words)
    job = Job(references, encoded, lambda model, X, target: model.predict(X), releases_gil=True)
    panels = [[Split(sample.by_unit(s.train), s.test) for s in panel] for panel in panels]
    refitted = refit(job, panels, setting.workers, setting.rng("references"), label)
    if failures := describe_failures([each for panel in refitted for each in panel]):
        raise InputError(f"biasvar's reference learners cannot fit this table. {failures}")
    stacked = (stack_predictions(panel, len(sample)) for panel in refitted)
    return [(rows, centre + scale * fits) for rows, fits in stacked]
