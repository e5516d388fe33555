"""CSV and its kin. Python's reader takes any file; polars takes over for long, regular ones."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from typing import BinaryIO

import polars as pl

from biasvar.errors import InputError
from biasvar.tables.conventions import Conventions
from biasvar.tables.layout import TOP_ROWS, find_header, finish_table, make_table, name_columns
from biasvar.tables.source import check_shape, peek
from biasvar.tables.table import Table

_SEPARATORS = ",\t;|"
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_HEAD_BYTES = 2**18
_BATCH_CELLS = 2**20
_LONGEST_CELL = 2**24
_NUMBER = re.compile(r"\W*\d[\d.,]*\W*")


@dataclass(frozen=True)
class _Top:
    """The start of a long file whose rows all have the header's cells."""

    sample: Table
    titles: list[str | None]
    header_row: int


def read_delimited(
    stream: BinaryIO, header_row: int | None, conventions: Conventions, typed: bool
) -> Table:
    """`typed` lets columns of plain numbers be parsed at once, which loses how they were spelt."""
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))

    def regular(source: BinaryIO) -> Table | None:
        if (top := _regular_top(peek(source, _HEAD_BYTES), header_row)) is not None:
            top.sample.conventions = conventions
            # A late 2.5 or NA among whole numbers fails the first reading, but not the second.
            for plain in (True, False) if typed else (False,):
                with suppress(pl.exceptions.PolarsError):
                    return _read_regular(source, top, plain)
        return None

    if table := regular(stream):
        return table
    text = _decode(raw := peek(stream))
    # polars takes only UTF-8, so a file in another encoding gets a second try.
    if not raw.endswith(recoded := text.encode()) and (table := regular(io.BytesIO(recoded))):
        return table
    del raw, recoded
    separator = _find_separator(text[:_HEAD_BYTES])
    grid, lengths = _grid(text, separator)
    header = find_header(grid, header_row)
    grid, notes = _check_lengths(grid, lengths, header, separator)
    table = make_table(grid, header)
    table.separator = separator
    table.notes += notes
    return table


def _decode(raw: bytes) -> str:
    from charset_normalizer import from_bytes  # tidy files never need it

    # It judges one character only, since it takes a table's many symbols for a wrong encoding.
    found = from_bytes(
        raw,
        steps=1,
        chunk_size=1,
        threshold=10,
        cp_isolation=_ENCODINGS,
        preemptive_behaviour=False,
    ).best()
    if found is None or "\0\0\0" in (text := str(found))[:100]:
        raise InputError("It is not a table. Save it as CSV (in UTF-8), Excel or Parquet.")
    return text


def _regular_top(head: bytes, header_row: int | None) -> _Top | None:
    if len(head) < _HEAD_BYTES:
        return None
    try:
        top = head[: head.rfind(b"\n") + 1].decode("utf-8-sig")
        separator = _find_separator(top)
        grid, lengths = _grid(top, separator)
        header = find_header(grid, header_row)
        sample = make_table(grid, header)
    except (InputError, UnicodeDecodeError):
        return None
    irregular = (
        header < 0
        or sample.notes
        or (lengths.slice(header).replace(0, grid.width) != grid.width).any()
        or any(line.count('"') % 2 for line in top.split("\n")[: header + 1])
        or re.search(r"\r[^\n]", top)
        or "\n# " in top.split("\n", header)[-1]
        or f'{separator} "' in top
    )
    sample.separator = separator
    return None if irregular else _Top(sample, list(grid.row(header)), header + 1)


def _read_regular(stream: BinaryIO, top: _Top, plain: bool) -> Table:
    """Take the layout and types from the top. polars raises at any cell that departs from them."""
    sample = top.sample
    types = sample.plain_types() if plain else {}
    schema = {name: types.get(name, pl.String) for name in name_columns(top.titles, [])}
    size = stream.seek(0, io.SEEK_END)
    check_shape(len(sample.rows) * size // (2 * _HEAD_BYTES), len(schema))  # surely too many
    stream.seek(0)
    body = pl.read_csv(
        stream,
        has_header=False,
        separator=sample.separator,
        skip_lines=top.header_row,
        schema=schema,
    )
    check_shape(*body.shape)
    rows = pl.int_range(top.header_row + 1, top.header_row + 1 + body.height, eager=True)
    table = finish_table(body, top.titles, rows, [])
    table.separator = sample.separator
    return table


def _find_separator(top: str) -> str:
    """Of those that give rows of a steady length, the one that leaves the fewest others behind."""
    if stated := re.match(r'"?sep=(.)"?[\r\n]', top):
        return stated[1]
    steady, mixed = {}, {}
    for separator in (mark for mark in _SEPARATORS if mark in top):
        reader = csv.reader(
            io.StringIO(top, newline=""), delimiter=separator, skipinitialspace=True
        )
        rows = [row for row in islice(reader, TOP_ROWS) if len(row) > 1]
        if rows:
            steady[separator] = Counter(map(len, rows)).most_common(1)[0][1]
            cells = [cell for row in rows[:20] for cell in row[:50]]
            mixed[separator] = sum(map(_holds_separator, cells)) / len(cells)
    fitting = [mark for mark in steady if steady[mark] >= 0.5 * max(steady.values())]
    return min(fitting, key=lambda mark: (mixed[mark], -steady[mark]), default=",")


def _holds_separator(cell: str) -> bool:
    marks = _SEPARATORS[1:] if _NUMBER.fullmatch(cell[:50]) else _SEPARATORS
    return any(mark in cell.replace(", ", " ") for mark in marks)


def _records(text: str, separator: str) -> Iterator[list[str]]:
    span: list[str] = []

    def lines() -> Iterator[str]:
        # Not StringIO, which would hold four bytes a character.
        for written in io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline=""):
            span.append(written)
            yield written

    reader, line = csv.reader(lines(), delimiter=separator, skipinitialspace=True), 0
    try:
        for record in reader:
            if len(span) > 1:  # a quote left open would swallow rows without a word
                next(csv.reader(span, delimiter=separator, skipinitialspace=True, strict=True))
            span.clear()
            line = reader.line_num
            yield record
    except csv.Error as error:
        raise InputError(
            f"A quote that opens on line {line + 1:,} is never closed, or a cell there is past the "
            f"limit of {_LONGEST_CELL:,} characters. Correct that line."
        ) from error


def _grid(text: str, separator: str) -> tuple[pl.DataFrame, pl.Series]:
    """Every row as text, padded with nulls to one width, and the number of fields that each had."""
    records, size = _records(text, separator), 64
    batches: list[pl.DataFrame] = []
    lengths: list[int] = []
    width = 1
    while batch := list(islice(records, size)):
        lengths += map(len, batch)
        width = max(width, *map(len, batch))
        check_shape(len(lengths), width)
        # Cleaned as one series, since a call for each column would dominate in a wide file.
        stacked = list(chain.from_iterable(zip_longest(*batch))) or [None] * len(batch)
        cells = pl.Series(stacked, dtype=pl.String).str.strip_chars()
        cells = cells.set((cells == "").fill_null(False), None)
        starts = enumerate(range(0, len(cells), len(batch)))
        batches.append(pl.DataFrame({str(i): cells.slice(at, len(batch)) for i, at in starts}))
        size = _BATCH_CELLS // width
    if not batches:
        raise InputError("It is empty.")
    grid = pl.concat(batches, how="diagonal")
    counts = pl.Series(lengths)
    usual = counts.filter(counts > 1).mode().max() or 1
    comment = grid.to_series().str.contains("^#( |#|$)").fill_null(False) & (counts != usual)
    if comment.any():
        grid = grid.select(pl.when(~comment).then(pl.all()).name.keep())
    return grid, counts.set(comment, 0)


def _check_lengths(
    grid: pl.DataFrame, lengths: pl.Series, header: int, separator: str
) -> tuple[pl.DataFrame, list[str]]:
    """Refuse a row that is longer than the header: its cells are under the wrong names."""
    width = lengths[max(header, 0)] or grid.width
    body, below = grid.slice(header + 1), lengths.slice(header + 1)
    beyond = pl.any_horizontal(False, *(pl.nth(i).is_not_null() for i in range(width, grid.width)))
    long = body.with_columns(long=beyond)["long"]
    if long.any():
        names = body.to_series().drop_nulls()
        if separator != "," and set(below) <= {0, width + 1} and names.is_unique().all():
            # R's write.table gives its row names no heading.
            titles = pl.DataFrame([(None, *grid.row(header)[:-1])], grid.schema, orient="row")
            return pl.concat([grid.head(header), titles, body]), []
        at = long.arg_true()[0]
        raise InputError(
            f"Row {header + at + 2:,} has {below[at]} cells but the header, row {header + 1}, has "
            f"{width}. Put quotes around any cell that holds {separator!r}, or pass --header-row."
        )
    named = max((i + 1 for i, title in enumerate(grid.row(max(header, 0))) if title), default=0)
    short = ((below > 1) & (below < named)).arg_true()
    if not len(short):
        return grid, []
    return grid, [
        f"Rows with fewer cells than the header: {len(short):,}, from row "
        f"{header + short[0] + 2:,}. Their last columns were read as missing."
    ]
