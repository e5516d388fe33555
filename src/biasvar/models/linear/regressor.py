"""Linear models under squared error, and what follows when a fit is linear in y."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtri, stdtrit
from sklearn.base import RegressorMixin

from biasvar.checks import check_memory, check_share
from biasvar.errors import unknown_name
from biasvar.frames.table import Table
from biasvar.frames.vectors import read_moments, read_numbers
from biasvar.models.bases.basis import Basis
from biasvar.models.linear.expansion import Expansion
from biasvar.models.linear.model import LinearModel
from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.linear.least_squares import Solution
from biasvar.numerics.sums.matrices import Matrix
from biasvar.numerics.sums.products import times
from biasvar.numerics.sums.rows import Source, map_parts

_KINDS = ("mean", "new", "simultaneous")


class LinearRegressor(RegressorMixin, LinearModel):  # type: ignore[misc]
    def _target(self, y: NDArray[Any], table: Table) -> NDArray[Any]:
        return read_numbers(y, "y", table)

    def _keep(self, exact: FloatArray, centre: FloatArray) -> None:
        """Hold a fit, given as the doubled level at the centre and slopes."""
        self._centre, self._slopes, self._level = centre, exact[0, 1:], exact[0, 0]
        values = self._in_user_units(exact[0], centre, exact[1])
        self.intercept_, self.coef_ = float(values[0]), values[1:]

    def predict(self, X: Any) -> FloatArray:
        return self._map(self._predict_block, X, lean=True)

    def _predict_block(self, X: Matrix) -> FloatArray:
        return times(X, self._centre, self._slopes) + float(self._level)

    def _expand(self, **objective: Any) -> tuple[Expansion, Source]:
        theta = np.append(self._level, self._slopes)[None]
        return Expansion(theta, self._centre, **objective), self._training.source()


class LinearSmoother(LinearRegressor):
    """A model whose predictions are weighted sums of y, with weights that depend on X alone."""

    def _keep_solution(self, solution: Solution) -> None:
        self._solution = solution
        self._keep(solution.exact, solution.centre)

    def _basis_ignores_y(self) -> bool:
        return self.basis is None or isinstance(self.basis, Basis)

    def leverage(self, X: Any) -> FloatArray:
        """Return x'(X'WX + penalty)⁻¹x, the hat matrix's diagonal at a row of weight 1."""
        self._require_fitted()
        return self._map(self._solution.leverage, X)

    def predict_interval(
        self, X: Any, level: float = 0.95, kind: str = "mean"
    ) -> tuple[FloatArray, FloatArray]:
        """Return the low and high ends of an interval at each row.

        `kind` is "mean", "new" (a new row of weight 1) or "simultaneous" (the mean at all x at
        once, by Scheffé's method). Where the data cannot bound the answer, the ends are infinite.
        """
        level = check_share(level, "level")
        if kind not in _KINDS:
            raise unknown_name("kind of interval", str(kind), _KINDS)
        self._require_fitted()
        solution = self._solution
        if kind == "simultaneous":
            count = max(solution.factor.intercept + int(solution.factor.kept.sum()), 1)
            reach = np.sqrt(count * fdtri(count, solution.freedom, level))
        else:
            reach = stdtrit(solution.freedom, (1 + level) / 2)

        def ends(block: Matrix) -> FloatArray:
            variance = solution.noise_variance * (solution.variance(block) + (kind == "new"))
            half = reach * np.sqrt(variance)
            half[np.isnan(half)] = np.inf
            fitted = solution.predict(block)
            return np.column_stack([fitted - half, fitted + half])

        bounds = self._map(ends, X)
        return bounds[:, 0], bounds[:, 1]

    def smoother_weights(self, X: Any) -> FloatArray:
        """Return L, rows of X × training rows, such that `predict(X)` is `L @ y`."""
        return self._spread_over_rows(self._map(lambda b: self._solution.coordinates(b), X))

    def coefficient_weights(self) -> FloatArray:
        """Return C, (1 + terms) × training rows, such that `C @ y` is `[intercept_, *coef_]`."""
        self._require_fitted()
        return self._spread_over_rows(self._directions())

    def prediction_moments(self, X: Any, mean: Any, variance: Any) -> tuple[FloatArray, FloatArray]:
        """The mean and variance of `predict(X)`, had the training y had these, independently.

        They are `L @ mean` and `L**2 @ variance` for L of `smoother_weights`, which is not formed.
        """
        self._require_fitted()
        training = self._training_coordinates()
        mean, variance = read_moments(mean, variance, len(training))
        centre = mean @ training
        root = np.asarray(np.linalg.qr(training * np.sqrt(variance)[:, None], mode="r"))

        def moments(block: Matrix) -> FloatArray:
            u = self._solution.coordinates(block)
            return np.column_stack([u @ centre, np.sum((u @ root.T) ** 2, axis=1)])

        both = self._map(moments, X)
        return both[:, 0], both[:, 1]

    def _directions(self) -> FloatArray:
        return self._in_user_units(self._solution.directions(), self._centre)

    def _spread_over_rows(self, coordinates: FloatArray) -> FloatArray:
        rows = self._training.rows()
        what = f"{len(coordinates):,} × {rows.shape[0]:,} weights"
        check_memory(len(coordinates) * rows.shape[0], what, "Ask for fewer rows at a time.")
        return coordinates @ self._training_coordinates().T

    def _training_coordinates(self) -> FloatArray:
        """Each given row's coordinates times its weight, which may be zero."""
        rows, numbers = self._training.rows(), self._training.numbers
        training = rows.block().weighted(map_parts(self._solution.coordinates, rows.X))
        if numbers is None:
            return training
        padded = np.zeros((max(self._training.given, numbers[-1] + 1), training.shape[1]))
        padded[numbers] = training
        return padded
