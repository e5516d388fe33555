"""Read and check what a user gives `LocalRegression`: its columns and its setting."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass
from math import comb
from numbers import Real
from typing import Any, Literal

import numpy as np

from biasvar.checks import check_whole
from biasvar.errors import InputError
from biasvar.frames.columns import Column
from biasvar.frames.encoding import Levels, read_as
from biasvar.frames.table import Labels, Table
from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.local.fitted import Setting
from biasvar.numerics.local.kernels import as_kernel

_LARGEST = 1e100  # squares and their sums stay finite
_MOST_TERMS = 500
_DAY = 86400.0


@dataclass(frozen=True)
class Layout:
    """What each training column held. A column of labels becomes one indicator a level."""

    kinds: list[str | Levels]

    @classmethod
    def read(cls, table: Table, weight: FloatArray | None) -> tuple["Layout", FloatArray]:
        columns = [table.column(j) for j in range(len(table.names))]
        for name, column in zip(table.names, columns, strict=True):
            if isinstance(column, Labels) and len(column.levels) >= _MOST_TERMS:
                raise InputError(
                    f'Column "{name}" has {len(column.levels):,} different labels, and the limit '
                    f"is {_MOST_TERMS - 1}. Leave it out, or merge its rare labels."
                )
        layout = cls([c.kind if isinstance(c, Column) else Levels.of(c, weight) for c in columns])
        return layout, layout._join(table, columns)

    @property
    def owners(self) -> list[int]:
        """For each column of the numbers, the user's column that it comes from."""
        counts = [len(kind.names) if isinstance(kind, Levels) else 1 for kind in self.kinds]
        return [j for j, count in enumerate(counts) for _ in range(count)]

    @property
    def units(self) -> FloatArray:
        """Dates are held in seconds, which is exact, and spoken of in days."""
        return np.array([_DAY if kind == "date" else 1.0 for kind in self.kinds])

    def numbers(self, table: Table) -> FloatArray:
        return self._join(table, [read_as(table, j, kind) for j, kind in enumerate(self.kinds)])

    def _join(self, table: Table, columns: list[Column | Labels]) -> FloatArray:
        parts = []
        for name, kind, column in zip(table.names, self.kinds, columns, strict=True):
            if isinstance(column, Column):
                parts.append(in_range(column.values, f'Column "{name}"', table))
            elif isinstance(kind, Levels):  # any two labels lie 1 apart
                zeros = np.zeros((table.count, len(kind.names)))
                parts += list(np.sqrt(0.5) * kind.indicators(column).fill(zeros).T)
        return parts[0][:, None] if len(parts) == 1 else np.column_stack(parts)


def in_range(values: FloatArray, subject: str, table: Table) -> FloatArray:
    if not -_LARGEST < values.min() <= values.max() < _LARGEST:
        table.require_finite(values, subject)
        table.refuse(np.abs(values) >= _LARGEST, subject, "is beyond the limit of ±1e100")
    return values


def read_setting(parameters: Mapping[str, Any], layout: Layout) -> Setting:
    span, columns = parameters["span"], len(layout.owners)
    name, highest = ("degree", 3) if columns == 1 else ("With several columns, degree", 2)
    degree = check_whole(parameters["degree"], name, 0, highest)
    if (terms := comb(columns + max(degree, 1), columns)) > _MOST_TERMS:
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
    return Setting(bandwidth, span and float(span), degree, kernel, robust, layout.owners)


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
