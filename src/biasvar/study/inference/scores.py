"""Scores of a whole set of rows, such as AUC. They have no loss for each row, and so no split.

Outputs are rows × 2 × columns: what ranks the classes, then the decision as an indicator.
A regressor has its prediction in both places.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import ClassifierTags
from sklearn.utils.metaestimators import available_if

from biasvar.errors import InputError, unknown_name
from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.study.data.sample import Sample
from biasvar.study.data.target import Target
from biasvar.study.inference.measured import Measured

_BLOCKS = 30  # of units, which the jackknife leaves out in turn
_MOST_JACKKNIFED = 50_000

Scoring = str | Callable[..., float]


def rank_classes(model: Any, X: Any, target: Target) -> FloatArray:
    """Return a classifier's chances, or else its margins, or else its decisions."""
    if hasattr(model, "predict_proba"):
        made = model.predict_proba(X)
    elif hasattr(model, "decision_function"):
        made = np.asarray(model.decision_function(X))
        made = np.column_stack([-made, made]) if made.ndim == 1 else made
    else:
        return decide(model, X, target)
    if made.shape[1] != len(model.classes_):  # margins between pairs of classes
        return decide(model, X, target)
    scores = np.full((len(made), len(target.classes)), min(made.min(), 0), dtype=np.float64)
    scores[:, target.codes(model.classes_)] = made
    return scores


def decide(model: Any, X: Any, target: Target) -> FloatArray:
    return np.eye(len(target.classes))[target.codes(model.predict(X))]


def outputs_of(predictions: FloatArray, decisions: FloatArray | None = None) -> FloatArray:
    """From numbers, or from chances. By default the likeliest class is decided on."""
    if (width := predictions.shape[1]) == 1:
        return np.stack([predictions, predictions], axis=1)
    chosen = (predictions if decisions is None else decisions).argmax(axis=1)
    return np.stack([predictions, np.eye(width)[chosen]], axis=1)


def are_chances(scores: FloatArray) -> bool:
    return bool(scores.min() >= 0 and np.allclose(scores.sum(axis=1), 1, atol=1e-3))


class _Recorded(BaseEstimator):  # type: ignore[misc]
    """Stands in for a model, and repeats its outputs. Their columns are in the classes' order."""

    def __init__(self, outputs: FloatArray, classes: Any) -> None:
        self.outputs, self.classes = outputs, classes
        if classes is not None:
            self.classes_ = classes

    def predict(self, X: Any) -> Any:
        decisions = self.outputs[:, 1]
        return decisions[:, 0] if self.classes is None else self.classes[decisions.argmax(axis=1)]

    @available_if(lambda self: are_chances(self.outputs[:, 0]))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> FloatArray:
        scores = self.outputs[:, 0]
        return np.asarray(scores / scores.sum(axis=1, keepdims=True))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        mixin = RegressorMixin if self.classes is None else ClassifierMixin
        return float(mixin.score(self, X, y, sample_weight))

    def decision_function(self, X: Any) -> FloatArray:
        return self.outputs[:, 0, 1] if len(self.classes) == 2 else self.outputs[:, 0]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "regressor"
        if self.classes is not None:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        return tags


@dataclass(frozen=True)
class Metric:
    """`of(outputs, sample, rows)` scores the outputs at those rows. Higher is better."""

    name: str
    of: Callable[[FloatArray, Sample, IntArray], float]

    def perfect(self, sample: Sample) -> float:
        """The score of predictions that are always right."""
        return self.of(outputs_of(sample.target.matrix()), sample, np.arange(len(sample)))

    def measure(self, outputs: FloatArray, sample: Sample, rows: IntArray) -> Measured:
        """Score the outputs, with a jackknife that pairs any two scores of the same rows."""
        value, rng = self.of(outputs, sample, rows), np.random.default_rng(0)
        blocks = sample.deal(rows, _BLOCKS, rng)
        some = rng.permutation(len(rows)) < _MOST_JACKKNIFED
        kept = (some & (blocks != block) for block in np.unique(blocks))
        others = np.array([self.of(outputs[each], sample, rows[each]) for each in kept])
        others[~np.isfinite(others)] = value  # as where a block held every row of a class
        scale = (1 - 1 / len(others)) * (some.mean() if sample.independent else 1)
        return Measured(value, (others.mean() - others) * np.sqrt(scale))


def _area_under_roc(outputs: FloatArray, sample: Sample, rows: IntArray) -> float:
    """For more than two classes, the mean of each one's area against the rest."""
    y, weights, areas = sample.target.values[rows], sample.weights_at(rows), []
    for code in range(outputs.shape[2] == 2, outputs.shape[2]):
        level = np.unique(outputs[:, 0, code], return_inverse=True)[1]
        own, rest = (np.bincount(level, weights * side) for side in (y == code, y != code))
        if own.any() and rest.any():
            areas.append(own @ (np.cumsum(rest) - rest / 2) / (own.sum() * rest.sum()))
    return float(np.mean(areas)) if areas else np.nan


AUC = Metric("roc_auc", _area_under_roc)


@dataclass(frozen=True)
class _Scorer:
    """A scorer by name takes the last class in sorted order as positive, whatever its label."""

    scorer: Callable[..., float]
    name: str
    by_name: bool

    def __call__(self, outputs: FloatArray, sample: Sample, rows: IntArray) -> float:
        target, classes = sample.target, None
        y = target.given[rows]
        if target.classes:
            order = np.argsort(target.classes)
            classes, outputs = np.array(target.classes)[order], outputs[..., order]
            if self.by_name:
                classes, y = np.arange(len(order)), np.argsort(order)[target.values[rows]]
        weights = {} if sample.weights is None else {"sample_weight": sample.weights[rows]}
        X = None if self.by_name else sample.fed(rows)
        try:
            with warnings.catch_warnings(action="ignore"):
                return float(self.scorer(_Recorded(outputs, classes), X, y, **weights))
        except Exception as error:
            raise InputError(
                f"scoring={self.name} cannot score these predictions: {type(error).__name__}: "
                f"{error}"
            ) from error


def as_metric(scoring: Scoring | None, sample: Sample) -> Metric | None:
    if scoring is None:
        return None
    from sklearn.metrics import get_scorer, get_scorer_names

    if isinstance(scoring, str):
        name = {"auc": "roc_auc", "mape": "neg_mean_absolute_percentage_error"}.get(
            scoring.lower(), scoring.lower()
        )
        if name == AUC.name and sample.target.classes:
            return AUC
        if name not in get_scorer_names():
            raise unknown_name("scoring", scoring, get_scorer_names())
        metric = Metric(name, _Scorer(get_scorer(name), name, by_name=True))
    elif callable(scoring):
        name = getattr(scoring, "__name__", None) or repr(scoring)
        metric = Metric(name, _Scorer(scoring, name, by_name=False))
    else:
        raise InputError(f"scoring must be one name or scorer, not a {type(scoring).__name__}.")
    metric.perfect(sample)  # so that a scorer that does not suit is refused before any fit
    return metric
