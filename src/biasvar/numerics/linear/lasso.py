"""The lasso's path, and its cross-validated error from one set of sums for each fold."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Protocol, cast

import numpy as np

from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.linear.active_set import l1_path
from biasvar.numerics.linear.copies import units_of
from biasvar.numerics.linear.folds import deal_folds, select
from biasvar.numerics.linear.wide import Wide
from biasvar.numerics.runtime.threads import map_threads
from biasvar.numerics.sums.moments import Moments, Spread
from biasvar.numerics.sums.rows import Rows, Source

FOLDS = 10
_ALPHAS = 100
_WORTH_THREADS = 2**16  # cells


class Dealing(Source, Protocol):
    """Rows that are not in memory, and so deal their own folds."""

    def fold_moments(self, count: int) -> list[Moments]: ...


@dataclass(frozen=True)
class Problem:
    """Minimise Σw(y − b₀ − x·b)² / 2Σw + alpha·Σ unit·|b|, held in standardised columns."""

    spread: Spread
    y_mean: float
    matrix: FloatArray
    target: FloatArray
    costs: FloatArray
    is_gram: bool

    @staticmethod
    def of_moments(moments: Moments, standardize: bool) -> Problem:
        spread = moments.spread
        scale = spread.scale()
        gram = moments.cross[:-1, :-1] / scale / scale[:, None]
        target, costs = moments.cross[-1, :-1] / scale, _costs(spread, standardize)
        return Problem(spread, moments.mean[-1], gram, target, costs, is_gram=True)

    @staticmethod
    def of_rows(rows: Source, standardize: bool) -> Problem:
        if rows.shape[0] > rows.shape[1]:
            return Problem.of_moments(Moments.of(rows), standardize)
        wide = Wide.of(rows, Spread.scale)
        target, costs = wide.y @ wide.Z, _costs(wide.spread, standardize)
        return Problem(wide.spread, wide.y_mean, wide.Z.T, target, costs, is_gram=False)

    def alphas(self) -> FloatArray:
        """Span from the least alpha that keeps no column, to one that hardly shrinks any."""
        entering = np.abs(self.target) / self.costs
        if not entering.any():
            return np.ones(1)
        depth = 1e-5 * self.costs[entering.argmax()] / self.costs[self.spread.varies].max()
        return np.asarray(entering.max() * depth ** np.linspace(0, 1, _ALPHAS))

    def path(self, alphas: FloatArray) -> FloatArray:
        """Return the slopes, alphas × columns."""
        path = l1_path(self.matrix, self.target, self.costs, alphas, self.is_gram)
        return path / self.spread.scale()


def _costs(spread: Spread, standardize: bool) -> FloatArray:
    return spread.weight / np.where(spread.varies & (not standardize), spread.scale(), 1.0)


def cross_validate(source: Source, standardize: bool) -> tuple[Problem, FloatArray, FloatArray]:
    """Return the problem of all rows, its alphas, and the held-out mean squared error at each."""
    units = units_of(source)
    source, (count, columns) = units.rows, units.rows.shape
    if count > columns and not isinstance(source, Rows):
        parts = cast(Dealing, source).fold_moments(FOLDS)
        dealt = len(parts)
    else:
        rows = source.sample(count)
        dealt = len(folds := deal_folds(rows, FOLDS, units.tally))
        if count > columns:
            parts = _each(lambda k: Moments.of(select(rows, folds[k])), dealt, count * columns)
    if count > columns:
        problem = Problem.of_moments(reduce(operator.add, parts), standardize)
    else:
        problem = Problem.of_rows(rows, standardize)
    alphas = problem.alphas()

    def from_sums(k: int) -> FloatArray:
        others = reduce(operator.add, parts[:k] + parts[k + 1 :])
        return parts[k].squared_error(Problem.of_moments(others, standardize).path(alphas), others)

    def from_rows(k: int) -> FloatArray:
        held = select(rows, folds[k]).block()
        left = np.ones(count) if rows.weights is None else rows.weights.copy()
        left[folds[k][0]] -= 1 if held.weights is None else held.weights
        others = Problem.of_rows(select(rows, (np.flatnonzero(left), left[left > 0])), standardize)
        fitted = (held.X - others.spread.mean) @ others.path(alphas).T + others.y_mean
        squares: FloatArray = held.weighted((fitted - held.y[:, None]) ** 2).sum(axis=0)
        return squares

    if dealt == 1:
        return problem, alphas, np.full(len(alphas), np.inf)
    errors = _each(from_sums if count > columns else from_rows, dealt, 16 * columns**2)
    return problem, alphas, np.sum(errors, axis=0) / problem.spread.weight


def _each[Output](function: Callable[[int], Output], count: int, cells: int) -> list[Output]:
    if cells < _WORTH_THREADS:
        return [function(k) for k in range(count)]
    return map_threads(function, range(count))
