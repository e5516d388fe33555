"""The rows and columns of a file that a command works on, and notes on what was left out."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from biasvar.cli.shared.options import Reading
from biasvar.errors import InputError
from biasvar.tables.labels import is_labels, quoted
from biasvar.tables.second import read_like
from biasvar.tables.table import FileTable

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uid|uuid|key|idx|row|rownames|rowid|no|nr|serial)\W*$"
    r"|^(id[\W_].*|#|index|number|obs|column_1"
    r"|row.?num(ber)?)$)"
    r"|[a-z]I[Dd]$"
)
# What pandas and R call an index that was saved without a name, once or more.
_INDEX_NAME = re.compile(r"(?i)unnamed: ?0([._]\w+)*|level_0|__index_level_\d+__|\.\.\.1")
_MOST_ROWS_LISTED = 5
_FEW_LABELS = 20


@dataclass(frozen=True)
class Dataset:
    """`X` holds the features, then the `roles` columns (time, groups) under the file's names.

    `rows` gives each row's number in the file, and `table` is that file.
    """

    X: pl.DataFrame
    y: pl.Series
    features: list[str]
    roles: dict[str, Any]
    rows: pl.Series
    notes: list[str]
    table: FileTable


def load_dataset(
    table: FileTable,
    target: str,
    features: str | Iterable[str] | None = None,
    *,
    complete: bool = False,
    **roles: str | None,
) -> Dataset:
    """Choose columns, and drop the rows that lack the target or a role such as `time="Date"`.

    `features` is a list, or "A,B" as typed. With `complete`, rows that lack one are dropped too.
    """
    target = table.find(target)
    found = {role: table.find(name) for role, name in roles.items() if name is not None}
    reserved = {name: role for role, name in found.items()}
    if target in reserved:
        raise InputError(f"{quoted(target)} cannot be both the target and --{reserved[target]}.")
    reserved[target] = "target"
    notes: list[str] = []
    if features is None:
        names = _useful_columns(table, [n for n in table.names if n not in reserved], notes)
        if complete:
            known = table.column(target).is_not_null()
            gaps = {name: table.column(name).filter(known).null_count() for name in names}
            names = mostly_filled(gaps, int(known.sum()), notes)
    else:
        names = _named_columns(table, features, reserved)
    keep = _usable_rows(table, [*reserved, *(names if complete else [])], notes)
    X = finite_columns(table, [*names, *found.values()], keep)
    y = finite_columns(table, [target], keep).to_series()
    if holed := [
        f"{quoted(name)} ({X[name].null_count():,})" for name in names if X[name].has_nulls()
    ]:
        notes.append(f"Kept the rows with missing cells in {_some(holed)}; each fit handles them.")
    return Dataset(X, y, names, found, table.rows.filter(keep), [*table.notes, *notes], table)


def mostly_filled(gaps: dict[str, int], rows: int, notes: list[str]) -> list[str]:
    """Leave out the columns that would cost a fit most of its rows, unless all of them would."""
    names = [name for name, count in gaps.items() if 2 * count <= rows] or list(gaps)
    if sparse := [quoted(name) for name in gaps if name not in names]:
        notes.append(
            f"Left out {_some(sparse)}: empty in most rows (name it in --features to use it)."
        )
    return names


def load_new_rows(
    reading: Reading, path: Path, like: Dataset, *, with_target: bool
) -> tuple[FileTable, pl.DataFrame, pl.Series | None, list[str]]:
    """Read another file as (its table, the features of `like`, the target or None, notes).

    Without `with_target` every row is kept, to be written back. With it, rows that lack the target
    are dropped, unless all do: then it is None. Role columns come too, where the file has them.
    """
    table = reading.open(path, second=True, verbatim=not with_target)
    notes: list[str] = []
    try:
        wanted = [like.X[name] for name in like.features]
        wanted += [like.X[name] for name in set(like.roles.values()) if _has(table, name)]
        labelled = with_target and _has(table, like.y.name)
        wanted += [like.y] if labelled else []
        columns = [read_like(table, like.table, old.name) for old in wanted]
        # A folder's text goes to the model as it is stored.
        pairs = zip(columns, wanted, strict=True)
        columns = [new.cast(old.dtype) if is_labels(old) else new for new, old in pairs]
        keep = pl.repeat(True, len(table.rows), eager=True)
        if labelled and columns[-1].count():
            keep = _usable_rows(table, [table.find(like.y.name)], notes)
        finite_columns(table, [column.name for column in columns], keep)
    except InputError as error:
        raise InputError(f"In {path}: {error}") from error
    frame = pl.DataFrame(columns).filter(keep)
    y = frame.drop_in_place(like.y.name) if labelled else None
    notes = [f"In {path}: {note}" for note in [*table.notes, *notes]]
    return table, frame, y if y is not None and y.count() else None, notes


def finite_columns(table: FileTable, names: Iterable[str], keep: pl.Series) -> pl.DataFrame:
    frame = table.select(names)
    for column in frame:
        if column.dtype.is_float() and (infinite := column.is_infinite() & keep).any():
            cell = column[infinite.arg_true()[0]]
            advice = f"Correct it or, if it means missing, pass --missing {quoted(cell)}."
            raise table.fault(column.name, "an infinite number", infinite, advice, cell)
    return frame if keep.all() else frame.filter(keep)


def _has(table: FileTable, name: str) -> bool:
    try:
        table.find(name)
    except InputError:
        return False
    return True


def _named_columns(
    table: FileTable, features: str | Iterable[str], reserved: dict[str, str]
) -> list[str]:
    asked = _split_names(table, features) if isinstance(features, str) else features
    names = list(dict.fromkeys(map(table.find, asked)))
    if not names:
        raise InputError("--features names no column. Give names with commas between: A,B.")
    for name in names:
        if name in reserved:
            raise InputError(f"{quoted(name)} is the {reserved[name]} column, so not a feature.")
        if not table.column(name).count():
            raise InputError(f"Column {quoted(name)} is empty. Leave it out.")
    return names


def _split_names(table: FileTable, typed: str) -> list[str]:
    """Split at commas, except those inside a column's own name."""
    pieces, names = typed.split(","), []
    most = 1 + max(name.count(",") for name in table.names)
    while pieces:
        sizes = range(min(most, len(pieces)), 1, -1)
        size = next((n for n in sizes if _has(table, ",".join(pieces[:n]))), 1)
        names.append(",".join(pieces[:size]).strip())
        del pieces[:size]
    return [name for name in names if name]


def _useful_columns(table: FileTable, names: list[str], notes: list[str]) -> list[str]:
    left_out: dict[str, list[str]] = {}
    useful = []
    for name in names:
        if reason := _why_useless(table, name):
            left_out.setdefault(reason, []).append(quoted(name))
        else:
            useful.append(name)
    notes += [f"Left out {_some(columns)}: {reason}." for reason, columns in left_out.items()]
    if not useful:
        raise InputError(" ".join(["No column is left to predict from.", *notes]))
    return useful


def _why_useless(table: FileTable, name: str) -> str | None:
    if table.cells[name].dtype.is_nested():
        return "lists, not values"
    identifier = "an identifier (name it in --features to use it)"
    written = table.cells[name].drop_nulls()
    index = _INDEX_NAME.fullmatch(name) or (name == "column_1" and "column_2" not in table.names)
    if index and len(written) and written.cast(pl.String).str.contains("^[0-9]+$").all():
        return identifier  # even if it repeats, as where tables were joined
    named_id = (index or _ID_NAME.search(name)) and written.n_unique() > 0.95 * len(written) > 1
    if named_id and not written.cast(pl.String).str.contains("[-/.,:]").any():
        return identifier  # before it is read, so that a stray letter in it raises nothing
    column = table.column(name)
    if not (filled := column.drop_nulls()).len():
        return "empty"
    if column.dtype.is_float():
        measured = (filled != filled.round()).any()
        if measured and filled.min() != filled.max():
            return None
    if column.n_unique() == 1:
        return "the same in every row"
    if is_labels(column):
        once = filled.is_unique().sum()
        if 2 * once > len(filled) and (once > _FEW_LABELS or once == len(column)):
            return "an identifier or free text, different in most rows"
    return identifier if named_id and column.dtype.is_numeric() else None


def _usable_rows(table: FileTable, needed: list[str], notes: list[str]) -> pl.Series:
    keep = pl.repeat(True, len(table.rows), eager=True)
    for name in needed:
        lacking = table.column(name).is_null() & keep
        keep &= ~lacking
        if not keep.any():
            raise InputError(f"Column {quoted(name)} is empty in every row that could be used.")
        if count := lacking.sum():
            rows = [str(row) for row in table.rows.filter(lacking).head(_MOST_ROWS_LISTED)]
            word = "row" if count == 1 else "rows"
            listed = f"{word} {', '.join(rows)}{', ...' if count > len(rows) else ''}"
            notes.append(f"Dropped {count:,} {word} where {quoted(name)} is missing ({listed}).")
    return keep


def _some(items: list[str]) -> str:
    more = len(items) - _FEW_LABELS
    return ", ".join(items[:_FEW_LABELS]) + (f" and {more:,} more" if more > 0 else "")
