"""Folds for choosing a penalty that depend on the rows' values, and not on their order or units."""

from collections.abc import Callable

import numpy as np

from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.numerics.matrices import Coded, Matrix, Selection
from biasvar.numerics.moments import Spread
from biasvar.numerics.products import times
from biasvar.numerics.rows import Rows, long_block, map_parts

Fold = tuple[IntArray, FloatArray | None]  # rows, and the weight that each has there


def deal_folds(rows: Rows, folds: int, tally: bool = False) -> list[Fold]:
    """Sort the rows by y, and deal them out like cards. A `tally` is dealt a count at a time."""
    order = np.argsort(rows.y)
    if (np.diff(rows.y[order]) == 0).any():
        hashes = map_parts(tie_breaker(Spread.of(rows)), rows.X, long_block(rows))
        order = np.lexsort((hashes, rows.y))
    return deal(order, rows.weights, folds, tally)


def tie_breaker(spread: Spread) -> Callable[[Matrix], FloatArray]:
    """Ties go by a hash of the standardised row: in the order of a smooth function of it,
    every held-out row would have its nearest neighbours in training."""
    mixture = np.sqrt(np.arange(2, len(spread.mean) + 2)) / spread.scale()
    return lambda X: np.sin(1e4 * times(X, spread.mean, mixture))


def select(rows: Rows, fold: Fold) -> Rows:
    X = rows.X.part(fold[0]) if isinstance(rows.X, Coded) else Selection(rows.X, fold[0])
    return Rows(X, rows.y[fold[0]], fold[1])


def deal(
    order: IntArray, weights: FloatArray | None, folds: int, tally: bool = False
) -> list[Fold]:
    if weights is None or not tally:
        dealt = (np.sort(order[fold::folds]) for fold in range(min(folds, len(order))))
        return [(held, None if weights is None else weights[held]) for held in dealt]
    ends = np.empty(len(order))
    ends[order] = np.cumsum(weights[order])
    copies = (
        np.ceil((ends - fold) / folds) - np.ceil((ends - weights - fold) / folds)
        for fold in range(folds)
    )
    return [(np.flatnonzero(held), held[held > 0]) for held in copies if held.any()]
