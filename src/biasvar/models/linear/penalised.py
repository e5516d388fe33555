"""What ridge and lasso share: alpha, the path of fits over it, and the prior that it stands for."""

from typing import Any

import numpy as np

from biasvar.checks import check_alpha
from biasvar.frames.encoding import Use
from biasvar.models.linear.regressor import LinearRegressor
from biasvar.models.linear.summary import PenaltyPath
from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.sums.rows import Source


class PenalisedRegressor(LinearRegressor):
    def __init__(
        self, alpha: float | str = "auto", basis: Any = None, standardize: bool = True
    ) -> None:
        self.alpha = alpha
        self.basis = basis
        self.standardize = standardize

    def _use(self) -> Use:
        self._fixed = None if self.alpha == "auto" else check_alpha(self.alpha, '"auto" or ')
        self._path: PenaltyPath | None = None
        return Use(penalised=self._fixed != 0, standardize=bool(self.standardize))

    def _trace(self, rows: Source) -> PenaltyPath:
        raise NotImplementedError

    @property
    def path_(self) -> PenaltyPath:
        """The coefficients and held-out error at every alpha; with a fixed one, made when asked."""
        self._require_fitted()
        self._path = self._path or self._trace(self._training.source())
        return self._path

    def _as_path(
        self,
        title: str,
        alphas: FloatArray,
        slopes: FloatArray,
        through: tuple[FloatArray, float],
        parameters: FloatArray,
        error: FloatArray,
    ) -> PenaltyPath:
        """Describe slopes, columns × alphas, of fits that all pass `through` one point."""
        centre, level = through
        values = self._in_user_units(np.vstack([np.full(len(alphas), level), slopes]), centre)
        # Errors that differ only by rounding tie, and the tie goes to the simpler fit.
        best = float(alphas[np.argmax(error <= error.min() * (1 + 1e-9))])
        return PenaltyPath(
            title, self.terms_, alphas, values[0], values[1:].T, parameters, error, best
        )
