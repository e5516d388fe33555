"""Matrices that are not one array. Indexing gives some of their rows as floats; `part` does not."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biasvar.numerics.arrays import FloatArray, IntArray


class SeparateColumns:
    """A frame's columns, which are put side by side only a block of rows at a time."""

    def __init__(self, columns: Sequence[NDArray[Any]]) -> None:
        self.columns, self.shape = columns, (len(columns[0]), len(columns))

    def __getitem__(self, rows: slice | IntArray) -> FloatArray:
        return np.array([column[rows] for column in self.columns], dtype=np.float64).T

    def part(self, rows: slice | IntArray) -> SeparateColumns:
        return SeparateColumns([column[rows] for column in self.columns])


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

    numbers: Matrix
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

    def part(self, rows: slice | IntArray) -> Coded:
        labels = [(at, replace(label, codes=label.codes[rows])) for at, label in self.labels]
        return Coded(part(self.numbers, rows), self.places, labels)

    def with_numbers(self, numbers: Matrix, widths: Sequence[int]) -> Coded:
        """Replace the numbers, where each column has grown to its width."""
        starts, owners = np.append(0, np.cumsum(widths)), np.repeat(range(len(widths)), widths)
        labels = [(slice(starts[at.start], starts[at.stop]), label) for at, label in self.labels]
        return Coded(numbers, np.flatnonzero(np.isin(owners, self.places)), labels)


class Selection:
    """Some rows of a matrix, gathered only when read."""

    def __init__(self, matrix: Matrix, rows: IntArray) -> None:
        self.matrix, self.rows = matrix, rows
        self.shape: tuple[int, int] = (len(rows), matrix.shape[1])

    def __getitem__(self, rows: slice | IntArray) -> NDArray[Any]:
        return self.matrix[self.rows[rows]]

    def part(self, rows: slice | IntArray) -> Matrix:
        return part(self.matrix, self.rows[rows])


type Matrix = NDArray[Any] | SeparateColumns | Coded | Selection


def part(X: Matrix, rows: slice | IntArray) -> Matrix:
    """Some rows, in whatever form takes least work."""
    return X[rows] if isinstance(X, np.ndarray) else X.part(rows)


def dense(X: Matrix) -> FloatArray:
    return np.asarray(X if isinstance(X, np.ndarray) else X[:], dtype=np.float64)
