"""Open any supported file. Its kind is told from its content, never from its name."""

import warnings
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import polars as pl

from biasvar.errors import InputError
from biasvar.tables.conventions import Conventions
from biasvar.tables.formats.delimited import read_delimited
from biasvar.tables.formats.stored import read_stored
from biasvar.tables.source import open_source, peek
from biasvar.tables.table import FileTable


def read_table(
    path: str | PathLike[str],
    *,
    columns: Iterable[str] | None = None,
    missing: Iterable[str] = (),
    real: Iterable[float] = (),
    decimal: str | None = None,
    date_order: str | None = None,
    last_year: int | None = None,
    text: Iterable[str] = (),
    sheet: str | int | None = None,
    header_row: int | None = None,
) -> pl.DataFrame:
    """Read CSV, TSV, a workbook, Parquet, Feather or JSON records ("-" is stdin) as a typed frame.

    Only the `columns` asked for (by default, all) are read, and only they can raise `InputError`.
    `missing` adds spellings of a missing cell, `real` lists numbers such as -999 that are no code
    for one, and `text` names columns to keep as labels. `decimal` ("." or ","), `date_order`
    ("dmy", "mdy" or "ymd") and `last_year` (the latest that two digits mean) settle an ambiguity.
    `sheet` is a name or a number; it and `header_row` count from 1, and `header_row=0` means no
    header. Anything skipped or respelt is told in a warning.
    """
    numbers = tuple(map(float, _listed(real)))
    conventions = Conventions(tuple(_listed(missing)), decimal, date_order, numbers, last_year)
    table = open_table(Path(path), conventions, _listed(text), sheet, header_row)
    frame = table.select(table.names if columns is None else _listed(columns))
    for note in table.notes:
        warnings.warn(note, stacklevel=2)
    return frame


def open_table(
    path: Path,
    conventions: Conventions,
    text: list[str],
    sheet: str | int | None = None,
    header_row: int | None = None,
    *,
    second: bool = False,
    verbatim: bool = False,
) -> FileTable:
    """Find a file's header and rows, leaving each column to be typed when it is used.

    A `second` file will take its types from another. With `verbatim`, it is to be written back.
    """
    try:
        with open_source(path) as stream:
            if peek(stream, 4) in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
                from biasvar.tables.formats.workbook import read_workbook

                sheet = None if sheet is None else str(sheet)
                table = read_workbook(stream, sheet, header_row, verbatim)
            else:
                typed = not (text or second or verbatim)
                table = read_stored(stream) or read_delimited(
                    stream, header_row, conventions.decimal, typed, verbatim
                )
    except InputError as error:
        name = "standard input" if str(path) == "-" else path
        raise InputError(f"Cannot read {name}. {error}") from error
    table.conventions = conventions
    table.text |= set(map(table.find, text))
    return table


def _listed(names: Iterable[object] | float) -> list[str]:
    if isinstance(names, str | int | float):
        return [str(names)]
    return [str(name).strip() for name in names]
