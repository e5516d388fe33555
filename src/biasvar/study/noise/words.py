"""References for a table with free text, or with a wide sparse matrix."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.linear_model import LogisticRegression, Ridge

from biasvar.numerics.arrays import FloatArray

_PENALTIES = (0.3, 0.03, 0.003)  # for rows of length 1. A blend of the fits chooses among them
_FOLDS = 3
_MOST_PICKED = 20


class WordReferences(BaseEstimator):  # type: ignore[misc]
    """Takes a sparse matrix: `dense_columns` of encoded features, and then the words.

    Linear fits read all the words. The `references` get their cross-fitted scores and the most
    telling words as further columns. If `linear`, those fits are also learners of their own.
    """

    def __init__(
        self,
        references: Any,
        dense_columns: int,
        classes: int,
        linear: bool,
        random_state: int | None = None,
    ) -> None:
        self.references = references
        self.dense_columns = dense_columns
        self.classes = classes
        self.linear = linear
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: FloatArray | None = None) -> Self:
        weights = np.ones(len(y)) if sample_weight is None else sample_weight / sample_weight.mean()
        words = X[:, self.dense_columns :]
        self._length = np.sqrt(words.power(2).sum() / len(y)) or 1.0
        Y = np.eye(self.classes)[y] if self.classes else y[:, None]
        spread = np.asarray(words.power(2).mean(axis=0)).ravel() + 1e-12
        telling = np.sum((words.T @ (Y - Y.mean(axis=0))) ** 2, axis=1) / spread
        self._picked = self.dense_columns + np.argsort(-telling, kind="stable")[:_MOST_PICKED]
        Z, fold = self._lines(X), np.random.default_rng(self.random_state).permutation(len(y))
        scores, self._scorers = np.empty(Y.shape), []
        for held in (fold % _FOLDS == i for i in range(_FOLDS)):
            self._scorers.append(self._fit(Z[~held], y[~held], weights[~held], _PENALTIES[1]))
            scores[held] = self._scorers[-1](Z[held])
        extra = self._extra(X, scores)
        self._centre, self._scale = extra.mean(axis=0), extra.std(axis=0) + 1e-9
        self._inner = clone(self.references).fit(self._dense(X, scores), y, sample_weight)
        self._fits = [self._fit(Z, y, weights, each) for each in _PENALTIES if self.linear]
        return self

    def predict(self, X: Any) -> FloatArray:
        Z = self._lines(X)
        scores = np.mean([scorer(Z) for scorer in self._scorers], axis=0)
        learners = self._inner.predict(self._dense(X, scores))
        return np.concatenate([learners, *(fit(Z)[:, None] for fit in self._fits)], axis=1)

    def _lines(self, X: Any) -> Any:
        numbers = X[:, : self.dense_columns - self.references.label_columns]
        words = X[:, self.dense_columns :] / self._length
        return sparse.hstack([0.3 * numbers / np.sqrt(numbers.shape[1]), words], format="csr")

    def _fit(self, Z: Any, y: Any, weights: FloatArray, penalty: float) -> Any:
        """Return a function that gives numbers, or chances that rule out no class."""
        if not self.classes:
            ridge = Ridge(10 * penalty).fit(Z, y, weights)
            return lambda rows: ridge.predict(rows)[:, None]
        known, least = np.eye(self.classes)[np.unique(y)], 0.2 / len(y)
        model = LogisticRegression(alpha=penalty).fit(Z, y, weights) if len(known) > 1 else None

        def chances(rows: Any) -> FloatArray:
            made = model.predict_proba(rows) if model else np.ones((rows.shape[0], 1))
            return np.asarray((1 - least) * made @ known + least / self.classes)

        return chances

    def _extra(self, X: Any, scores: FloatArray) -> FloatArray:
        if self.classes:
            scores = np.log(scores / (1 - scores))[:, self.classes == 2 :]
        return np.hstack([scores, X[:, self._picked].toarray()])

    def _dense(self, X: Any, scores: FloatArray) -> FloatArray:
        extra = (self._extra(X, scores) - self._centre) / np.maximum(self._scale, 1e-6)
        return np.hstack([extra, X[:, : self.dense_columns].toarray()])
