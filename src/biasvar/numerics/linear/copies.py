"""What to hold out when a penalty is chosen. A copy left in training would reward overfitting.

So a row goes with all of its weight, and with its exact copies. Discrete data is the exception:
its rows are equal by chance, and each is a fair test of the others.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biasvar.numerics.linear.folds import select
from biasvar.numerics.sums.matrices import Coded, Matrix, dense
from biasvar.numerics.sums.rows import Rows, Source, map_parts

# Of different rows for each coefficient. From here, even no penalty adds under 1% to the error.
_AMPLE = 100
_MOST_FETCHED = 2**22  # cells
_SPARSEST_TALLY = 1 / 3  # chance twins for each row, in three cells of a 2 × 2 table


@dataclass(frozen=True)
class Units:
    """Rows that give the same fits, each to be held out whole; or if they are a `tally`, whose
    weights count rows, one count at a time."""

    rows: Source
    tally: bool = False


def units_of(source: Source) -> Units:
    count, ample = source.shape[0], _AMPLE * (source.shape[1] + 1)
    if not isinstance(source, Rows) and count * source.shape[1] > _MOST_FETCHED:
        return Units(source)
    rows = source.sample(count)
    # In a long table, a sample mostly settles it.
    for some in [rows.sample(2 * ample), rows][: 1 + (count > 2 * ample)]:
        if len(np.unique(some.y)) >= min(ample, count):
            return Units(source)
        x, y = map_parts(_hashes, some.X), _hashes(some.y[:, None])
        _, first, copy_of = np.unique(3 * x + y, return_index=True, return_inverse=True)
        if len(first) >= ample:
            return Units(source)
        twins = _chance_twins(x[first], y[first])
        if len(first) < len(x) and twins * len(first) >= 1:
            return Units(source)
    if len(first) == count:
        whole = rows.weights is not None and not (rows.weights % 1).any()
        return Units(rows, True) if whole and twins >= _SPARSEST_TALLY else Units(source)
    merged = select(rows, (first, np.bincount(copy_of, rows.weights).astype(np.float64)))
    if len(np.unique(x)) == len(first) and _are_coarse(merged):  # labels that decide y
        return Units(source)
    return Units(merged)


def _hashes(X: Matrix) -> NDArray[Any]:
    """In whole numbers, since rounding can differ between equal rows of a product."""
    cells = dense(X.numbers if isinstance(X, Coded) else X) + 0.0  # which turns −0 into 0
    if isinstance(X, Coded):
        cells = np.column_stack([cells, *(label.codes for _, label in X.labels)])
    bits = cells.view(np.uint64)
    odd = np.random.PCG64(0).random_raw(bits.shape[1]) | np.uint64(1)
    hashes: NDArray[np.uint64] = (bits ^ (bits >> np.uint64(32))) @ odd
    return hashes.byteswap()


def _chance_twins(x: NDArray[Any], y: NDArray[Any]) -> float:
    """How many equals chance would give a row, judging by the rows that differ: those with its x,
    times the odds that two rows share a y."""
    pairs = len(x) * (len(x) - 1)
    same_x, same_y = (
        int(np.sum(np.unique(v, return_counts=True)[1] ** 2)) - len(x) for v in (x, y)
    )
    return same_x / len(x) * (same_y / max(pairs - same_y, 1))


def _are_coarse(rows: Rows) -> bool:
    """Whether the columns are indicators, so few that chance would make some two rows equal."""
    X, count = dense(rows.sample(_AMPLE).X), rows.shape[0]
    agree = sum(np.mean(end == X, axis=0) ** 2 for end in (X.min(axis=0), X.max(axis=0)))
    return bool(np.minimum(agree, 1).prod() * count * (count - 1) >= 1)
