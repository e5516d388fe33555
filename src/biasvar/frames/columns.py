"""The one reader of a column. It decides whether the cells are numbers, dates or labels."""

import datetime
from contextlib import suppress
from dataclasses import dataclass, replace
from numbers import Number
from typing import Any, Literal

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from biasvar.errors import InputError
from biasvar.frames.text import read_times, require_labels
from biasvar.numerics.arrays import FloatArray, IntArray

DAY = 86_400.0
_EPOCH = datetime.datetime(1970, 1, 1)
_DECLARED = nw.Categorical, nw.Enum

type Kind = Literal["number", "date", "label"]
type Cells = "nw.Series[Any] | NDArray[Any]"


@dataclass(frozen=True)
class Column:
    """Numbers, seconds since 1970, or places among the `labels`. A missing cell is NaN.

    A duration or a time of day is a number of seconds. Dates that name a zone are instants, and
    their `offsets` say how far each row's own clock is ahead of UTC.
    """

    kind: Kind
    values: FloatArray
    labels: tuple[str, ...] = ()
    offsets: FloatArray | None = None

    @property
    def clock(self) -> FloatArray:
        """The values by the local clock, which is what habits follow."""
        return self.values if self.offsets is None else self.values + self.offsets

    def take(self, rows: IntArray) -> Column:
        offsets = None if self.offsets is None else self.offsets[rows]
        return replace(self, values=self.values[rows], offsets=offsets)

    def recoded(self, labels: tuple[str, ...]) -> Column:
        """Put these labels first, and the column's others after them."""
        place = {label: k for k, label in enumerate(dict.fromkeys((*labels, *self.labels)))}
        places = np.array([*(place[label] for label in self.labels), np.nan], dtype=np.float64)
        return Column("label", places[self.codes], tuple(place))

    @property
    def codes(self) -> IntArray:
        """Each row's place among the labels. A missing cell comes after them all."""
        return np.fmin(self.values, len(self.labels)).astype(np.intp)


def read_column(cells: Cells, name: str) -> Column:
    """Read cells as what their type says. Text is labels, unless it is all dates or times."""
    if isinstance(cells, nw.Series) and cells.dtype in _DECLARED:
        return read_labels(cells)
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "SU":  # its numbers had no other type
        return read_quantity(cells, name)
    if (column := _read_typed(cells, name)) is not None:
        return column
    distinct, codes = _distinct(cells)
    if (column := _read_objects(distinct, name)) is not None:
        return column.take(codes)
    column = _as_labels(distinct, codes)
    if (times := _as_times(column, name)) is not None:
        return times
    if all(isinstance(cell, str | Number) or is_missing(cell) for cell in distinct):
        require_labels(list(column.labels), len(codes), name)
    return column


def read_quantity(cells: Cells, name: str) -> Column:
    """Read cells that are wanted as numbers or dates. They stay labels only if they are neither."""
    if (column := _read_typed(cells, name)) is not None:
        return column
    distinct, codes = _distinct(cells)
    distinct = [None if isinstance(cell, str) and not cell else cell for cell in distinct]
    with suppress(TypeError, ValueError):
        distinct = [float(cell) if isinstance(cell, str | bytes) else cell for cell in distinct]
    if (column := _read_objects(distinct, name)) is not None:
        return column.take(codes)
    column = _as_labels(distinct, codes)
    return _as_times(column, name) or column


def read_labels(cells: Cells) -> Column:
    """Read any cells as labels, in their declared order if they have one, else sorted."""
    declared = []
    if isinstance(cells, nw.Series) and (
        cells.implementation.is_pandas_like() or cells.dtype == nw.Enum
    ):
        declared = list(map(spell, getattr(cells.to_native().dtype, "categories", [])))
    return _as_labels(*_distinct(cells), declared)


def by_frequency(values: NDArray[Any]) -> IntArray:
    """Number the values from the commonest. Ties go to the first seen, so names change nothing."""
    _, first, place, counts = np.unique(values, True, True, True)
    return np.argsort(np.lexsort((first, -counts)))[place]


def spell(cell: object) -> str:
    """Name a label so that 4 and 4.0 are the same one."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def is_missing(cell: object) -> bool:
    return cell is None or (not isinstance(cell, str) and str(cell) in ("nan", "NaT", "<NA>"))


def _read_typed(cells: Cells, name: str) -> Column | None:
    """Read cells whose type alone says that they are numbers or dates."""
    if isinstance(cells, nw.Series):
        dtype = cells.dtype
        if dtype.is_numeric() or dtype == nw.Boolean:
            cells = cells.cast(nw.Float64)
        elif isinstance(dtype, nw.Datetime) and dtype.time_zone:
            clock, instants = (
                read_column(moments.dt.replace_time_zone(None), name).values
                for moments in (cells, cells.dt.convert_time_zone("UTC"))
            )
            return Column("date", instants, offsets=clock - instants)
        elif not dtype.is_temporal() or dtype == nw.Time:
            return None
        cells = cells.to_numpy()
    if cells.dtype.kind in "biuf":
        return Column("number", np.asarray(cells, dtype=np.float64))
    if cells.dtype.kind == "m":
        return Column("number", cells / np.timedelta64(1, "s"))
    if cells.dtype.kind == "M":
        return Column("date", (cells - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
    if cells.dtype.kind == "O" and set(map(type, cells)) <= {float, int, bool}:
        return Column("number", cells.astype(np.float64))
    return None


def _read_objects(cells: list[Any], name: str) -> Column | None:
    """Read Python's and pandas' numbers, durations and dates, if the cells are of one such kind."""
    kinds, values, offsets = set(), np.full(len(cells), np.nan), np.full(len(cells), np.nan)
    for k, cell in enumerate(cells):
        if is_missing(cell):
            continue
        if (read := _read_object(cell)) is None:
            return None
        kinds.add(read[0])
        values[k], offsets[k] = read[1:]
    if len(kinds) > 1:
        return None
    if np.isnan(offsets).all():
        return Column(kinds.pop() if kinds else "number", values)
    if np.any(np.isnan(offsets) != np.isnan(values)):
        raise InputError(f'Some times in "{name}" name a zone and some do not. Give all one.')
    return Column("date", values - offsets, offsets=offsets)


def _read_object(cell: Any) -> tuple[Kind, float, float] | None:
    """Return a cell's kind, its value by its own clock, and that clock's offset or NaN."""
    cell = getattr(cell, "start_time", cell)  # of pandas' Period
    if isinstance(cell, np.datetime64 | np.timedelta64):
        cell = cell.astype(f"{cell.dtype.kind}8[us]").item()
    if isinstance(cell, datetime.datetime):
        offset, clock = cell.utcoffset(), (cell.replace(tzinfo=None) - _EPOCH).total_seconds()
        return "date", clock, np.nan if offset is None else offset.total_seconds()
    if isinstance(cell, datetime.date):
        return "date", (cell - _EPOCH.date()).total_seconds(), np.nan
    if isinstance(cell, datetime.time):
        cell = datetime.datetime.combine(_EPOCH, cell, None) - _EPOCH
    if isinstance(cell, datetime.timedelta):
        cell = cell.total_seconds()
    is_number = isinstance(cell, Number | np.bool_) and not isinstance(cell, complex)
    return ("number", float(cell), np.nan) if is_number else None


def _as_labels(distinct: list[Any], codes: IntArray, declared: Any = ()) -> Column:
    spellings = [None if is_missing(cell) else spell(cell) for cell in distinct]
    rank = {label: k for k, label in enumerate(declared)}
    present = {label for label in spellings if label is not None}
    labels = sorted(present, key=lambda label: (rank.get(label, 0), label))
    place: dict[Any, float] = {label: k for k, label in enumerate(labels)} | {None: np.nan}
    places = np.array([place[label] for label in spellings], dtype=np.float64)
    return Column("label", places[codes], tuple(labels))


def _as_times(column: Column, name: str) -> Column | None:
    times = read_times(list(column.labels))
    read = None if times is None else _read_objects([*times, None], name)
    return None if read is None else read.take(column.codes)


def _distinct(cells: Cells) -> tuple[list[Any], IntArray]:
    """Return a column's different cells, in any order, and each row's place among them."""
    if isinstance(cells, nw.Series):
        native = cells.to_native()
        if cells.implementation.is_pandas():
            with suppress(TypeError):  # cells that cannot be hashed
                codes, distinct = native.factorize(use_na_sentinel=False)
                return distinct.tolist(), codes
        elif cells.implementation.is_polars() and cells.dtype in (nw.String, *_DECLARED):
            polars = nw.get_native_namespace(cells)
            distinct = native.unique().drop_nulls().cast(polars.String)
            codes = native.cast(polars.String).cast(polars.Enum(distinct)).to_physical()
            codes = codes.cast(polars.Int64).fill_null(len(distinct))
            return [*distinct.to_list(), None], codes.to_numpy()
    listed = cells.to_list() if isinstance(cells, nw.Series) else cells.tolist()
    keys = [cell if isinstance(cell, str) else (str(cell),) for cell in listed]
    cell_of = dict(zip(keys, listed, strict=True))
    place = {key: k for k, key in enumerate(cell_of)}
    return list(cell_of.values()), np.fromiter(map(place.__getitem__, keys), np.intp, len(keys))
