"""Read and check what a user gives `LocalRegression`: its columns, y, weights and setting."""

import datetime
import warnings
from dataclasses import dataclass
from math import comb
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np
from sklearn.exceptions import DataConversionWarning

from biasvar.errors import InputError
from biasvar.models.columns import read_columns
from biasvar.models.inputs import as_array, as_frame, check_inputs
from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.local.fitted import Setting
from biasvar.numerics.local.kernels import as_kernel

_LARGEST = 1e100  # squares and their sums stay finite
_MOST_TERMS = 500
_DAY = 86400.0


@dataclass(frozen=True)
class Layout:
    """What each training column held. A column of labels becomes one indicator a level."""

    names: tuple[str, ...]
    kinds: tuple[str, ...]
    levels: dict[int, list[str]]

    @classmethod
    def read(cls, X: Any) -> tuple["Layout", FloatArray]:
        frame, columns = as_frame(X, "X"), list(read_columns(X))
        names = map(str, range(X.shape[1]) if frame is None else frame.columns)
        kinds = tuple(column.kind for column in columns)
        levels = {j: sorted(set(_cells(X, j))) for j, kind in enumerate(kinds) if kind == "label"}
        layout = cls(tuple(names), kinds, levels)
        for j, known in levels.items():
            if len(known) >= _MOST_TERMS:
                raise InputError(
                    f'Column "{layout.names[j]}" has {len(known):,} different labels, and the '
                    f"limit is {_MOST_TERMS - 1}. Leave it out, or merge its rare labels."
                )
        return layout, layout.numbers(X)

    @property
    def owners(self) -> list[int]:
        return [j for j in range(len(self.kinds)) for _ in self.levels.get(j, "x")]

    @property
    def units(self) -> FloatArray:
        """Dates are held in seconds, which is exact, and spoken of in days."""
        return np.array([_DAY if kind == "date" else 1.0 for kind in self.kinds])

    def numbers(self, X: Any) -> FloatArray:
        parts = []
        for j, column in enumerate(read_columns(X)):
            name = f'Column "{self.names[j]}"'
            _check_finite(column.values, name)
            if j in self.levels:
                parts.append(_indicators(_cells(X, j), self.levels[j], name))
            elif column.kind != self.kinds[j]:
                raise InputError(
                    f"{name} held {self.kinds[j]}s in training, but now holds {column.kind}s. "
                    f"Convert it to {self.kinds[j]}s."
                )
            else:
                parts.append(column.values[:, None])
        return parts[0] if len(parts) == 1 else np.hstack(parts)


def read_table(X: Any) -> Any:
    """X as a frame or an array of rows and columns, refused in the words scikit-learn expects."""
    if as_frame(X, "X") is None:
        if np.asarray(getattr(X, "dtype", np.dtype(float)) == np.complex128).all():
            raise InputError("Complex data not supported. Pass real numbers in X.")
        X = as_array(X, "X")
        if X.ndim != 2:
            raise InputError(
                f"X has shape {X.shape}, not rows by columns. Reshape your data: "
                "one column is x.reshape(-1, 1)."
            )
    for size, what in zip(X.shape, ("sample", "feature"), strict=False):
        if size == 0:
            raise InputError(
                f"X has 0 {what}(s) (shape={X.shape}) while a minimum of 1 is required. Add some."
            )
    return check_inputs(X)


def read_target(y: Any, rows: int) -> FloatArray:
    if y is None:
        raise InputError("LocalRegression requires y to be passed, but the target y is None.")
    values = _one_column(y, "y", rows)
    if as_frame(y, "y") is None and np.asarray(y).ndim == 2:
        message = "A column-vector y was passed when a 1d array was expected. It was flattened."
        warnings.warn(message, DataConversionWarning, stacklevel=3)
    return values


def read_weights(sample_weight: Any, rows: int) -> FloatArray | None:
    if sample_weight is None:
        return None
    weight = _one_column(sample_weight, "sample_weight", rows)
    if weight.min() < 0:
        raise InputError(f"sample_weight is negative in row {weight.argmin():,}. Use 0 or more.")
    if not weight.any():
        raise InputError("Every sample weight is zero. Give at least one row a positive weight.")
    return weight


def read_setting(parameters: dict[str, Any], layout: Layout) -> Setting:
    span, degree, columns = parameters["span"], parameters["degree"], len(layout.owners)
    highest = 3 if columns == 1 else 2
    if not isinstance(degree, Integral) or not 0 <= int(degree) <= highest:
        where = "one column" if columns == 1 else "several columns"
        raise InputError(
            f"degree is {degree!r}. In {where}, use a whole number from 0 to {highest}."
        )
    if (terms := comb(columns + max(int(degree), 1), columns)) > _MOST_TERMS:
        raise InputError(
            f"A fit of degree {degree} in {columns:,} columns needs {terms:,} terms, and the limit "
            f"is {_MOST_TERMS}. Use fewer columns or a lower degree."
        )
    if parameters["robust"] not in (True, False):
        raise InputError(f"robust is {parameters['robust']!r}. Use True or False.")
    bandwidth = _bandwidth(parameters["bandwidth"], layout)
    if span is not None:
        if not isinstance(span, Real) or not 0 < float(span) <= 1:
            raise InputError(f"span is {span!r}. Use a share of the rows: above 0, at most 1.")
        if not isinstance(bandwidth, str) or bandwidth != "auto":
            raise InputError("Both bandwidth and span are set. Give one of them.")
    kernel, robust = as_kernel(parameters["kernel"]), bool(parameters["robust"])
    return Setting(bandwidth, span and float(span), int(degree), kernel, robust, layout.owners)


def _bandwidth(given: Any, layout: Layout) -> FloatArray | Literal["auto", "adaptive"]:
    if isinstance(given, str) and given == "auto":
        return "auto"
    if isinstance(given, str) and given == "adaptive":
        if len(layout.owners) > 1:
            raise InputError('"adaptive" needs one column of numbers or dates. Use "auto".')
        return "adaptive"
    listed = list(given) if np.ndim(given) else [given] * len(layout.kinds)
    if len(listed) != len(layout.kinds):
        raise InputError(
            f"bandwidth has {len(listed)} values for {len(layout.kinds)} columns. "
            "Give one number, or one a column."
        )
    radii = layout.units
    for j, value in enumerate(listed):
        if isinstance(value, datetime.timedelta | np.timedelta64):
            radii[j] = np.timedelta64(value) / np.timedelta64(1, "s")
        else:
            radii[j] *= float(value) if isinstance(value, Real) else np.nan
        if not radii[j] >= 1 / _LARGEST:
            raise InputError(
                f'bandwidth is {value!r}. Use a positive number, "auto" or "adaptive".'
            )
    return np.minimum(radii, _LARGEST * 1e10)[layout.owners]


def _one_column(values: Any, name: str, rows: int) -> FloatArray:
    frame = as_frame(values, name)
    table = as_array(values, name) if frame is None else frame.to_native()
    if table.shape not in ((rows,), (rows, 1)):
        raise InputError(
            f"{name} has shape {table.shape}. Give one value for each of {rows:,} rows."
        )
    (column,) = read_columns(table)
    if column.kind != "number":
        raise InputError(f"{name} holds {column.kind}s. Convert it to numbers.")
    _check_finite(column.values, name)
    return column.values


def _check_finite(values: FloatArray, name: str) -> None:
    if not -_LARGEST < values.min() <= values.max() < _LARGEST:
        row = int(np.argmin(np.abs(values) < _LARGEST))
        if np.isfinite(values[row]):
            raise InputError(f"{name} is {values[row]:g} in row {row:,}. Rescale it below 1e100.")
        what = "missing (NaN)" if np.isnan(values[row]) else "infinite"
        raise InputError(f"{name} is {what} in row {row:,}. Drop that row, or fill it in.")


def _cells(X: Any, column: int) -> list[str]:
    frame = as_frame(X, "X")
    return list(map(str, X[:, column] if frame is None else frame[:, column].to_list()))


def _indicators(cells: list[str], levels: list[str], name: str) -> FloatArray:
    code = {level: index for index, level in enumerate(levels)}
    codes = np.array([code.get(cell, -1) for cell in cells])
    if codes.min() < 0:
        row = int(codes.argmin())
        raise InputError(
            f'{name} is "{cells[row]}" in row {row:,}, a label that no training row has. '
            "Drop that row, or train on rows that have it."
        )
    return np.sqrt(0.5) * (codes[:, None] == np.arange(len(levels)))  # any two labels lie 1 apart
