"""The linear support vector machine."""

from typing import Any

import numpy as np

from biasvar.checks import check_alpha
from biasvar.errors import InputError
from biasvar.frames.encoding import Use
from biasvar.models.linear.classifier import LinearClassifier, warn_unconverged
from biasvar.numerics.glm.hinge import fit_hinge
from biasvar.numerics.linear.ridge import span_of_rows
from biasvar.numerics.linear.wide import Wide
from biasvar.numerics.sums.matrices import dense
from biasvar.numerics.sums.moments import Spread
from biasvar.numerics.sums.rows import Rows, Source


class LinearSVM(LinearClassifier):
    """Minimise Σ w max(0, 1 − y (intercept + b · x)) + alpha Σ b² / 2, with x standardised.

    With over two classes, each is fitted against the rest. It gives scores, not probabilities.
    """

    __module__ = "biasvar"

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
        if rows.shape[0] > rows.shape[1]:
            spread, to_slopes = Spread.of(rows), None
            Z = (dense(rows.X) - spread.mean) / spread.scale()
        else:
            wide = Wide.of(rows, Spread.scale)
            spread, (Z, to_slopes) = wide.spread, span_of_rows(wide)
        weights = rows.block().weighted(np.ones(len(Z)))
        classes = range(len(self.classes_) == 2, len(self.classes_))
        found = [fit_hinge(Z, rows.y == k, weights, self.alpha) for k in classes]
        if not all(converged for _, converged in found):
            warn_unconverged()
        fits = np.array([fit for fit, _ in found])
        slopes = to_slopes(fits[:, 1:]) if to_slopes else fits[:, 1:] / spread.scale()
        self._keep(np.column_stack([fits[:, 0], slopes]), spread.mean)
