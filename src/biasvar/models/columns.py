"""Any column of a user's X as numbers, for the work that biasvar does apart from their model."""

import datetime
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from biasvar.numerics.arrays import FloatArray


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
    if series.dtype.is_numeric():
        return read_array(series.cast(nw.Float64).to_numpy())
    if series.dtype == nw.Datetime:
        series = series.dt.replace_time_zone(None)  # the local clock is what habits follow
    if series.dtype.is_temporal():
        return read_array(series.to_numpy())
    cells = np.fromiter(series.to_list(), dtype=object, count=len(series))
    cells[series.is_null().to_numpy()] = None
    return read_array(cells)


def read_array(values: NDArray[Any]) -> Column:
    if values.dtype.kind in "biuf":
        return Column("number", np.asarray(values, dtype=np.float64))
    if values.dtype.kind == "m":
        return Column("number", values / np.timedelta64(1, "s"))
    if values.dtype.kind == "M":
        return Column("date", (values - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
    with suppress(TypeError, ValueError):
        return Column("number", values.astype(np.float64))
    labels = [_label(cell) for cell in values.tolist()]
    levels = sorted(set(labels) - {""})
    column = Column("label", np.arange(len(levels), dtype=np.float64))
    with suppress(ValueError):
        dates = [datetime.datetime.fromisoformat(level).replace(tzinfo=None) for level in levels]
        column = read_array(np.array(dates, dtype="datetime64[us]"))
    value_of = dict(zip(levels, column.values.tolist(), strict=True)) | {"": np.nan}
    return Column(column.kind, np.array([value_of[label] for label in labels]))


def _label(cell: object) -> str:
    label = "" if cell is None else str(cell)
    return "" if label in ("nan", "NaT", "<NA>") and not isinstance(cell, str) else label
