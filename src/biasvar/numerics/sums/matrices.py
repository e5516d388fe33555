"""Matrices that are not one array. Indexing gives some of their rows as floats; `part` does not."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from biasvar.numerics.arrays import FloatArray, IntArray

_EVENLY = np.empty(0, dtype=np.intp)


class Lines(NamedTuple):
    """Rows or columns in memory, so that one compiled kernel serves every layout.

    They begin `stride` cells apart, unless `starts` lists where.
    """

    cells: FloatArray
    stride: int
    by_row: bool
    starts: IntArray = _EVENLY


class ColumnStack:
    """Columns that lie apart in memory, as a frame's do."""

    def __init__(self, columns: Sequence[NDArray[Any]]) -> None:
        self.columns, self.first, self.shape = columns, 0, (len(columns[0]), len(columns))
        self._lines = None
        if all(c.dtype == np.float64 and c.flags.c_contiguous and c.flags.aligned for c in columns):
            # One view spans them all. What lies between them must never be read.
            addresses = np.array([column.ctypes.data for column in columns], dtype=np.intp)
            starts = (addresses - addresses.min()) // 8
            span = (int(starts.max()) + self.shape[0],)
            cells = as_strided(columns[starts.argmin()], span, (8,), writeable=False)
            self._lines = Lines(cells, self.shape[0], False, starts)

    def __reduce__(self) -> tuple[Any, ...]:
        return ColumnStack, (self._columns(slice(None)),)

    def __getitem__(self, rows: slice | IntArray) -> FloatArray:
        if isinstance(rows, slice):
            return np.array(self._columns(rows), dtype=np.float64).T
        result = np.empty((self.shape[1], len(rows)))
        for column, out in zip(self._columns(slice(None)), result, strict=True):
            if column.dtype == np.float64 and column.flags.c_contiguous:
                column.take(rows, out=out, mode="clip")  # this lets other threads run
            else:
                out[:] = column[rows]
        return result.T

    def part(self, rows: slice | IntArray) -> "Matrix":
        if not isinstance(rows, slice):
            return self[rows]
        window, span = object.__new__(ColumnStack), range(self.shape[0])[rows]
        window.columns, window._lines = self.columns, self._lines
        window.first, window.shape = self.first + span.start, (len(span), self.shape[1])
        return window

    def lines(self) -> Lines | None:
        return self._lines and self._lines._replace(cells=self._lines.cells[self.first :])

    def _columns(self, rows: slice) -> list[NDArray[Any]]:
        span = range(self.first, self.first + self.shape[0])[rows]
        return [column[span.start : span.stop] for column in self.columns]


@dataclass(frozen=True)
class Indicators:
    """A label's columns, held as each row's code.

    The code after the last column's is the baseline. The next is a label that training never saw,
    whose cells are the columns' `shares`.
    """

    codes: IntArray
    shares: FloatArray

    @property
    def width(self) -> int:
        return len(self.shares)

    def fill(self, zeros: FloatArray) -> FloatArray:
        own = np.flatnonzero(self.codes < self.width)
        zeros[own, self.codes[own]] = 1
        zeros[self.codes > self.width] = self.shares
        return zeros


@dataclass(frozen=True)
class Coded:
    """Numbers in the columns `places`, and each label's indicators in its slice of the others."""

    numbers: "Matrix"
    places: IntArray
    labels: list[tuple[slice, Indicators]]

    @property
    def shape(self) -> tuple[int, int]:
        return self.numbers.shape[0], len(self.places) + sum(each.width for _, each in self.labels)

    def __getitem__(self, rows: slice | IntArray) -> FloatArray:
        some = self.part(rows)
        result = np.zeros(some.shape, order="F")
        result[:, self.places] = some.numbers[:]
        for columns, label in some.labels:
            label.fill(result[:, columns])
        return result

    def part(self, rows: slice | IntArray) -> "Coded":
        labels = [(at, replace(label, codes=label.codes[rows])) for at, label in self.labels]
        return Coded(part(self.numbers, rows), self.places, labels)

    def with_numbers(self, numbers: "Matrix", widths: Sequence[int]) -> "Coded":
        """Replace the numbers, where each column has grown to its width."""
        starts, owners = np.append(0, np.cumsum(widths)), np.repeat(range(len(widths)), widths)
        labels = [(slice(starts[at.start], starts[at.stop]), label) for at, label in self.labels]
        return Coded(numbers, np.flatnonzero(np.isin(owners, self.places)), labels)


class Selection:
    """Some rows of a matrix, gathered only when read."""

    def __init__(self, matrix: "Matrix", rows: IntArray) -> None:
        self.matrix, self.rows = matrix, rows
        self.shape: tuple[int, int] = (len(rows), matrix.shape[1])

    def __getitem__(self, rows: slice | IntArray) -> NDArray[Any]:
        return self.matrix[self.rows[rows]]

    def part(self, rows: slice | IntArray) -> "Matrix":
        return part(self.matrix, self.rows[rows])


Matrix: TypeAlias = NDArray[Any] | ColumnStack | Coded | Selection


def part(X: Matrix, rows: slice | IntArray) -> Matrix:
    """Some rows, in whatever form takes least work."""
    return X[rows] if isinstance(X, np.ndarray) else X.part(rows)


def dense(X: Matrix) -> FloatArray:
    return np.asarray(X if isinstance(X, np.ndarray) else X[:], dtype=np.float64)


def as_lines(matrix: Matrix) -> Lines:
    if isinstance(matrix, ColumnStack) and (lines := matrix.lines()):
        return lines
    X = dense(matrix)
    if min(X.strides) != X.itemsize or X.strides[0] == X.strides[1] or not X.flags.aligned:
        X = np.asfortranarray(X)
        cells, stride, by_row = X.ravel("F"), len(X), False
    else:
        stride, by_row = max(X.strides) // X.itemsize, X.strides[1] == X.itemsize
        count, length = X.shape if by_row else X.shape[::-1]
        span = ((count - 1) * stride + length,)
        cells = X.ravel("K") if X.flags.forc else as_strided(X, span, (X.itemsize,))
    cells.flags.writeable = False
    return Lines(cells, stride, by_row)
