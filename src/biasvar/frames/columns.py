"""Any column of a user's X as numbers, for the work that biasvar does apart from their model."""

import datetime
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from biasvar.numerics.arrays import FloatArray, IntArray

_TEXTS = nw.String, nw.Categorical, nw.Enum


@dataclass(frozen=True)
class Column:
    """Numbers, seconds since 1970, or the codes of sorted labels. A missing cell is NaN."""

    kind: Literal["number", "date", "label"]
    values: FloatArray


def read_columns(X: Any) -> Iterator[Column]:
    """Read the columns of a numpy array or of a pandas or polars frame, one at a time."""
    if isinstance(X, np.ndarray):
        return (read_array(values) for values in X.reshape(len(X), -1).T)
    return (read_series(series) for series in nw.from_native(X, eager_only=True).iter_columns())


def read_series(series: nw.Series[Any]) -> Column:
    if series.dtype.is_numeric() or series.dtype == nw.Boolean:
        return read_array(series.cast(nw.Float64).to_numpy())
    if series.dtype == nw.Datetime:
        series = series.dt.replace_time_zone(None)  # the local clock is what habits follow
    if series.dtype.is_temporal():
        return read_array(series.to_numpy())
    cells, codes = distinct_cells(series)
    cells = [None if is_missing(cell) else cell for cell in cells]
    column = read_array(np.fromiter(cells, dtype=object, count=len(cells)))
    return Column(column.kind, column.values[codes])


def distinct_cells(values: nw.Series[Any] | NDArray[Any]) -> tuple[list[Any], IntArray]:
    """Return a column's different cells, in any order, and each row's place among them."""
    if isinstance(values, nw.Series):
        native = values.to_native()
        if values.implementation.is_pandas():
            with suppress(TypeError):  # cells that cannot be hashed
                codes, distinct = native.factorize(use_na_sentinel=False)
                return distinct.tolist(), codes
        elif (
            values.implementation.is_polars() and values.dtype in _TEXTS and not native.has_nulls()
        ):
            polars = nw.get_native_namespace(values)
            distinct = native.unique().cast(polars.String)
            codes = native.cast(polars.String).cast(polars.Enum(distinct)).to_physical()
            return distinct.to_list(), codes.to_numpy().astype(np.intp)
    cells = values.to_list() if isinstance(values, nw.Series) else values.tolist()
    keys = [cell if isinstance(cell, str) else (str(cell),) for cell in cells]
    cell_of = dict(zip(keys, cells, strict=True))
    place = {key: k for k, key in enumerate(cell_of)}
    return list(cell_of.values()), np.fromiter(map(place.__getitem__, keys), np.intp, len(keys))


def is_missing(cell: object) -> bool:
    return cell is None or (not isinstance(cell, str) and str(cell) in ("nan", "NaT", "<NA>"))


def read_array(values: NDArray[Any]) -> Column:
    if values.dtype.kind in "biuf":
        return Column("number", np.asarray(values, dtype=np.float64))
    if values.dtype.kind == "m":
        return Column("number", values / np.timedelta64(1, "s"))
    if values.dtype.kind == "M":
        return Column("date", (values - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
    with suppress(TypeError, ValueError):
        return Column("number", values.astype(np.float64))
    labels = ["" if is_missing(cell) else str(cell) for cell in values.tolist()]
    levels = sorted(set(labels) - {""})
    column = Column("label", np.arange(len(levels), dtype=np.float64))
    with suppress(ValueError):
        dates = [datetime.datetime.fromisoformat(level).replace(tzinfo=None) for level in levels]
        column = read_array(np.array(dates, dtype="datetime64[us]"))
    value_of = dict(zip(levels, column.values.tolist(), strict=True)) | {"": np.nan}
    return Column(column.kind, np.array([value_of[label] for label in labels]))
