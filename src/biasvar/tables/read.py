"""Open any supported file. Its kind is told from its content, never from its name."""

import warnings
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import BinaryIO

import polars as pl

from biasvar.errors import InputError
from biasvar.tables.conventions import Conventions
from biasvar.tables.delimited import read_delimited
from biasvar.tables.layout import name_columns
from biasvar.tables.source import check_shape, open_source, peek
from biasvar.tables.table import Table


def read_table(
    path: str | PathLike[str],
    *,
    columns: Iterable[str] | None = None,
    missing: Iterable[str] = (),
    decimal: str | None = None,
    date_order: str | None = None,
    text: Iterable[str] = (),
    sheet: str | int | None = None,
    header_row: int | None = None,
) -> pl.DataFrame:
    """Read a CSV or TSV file (gzipped too; "-" is stdin), a workbook or Parquet as a typed frame.

    Only the `columns` asked for (by default, all) are read, and only they can raise `InputError`.
    `missing` adds spellings of a missing cell, and `text` names columns to keep as labels.
    `decimal` ("." or ",") and `date_order` ("dmy", "mdy" or "ymd") settle an ambiguous file.
    `sheet` is a name or a number; it and `header_row` count from 1, and `header_row=0` means no
    header. Anything skipped or respelt is told in a warning.
    """
    conventions = Conventions(tuple(_listed(missing)), decimal, date_order)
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
) -> Table:
    """Find a file's header and rows, leaving each column to be typed when it is used."""
    try:
        with open_source(path) as stream:
            magic = peek(stream, 4)
            if magic == b"PAR1":
                table = _read_parquet(stream)
            elif magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
                from biasvar.tables.workbook import read_workbook

                table = read_workbook(stream, None if sheet is None else str(sheet), header_row)
            else:
                table = read_delimited(stream, header_row, conventions, typed=not text)
    except InputError as error:
        name = "standard input" if str(path) == "-" else path
        raise InputError(f"Cannot read {name}. {error}") from error
    table.conventions, table.text = conventions, set(map(table.find, text))
    return table


def _listed(names: Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else [str(name).strip() for name in names]


def _read_parquet(stream: BinaryIO) -> Table:
    try:
        scan = pl.scan_parquet(peek(stream))
        check_shape(scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        cells = scan.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"Its Parquet data is damaged or cut short ({error}).") from error
    if cells.is_empty():
        raise InputError("It has no rows of data.")
    notes: list[str] = []
    cells.columns = name_columns(list(cells.columns), notes)
    return Table(cells, pl.int_range(1, cells.height + 1, eager=True), notes)
