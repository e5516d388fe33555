"""Read a second file's columns by the types and conventions of the first."""

import re
from collections import defaultdict
from dataclasses import replace
from datetime import date

import polars as pl

from biasvar.errors import InputError
from biasvar.frames.dates import DATE_ORDERS, LAST_SHORT_YEAR, parse_dates
from biasvar.frames.numbers import is_currency, shown_unit
from biasvar.tables.conventions import NO_LABEL, Conventions, spelt_as
from biasvar.tables.labels import as_word, is_labels, quoted, respelt_notes, tidy
from biasvar.tables.layout import is_number
from biasvar.tables.table import FileTable, column_marks


def read_like(table: FileTable, first: FileTable, name: str) -> pl.Series:
    """Read the first table's column `name` from `table`, where `column` then finds it."""
    old, own = first.column(name), table.find(name)
    new = _labels(table, own, first, old) if is_labels(old) else _values(table, own, first, old)
    table.typed[own] = new.alias(own)
    return new.alias(name)


def _labels(table: FileTable, name: str, first: FileTable, old: pl.Series) -> pl.Series:
    """A cell that the first file has means what it meant there."""
    cells = table.reader(name).read(table.cells[name], as_text=True).cast(pl.String)
    pairs = pl.DataFrame({"cell": first.cells[old.name].cast(pl.String), "label": old}).unique()
    meaning = dict(zip(tidy(pairs["cell"]), pairs["label"], strict=True))
    present = cells.drop_nulls().unique()
    unseen = present.filter(~present.is_in([cell for cell in meaning if cell is not None]))
    if not (old.name in first.text or name in table.text):
        meaning |= dict.fromkeys(unseen.filter(spelt_as(unseen, NO_LABEL)))
    changes = _respellings(unseen.to_list(), set(pairs["label"].drop_nulls()), set(present))
    table.notes += respelt_notes(name, changes)
    meaning = {cell: label for cell, label in (meaning | changes).items() if cell != label}
    return (cells.replace(meaning) if meaning else cells).cast(old.dtype)


def _respellings(unseen: list[str], known: set[str], present: set[str]) -> dict[str, str]:
    """Match "MALE" to "male", and 2134 or 2134.0, as a spreadsheet leaves it, to "02134"."""

    def key(label: str) -> str | None:
        digits = re.fullmatch(r"0*([0-9]+)(\.0)?", label)
        return digits[1] if digits else as_word(label)

    alike = defaultdict(list)
    for label in known:
        # A file that has 001 beside 1 tells them apart.
        if key(label) and not (label.isdecimal() and label in present):
            alike[key(label)].append(label)
    return {cell: alike[key(cell)][0] for cell in unseen if len(alike[key(cell)]) == 1}


def _values(table: FileTable, name: str, first: FileTable, old: pl.Series) -> pl.Series:
    cells, before = table.cells[name], first.cells[old.name]
    cells = cells.cast(pl.String) if name in table.text else cells
    if table.asides and cells.dtype == pl.String:  # such as "Total" under the dates
        places = table.rows.is_in(table.asides).arg_true()
        cells = cells.clone().scatter([at for at in places if not is_number(cells[at])], None)
    reader = replace(
        table.reader(name),
        conventions=_date_conventions(table.conventions, before, old),
        usual_marks=lambda: _usual_marks(table, first, before),
        like=old,
    )
    new = reader.read(cells)
    if not new.count():
        return new.clear(len(new)).cast(pl.Null).cast(old.dtype)
    if _kind(new) != _kind(old):
        raise InputError(f"Column {quoted(name)} holds {_kind(new)}, but should hold {_kind(old)}.")
    if old.dtype.is_numeric():
        _check_unit(table, name, _unit(table, name), _unit(first, old.name), new)
    return new


def _kind(column: pl.Series) -> str:
    if column.dtype.is_numeric():
        return "numbers"
    if getattr(column.dtype, "time_zone", None):
        return "times with a zone"
    kinds = {pl.Date: "dates", pl.Datetime: "dates", pl.Time: "times of day"}
    kinds |= {pl.Duration: "durations", pl.Boolean: "true and false"}
    return kinds.get(column.dtype.base_type(), "text")


def _usual_marks(table: FileTable, first: FileTable, before: pl.Series) -> dict[str, str]:
    """How to read 1.234 and 1,234 where their own column does not settle it."""
    marks = column_marks(before)
    held = [m for m in ",." if before.dtype == pl.String and before.str.contains(f"[{m}]").any()]
    if not marks and held and held[0] in (usual := first.usual_marks()):
        marks = {usual[held[0]]}
    # Plain numbers say how a program wrote them, and nothing of how a person would.
    chosen = marks == {","} or "," in held
    marks = marks or first.shown_marks
    if len(marks) != 1:
        return table.usual_marks()
    if len(table.shown_marks) == 1 and table.shown_marks != marks:
        return {} if chosen else table.usual_marks()
    if table.separator == ";" and marks == {"."} and not chosen and not table.shown_marks:
        return {".": "."}
    return dict.fromkeys(".,", *marks)


def _date_conventions(stated: Conventions, before: pl.Series, old: pl.Series) -> Conventions:
    """Add the order and the century that the first file's dates were read by."""
    if old.dtype not in (pl.Date, pl.Datetime) or not old.count():
        return stated
    years = old.dt.year().drop_nulls().sort()
    earliest, latest, this_year = years[0], years[-1], date.today().year
    last_year = None
    if latest > this_year:
        last_year = max(latest, LAST_SHORT_YEAR)
    elif earliest <= LAST_SHORT_YEAR - 100:
        last_year = max(latest, min(this_year, earliest + 99))
    stated = replace(stated, last_year=stated.last_year or last_year)
    if stated.date_order or before.dtype != pl.String:
        return stated
    # One cell of each day is enough.
    kept = old.dt.date().is_first_distinct() & old.is_not_null()
    cells, values = tidy(before.filter(kept)), old.filter(kept)
    options = {"last_year": stated.last_year or LAST_SHORT_YEAR}
    fitting = [
        order
        for order in DATE_ORDERS
        if parse_dates(cells, order, None, moments=old.dtype != pl.Date, **options).equals(values)
    ]
    return replace(stated, date_order=fitting[0]) if len(fitting) == 1 else stated


def _unit(table: FileTable, name: str) -> str | None:
    cells = table.cells[name]
    if cells.dtype != pl.String:
        return table.units.get(name)
    marked = cells.filter(cells.str.contains(r"[^-+0-9.,eE]"))
    return shown_unit(tidy(marked.unique())) or table.units.get(name)


def _check_unit(
    table: FileTable, name: str, unit: str | None, expected: str | None, new: pl.Series
) -> None:
    """A bare number is in the first file's unit, unless that is %: 0.025 may be 2.5%."""
    if unit == expected or (unit is None and expected != "%") or (new == 0).all():
        return
    if expected is None and is_currency(unit):
        return
    ours, theirs = (f"in {quoted(u)}" if u else "with no unit" for u in (unit, expected))
    advice = f"The first file has this column {theirs}. Write both files the same way."
    raise table.fault(name, f"a number {ours}", new != 0, advice)
