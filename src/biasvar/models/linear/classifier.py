"""What linear classifiers share: any labels in, a linear score for each class out."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.exceptions import ConvergenceWarning

from biasvar.errors import InputError
from biasvar.frames.inputs import is_partitioned
from biasvar.frames.table import Table
from biasvar.frames.vectors import number_classes
from biasvar.models.linear.model import LinearModel
from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.sums.matrices import Matrix
from biasvar.numerics.sums.products import times

_MOST_CLASSES = 1000


class LinearClassifier(ClassifierMixin, LinearModel):  # type: ignore[misc]
    """`coef_` has one row for two classes (the second's score), and else a row for each class."""

    def _target(self, y: NDArray[Any], table: Table) -> NDArray[Any]:
        self.classes_, codes = number_classes(y, table)
        count = len(self.classes_)
        if count == 1:
            raise InputError(f'y has one class, "{y[0]}". Give rows of at least two.')
        if count > 2 and y.dtype.kind == "f" and (self.classes_ % 1).any():
            raise InputError(
                "y is continuous, not classes. Use LeastSquares, or cut y into groups."
            )
        if count > _MOST_CLASSES:
            raise InputError(
                f"y has {count:,} classes, and the limit is {_MOST_CLASSES:,}. "
                "Merge rare ones, or use LeastSquares if y is a quantity."
            )
        return codes

    def _keep(self, scores: FloatArray, centre: FloatArray) -> None:
        """Hold a fit, given as rows of the level at the centre, then the slopes."""
        self._scores, self._centre = scores, centre
        values = self._in_user_units(scores.T, centre).T
        self.intercept_, self.coef_ = values[:, 0].copy(), values[:, 1:].copy()

    def _score_block(self, X: Matrix) -> FloatArray:
        return times(X, self._centre, self._scores[:, 1:].T) + self._scores[:, 0]

    def decision_function(self, X: Any) -> FloatArray:
        scores = self._map(self._score_block, X, lean=True)
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def _cut(self) -> float:
        """The score above which the second of two classes is predicted."""
        return 0.0

    def predict(self, X: Any) -> NDArray[Any]:
        scores = self.decision_function(X)
        chosen: Any = (
            (scores > self._cut()).astype(np.intp) if scores.ndim == 1 else scores.argmax(axis=1)
        )
        labels: NDArray[Any] = (
            chosen.map_blocks(self.classes_.take, meta=self.classes_[:0])
            if is_partitioned(X)
            else self.classes_[chosen]
        )
        return labels


def warn_unconverged() -> None:
    warnings.warn("The fit did not converge. Raise alpha.", ConvergenceWarning, stacklevel=5)
