"""A user's X as named columns, with errors that name the cell."""

import re
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biasvar.errors import InputError, unknown_name
from biasvar.frames.columns import Cells, Column, read_column
from biasvar.frames.inputs import as_array, as_frame
from biasvar.frames.text import labels_judged
from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.numerics.sums.matrices import Coded, Matrix, SeparateColumns
from biasvar.numerics.sums.rows import map_rows

_NUMERIC = re.compile(r"(u?int|float)(8|16|32|64)")
_WORTH_NOT_COPYING = 2**20  # cells
_MOST_STACKED = 256  # columns; past this, gathering each block costs more than one copy


class CellError(InputError):
    """One cell cannot be used. `row` counts from 0."""

    def __init__(self, subject: str, problem: str, row: int) -> None:
        super().__init__(subject, problem, row)
        self.subject, self.problem, self.row = subject, problem, row

    def at(self, place: str) -> str:
        return f"{self.subject} {self.problem} in {place}. Drop that row or correct it."

    def __str__(self) -> str:
        return self.at(f"row {self.row:,}")


class Table:
    """X with names for its columns. `numbers` holds the rows' places in the user's table."""

    def __init__(self, X: Any, numbers: IntArray | None = None) -> None:
        self.frame = as_frame(X, "X")
        self.native: Any = _two_dimensional(X) if self.frame is None else self.frame.to_native()
        self.count, width = self.native.shape
        if width == 0 or self.count == 0:
            raise InputError(
                f"X has {self.count} rows and {width} feature(s) (shape={self.native.shape}) "
                "while a minimum of 1 is required. Give it rows and columns."
            )
        self.keys: list[Any] = list(range(width)) if self.frame is None else self.frame.columns
        self.named = all(isinstance(key, str) for key in self.keys)
        self.names = self.keys if self.named else [f"x{j}" for j in range(width)]
        self.numbers = numbers

    def take(self, rows: IntArray) -> Table:
        return Table(self.native[rows] if self.frame is None else self.frame[rows], rows)

    def select(self, keys: list[Any]) -> Table:
        """Return the columns that have these names, in this order."""
        if keys == self.keys:
            return self
        place = {key: j for j, key in enumerate(self.keys)}
        for key in keys:
            if key not in place:
                raise unknown_name("column", str(key), map(str, self.keys))
        source = self.native if self.frame is None else self.frame
        return Table(source[:, [place[key] for key in keys]], self.numbers)

    def has_names_like(self, keys: list[Any]) -> bool:
        """Whether these columns are found by a frame's `keys`, and not by position.

        Numbers as names may only count the columns, and so must all be there.
        """
        if self.frame is None or not keys:
            return False
        return (self.named and all(isinstance(key, str) for key in keys)) or {*keys} <= {*self.keys}

    @cached_property
    def _types(self) -> list[str]:
        """The native types' names. Asking narwhals for them takes as long as a small fit."""
        dtypes = list(getattr(self.native, "dtypes", [None] * len(self.keys)))
        names = {dtype: str(dtype).lower() for dtype in set(dtypes)}
        return [names[dtype] for dtype in dtypes]

    def matrix(self) -> Matrix | None:
        """Return a table of plain numbers as a matrix, with no copy if it is large."""
        if self.frame is None:
            return self.native if self.native.dtype.kind in "biuf" else None
        if not all(map(_NUMERIC.fullmatch, set(self._types))):
            return None
        if _worth_stacking(self.count, len(self.keys)) and not self._is_one_block():
            parts = [self.native[key].to_numpy() for key in self.keys]
            return side_by_side(parts) if all(part.dtype.kind in "iuf" for part in parts) else None
        matrix: NDArray[Any] = self.native.to_numpy()
        return matrix if matrix.dtype.kind in "iuf" else None

    def _is_one_block(self) -> bool:
        """Whether `to_numpy` gives a view, as it does for a pandas frame made from an array."""
        top = getattr(self.native, "iloc", self.native)[:2]
        return np.may_share_memory(top.to_numpy(), top[self.keys[0]].to_numpy())

    def cells(self, j: int) -> Cells:
        if self.frame is None:
            cells: NDArray[Any] = self.native[:, j]
        elif _NUMERIC.fullmatch(self._types[j]):
            cells = self.native[self.keys[j]].to_numpy()
        else:
            return self.frame.get_column(self.keys[j])
        return cells

    def column(self, j: int) -> Column:
        return read_column(self.cells(j), self.names[j] if self.frame is None else self.keys[j])

    def columns(self) -> list[Column]:
        return [self.column(j) for j in range(len(self.keys))]

    def refuse(self, bad: NDArray[Any], subject: str, problem: str) -> None:
        if bad.any():
            row = int(bad.argmax())
            raise CellError(subject, problem, row if self.numbers is None else self.numbers[row])

    def require_finite(self, values: FloatArray, subject: str) -> None:
        if not np.isfinite(values).all():
            self.refuse(np.isnan(values), subject, "has no value (NaN)")
            self.refuse(np.isinf(values), subject, "is infinite")

    def require_finite_matrix(self, matrix: Matrix, names: list[str]) -> None:
        def first_bad(X: FloatArray) -> FloatArray:
            finite = np.isfinite(X)
            if finite.all():
                return np.full(len(X), np.inf)
            return np.where(finite.all(axis=1), np.inf, finite.argmin(axis=1))

        if isinstance(matrix, Coded):
            return self.require_finite_matrix(matrix.numbers, [names[j] for j in matrix.places])
        if (j := map_rows(first_bad, matrix).min()) < np.inf:
            column = map_rows(lambda X: X[:, int(j)], matrix)
            self.require_finite(column, f'Column "{names[int(j)]}"')
        return None


def as_table(X: Any) -> Table:
    """Take whatever a study's model may: also a flat array of texts, or a row of several axes."""
    return Table(X.reshape(len(X), -1) if isinstance(X, np.ndarray) else X)


def read_columns(X: Any) -> list[Column]:
    """Read a study's table, or a part of it, after `as_table(X).columns()` has accepted it."""
    with labels_judged():
        return as_table(X).columns()


def _worth_stacking(rows: int, columns: int) -> bool:
    return columns <= _MOST_STACKED and rows * columns > _WORTH_NOT_COPYING


def side_by_side(columns: list[NDArray[Any]]) -> Matrix:
    if _worth_stacking(len(columns[0]), len(columns)):
        return SeparateColumns(columns)
    return np.array(columns, dtype=np.float64).T


def _two_dimensional(X: Any) -> NDArray[Any]:
    array: NDArray[Any] = as_array(X, "X")
    if array.ndim != 2:
        raise InputError(
            f"X must have rows and columns, but its shape is {array.shape}. "
            "Reshape your data: one feature is X.reshape(-1, 1), and one row X.reshape(1, -1)."
        )
    return array
