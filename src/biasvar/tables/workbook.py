"""A sheet of an Excel or OpenDocument workbook, as a grid of text."""

import re
import zipfile
import zlib
from typing import BinaryIO

import fastexcel
import polars as pl

from biasvar.errors import InputError, unknown_name
from biasvar.frames.numbers import TWO_READINGS
from biasvar.tables.labels import fold
from biasvar.tables.layout import find_header, make_table
from biasvar.tables.source import check_shape, check_size, peek
from biasvar.tables.table import Table, quoted

MOST_SHEET_CELLS = 50_000_000
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})([0-9]{1,9})"[^>/]*>')


def read_workbook(stream: BinaryIO, sheet: str | None, header_row: int | None) -> Table:
    try:
        if peek(stream, 2) == b"PK":
            _check_archive(stream)
        book = fastexcel.read_excel(peek(stream))
        names = book.sheet_names if sheet is None else [_sheet_named(sheet, book.sheet_names)]
        sheets = [book.load_sheet(n, header_row=None, skip_rows=0, dtypes="string") for n in names]
        sheets = [s for s in sheets if s.height and (sheet is not None or s.visible == "visible")]
        if not sheets:
            raise InputError("It is empty.")
        # A cover or a page of notes may come first, and is small beside the data.
        largest = max(s.height * s.width for s in sheets)
        chosen = next(s for s in sheets if 5 * s.height * s.width >= largest)
        numbers = book.load_sheet(chosen.name, header_row=None, skip_rows=0, dtypes="float")
        grid = pl.DataFrame(map(_cells, chosen.to_polars(), numbers.to_polars()))
        if any(cells.str.contains(TWO_READINGS).any() for cells in grid):
            # Only a cell stored as a number converts to a truth value.
            stored = book.load_sheet(chosen.name, header_row=None, skip_rows=0, dtypes="boolean")
            grid = pl.DataFrame(map(_settled, grid, stored.to_polars()))
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(
            "It is an archive, or a workbook that is damaged or has a password. "
            "Unpack it, or save it again as .xlsx or CSV."
        ) from error
    table = make_table(grid, find_header(grid, header_row))
    table.separator = ";"  # as in such a file, the text 1.234 may group thousands
    if len(sheets) > 1:
        others = ", ".join(quoted(s.name) for s in sheets if s is not chosen)
        table.notes.append(f"Read sheet {quoted(chosen.name)}. For {others}, pass --sheet.")
    return table


def _sheet_named(wanted: str, names: list[str]) -> str:
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    if found := (numbered | {fold(name): name for name in names}).get(fold(wanted)):
        return found
    raise unknown_name("sheet", wanted, names)


def _cells(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """fastexcel rounds numbers to nine decimals as text, so take their digits from the floats."""
    text = text.str.strip_chars().replace("", None)
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, text).alias(text.name)


def _settled(text: pl.Series, stored: pl.Series) -> pl.Series:
    """A fourth decimal shows that the point of a stored 1.234 does not group thousands."""
    doubtful = text.str.contains(TWO_READINGS).fill_null(False) & stored.is_not_null()
    return (text + "0").zip_with(doubtful, text)


def _check_archive(stream: BinaryIO) -> None:
    """A sheet is held as a full rectangle, so one far-off cell could take all the memory."""
    with zipfile.ZipFile(stream) as archive:
        parts = archive.infolist()
        check_size(sum(part.file_size for part in parts), sum(p.compress_size for p in parts))
        for part in (part for part in parts if "worksheets/" in part.filename):
            rows = columns = 0
            with archive.open(part) as xml:
                carried = b""
                while chunk := xml.read(2**22):
                    if found := _FILLED_CELL.findall(carried + chunk):
                        letters, numbers = map(set, zip(*found, strict=True))
                        rows = max(rows, *map(int, numbers))
                        columns = max(columns, *map(_column_number, letters))
                        check_shape(rows, columns, MOST_SHEET_CELLS)
                    carried = chunk[-200:]


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters[::-1]))
