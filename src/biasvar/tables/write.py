"""Write files whole or not at all, and keep text from becoming a spreadsheet's formula."""

import gzip
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from biasvar.errors import InputError

_FORMULA_START = r"^(\s*[=+@-]|[\t\r])"
_SEPARATOR_OF = {".tsv": "\t", ".tab": "\t"}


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
    """Write Parquet, TSV or (for any other suffix) CSV; a further .gz packs the text."""
    packed = path.suffix.lower() == ".gz"
    suffix = Path(path.stem if packed else path).suffix.lower()
    if suffix in (".xlsx", ".xls", ".ods"):
        raise InputError(f"Cannot write {path}: use .csv, which spreadsheets open, or .parquet.")
    with (
        atomic(path) as scratch,
        gzip.open(scratch, "wb") if packed else scratch.open("wb") as file,
    ):
        if suffix == ".parquet":
            frame.write_parquet(file)  # type: ignore[arg-type]
            return
        separator = _SEPARATOR_OF.get(suffix, ",")
        header = pl.DataFrame([_inert(pl.Series(frame.columns)).to_list()], orient="row")
        for part in (header, pl.DataFrame(map(_inert, frame))):
            part.write_csv(file, separator=separator, include_header=False)  # type: ignore[arg-type]


def _inert(cells: pl.Series) -> pl.Series:
    """A leading apostrophe makes a spreadsheet show =1+1 as it is. Numbers need none."""
    if cells.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return cells
    cells = cells.cast(pl.String)
    number = cells.str.contains(r"^[-+][0-9.,]*([eE][-+]?[0-9]+)?%?$")
    return cells.zip_with(number.fill_null(True), cells.str.replace(_FORMULA_START, "'${1}"))
