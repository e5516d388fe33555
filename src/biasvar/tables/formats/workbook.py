"""A sheet of an Excel or OpenDocument workbook, as a grid of text."""

import io
import re
import zipfile
import zlib
from pathlib import PurePosixPath
from typing import BinaryIO
from xml.etree import ElementTree

import fastexcel
import polars as pl

from biasvar.errors import InputError, unknown_name
from biasvar.frames.numbers import TWO_READINGS
from biasvar.tables.labels import fold, quoted
from biasvar.tables.layout import find_header, make_table
from biasvar.tables.source import check_shape, check_size, peek
from biasvar.tables.table import FileTable

MOST_SHEET_CELLS = 50_000_000
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})([0-9]{1,9})"[^>/]*>')
_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3})([0-9]{1,9}):[A-Z]{1,3}([0-9]{1,9})"')
# fastexcel refuses a whole sheet for one of the newer errors, such as #SPILL!.
_NEWER_ERROR = re.compile(rb"v>#(?!DIV/0!|NAME\?|NULL!|NUM!|REF!|VALUE!)[A-Z_]+[!?]?</")
_DAY_OF_BARE_TIMES = "^1899-12-3[01] "
_DAMAGE = zipfile.BadZipFile, zlib.error, EOFError, KeyError, ElementTree.ParseError

Merge = tuple[int, int, int]  # the column, the first row and the last, from 1


def read_workbook(
    stream: BinaryIO, sheet: str | None, header_row: int | None, verbatim: bool
) -> FileTable:
    try:
        zipped = peek(stream, 2) == b"PK"
        content, merges = _scan_archive(stream) if zipped else (peek(stream), {})
        book = fastexcel.read_excel(content)
        names = book.sheet_names if sheet is None else [_sheet_named(sheet, book.sheet_names)]
        sheets = [book.load_sheet(n, header_row=None, skip_rows=0, dtypes="string") for n in names]
        sheets = [s for s in sheets if s.height and (sheet is not None or s.visible == "visible")]
        if not sheets:
            raise InputError("It is empty.")
        # A cover or a page of notes may come first, and is small beside the data.
        largest = max(s.height * s.width for s in sheets)
        chosen = next(s for s in sheets if 5 * s.height * s.width >= largest)
        numbers = book.load_sheet(chosen.name, header_row=None, skip_rows=0, dtypes="float")
        written = pl.DataFrame(map(_cells, chosen.to_polars(), numbers.to_polars(), strict=True))
        grid = written.select(pl.all().str.strip_chars().replace("", None))
        if any(cells.str.contains(TWO_READINGS).any() for cells in grid):
            # Only a cell stored as a number converts to a truth value.
            stored = book.load_sheet(chosen.name, header_row=None, skip_rows=0, dtypes="boolean")
            grid = pl.DataFrame(map(_settled, grid, stored.to_polars(), strict=True))
    except (*_DAMAGE, fastexcel.FastExcelError) as error:
        raise InputError(
            "It is damaged, has a password or is not a workbook. Save it again as .xlsx or CSV."
        ) from error
    if merged := merges.get(chosen.name):
        grid = _filled_down(grid, merged, chosen.selected_columns[0].absolute_index)
    table = make_table(grid, find_header(grid, header_row), written if verbatim else None)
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
    text = text.str.replace(_DAY_OF_BARE_TIMES, "")
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, text).alias(text.name)


def _settled(text: pl.Series, stored: pl.Series) -> pl.Series:
    """A fourth decimal shows that the point of a stored 1.234 does not group thousands."""
    doubtful = text.str.contains(TWO_READINGS).fill_null(False) & stored.is_not_null()
    return (text + "0").zip_with(doubtful, text)


def _filled_down(grid: pl.DataFrame, merges: list[Merge], skipped_columns: int) -> pl.DataFrame:
    """A merged cell is stored in its top row only, but stands for every row that it spans."""
    sources: dict[int, list[int]] = {}
    for column, first, last in merges:
        if 0 <= (at := column - 1 - skipped_columns) < grid.width:
            source = sources.get(at) or sources.setdefault(at, list(range(grid.height)))
            source[first:last] = [first - 1] * len(source[first:last])
    return grid.with_columns(grid.to_series(at).gather(rows) for at, rows in sources.items())


def _scan_archive(stream: BinaryIO) -> tuple[bytes, dict[str, list[Merge]]]:
    """Check a workbook's size. Return it as fastexcel can read it, and each sheet's merges."""
    with zipfile.ZipFile(stream) as archive:
        parts = archive.infolist()
        check_size(sum(part.file_size for part in parts), sum(p.compress_size for p in parts))
        sheets = [name for name in archive.namelist() if "worksheets/" in name]
        scans = {name: _scan_sheet(archive, name) for name in sheets}
        merges = {PurePosixPath(name).name: found for name, (found, _) in scans.items() if found}
        if merges:
            merges = {title: merges.get(file, []) for title, file in _sheet_files(archive).items()}
        if not any(errors for _, errors in scans.values()):
            return peek(stream), merges
        with zipfile.ZipFile(mended := io.BytesIO(), "w") as copy:
            for name in archive.namelist():
                xml = archive.read(name)
                copy.writestr(name, _NEWER_ERROR.sub(b"v>#N/A</", xml) if name in scans else xml)
        return mended.getvalue(), merges


def _scan_sheet(archive: zipfile.ZipFile, name: str) -> tuple[list[Merge], bool]:
    """Its cells that are merged down, and whether it has one of the newer errors."""
    rows = columns = 0
    merges, errors, text = set(), False, b""
    with archive.open(name) as xml:
        while chunk := xml.read(2**22):
            text = text[-200:] + chunk
            # A sheet is held as a full rectangle, so one far-off cell could take all the memory.
            if found := _FILLED_CELL.findall(text):
                letters, numbers = map(set, zip(*found, strict=True))
                rows = max(rows, *map(int, numbers))
                columns = max(columns, *map(_column_number, letters))
                check_shape(rows, columns, MOST_SHEET_CELLS)
            merges |= {(_column_number(c), int(a), int(b)) for c, a, b in _MERGED.findall(text)}
            errors |= _NEWER_ERROR.search(text) is not None
    return [merge for merge in merges if 0 < merge[1] < merge[2]], errors


def _sheet_files(archive: zipfile.ZipFile) -> dict[str, str]:
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    files = {link.attrib["Id"]: PurePosixPath(link.attrib["Target"]).name for link in links}
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    return {
        sheet.attrib["name"]: files[link]
        for sheet in sheets
        for key, link in sheet.items()
        if key.endswith("}id")
    }


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters[::-1]))
