"""Ridge regression at every alpha from one decomposition, with its exact leave-one-out error."""

from dataclasses import dataclass

import numpy as np

from biasvar.numerics import doubled
from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.compiled import kernel
from biasvar.numerics.factor import Factor
from biasvar.numerics.least_squares import Solution
from biasvar.numerics.moments import EPSILON, Spread
from biasvar.numerics.rows import Block, Rows, Source

_ALPHAS = 50


@dataclass(frozen=True)
class Spectrum:
    """The singular value decomposition U S V' of the centred, scaled and weighted columns.

    `values` is S², `axes` is V over each column's scale, and `rotated` is U'y.
    """

    spread: Spread
    scale: FloatArray
    y_mean: float
    y_squares: float
    values: FloatArray
    axes: FloatArray
    rotated: FloatArray

    @staticmethod
    def of_factor(factor: Factor, scale: FloatArray) -> "Spectrum":
        u, s, vt = np.linalg.svd(factor.root[:, :-1] / scale, full_matrices=False)
        known = factor.spread, scale, factor.y_mean, factor.y_squares
        return Spectrum(*known, s**2, vt.T / scale[:, None], factor.root[:, -1] @ u)

    @staticmethod
    def of_wide(rows: Rows, spread: Spread, scale: FloatArray) -> "Spectrum":
        """Work with rows × rows, when there are more columns than rows."""
        Z, y, y_mean = standardised(rows, spread, scale)
        values, u = np.linalg.eigh(Z @ Z.T)
        if len(values) > 1 and values[1] > 1e-5 * values[-1]:  # centring makes the first zero
            s, u = np.sqrt(values[:0:-1]), np.ascontiguousarray(u[:, :0:-1])
            v = Z.T @ (u / s)
        else:
            v, s, ut = np.linalg.svd(Z.T, full_matrices=False)
            real = s > (spread.rounding / scale) @ np.abs(v) + EPSILON * s[0]
            real[-1] = False
            v, s, u = v[:, real], s[real], ut[real].T
        return Spectrum(spread, scale, y_mean, float(y @ y), s**2, v / scale[:, None], y @ u)

    def alphas(self) -> FloatArray:
        """Span from shrinking every direction to nearly nothing, to hardly shrinking any."""
        if not len(self.values):
            return np.ones(1)
        high = np.log(1e3 * self.values[0])
        low = max(np.log(1e-5 * self.values[-1] + 1e-300), high - 90)
        return np.exp(np.linspace(high, low, max(_ALPHAS, int(2 * (high - low)))))

    def shrunk(self, alphas: FloatArray) -> FloatArray:
        """Return the coefficients along the axes: directions × alphas."""
        return (np.sqrt(self.values) * self.rotated)[:, None] / (self.values[:, None] + alphas)

    def parameters(self, alphas: FloatArray) -> FloatArray:
        kept: FloatArray = 1 + self.values @ (1 / (self.values[:, None] + alphas))
        return kept

    def leave_one_out(self, rows: Source, alphas: FloatArray, repeats: bool) -> FloatArray:
        """Return the mean squared error at each alpha. With `repeats`, a weight counts copies
        of a row, and one copy is left out."""
        coef, inverse = self.shrunk(alphas), 1 / (self.values[:, None] + alphas)

        def squares(block: Block) -> FloatArray:
            scores, total = (block.X - self.spread.mean) @ self.axes, np.zeros(len(alphas))
            fitted, leverage = scores @ coef, np.square(scores, out=scores) @ inverse
            weights = block.weighted(np.ones(len(scores)))
            y = block.y - self.y_mean
            _add_left_out(fitted, leverage, y, weights, repeats, 1 / self.spread.weight, total)
            return total

        total = rows.sum(squares, least_rows=4 * rows.shape[1]) / self.spread.weight
        return np.where(np.isfinite(total), total, np.inf)

    def solution(self, count: int, alpha: float) -> "WideSolution":
        coef = self.axes @ self.shrunk(np.array([alpha]))[:, 0]
        length = np.sqrt(self.values + alpha)
        kept, no_root = self.spread.varies, np.empty((0, len(coef) + 1))
        factor = Factor(
            self.spread, self.y_mean, self.y_squares, no_root, self.axes / length, kept, 1
        )
        outside = max(self.y_squares - self.rotated @ self.rotated, 0.0)
        left = outside + np.sum((self.rotated * alpha / length**2) ** 2)
        exact = doubled.widen(np.append(self.y_mean, coef))
        return WideSolution(
            factor, count, exact, left, ridge_penalty(alpha, self.scale), self, alpha
        )


@dataclass(frozen=True)
class WideSolution(Solution):
    """A ridge fit whose factor covers only the span of the rows; outside it, the prior holds."""

    penalty: FloatArray
    spectrum: Spectrum
    alpha: float

    @property
    def freedom(self) -> float:
        return self.count - 1

    @property
    def noise_variance(self) -> float:
        # The residuals of a fit that can interpolate say little, so this is the conjugate estimate.
        objective = self.residual_squares + self.penalty @ self.coef**2
        return float(objective / self.freedom) if self.freedom else np.nan

    def leverage(self, X: FloatArray) -> FloatArray:
        centred = X - self.factor.centre
        whole = np.sum((centred / self.spectrum.scale) ** 2, axis=1)
        outside = whole - np.sum((centred @ self.spectrum.axes) ** 2, axis=1)
        return super().leverage(X) + np.where(outside > 1e-10 * whole, outside, 0) / self.alpha

    def variance(self, X: FloatArray) -> FloatArray:
        return self.leverage(X)


def ridge_penalty(alpha: float, scale: FloatArray) -> FloatArray:
    """Return what alpha adds to the diagonal of X'X in the columns' own units."""
    penalty: FloatArray = alpha * np.where(scale < np.inf, scale, 0.0) ** 2
    return penalty


def standardised(
    rows: Rows, spread: Spread, scale: FloatArray
) -> tuple[FloatArray, FloatArray, float]:
    """Return the centred, scaled and weighted X and y, and the mean of y."""
    X, y, weights, _ = rows.block()
    y_mean = float(y[0] + np.average(y - y[0], weights=weights))
    Z, y = np.subtract(X, spread.mean, order="C"), y - y_mean
    Z -= np.average(Z, axis=0, weights=weights)  # what rounding the mean left
    Z /= scale
    if weights is not None:
        Z *= np.sqrt(weights)[:, None]
        y *= np.sqrt(weights)
    return Z, y, y_mean


@kernel
def _add_left_out(
    fitted: FloatArray,
    leverage: FloatArray,
    y: FloatArray,
    weights: FloatArray,
    repeats: bool,
    mean_leverage: float,
    total: FloatArray,
) -> None:
    for i in range(len(y)):
        value, weight, removed = y[i], weights[i], 1.0 if repeats else weights[i]
        for k in range(len(total)):
            error = (value - fitted[i, k]) / (1 - removed * (mean_leverage + leverage[i, k]))
            total[k] += weight * error * error
