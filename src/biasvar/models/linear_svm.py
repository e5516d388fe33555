"""The linear support vector machine, solved by scikit-learn."""

from typing import Any

import numpy as np
from sklearn.svm import SVC, LinearSVC

from biasvar.errors import InputError
from biasvar.models.classifier import LinearClassifier
from biasvar.models.encoding import Use
from biasvar.models.inputs import check_alpha
from biasvar.numerics.arrays import BoolArray, FloatArray
from biasvar.numerics.moments import NotFiniteError, Spread
from biasvar.numerics.rows import Rows, Source

_MOST_FOR_LIBSVM = 2000  # rows; its time grows with their square


class LinearSVM(LinearClassifier):
    """Minimise Σ w max(0, 1 − y (intercept + b · x)) + alpha Σ b² / 2, with x standardised.

    With over two classes, each is fitted against the rest. It gives scores, not probabilities.
    """

    def __init__(self, alpha: float = 1.0, basis: Any = None) -> None:
        self.alpha = alpha
        self.basis = basis

    def _use(self) -> Use:
        if check_alpha(self.alpha) == 0:
            raise InputError("alpha must be above 0: the hinge loss alone has no single minimum.")
        return Use(penalised=True)

    def _solve(self, rows: Source) -> None:
        if not isinstance(rows, Rows):
            raise InputError("LinearSVM needs its rows in memory. Use Logistic, or fit a sample.")
        X, y, weights, _ = rows.block()
        if not np.isfinite(X).all():
            raise NotFiniteError
        if len(y) <= _MOST_FOR_LIBSVM:
            # The solver stops short of the optimum, at a point that depends on the rows' order.
            distinct, copy_of = np.unique(np.column_stack([X, y]), axis=0, return_inverse=True)
            X, y = distinct[:, :-1], distinct[:, -1]
            weights = np.bincount(copy_of.ravel(), weights).astype(np.float64)
        spread = Spread.of(Rows(X, y, weights))
        scale = spread.scale()
        Z = (X - spread.mean) / scale
        classes = range(len(self.classes_) == 2, len(self.classes_))
        scores = np.array([self._one_against_rest(Z, y == k, weights) for k in classes])
        self._keep(scores / np.append(1.0, scale), spread.mean)

    def _one_against_rest(
        self, Z: FloatArray, y: BoolArray, weights: FloatArray | None
    ) -> FloatArray:
        if len(Z) <= _MOST_FOR_LIBSVM:
            solver = SVC(kernel="linear", C=1 / self.alpha, tol=1e-5, max_iter=10**7)
        else:
            # This one also penalises the intercept, which so many rows outweigh.
            solver = LinearSVC(
                loss="hinge", C=1 / self.alpha, tol=1e-2, max_iter=10**5, random_state=0
            )
        solver.fit(Z, y, sample_weight=weights)
        return np.append(solver.intercept_, solver.coef_)
