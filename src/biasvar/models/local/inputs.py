"""Read and check what a user gives `LocalRegression`: its columns and its setting."""

import datetime
from collections.abc import Mapping
from math import comb
from numbers import Real
from typing import Any, Literal

import numpy as np

from biasvar.checks import check_whole
from biasvar.errors import InputError
from biasvar.frames.columns import DAY
from biasvar.frames.encoding import Encoder
from biasvar.frames.table import Table
from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.local.fitted import LocalSetting
from biasvar.numerics.local.solvers.kernels import as_kernel
from biasvar.numerics.sums.matrices import Matrix, dense

_LARGEST = 1e100  # squares and their sums stay finite
_MOST_TERMS = 500


def encode(table: Table, weight: FloatArray | None) -> tuple[Encoder, FloatArray]:
    """Dates are held in seconds, which is exact, and every label has an indicator."""
    encoder, matrix = Encoder.fit(table, None, weight, date_unit=1.0)
    for name, kind in zip(table.names, encoder.types, strict=True):
        if len(kind.labels) >= _MOST_TERMS:
            raise InputError(
                f'Column "{name}" has {len(kind.labels):,} different labels, and the limit '
                f"is {_MOST_TERMS - 1}. Leave it out, or merge its rare labels."
            )
    return encoder, positions(encoder, matrix, table)


def positions(encoder: Encoder, matrix: Matrix, table: Table) -> FloatArray:
    """Place the encoded rows so that any two labels lie 1 apart."""
    x = np.array(dense(matrix), order="C")
    for values, j in zip(x.T, encoder.owners, strict=True):
        if encoder.types[j].labels:
            values *= np.sqrt(0.5)
        else:
            in_range(values, f'Column "{table.names[j]}"', table)
    return x


def units(encoder: Encoder) -> FloatArray:
    """Each column's unit as the user speaks of it: days for a date."""
    return np.array([DAY if kind.kind == "date" else 1.0 for kind in encoder.types])


def in_range(values: FloatArray, subject: str, table: Table) -> FloatArray:
    if not -_LARGEST < values.min() <= values.max() < _LARGEST:
        table.require_finite(values, subject)
        table.refuse(np.abs(values) >= _LARGEST, subject, "is beyond the limit of ±1e100")
    return values


def read_setting(parameters: Mapping[str, Any], encoder: Encoder) -> LocalSetting:
    span, columns = parameters["span"], len(encoder.owners)
    name, highest = ("degree", 3) if columns == 1 else ("With several columns, degree", 2)
    degree = check_whole(parameters["degree"], name, 0, highest)
    if (terms := comb(columns + max(degree, 1), columns)) > _MOST_TERMS:
        raise InputError(
            f"A fit of degree {degree} in {columns:,} columns needs {terms:,} terms, and the limit "
            f"is {_MOST_TERMS}. Use fewer columns or a lower degree."
        )
    if parameters["robust"] not in (True, False):
        raise InputError(f"robust is {parameters['robust']!r}. Use True or False.")
    bandwidth = _bandwidth(parameters["bandwidth"], encoder)
    if span is not None:
        if not isinstance(span, Real) or not 0 < float(span) <= 1:
            raise InputError(f"span is {span!r}. Use a share of the rows: above 0, at most 1.")
        if not isinstance(bandwidth, str) or bandwidth != "auto":
            raise InputError("Both bandwidth and span are set. Give one of them.")
    kernel, robust = as_kernel(parameters["kernel"]), bool(parameters["robust"])
    return LocalSetting(bandwidth, span and float(span), degree, kernel, robust, encoder.owners)


def _bandwidth(given: Any, encoder: Encoder) -> FloatArray | Literal["auto", "adaptive"]:
    if isinstance(given, str) and given == "auto":
        return "auto"
    if isinstance(given, str) and given == "adaptive":
        if len(encoder.owners) > 1:
            raise InputError('"adaptive" needs one column of numbers or dates. Use "auto".')
        return "adaptive"
    listed = list(given) if np.ndim(given) else [given] * len(encoder.types)
    if len(listed) != len(encoder.types):
        raise InputError(
            f"bandwidth has {len(listed)} values for {len(encoder.types)} columns. "
            "Give one number, or one a column."
        )
    radii = units(encoder)
    for j, value in enumerate(listed):
        if isinstance(value, datetime.timedelta | np.timedelta64):
            radii[j] = np.timedelta64(value) / np.timedelta64(1, "s")
        else:
            radii[j] *= float(value) if isinstance(value, Real) else np.nan
        if not radii[j] >= 1 / _LARGEST:
            raise InputError(
                f'bandwidth is {value!r}. Use a positive number, "auto" or "adaptive".'
            )
    return np.minimum(radii, _LARGEST * 1e10)[encoder.owners]
