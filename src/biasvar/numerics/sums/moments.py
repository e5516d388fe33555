"""The sums that least squares, ridge and lasso need from a table. Those of its parts add up."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from biasvar.numerics.arrays import BoolArray, FloatArray
from biasvar.numerics.sums.gram import by_blas, by_codes, shifted
from biasvar.numerics.sums.matrices import Coded
from biasvar.numerics.sums.one_pass import by_kernel
from biasvar.numerics.sums.products import NotFiniteError
from biasvar.numerics.sums.rows import Block, Rows, Source, is_coded, long_block

EPSILON = float(np.finfo(np.float64).eps)
_ORIGIN_ROWS = 32
_WORTH_COMPILING = 2**19  # cells
_BETTER_BY_BLAS = 128  # columns


@dataclass(frozen=True)
class Spread:
    """The weighted mean and the centred sum of squares of each column of X."""

    weight: float
    mean: FloatArray
    squares: FloatArray

    @staticmethod
    def of(rows: Source) -> Spread:
        """Measure without the cross products, which a wide table has too many of."""
        if is_coded(rows) and rows.shape[0] > rows.shape[1]:  # counting them beats writing out
            return Moments.of(rows).spread

        def sums(block: Block, origin: FloatArray) -> FloatArray:
            Z = shifted(block, origin)
            return np.array([np.einsum("ij,ij->j", Z, Z), Z[:, -1] @ Z])

        origin, total = _sum_near_mean(rows, sums, lambda total: total[0], least_rows=0)
        weight, offset = total[-1, -1], total[-1, :-2] / total[-1, -1]
        return Spread(weight, origin[:-1] + offset, np.abs(total[0, :-2] - weight * offset**2))

    @cached_property
    def rounding(self) -> FloatArray:
        """The length of the error that storing and factorising may put in each column."""
        stored = np.sqrt(self.squares + self.weight * self.mean**2)
        error: FloatArray = 2 * EPSILON * stored + 1e-13 * np.sqrt(self.squares)
        return error

    @cached_property
    def varies(self) -> BoolArray:
        return np.sqrt(self.squares) > self.rounding

    def scale(self, standardize: bool = True) -> FloatArray:
        """Return what to divide centred columns by. Infinity removes a constant column."""
        unit = np.sqrt(self.squares / self.weight) if standardize else 1.0
        return np.where(self.varies, unit, np.inf)


@dataclass(frozen=True)
class Moments:
    """The count, weight, means and centred cross products of [X, y]; `a + b` joins two sets.

    The mean is `origin + offset`. In one number, a timestamp's would be too coarse to merge.
    """

    count: int
    weight: float
    origin: FloatArray
    offset: FloatArray
    cross: FloatArray

    @staticmethod
    def of(rows: Source) -> Moments:
        count, columns = rows.shape
        if count == 0:
            zeros = np.zeros(columns + 1)
            return Moments(0, 0.0, zeros, zeros, np.outer(zeros, zeros))
        products, size = way_to_products(rows)
        origin, total = _sum_near_mean(rows, products, np.diagonal, least_rows=size)
        weight, sums = total[-1, -1], total[-1, :-1]
        offset = sums / weight
        return Moments(count, weight, origin, offset, total[:-1, :-1] - sums[:, None] * offset)

    def __add__(self, other: Moments) -> Moments:
        if not (self.count and other.count):
            return self if self.count else other
        weight = self.weight + other.weight
        gap = (other.origin - self.origin) + (other.offset - self.offset)
        share = other.weight / weight
        cross = self.cross + other.cross + (self.weight * share * gap)[:, None] * gap
        count = self.count + other.count
        return Moments(count, weight, self.origin, self.offset + share * gap, cross)

    @property
    def mean(self) -> FloatArray:
        return self.origin + self.offset

    @cached_property
    def spread(self) -> Spread:
        return Spread(self.weight, self.mean[:-1], np.abs(self.cross.diagonal()[:-1]))

    def about_zero(self) -> Moments:
        """Return the uncentred products, which a model without an intercept uses."""
        zeros = np.zeros_like(self.origin)
        cross = self.cross + self.weight * np.outer(self.mean, self.mean)
        return Moments(self.count, self.weight, zeros, zeros, cross)

    def squared_error(self, coef: FloatArray, fitted_on: Moments) -> FloatArray:
        """Sum these rows' weighted squared errors under fits (one a row of `coef`) to others."""
        residual = np.column_stack([-coef, np.ones(len(coef))])
        gap = (self.origin - fitted_on.origin) + (self.offset - fitted_on.offset)
        within: FloatArray = np.maximum(np.sum(residual @ self.cross * residual, axis=1), 0)
        total: FloatArray = within + self.weight * (residual @ gap) ** 2
        return total


def weighted_products(X: FloatArray, weights: FloatArray) -> FloatArray:
    """Return X'WX."""
    rows, zeros = Rows(X, weights, weights), np.zeros(X.shape[1] + 1)
    products, size = way_to_products(rows)
    return rows.sum(lambda block: products(block, zeros), least_rows=size)[:-2, :-2]


def way_to_products(rows: Source) -> tuple[Callable[[Block, FloatArray], FloatArray], int]:
    """The fastest one, and the rows that its blocks want."""
    count, columns = rows.shape
    if is_coded(rows):
        return by_codes, max(long_block(rows), columns**2 // 8)
    if count * columns >= _WORTH_COMPILING and columns < _BETTER_BY_BLAS:
        return by_kernel, long_block(rows)
    return by_blas, 4 * columns


def anchored(rows: Source, origin: FloatArray) -> FloatArray:
    """Round the origin of each indicator that is held as a code."""
    if isinstance(rows, Rows) and isinstance(rows.X, Coded):
        origin = origin.copy()
        for columns, _ in rows.X.labels:
            origin[columns] = np.round(origin[columns])
    return origin


def _sum_near_mean(
    rows: Source,
    products: Callable[[Block, FloatArray], FloatArray],
    squares: Callable[[FloatArray], FloatArray],
    least_rows: int,
) -> tuple[FloatArray, FloatArray]:
    """Sum products about a guess at the mean, so that one pass loses no digits to centring."""

    def summed(block: Block) -> FloatArray:
        with np.errstate(all="ignore"):
            return products(block, origin)

    with np.errstate(all="ignore"):
        some = rows.sample(_ORIGIN_ROWS).block()
        few = np.concatenate([some.X, some.y[:, None]], axis=1)
        origin = few[0] + (few - few[0]).sum(axis=0) / len(few)  # exact for a constant column
        origin = anchored(rows, origin)
        total = rows.sum(summed, least_rows=least_rows)
    if not np.isfinite(total).all():
        raise NotFiniteError
    offset = total[-1, :-1] / total[-1, -1]
    if (offset * total[-1, :-1] > 0.9 * squares(total)[:-1]).any():  # a poor guess
        origin = anchored(rows, origin + offset)
        total = rows.sum(summed, least_rows=least_rows)
    return origin, total
