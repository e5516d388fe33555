"""Rows to be summed over in blocks that fit the cache, on every thread, with no copy of X."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.numerics.runtime.threads import map_threads
from biasvar.numerics.sums.matrices import Coded, Matrix, SeparateColumns, dense, part

_BLOCK_CELLS = 2**17
_LONG_BLOCK_CELLS = 2**19
_GATHERED_ROWS = 2**13
_MOST_TASKS = 16


class Block:
    """Some rows in memory. `X` is `held` as an array of floats, made when first asked for.

    `low`, if known, is what rounding X to 64 bits left out.
    """

    def __init__(
        self,
        held: Matrix,
        y: NDArray[Any],
        weights: FloatArray | None = None,
        low: FloatArray | None = None,
    ) -> None:
        self.held, self.y, self.weights, self.low = held, y, weights, low
        self._dense: FloatArray | None = None

    @property
    def X(self) -> FloatArray:  # not a cached_property, whose lock threads would queue for
        if self._dense is None:
            self._dense = dense(self.held)
        return self._dense

    def weighted(self, values: FloatArray) -> FloatArray:
        """Multiply each row of a vector or matrix by its weight."""
        return values if self.weights is None else (values.T * self.weights).T


class Source(Protocol):
    """All that the solvers ask of their data. Weights are positive."""

    @property
    def shape(self) -> tuple[int, int]: ...

    @property
    def weighted(self) -> bool: ...

    def sum[Total](
        self,
        function: Callable[[Block], Total],
        add: Callable[[Total, Total], Total] = operator.add,
        least_rows: int = 0,
    ) -> Total:
        """Add up a function of each block; a costly result asks for blocks of `least_rows`."""

    def sample(self, count: int) -> Rows:
        """Return up to `count` rows from all over the table, the same ones every time."""

    def mapped(self, function: Callable[[FloatArray], FloatArray]) -> Source:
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
        return Block(part(self.X, rows), self.y[rows], weights, low)

    def sum[Total](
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

    def sample(self, count: int) -> Rows:
        if count >= self.shape[0]:
            return self
        some = self.block(spaced(self.shape[0], count))
        return Rows(some.held if is_coded(self) else some.X, some.y, some.weights, some.low)

    def mapped(self, function: Callable[[FloatArray], FloatArray]) -> Rows:
        return Rows(map_rows(function, self.X), self.y, self.weights)


def spaced(rows: int, count: int) -> IntArray:
    """Pick one row from each stretch, at an offset that no period in the data can follow."""
    stretch = np.arange(min(count, rows))
    picks = (stretch + (stretch**2 * 0.6180339887498949) % 1) * (rows / count)
    return np.minimum(picks.astype(np.intp), rows - 1) if count < rows else stretch


def is_coded(rows: Source) -> bool:
    """Whether sums can take these rows' labels by their codes."""
    return isinstance(rows, Rows) and isinstance(rows.X, Coded)


def long_block(rows: Source | Matrix) -> int:
    """The rows in a block of a pass that reads each cell once, and copies none."""
    X = rows.X if isinstance(rows, Rows) else rows
    if isinstance(X, SeparateColumns):  # these are copied, with a call for each column
        return _GATHERED_ROWS
    held = len(X.places) + len(X.labels) if isinstance(X, Coded) else X.shape[1]
    return _LONG_BLOCK_CELLS // (held + 2)


def map_rows(function: Callable[[FloatArray], FloatArray], X: Matrix) -> FloatArray:
    """Apply a function that treats each row alone, a block at a time."""
    return map_parts(lambda held: function(dense(held)), X)


def map_parts(
    function: Callable[[Matrix], FloatArray], X: Matrix, least_rows: int = 0
) -> FloatArray:
    """The same, for a function that takes a matrix in any form."""
    blocks = _cut((X.shape[0], X.shape[1]), least_rows)
    if len(blocks) == 1:
        return function(part(X, blocks[0]))
    like = function(part(X, slice(2)))
    result = np.empty_like(like, shape=(X.shape[0], *like.shape[1:]))

    def fill(rows: slice) -> None:
        result[rows] = function(part(X, rows))

    map_threads(fill, blocks)
    return result


def _cut(shape: tuple[int, int], least_rows: int) -> list[slice]:
    size = max(_BLOCK_CELLS // (shape[1] + 2), least_rows, 64)
    return [slice(start, start + size) for start in range(0, max(shape[0], 1), size)]
