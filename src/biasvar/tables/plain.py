"""Shortcuts for cells as programs write them, of which a long or wide file holds millions.

Each gives what the general reading would, or None to leave the column to it.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import polars as pl

from biasvar.frames.numbers import TWO_READINGS
from biasvar.tables.conventions import NO_VALUE, spelt_as

TOP_CELLS = 200
_SHORTEST_CODE = 5
_LONG_COLUMN = 100_000
_SAMPLED_CELLS = 10_000


def plain_numbers(cells: pl.Series) -> pl.Series | None:
    """The column as numbers, if each cell is digits with at most a decimal point."""
    if cells.head(TOP_CELLS).drop_nulls().cast(pl.Float64, strict=False).has_nulls():
        return None
    if not cells.count() or are_codes(cells):
        return None
    with suppress(pl.exceptions.InvalidOperationError):
        return cells.cast(pl.Int64)
    numbers = cells.cast(pl.Float64, strict=False)
    return numbers if numbers.count() == cells.count() else None


def plain_types(top: pl.DataFrame, decimal: str | None) -> dict[str, Any]:
    """The columns whose top shows that, if the rest are plain numbers too, all are read as such.

    The columns are stacked, since a call for each costs more than a wide file's cells do.
    """
    cell = pl.col("cell")
    size = cell.str.len_bytes()
    stacked = pl.concat(top.get_columns()).to_frame("cell").with_row_index("place")
    columns = (
        stacked.drop_nulls()
        .group_by(pl.col("place") // top.height)
        .agg(
            real=cell.cast(pl.Float64, strict=False).is_not_null().all(),
            whole=cell.cast(pl.Int64, strict=False).is_not_null().all(),
            # One leading zero further down would make these codes.
            even=(size.min() == size.max()) & (size.min() >= _SHORTEST_CODE),
            point=(cell.str.contains(".", literal=True) & ~cell.str.contains(TWO_READINGS)).any(),
        )
    )
    names = top.columns
    return {
        names[place]: pl.Int64 if whole else pl.Float64
        for place, real, whole, even, point in columns.iter_rows()
        if (whole and not even) or (real and point and decimal != ",")
    }


def shows_mark(cells: pl.Series, mark: str) -> bool:
    """Whether a cell near the top of a column of plain numbers must have this decimal mark."""
    top = cells.head(TOP_CELLS)
    return (top.str.contains(mark, literal=True) & ~top.str.contains(TWO_READINGS)).any()


def comma_decimals(cells: pl.Series) -> pl.Series | None:
    """The column as numbers, if it is plain but for commas, which are taken as decimal marks."""
    top = cells.head(TOP_CELLS).str.replace(",", ".", literal=True)
    if not top.cast(pl.Float64, strict=False).count():
        return None
    written = cells.str.join("").item()
    if "," not in written or "." in written:
        return None
    numbers = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    if numbers.count() < cells.count() and not _are_gaps(cells.filter(numbers.is_null())):
        return None
    return numbers.fill_nan(None)


def without_gaps(cells: pl.Series) -> pl.Series:
    """Make NA and the like null, where all the other cells are plain numbers."""
    if not cells.head(TOP_CELLS).cast(pl.Float64, strict=False).count():
        return cells
    unread = cells.cast(pl.Float64, strict=False).is_null() & cells.is_not_null()
    return cells.set(unread, None) if unread.any() and _are_gaps(cells.filter(unread)) else cells


def _are_gaps(cells: pl.Series) -> bool:
    return spelt_as(cells.unique().drop_nulls(), NO_VALUE).all()


def are_codes(cells: pl.Series) -> bool:
    """Digits of one length that would lose something as numbers: 02134, or twenty of them."""
    lengths = cells.str.len_bytes()
    if lengths.min() != lengths.max() or (lengths < _SHORTEST_CODE).any():
        return False
    lossy = (lengths > 18).any() or cells.str.starts_with("0").any()
    return lossy and cells.str.contains("^[0-9]+$").all()


def iso_dates(cells: pl.Series) -> pl.Series | None:
    """The column as dates or moments, if all are written in one ISO form."""
    day, top = "[0-9]{4}-[0-9]{2}-[0-9]{2}", cells.head(TOP_CELLS).drop_nulls()
    if top.is_empty() or not top[0][:4].isdigit():
        return None
    cell, frame = pl.col("cell").str, cells.to_frame("cell").lazy()
    with suppress(pl.exceptions.PolarsError):
        if top.str.contains(f"^{day}$").all():
            if not (cells.str.len_bytes() == 10).all():  # %Y would take 24 for the year 24
                return None
            return _run(frame.select(cell.to_date("%Y-%m-%d", cache=False)), cells).to_series()
        if top.str.contains(f"^{day}[ T][0-9:.]{{8,}}Z?$").all():
            zone = "Z" * top[0].endswith("Z")
            form = f"%Y-%m-%d{top[0][10]}%H:%M:%S{'%.f' * ('.' in top[0])}{zone}"
            parsed = frame.select(cell.to_datetime(form, time_unit="us", cache=False))
            moments = _run(parsed, cells).to_series()
            if (moments.dt.truncate("1d") == moments).all():
                return moments.dt.date()
            return moments.dt.replace_time_zone("UTC" if zone else None)
    return None


def distinct(cells: pl.Series) -> list[pl.Series]:
    """Each different cell, in the file's order, and how often it is written."""
    counted = cells.drop_nulls().to_frame("cell").lazy().group_by("cell", maintain_order=True).len()
    return _run(counted, cells).get_columns()


def columns_where(cells: pl.DataFrame, test: Callable[[pl.Expr], pl.Expr]) -> list[str]:
    """The columns of text in which some cell passes a test. Long ones try each label once."""
    texts = cells.select(pl.col(pl.String))
    parts = [texts]
    if cells.height > _LONG_COLUMN:
        parts = [(c.unique() if _repeats(c) else c).to_frame() for c in texts]
    passed = (flag for part in parts for flag in part.select(test(pl.all()).any()).get_columns())
    return [flag.name for flag in passed if flag[0]]


def _repeats(cells: pl.Series) -> bool:
    return 2 * cells.head(_SAMPLED_CELLS).n_unique() < _SAMPLED_CELLS


def _run(query: pl.LazyFrame, cells: pl.Series) -> pl.DataFrame:
    # Only the streaming engine spreads one column over the cores, but it is slower to start.
    return query.collect(engine="streaming" if len(cells) > _LONG_COLUMN else "in-memory")
