"""Solve least squares, with or without a ridge penalty, to the digits that the data allow."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.linear import doubled
from biasvar.numerics.linear.factor import WORST_CHOLESKY, Factor, factorise
from biasvar.numerics.sums.matrices import Matrix, dense
from biasvar.numerics.sums.moments import EPSILON, Moments
from biasvar.numerics.sums.products import times, transposed_times
from biasvar.numerics.sums.rows import Block, Source, is_coded, long_block

FREE_TO_REFINE, CHEAP_TO_REFINE = 2**12, 2**16  # cells of X
_WORTH_REFINING = 1e3  # a condition number that costs the thirteenth digit
_WORST_UNREFINED = 1e5  # a condition number at which coefficients still have eleven digits
_MANY_ROWS = 10_000
_MOST_REFINEMENTS = 8


@dataclass
class Solution:
    """A fit that is linear in y. `exact` holds the level at the factor's centre, then the slopes,
    in doubled precision."""

    factor: Factor
    count: int
    exact: FloatArray
    residual_squares: float
    penalty: FloatArray | None

    @property
    def centre(self) -> FloatArray:
        return self.factor.centre

    @property
    def coef(self) -> FloatArray:
        return self.exact[0, 1:]

    @property
    def parameters(self) -> float:
        """The trace of the hat matrix."""
        factor = self.factor
        shrunk = 0.0 if self.penalty is None else np.sum(self.penalty @ factor.inverse**2)
        return float(factor.intercept + factor.inverse.shape[1] - shrunk)

    @property
    def freedom(self) -> float:
        return self.count - self.parameters

    @property
    def noise_variance(self) -> float:
        return self.residual_squares / self.freedom if self.freedom > 0 else np.nan

    @property
    def is_exact(self) -> bool:
        """Whether the residuals are no larger than the rounding of y."""
        factor = self.factor
        stored = factor.y_squares + factor.spread.weight * factor.y_mean**2
        return self.residual_squares <= (4 * EPSILON) ** 2 * stored

    def predict(self, X: Matrix) -> FloatArray:
        return times(X, self.factor.centre, self.coef) + float(self.exact[0, 0])

    def coordinates(self, X: Matrix) -> FloatArray:
        """Return u(x), the intercept's part first: row i adds u(x)·u(xᵢ) wᵢyᵢ to the fit at x."""
        level = np.full((X.shape[0], 1), self.factor.intercept / np.sqrt(self.factor.spread.weight))
        return np.concatenate([level, self.factor.whiten(X)], axis=1)

    def directions(self) -> FloatArray:
        """Return D, such that row i adds D u(xᵢ) wᵢyᵢ to the level and slopes."""
        directions = np.zeros(np.add(self.factor.inverse.shape, 1))
        directions[1:, 1:] = self.factor.inverse
        directions[0, 0] = self.factor.intercept / np.sqrt(self.factor.spread.weight)
        return directions

    def leverage(self, X: Matrix) -> FloatArray:
        """Return the variance of the fit at each row, in units of the noise's."""
        u = self.coordinates(X)
        squares: FloatArray = np.einsum("ij,ij->i", u, u)
        return squares

    def variance(self, X: Matrix) -> FloatArray:
        """Return the leverage, or NaN at rows whose fit depends on an aliased coefficient."""
        leverage = self.leverage(X)
        if self.factor.kept.all():
            return leverage
        return np.where(self.factor.determines(dense(X)), leverage, np.nan)


def solve_factor(factor: Factor, count: int, penalty: FloatArray | None = None) -> Solution:
    rotated = factor.root[:, -1]
    exact = np.zeros((2, len(factor.kept) + 1))
    exact[0, 0], exact[0, 1:] = factor.y_mean, factor.inverse @ rotated
    left = factor.y_squares - float(rotated @ rotated) - _cost(penalty, exact)
    return Solution(factor, count, exact, max(left, 0.0), penalty)


def solve(
    rows: Source,
    moments: Moments | None = None,
    intercept: bool = True,
    penalty: FloatArray | None = None,
    refine: bool = False,
) -> Solution:
    """Minimise Σw(y − b₀ − x·b)² + Σ penalty·b². `refine` insists on doubled precision."""
    count, columns = rows.shape
    factor = factorise(rows, moments, intercept, penalty)
    solution = solve_factor(factor, count, penalty)
    limit = CHEAP_TO_REFINE if factor.condition > _WORTH_REFINING else FREE_TO_REFINE
    if (
        refine
        or (penalty is None and count * columns <= limit)
        or factor.condition >= WORST_CHOLESKY
        or solution.residual_squares < 1e-6 * factor.y_squares  # a difference of near equals
    ):
        return _refine(solution, rows, plain=False)
    if factor.condition > _WORST_UNREFINED:  # among many rows, the residuals' roundings cancel
        return _refine(solution, rows, plain=count >= _MANY_ROWS)
    return solution


def _doubled_sums(centre: FloatArray, exact: FloatArray, block: Block) -> FloatArray:
    columns = np.array(block.X.T, order="C")
    low = np.zeros_like(columns) if block.low is None else np.array(block.low.T, order="C")
    weights = np.ones(len(block.y)) if block.weights is None else np.array(block.weights)
    y = np.array(block.y, dtype=np.float64)
    return doubled.residual_sums(columns, low, y, weights, centre, exact)


def _plain_sums(centre: FloatArray, exact: FloatArray, block: Block) -> FloatArray:
    residuals = (block.y - exact[0, 0]) - times(block.held, centre, exact[0, 1:])
    weighted = block.weighted(residuals)
    slopes = transposed_times(block.held, centre, weighted[None])[0]
    return doubled.widen(np.concatenate([[weighted.sum()], slopes, [weighted @ residuals]]))


def _refine(solution: Solution, rows: Source, plain: bool) -> Solution:
    """Correct the fit by its residuals: once in `plain` precision, or in doubled until settled."""
    factor, penalty, exact = solution.factor, solution.penalty, solution.exact
    sums = _plain_sums if plain else _doubled_sums
    least_rows = long_block(rows) if plain and is_coded(rows) else 0
    # The next step is at most about this share of the last, as seen in the coefficients.
    shrinkage = 100 * EPSILON * factor.condition
    last = np.inf
    for _ in range(_MOST_REFINEMENTS):
        total = rows.sum(partial(sums, factor.centre, exact), doubled.add, least_rows)[0]
        slope = total[1:-1] if penalty is None else total[1:-1] - penalty * exact[0, 1:]
        rotated, step = slope @ factor.inverse, np.zeros_like(exact)
        step[0, 0] = factor.intercept * total[0] / factor.spread.weight
        step[0, 1:] = factor.inverse @ rotated
        gain = rotated @ rotated + step[0, 0] * total[0]
        if gain >= last:
            break
        objective = total[-1] + _cost(penalty, exact) - gain
        exact, last = doubled.add(exact, step), gain
        left = max(objective - _cost(penalty, exact), 0.0)
        solution = replace(solution, exact=exact, residual_squares=left)
        if plain or gain * shrinkage**2 <= 1e-44 * factor.y_squares:
            break
    return solution


def _cost(penalty: FloatArray | None, exact: FloatArray) -> float:
    return 0.0 if penalty is None else float(penalty @ exact[0, 1:] ** 2)


def move_to_zero(values: FloatArray, centre: FloatArray) -> None:
    """Turn the level at `centre`, in the first row of doubled `values`, into the intercept."""
    steps = np.zeros((len(centre), 3), dtype=np.intp)
    steps[:, 2] = np.arange(len(centre))
    steps[:, 1] = steps[:, 2] + 1
    doubled.eliminate(values, steps, doubled.widen(-centre))
