"""Rows to be summed over in blocks that fit the cache, on every thread, with no copy of X."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.numerics.threads import map_threads

Total = TypeVar("Total")

_BLOCK_CELLS = 2**17
_MOST_TASKS = 16


class ColumnStack:
    """Columns that lie apart in memory, as a frame's do, read as one matrix a block at a time."""

    def __init__(self, columns: Sequence[NDArray[Any]]) -> None:
        self.columns = columns
        self.shape = (len(columns[0]), len(columns))

    def __getitem__(self, rows: slice | IntArray) -> FloatArray:
        return np.array([column[rows] for column in self.columns], dtype=np.float64).T


class Selection:
    """Some rows of a matrix, gathered only when read."""

    def __init__(self, matrix: "Matrix", rows: IntArray) -> None:
        self.matrix, self.rows = matrix, rows
        self.shape: tuple[int, int] = (len(rows), matrix.shape[1])

    def __getitem__(self, rows: slice | IntArray) -> NDArray[Any]:
        return self.matrix[self.rows[rows]]


Matrix: TypeAlias = NDArray[Any] | ColumnStack | Selection


class Block(NamedTuple):
    """Some rows in memory. `low`, if known, is what rounding X to 64 bits left out."""

    X: FloatArray
    y: NDArray[Any]
    weights: FloatArray | None = None
    low: FloatArray | None = None

    def weighted(self, values: FloatArray) -> FloatArray:
        """Multiply each row of a vector or matrix by its weight."""
        return values if self.weights is None else (values.T * self.weights).T


class Source(Protocol):
    """All that the solvers ask of their data. Weights are positive."""

    @property
    def shape(self) -> tuple[int, int]: ...

    @property
    def weighted(self) -> bool: ...

    def sum(
        self,
        function: Callable[[Block], Total],
        add: Callable[[Total, Total], Total] = operator.add,
        least_rows: int = 0,
    ) -> Total:
        """Add up a function of each block; a costly result asks for blocks of `least_rows`."""

    def sample(self, count: int) -> "Rows":
        """Return up to `count` rows from all over the table, the same ones every time."""

    def mapped(self, function: Callable[[FloatArray], FloatArray]) -> "Source":
        """Return these rows with a function applied to each block of X."""


@dataclass(frozen=True)
class Rows:
    """A `Source` in memory."""

    X: Matrix
    y: NDArray[Any]
    weights: FloatArray | None = None
    low: FloatArray | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.X.shape[0], self.X.shape[1]

    @property
    def weighted(self) -> bool:
        return self.weights is not None

    def block(self, rows: slice | IntArray = slice(None)) -> Block:
        weights = None if self.weights is None else self.weights[rows]
        low = None if self.low is None else self.low[rows]
        return Block(np.asarray(self.X[rows], dtype=np.float64), self.y[rows], weights, low)

    def sum(
        self,
        function: Callable[[Block], Total],
        add: Callable[[Total, Total], Total] = operator.add,
        least_rows: int = 0,
    ) -> Total:
        blocks = _cut(self.shape, least_rows)
        if len(blocks) == 1:
            return function(self.block())
        each = -(-len(blocks) // _MOST_TASKS)

        def run(first: int) -> Total:
            return reduce(add, (function(self.block(rows)) for rows in blocks[first:][:each]))

        return reduce(add, map_threads(run, range(0, len(blocks), each)))

    def sample(self, count: int) -> "Rows":
        rows = self.shape[0]
        return self if count >= rows else Rows(*self.block(spaced(rows, count)))

    def mapped(self, function: Callable[[FloatArray], FloatArray]) -> "Rows":
        return Rows(map_rows(function, self.X), self.y, self.weights)


def spaced(rows: int, count: int) -> IntArray:
    """Pick one row from each stretch, at an offset that no period in the data can follow."""
    stretch = np.arange(min(count, rows))
    picks = (stretch + (stretch**2 * 0.6180339887498949) % 1) * (rows / count)
    return np.minimum(picks.astype(np.intp), rows - 1) if count < rows else stretch


def map_rows(function: Callable[[FloatArray], FloatArray], X: Matrix) -> FloatArray:
    """Apply a function that treats each row alone, a block at a time."""
    blocks = _cut((X.shape[0], X.shape[1]), 0)
    first = function(np.asarray(X[blocks[0]], dtype=np.float64))
    if len(blocks) == 1:
        return first
    result = np.empty_like(first, shape=(X.shape[0], *first.shape[1:]))
    result[blocks[0]] = first

    def fill(rows: slice) -> None:
        result[rows] = function(np.asarray(X[rows], dtype=np.float64))

    map_threads(fill, blocks[1:])
    return result


def as_lines(X: FloatArray) -> tuple[FloatArray, int, bool]:
    """View a block as lines `stride` cells apart, and say whether the lines are rows.

    One compiled kernel then serves every layout.
    """
    if min(X.strides) != X.itemsize or X.strides[0] == X.strides[1] or not X.flags.aligned:
        X = np.asfortranarray(X)
        cells, stride, by_row = X.ravel("F"), len(X), False
    else:
        stride, by_row = max(X.strides) // X.itemsize, X.strides[1] == X.itemsize
        lines, length = X.shape if by_row else X.shape[::-1]
        span = ((lines - 1) * stride + length,)
        cells = X.ravel("K") if X.flags.forc else as_strided(X, span, (X.itemsize,))
    cells.flags.writeable = False
    return cells, stride, by_row


def _cut(shape: tuple[int, int], least_rows: int) -> list[slice]:
    size = max(_BLOCK_CELLS // (shape[1] + 2), least_rows, 64)
    return [slice(start, start + size) for start in range(0, max(shape[0], 1), size)]
