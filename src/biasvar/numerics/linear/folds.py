"""Folds for choosing a penalty that depend on the rows' values, and not on their order or units."""

from collections.abc import Callable

import numpy as np

from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.numerics.linear.wide import Wide
from biasvar.numerics.sums.matrices import Coded, Matrix, Selection
from biasvar.numerics.sums.moments import Moments, Spread
from biasvar.numerics.sums.products import times
from biasvar.numerics.sums.rows import Rows, Source, long_block, map_parts

Fold = tuple[IntArray, FloatArray | None]  # rows, and the weight that each has there


def deal_folds(rows: Rows, folds: int, tally: bool = False) -> list[Fold]:
    """Sort the rows by y, and deal them out like cards. A `tally` is dealt a count at a time."""
    order = np.argsort(rows.y)
    if (np.diff(rows.y[order]) == 0).any():
        hashes = map_parts(tie_breaker(rows), rows.X, long_block(rows))
        order = np.lexsort((hashes, rows.y))
    return deal(order, rows.weights, folds, tally)


def tie_breaker(rows: Source) -> Callable[[Matrix], FloatArray]:
    """Ties go by a hash of the row: in the order of a smooth function of it, every held-out row
    would have its nearest neighbours in training.

    Each column enters by its correlation with y, so that no order, unit or label's name matters.
    """
    if rows.shape[0] <= rows.shape[1]:
        wide = Wide.of(rows, Spread.scale)
        spread, along = wide.spread, wide.y @ wide.Z
    else:
        moments = Moments.of(rows)
        spread, along = moments.spread, moments.cross[-1, :-1] / moments.spread.scale()
    mixture = along / (np.linalg.norm(along) or 1) / spread.scale()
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
