"""Write files whole or not at all, and keep text from becoming a spreadsheet's formula."""

import gzip
import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import polars as pl

from biasvar.errors import InputError
from biasvar.tables.labels import CONTROL_CODES

_FORMULA_START = r"^(\s*[=+@-]|[\t\r])"
_SEPARATOR_OF = {".tsv": "\t", ".tab": "\t"}
_WRITER_OF = {
    ".parquet": "write_parquet",
    ".json": "write_json",
    **dict.fromkeys([".jsonl", ".ndjson"], "write_ndjson"),
    **dict.fromkeys([".feather", ".arrow", ".ipc"], "write_ipc"),
}
_NOT_WRITTEN = {
    *[".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".zip", ".bz2", ".xz", ".zst", ".7z", ".tar"],
    *[".html", ".xml", ".pdf", ".pkl", ".pickle", ".npy", ".h5", ".dta", ".sav", ".rds", ".db"],
}
# Dashes alone, and signed amounts such as -$3, -2.5% and +91 98765, compute nothing.
_HARMLESS = r"^(-+|[-+]\p{Sc}?[0-9.,' ]*([eE][-+]?[0-9]+)?[%\p{Sc}KMB]?|-[0-9.,]+ ?[a-z°]+[CF]?)$"


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which replaces `path` if the block succeeds."""
    final = Path(os.path.realpath(path.expanduser()))
    scratch = final.with_name(f".{secrets.token_hex(6)}{path.suffix}")
    try:
        if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
            yield path
            return
        yield scratch
        if final.exists():
            shutil.copymode(final, scratch)
        scratch.replace(final)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        if os.path.lexists(scratch):
            scratch.unlink()


def write_table(frame: pl.DataFrame, path: Path) -> None:
    """Write the format that the suffix names, or else CSV; a further .gz packs it."""
    packed = path.suffix.lower() == ".gz"
    suffix = Path(path.stem if packed else path).suffix.lower()
    if suffix in _NOT_WRITTEN:
        raise InputError(f"Cannot write {path}: use .csv, which spreadsheets open, or .parquet.")
    with (
        atomic(path) as scratch,
        scratch.open("wb") as raw,
        # gzip records the name that it is given, and unpacks to it.
        gzip.GzipFile(path.stem, "wb", fileobj=raw) if packed else nullcontext(raw) as file,
    ):
        if suffix in _WRITER_OF:
            getattr(frame, _WRITER_OF[suffix])(file)
            return
        separator = _SEPARATOR_OF.get(suffix, ",")
        header = pl.DataFrame([_inert(pl.Series(frame.columns)).to_list()], orient="row")
        for part in (header, pl.DataFrame(map(_inert, frame))):
            part.write_csv(file, separator=separator, include_header=False)  # type: ignore[arg-type]


def _inert(cells: pl.Series) -> pl.Series:
    """Drop codes that a terminal would obey. An apostrophe makes a spreadsheet show =1+1."""
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Duration):  # CSV has no such types
        texts = [v if v is None else json.dumps(v, default=str).strip('"') for v in cells.to_list()]
        cells = pl.Series(cells.name, texts, pl.String)
    if cells.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return cells
    cells = cells.cast(pl.String).str.replace_all(CONTROL_CODES, "")
    harmless = cells.str.contains(_HARMLESS).fill_null(True)
    return cells.zip_with(harmless, cells.str.replace(_FORMULA_START, "'${1}"))
