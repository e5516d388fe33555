"""Ridge regression at every alpha from one decomposition, with its exact leave-one-out error."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import blas

from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.linear import doubled
from biasvar.numerics.linear.factor import Factor
from biasvar.numerics.linear.least_squares import Solution
from biasvar.numerics.linear.wide import Wide
from biasvar.numerics.sums.matrices import Matrix, dense
from biasvar.numerics.sums.moments import EPSILON, Spread
from biasvar.numerics.sums.products import times
from biasvar.numerics.sums.rows import Block, Source

_ALPHAS = 50
_ROUNDING = 1e-20  # of a squared length; the axes are orthogonal to ten digits


@dataclass(frozen=True)
class Spectrum:
    """The singular value decomposition U S V' of the centred, scaled and weighted columns.

    `values` is S², and `rotated` is U'y. V is `right @ mix`, or else `right`. `scores` is U S
    without the weights, if known.
    """

    spread: Spread
    scale: FloatArray
    y_mean: float
    y_squares: float
    values: FloatArray
    rotated: FloatArray
    right: FloatArray
    mix: FloatArray | None = None
    scores: FloatArray | None = None

    @staticmethod
    def of_factor(factor: Factor, scale: FloatArray) -> Spectrum:
        u, s, vt = np.linalg.svd(factor.root[:, :-1] / scale, full_matrices=False)
        known = factor.spread, scale, factor.y_mean, factor.y_squares
        return Spectrum(*known, s**2, factor.root[:, -1] @ u, vt.T)

    @staticmethod
    def of_wide(wide: Wide) -> Spectrum:
        values, u = np.linalg.eigh(wide.kernel)
        if len(values) > 1 and values[1] > 1e-5 * values[-1]:  # centring makes the first zero
            s, u = np.sqrt(values[:0:-1]), np.ascontiguousarray(u[:, :0:-1])
            right, mix = wide.Z.T, u / s
        else:
            v, s, ut = np.linalg.svd(wide.Z.T, full_matrices=False)
            real = s > (wide.spread.rounding / wide.scale) @ np.abs(v) + EPSILON * s[0]
            real[-1] = False
            right, mix, s, u = v[:, real], None, s[real], ut[real].T
        known = wide.spread, wide.scale, wide.y_mean, float(wide.y @ wide.y)
        return Spectrum(*known, s**2, wide.y @ u, right, mix, u * s / wide.roots[:, None])

    @cached_property
    def axes(self) -> FloatArray:
        """V, over each column's scale."""
        return (self.right if self.mix is None else self.right @ self.mix) / self.scale[:, None]

    def slopes(self, along: FloatArray) -> FloatArray:
        """Return `axes @ along`."""
        return self.right @ (along if self.mix is None else self.mix @ along) / self.scale[:, None]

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

    def leave_one_out(self, rows: Source, alphas: FloatArray, tally: bool) -> FloatArray:
        """Return the mean squared error at each alpha. In a `tally`, a weight counts rows, and
        one of them is left out."""
        coef, inverse = self.shrunk(alphas), 1 / (self.values[:, None] + alphas)

        def squares(block: Block, scores: FloatArray) -> FloatArray:
            weights = block.weighted(np.ones(len(scores)))
            errors = scores @ coef
            errors -= (block.y - self.y_mean)[:, None]
            leverage = np.square(scores, out=scores) @ inverse
            leverage += 1 / self.spread.weight
            if block.weights is not None and not tally:
                leverage *= weights[:, None]
            with np.errstate(all="ignore"):  # a row may decide its own fit
                errors /= np.subtract(1, leverage, out=leverage)
                return weights @ np.square(errors, out=errors)

        if self.scores is None:
            mean, axes = self.spread.mean, self.axes
            total = rows.sum(
                lambda block: squares(block, times(block.held, mean, axes)),
                least_rows=4 * rows.shape[1],
            )
        else:
            total = squares(rows.sample(rows.shape[0]).block(), self.scores.copy())
        return np.where(np.isfinite(total), total / self.spread.weight, np.inf)


class WideSolution(Solution):
    """A ridge fit whose factor covers only the span of the rows; outside it, the prior holds.

    The factor costs several fits, and only intervals need it, so it is made when asked for.
    """

    penalty: FloatArray

    def __init__(self, wide: Wide, alpha: float, spectrum: Spectrum | None) -> None:
        self.wide, self.alpha, self.count = wide, alpha, len(wide.y)
        coef = None if spectrum else wide.ridge(alpha)
        if coef is None:
            self.spectrum = spectrum or self.spectrum
            coef = self.spectrum.slopes(self.spectrum.shrunk(np.array([alpha])))[:, 0]
        self.exact = doubled.widen(np.append(wide.y_mean, coef))
        self.penalty = ridge_penalty(alpha, wide.scale)
        residuals = wide.y - wide.Z @ (coef * _unit(wide.scale))
        self.residual_squares = float(residuals @ residuals)

    @cached_property
    def spectrum(self) -> Spectrum:
        return Spectrum.of_wide(self.wide)

    @cached_property
    def factor(self) -> Factor:  # type: ignore[override]
        spectrum, no_root = self.spectrum, np.empty((0, len(self.coef) + 1))
        inverse, spread = spectrum.axes / np.sqrt(spectrum.values + self.alpha), spectrum.spread
        return Factor(
            spread, spectrum.y_mean, spectrum.y_squares, no_root, inverse, spread.varies, 1
        )

    @property
    def centre(self) -> FloatArray:
        return self.wide.spread.mean

    @property
    def freedom(self) -> float:
        return self.count - 1

    @property
    def noise_variance(self) -> float:
        # The residuals of a fit that can interpolate say little, so this is the conjugate estimate.
        objective = self.residual_squares + self.penalty @ self.coef**2
        return float(objective / self.freedom) if self.freedom else np.nan

    def leverage(self, X: Matrix) -> FloatArray:
        inside, spectrum = super().leverage(X), self.spectrum
        Z = (dense(X) - self.factor.centre) / spectrum.scale
        V = spectrum.axes * _unit(spectrum.scale)[:, None]
        outside = np.sum((Z - Z @ V @ V.T) ** 2, axis=1)
        real = outside > _ROUNDING * np.sum(Z**2, axis=1)
        return inside + np.where(real, outside, 0) / self.alpha

    def variance(self, X: Matrix) -> FloatArray:
        return self.leverage(X)


def span_of_rows(wide: Wide) -> tuple[FloatArray, Callable[[FloatArray], FloatArray]]:
    """Return the rows along orthonormal axes, and what turns fits to those into slopes.

    Under an L2 penalty and with an intercept, nothing else is needed of a wide table.
    """
    if (upper := wide.root(0.0)) is None:
        spectrum = Spectrum.of_wide(wide)
        return np.asarray(spectrum.scores), lambda fits: spectrum.slopes(fits.T).T

    def to_slopes(fits: FloatArray) -> FloatArray:
        slopes: FloatArray = np.array([blas.dtrsv(upper, fit) for fit in fits]) @ wide.Z
        return slopes / wide.scale

    return (upper / wide.roots).T, to_slopes


def ridge_penalty(alpha: float, scale: FloatArray) -> FloatArray:
    """Return what alpha adds to the diagonal of X'X in the columns' own units."""
    penalty: FloatArray = alpha * _unit(scale) ** 2
    return penalty


def _unit(scale: FloatArray) -> FloatArray:
    """Each column's scale, or zero for a constant column."""
    return np.where(scale < np.inf, scale, 0.0)
