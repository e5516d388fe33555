"""Split a long file into cells with polars, where that gives what Python's reader would."""

import io
import mmap
import re
from contextlib import suppress
from itertools import islice
from typing import Any, BinaryIO

import numpy as np
import polars as pl
from numpy.typing import NDArray

from biasvar.tables.plain import plain_types
from biasvar.tables.source import MOST_CELLS, check_shape, peek

_SAMPLED_BYTES = 2**18
_EMPTY_LINE = re.compile(rb"\n(?=\r?\n)")
_LF, _CR, _QUOTE = b'\n\r"'


def read_regular(
    stream: BinaryIO, separator: str, skipped: int, width: int, typed: bool, decimal: str | None
) -> pl.DataFrame | None:
    """The lines after the first `skipped`, or None unless each is a plain row of every column.

    With `typed`, columns that start with plain numbers are parsed as such, if all of them can be.
    """
    stream.seek(0)
    start = sum(map(len, islice(stream, skipped)))
    on_disk = isinstance(stream, io.BufferedReader)
    raw = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) if on_disk else peek(stream)
    body = np.frombuffer(raw, np.uint8, offset=start)
    if len(body) > MOST_CELLS:  # refused before it takes the memory
        check_shape(int(np.count_nonzero(body == _LF)), width)
    quoted = raw.find(b'"', start) >= 0
    if (
        not separator.isascii()
        or (raw.find(b"\r", start) >= 0 and not _returns_end_lines(body))
        or (quoted and not _quotes_enclose_cells(body, ord(separator)))
    ):
        return None
    sampled = 1 + int(np.count_nonzero(body[:_SAMPLED_BYTES] == _LF)) if typed else 0
    if (cells := _parse(stream, separator, skipped, width, sampled, decimal)) is None:
        return None
    if not cells.to_series(-1).has_nulls():
        return cells
    # polars pads a short row without a word, so the separators are counted.
    lacking = (width - 1) * cells.height - np.count_nonzero(body == ord(separator))
    if quoted:
        within = cells.select(pl.col(pl.String).str.count_matches(separator, literal=True).sum())
        lacking += sum(count[0] for count in within)
    if lacking:
        lacking -= (width - 1) * len(_EMPTY_LINE.findall(raw, start - 1))
    return None if lacking else cells


def _parse(
    stream: BinaryIO, separator: str, skipped: int, width: int, sampled: int, decimal: str | None
) -> pl.DataFrame | None:
    """polars raises at a row that is too long, and at a cell that is not of its column's type."""
    text = dict.fromkeys(map(str, range(width)), pl.String)

    def read(types: dict[str, Any], rows: int | None = None) -> pl.DataFrame:
        # polars reads from the descriptor, which a seek within Python's buffer would not move.
        stream.seek(0, io.SEEK_END)
        stream.seek(0)
        layout: dict[str, Any] = {"separator": separator, "skip_lines": skipped, "n_rows": rows}
        return pl.read_csv(stream, has_header=False, schema=text | types, **layout)

    with suppress(pl.exceptions.PolarsError):
        if sampled and (types := plain_types(read({}, sampled), decimal)):
            return read(types)
    with suppress(pl.exceptions.PolarsError):  # a late 2.5 or NA among whole numbers passes now
        return read({})
    return None


def _returns_end_lines(body: NDArray[np.uint8]) -> bool:
    following = body.take(np.flatnonzero(body == _CR) + 1, mode="clip")
    return bool((following == _LF).all())


def _quotes_enclose_cells(body: NDArray[np.uint8], separator: int) -> bool:
    """Whether each quote opens a cell, closes it or is doubled, as RFC 4180 has it."""
    places = np.flatnonzero(body == _QUOTE)
    # At either end of the file, a quote is its own neighbour.
    outside = body.take(np.r_[places[::2] - 1, places[1::2] + 1], mode="clip")
    allowed = np.isin(np.arange(256), [separator, _LF, _CR, _QUOTE])
    return len(places) % 2 == 0 and bool(allowed[outside].all())
