"""Files that store each column's type: Parquet, Feather and JSON."""

import codecs
import io
import json
import re
from collections.abc import Callable
from typing import BinaryIO

import polars as pl
import polars.selectors as cs

from biasvar.errors import InputError
from biasvar.tables.layout import name_columns
from biasvar.tables.source import check_shape, peek
from biasvar.tables.table import FileTable

_JSON_START = re.compile(rb'\s*((\[\s*)?\{\s*"|\[\s*\[\s*["0-9-])')
_NOT_RECORDS = (
    "It is JSON, but not a list of records. Save one object for each row, "
    'as pandas does with orient="records".'
)


def read_stored(stream: BinaryIO) -> FileTable | None:
    """The table, or None if the file is of another kind."""
    start = peek(stream, 1024).removeprefix(codecs.BOM_UTF8)
    if start.startswith(b"PAR1"):
        return _table("Parquet", lambda: _parquet(peek(stream)))
    if start.startswith(b"ARROW1"):
        return _table("Feather", lambda: _collected(pl.scan_ipc(peek(stream))))
    if _JSON_START.match(start):
        return _table("JSON", lambda: _records(peek(stream).removeprefix(codecs.BOM_UTF8).strip()))
    return None


def _table(kind: str, read: Callable[[], pl.DataFrame]) -> FileTable:
    try:
        cells = read()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"Its {kind} data is damaged, or of a form that polars cannot read ({cause}). "
            "Save it again as CSV."
        ) from error
    if cells.is_empty():
        raise InputError("It has no rows of data.")
    notes: list[str] = []
    cells.columns = name_columns(list(cells.columns), notes)
    rows = pl.int_range(1, cells.height + 1, eager=True)
    categories = cs.expand_selector(cells, cs.by_dtype(pl.Categorical, pl.Enum))
    return FileTable(cells, rows, notes, text=set(categories), written=cells)


def _collected(scan: pl.LazyFrame) -> pl.DataFrame:
    check_shape(scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
    return scan.collect()


def _parquet(raw: bytes) -> pl.DataFrame:
    """Parquet stores categories that are numbers as numbers. Only pandas' own note tells them."""
    cells = _collected(pl.scan_parquet(raw))
    metadata = pl.read_parquet_metadata(io.BytesIO(raw))
    described = json.loads(metadata.get("pandas", "{}")).get("columns", [])
    names = {c.get("field_name") for c in described if c.get("pandas_type") == "categorical"}
    return cells.with_columns(
        c.cast(pl.String).cast(pl.Categorical) for c in cells if c.name in names
    )


def _records(raw: bytes) -> pl.DataFrame:
    if re.match(rb"\[\s*\[", raw):
        raise InputError(_NOT_RECORDS)
    lines = re.match(rb"\{.*\}\s*\n\s*\{", raw)
    cells = (pl.read_ndjson if lines else pl.read_json)(io.BytesIO(raw), infer_schema_length=None)
    check_shape(*cells.shape)
    nested = [dtype.is_nested() for dtype in cells.dtypes]
    if not lines and raw.startswith(b"{") and any(nested):
        raise InputError(_NOT_RECORDS)
    return cells
