"""CSV and its kin. Python's reader takes any file; polars takes over for long, regular ones."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice, zip_longest
from typing import BinaryIO

import polars as pl

from biasvar.errors import InputError
from biasvar.tables.formats.regular import read_regular
from biasvar.tables.layout import (
    LEAST_TOP_ROWS,
    TOP_ROWS,
    filled_rows,
    find_header,
    finish_table,
    is_subheader,
    make_table,
    top_rows,
)
from biasvar.tables.plain import columns_where
from biasvar.tables.source import check_shape, peek
from biasvar.tables.table import FileTable

_SEPARATORS = ",\t;|"
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_HEAD_BYTES = 2**18
_BATCH_CELLS = 2**20
_LONGEST_CELL = 2**24
_NUMBER = re.compile(r"\W*\d[\d.,]*\W*")


def read_delimited(
    stream: BinaryIO, header_row: int | None, decimal: str | None, typed: bool, verbatim: bool
) -> FileTable:
    """`typed` lets columns of plain numbers be parsed at once, which loses how they were spelt.

    With `verbatim`, the table keeps every row and its cells as written.
    """
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))

    def regular(source: BinaryIO) -> FileTable | None:
        if (top := _regular_top(source, header_row)) is None:
            return None
        grid, header, separator = top
        written = read_regular(source, separator, header + 1, grid.width, typed, decimal)
        if written is None:
            return None
        body = _trimmed(written)
        # polars cannot tell these apart: an empty line and ",,", a space and " ".
        if verbatim and not (filled_rows(body).all() and body.equals(written)):
            return None
        titles = list(grid.row(header))
        table = finish_table(body, titles, header + 1, [], written if verbatim else None)
        return replace(table, separator=separator)

    if table := regular(stream):
        return table
    text = _decode(raw := peek(stream))
    # polars takes only UTF-8, so a file in another encoding gets a second try.
    if not raw.endswith(recoded := text.encode()) and (table := regular(io.BytesIO(recoded))):
        return table
    del raw, recoded
    separator = _find_separator(text[:_HEAD_BYTES])
    # Not StringIO, which would hold four bytes a character.
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")
    written, lengths = _grid(_records(lines, separator))
    header = find_header(grid := _trimmed(written), header_row)
    grid, notes = _check_lengths(grid, lengths, header, separator)
    table = make_table(grid, header, written if verbatim else None)
    table.separator = separator
    table.notes += notes
    return table if table.written is None else _without_empty_lines(table, table.written, lengths)


def _without_empty_lines(table: FileTable, written: pl.DataFrame, lengths: pl.Series) -> FileTable:
    """A row of bare separators is a row. An empty line is one only between those of one column."""
    filled = filled_rows(table.cells)
    kept = filled | (lengths.gather(table.rows - 1) >= written.width)
    if written.width == 1:
        kept |= table.rows < table.rows.filter(filled)[-1]
    cells, rows = table.cells.filter(kept), table.rows.filter(kept)
    return replace(table, cells=cells, rows=rows, written=written.filter(kept))


def _trimmed(grid: pl.DataFrame) -> pl.DataFrame:
    """Drop the spaces around each cell, and make empty ones null."""
    names = columns_where(grid, lambda cell: (cell.str.strip_chars() != cell) | (cell == ""))
    return grid.with_columns(pl.col(names).str.strip_chars().replace("", None)) if names else grid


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


def _regular_top(stream: BinaryIO, header_row: int | None) -> tuple[pl.DataFrame, int, str] | None:
    """The top of a long file, its header's place and its separator, if the data follow at once."""
    head = peek(stream, _HEAD_BYTES)
    if len(head) < _HEAD_BYTES or re.search(rb"\r[^\n]", head) or b"\0" in head:
        return None
    try:
        separator = _find_separator(top := head.decode("utf-8-sig", "ignore"))
        records = _records(codecs.iterdecode(stream, "utf-8-sig"), separator)
        rows = list(islice(records, LEAST_TOP_ROWS))
        rows += islice(records, top_rows(max(1, *map(len, rows))))
        written, lengths = _grid(iter(rows))
        header = find_header(grid := _trimmed(written), header_row)
    except InputError, UnicodeDecodeError:
        return None
    irregular = (
        not 0 <= header < grid.height - 1
        or (lengths.slice(header).replace(0, grid.width) != grid.width).any()
        or not lengths[header]
        or any(line.count('"') % 2 for line in top.split("\n", header + 1)[:-1])
        or is_subheader(grid.slice(header + 1))
    )
    return None if irregular else (grid, header, separator)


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


def _records(source: Iterable[str], separator: str) -> Iterator[list[str]]:
    span: list[str] = []

    def lines() -> Iterator[str]:
        for written in source:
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


def _grid(records: Iterator[list[str]]) -> tuple[pl.DataFrame, pl.Series]:
    """Every row as text, padded with nulls to one width, and the number of fields that each had."""
    size = 64
    batches: list[pl.DataFrame] = []
    lengths: list[int] = []
    width = 1
    while batch := list(islice(records, size)):
        lengths += map(len, batch)
        width = max(width, *map(len, batch))
        check_shape(len(lengths), width)
        # Built as one series, since a call for each column would dominate in a wide file.
        stacked = list(chain.from_iterable(zip_longest(*batch))) or [None] * len(batch)
        cells = pl.Series(stacked, dtype=pl.String).replace("", None)
        starts = enumerate(range(0, len(cells), len(batch)))
        batches.append(pl.DataFrame({str(i): cells.slice(at, len(batch)) for i, at in starts}))
        size = _BATCH_CELLS // width
    if not batches:
        raise InputError("It is empty.")
    grid = pl.concat(batches, how="diagonal")
    counts = pl.Series(lengths)
    usual = counts.filter(counts > 1).mode().max() or 1
    comment = grid.to_series().str.contains(r"^\s*#(\s|#|$)").fill_null(False) & (counts != usual)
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
