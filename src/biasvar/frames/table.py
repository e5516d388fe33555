"""A user's X, y and weights as a linear model reads them, with errors that name the cell."""

import re
import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import DataConversionWarning

from biasvar.errors import InputError, unknown_name
from biasvar.frames.columns import Column, distinct_cells, is_missing, read_array, read_series
from biasvar.frames.inputs import as_array, as_frame
from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.numerics.matrices import Coded, ColumnStack, Matrix
from biasvar.numerics.rows import map_rows

_NUMERIC = re.compile(r"(u?int|float)(8|16|32|64)")
_TEXT = ("str", "string")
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


@dataclass(frozen=True)
class Labels:
    """A column of categories: the distinct ones in order, and each row's place among them."""

    levels: list[str]
    codes: IntArray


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

    def take(self, rows: IntArray) -> "Table":
        return Table(self.native[rows] if self.frame is None else self.frame[rows], rows)

    def select(self, names: list[str]) -> "Table":
        """Return the columns of these names, in this order."""
        if names == self.names:
            return self
        place = {name: j for j, name in enumerate(self.names)}
        for name in names:
            if name not in place:
                raise unknown_name("column", name, self.names)
        columns = [place[name] for name in names]
        source = self.native if self.frame is None else self.frame
        return Table(source[:, columns], self.numbers)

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
        if _worth_stacking(self.count, len(self.keys)):
            parts = [self.native[key].to_numpy() for key in self.keys]
            return side_by_side(parts) if all(part.dtype.kind in "iuf" for part in parts) else None
        matrix: NDArray[Any] = self.native.to_numpy()
        return matrix if matrix.dtype.kind in "iuf" else None

    def column(self, j: int) -> Column | Labels:
        """Read a column as what its type says it is. Text that is all ISO dates is dates."""
        if self.frame is None:
            column = read_array(self.native[:, j])
        elif _NUMERIC.fullmatch(self._types[j]):
            column = read_array(self.native[self.keys[j]].to_numpy())
        elif self._types[j] in _TEXT:
            return self._text(j)
        else:
            series = self.frame.get_column(self.keys[j])
            if (dtype := series.dtype) == nw.String:
                return self._text(j)
            if dtype in (nw.Categorical, nw.Enum):
                return self.labels(j)
            column = read_series(series)
        return self.labels(j) if column.kind == "label" else column

    def _text(self, j: int) -> Column | Labels:
        labels = self.labels(j)
        dates = read_array(np.array(labels.levels, dtype=object))
        return Column("date", dates.values[labels.codes]) if dates.kind == "date" else labels

    def labels(self, j: int) -> Labels:
        """Read a column as categories, in their declared order if they have one, else sorted."""
        series = None if self.frame is None else self.frame.get_column(self.keys[j])
        cells, codes = distinct_cells(self.native[:, j] if series is None else series)
        declared = []
        if series is not None and (
            series.implementation.is_pandas_like() or series.dtype == nw.Enum
        ):
            declared = list(map(spell, getattr(series.to_native().dtype, "categories", [])))
        missing = np.array([is_missing(cell) for cell in cells])
        if missing.any():
            self.refuse(missing[codes], f'Column "{self.names[j]}"', "has no value")
        spellings, rank = list(map(spell, cells)), {level: k for k, level in enumerate(declared)}
        levels = sorted(set(spellings), key=lambda level: (rank.get(level, 0), level))
        rank = {level: place for place, level in enumerate(levels)}
        return Labels(levels, np.array([rank[level] for level in spellings])[codes])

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


def _worth_stacking(rows: int, columns: int) -> bool:
    return columns <= _MOST_STACKED and rows * columns > _WORTH_NOT_COPYING


def side_by_side(columns: list[NDArray[Any]]) -> Matrix:
    if _worth_stacking(len(columns[0]), len(columns)):
        return ColumnStack(columns)
    return np.array(columns, dtype=np.float64).T


def spell(cell: object) -> str:
    """Name a category so that 4 and 4.0 are the same one."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def read_vector(values: Any, name: str, count: int) -> NDArray[Any]:
    """Read y or the weights: anything one-dimensional, or one column."""
    if values is None:
        raise InputError("This model requires y to be passed, but the target y is None.")
    is_array = isinstance(values, np.ndarray)
    wrapped = None if is_array else nw.from_native(values, allow_series=True, pass_through=True)
    is_frame = isinstance(wrapped, nw.Series | nw.DataFrame)
    array: NDArray[Any] = as_array(
        wrapped.to_numpy() if wrapped is not None and is_frame else values, name
    )
    if array.shape == (count, 1):
        array = array[:, 0]
        if name == "y" and not is_frame:  # scikit-learn's convention, and its words
            message = "A column-vector y was passed when a 1d array was expected."
            warnings.warn(message, DataConversionWarning, stacklevel=3)
    if array.shape != (count,):
        raise InputError(
            f"X has {count:,} rows, but {name} has shape {array.shape}. Give one value a row."
        )
    return array


def read_numbers(values: NDArray[Any], name: str, table: Table) -> FloatArray:
    column = read_array(values)
    if column.kind != "number":
        raise InputError(
            f'{name} must hold numbers, not {column.kind}s such as "{values[0]}".'
            + (" To predict classes, use Logistic." if name == "y" else "")
        )
    table.require_finite(column.values, name)
    return column.values


def read_weights(sample_weight: Any, table: Table) -> FloatArray:
    name = "sample_weight"
    weights = read_numbers(read_vector(sample_weight, name, table.count), name, table)
    table.refuse(weights < 0, name, "is negative")
    if not weights.any():
        raise InputError("Every sample_weight is zero. Give some row a positive weight.")
    return weights


def read_moments(mean: Any, variance: Any, count: int) -> tuple[FloatArray, FloatArray]:
    """Read y's mean and variance: each a number, or one for each of `count` training rows."""
    try:
        both = np.array([np.broadcast_to(each, count) for each in (mean, variance)], np.float64)
    except (TypeError, ValueError):
        raise InputError(
            f"mean and variance must each be a number, or one for each of {count:,} training rows."
        ) from None
    if not np.isfinite(both).all() or both[1].min() < 0:
        raise InputError("mean and variance must be finite, and variance at least 0.")
    return both[0], both[1]


def _two_dimensional(X: Any) -> NDArray[Any]:
    array: NDArray[Any] = as_array(X, "X")
    if array.ndim != 2:
        raise InputError(
            f"X must have rows and columns, but its shape is {array.shape}. "
            "Reshape your data: one feature is X.reshape(-1, 1), and one row X.reshape(1, -1)."
        )
    return array
