"""A file's columns, typed from all of their cells, and only when they are asked for."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import polars as pl
import polars.selectors as cs

from biasvar.errors import AmbiguousCell, InputError, unknown_name
from biasvar.frames.dates import DATE_START, dates_in_numbers, parse_dates, shown_order
from biasvar.frames.numbers import NUMBER_START, TWO_READINGS, parse_numbers, shown_marks
from biasvar.tables import plain
from biasvar.tables.conventions import NO_VALUE, Conventions, spelt_as
from biasvar.tables.labels import bare, fold, respellings, tidy, without_missing

_SAMPLED_CELLS = 50_000
_SAMPLED_VALUES = 200
_MANY_VALUES = 10_000
_FEW_VALUES = 12
_LONGEST_QUOTE = 60
_DATE_NAME = re.compile(r"(?<!to[ _])(\b|_)(date|datum|datetime|timestamp)$", re.IGNORECASE)
_MAY_BE_VALUE = f"^(?:{NUMBER_START}|{DATE_START})"
_LARGEST_EXACT = 2.0**53


def quoted(cell: object) -> str:
    text = str(cell)
    return f'"{text}"' if len(text) <= _LONGEST_QUOTE else f'"{text[:_LONGEST_QUOTE]}..."'


@dataclass
class Table:
    """`cells` holds text, or values that needed no reading. `rows` numbers them as a spreadsheet
    would. `notes` gathers what was dropped or changed. Columns in `text` are kept as labels."""

    cells: pl.DataFrame
    rows: pl.Series
    notes: list[str] = field(default_factory=list)
    separator: str = ","
    conventions: Conventions = field(default_factory=Conventions)
    text: set[str] = field(default_factory=set)
    _typed: dict[str, pl.Series] = field(default_factory=dict, init=False)

    @cached_property
    def names(self) -> list[str]:
        return self.cells.columns

    @cached_property
    def _known(self) -> set[str]:
        return set(self.names)  # asking the frame lists every name again

    def find(self, name: str) -> str:
        """The file's own spelling of a name, whatever its letter case, spaces and underscores."""
        if name in self._known:
            return name
        for key in (fold, bare):
            matches = [own for own in self.names if key(own) == key(name)]
            if len(matches) == 1:
                return matches[0]
            if matches:
                choices = " or ".join(map(quoted, matches))
                raise InputError(f"Column {quoted(name)} could be {choices}. Spell it exactly.")
        raise unknown_name("column", name, self.names)

    def select(self, names: Iterable[str]) -> pl.DataFrame:
        return pl.DataFrame({(column := self.column(name)).name: column for name in names})

    def column(self, name: str) -> pl.Series:
        name = self.find(name)
        if name not in self._typed:
            self._typed[name] = self._read(self.cells[name]).alias(name)
        return self._typed[name]

    def keep_as_text(self, name: str) -> None:
        self.text.add(name := self.find(name))
        self._typed.pop(name, None)

    def fault(self, name: str, what: str, where: pl.Series, advice: str) -> InputError:
        """Build the error for the first cell of a column at which `where` is true."""
        found = where.arg_true()
        more = f" (and in {len(found) - 1:,} more)" if len(found) > 1 else ""
        return InputError(
            f"Column {quoted(name)} has {what} in row {self.rows[found[0]]:,}{more}: "
            f"{quoted(' '.join(str(self.cells[name][found[0]]).split()))}. {advice}"
        )

    @cached_property
    def usual_marks(self) -> dict[str, str]:
        """The decimal mark that the file as a whole implies for 1.234, and for 1,234."""
        shown = set(self.conventions.decimal or shown_marks(self._sample))
        if not self.conventions.decimal and self.cells.select(cs.float()).width:
            shown.add(".")
        if shown == {","} and self.separator == "," and not self.conventions.decimal:
            return {",": ","}  # a list such as "1,2" is too little to make 1.234 a thousand
        if len(shown) == 1:
            return dict.fromkeys(".,", shown.pop())
        return {} if self.separator == ";" else {".": "."}

    @cached_property
    def _sample(self) -> pl.Series:
        text = self.cells.select(cs.string())
        top = text.head(_SAMPLED_CELLS // max(text.width, 1))
        return tidy(pl.concat([pl.Series(dtype=pl.String), *top]).unique()).drop_nulls()

    @cached_property
    def _missing_numbers(self) -> list[float]:
        codes = pl.Series(self.conventions.missing, dtype=pl.String).cast(float, strict=False)
        return codes.drop_nulls().to_list()

    def _read(self, cells: pl.Series) -> pl.Series:
        if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object):
            raise InputError(
                f"Column {quoted(cells.name)} holds {cells.dtype}, not one value a row. "
                "Leave it out by naming the others."
            )
        if cells.name in self.text or cells.dtype in (pl.Categorical, pl.Enum):
            labels = tidy(cells.cast(pl.String))
            return labels.replace(["NA", *self.conventions.missing], None)
        if cells.dtype == pl.String:
            numbers = self._plain_numbers(plain.without_gaps(cells))
            numbers = self._comma_decimals(cells) if numbers is None else numbers
            cells = self._read_text(cells) if numbers is None else numbers
        return self._finish_numbers(cells) if cells.dtype.is_numeric() else cells

    def plain_types(self) -> dict[str, Any]:
        """The columns of plain numbers in a table of text, with their types."""
        types, doubtful = plain.plain_types(self.cells)
        if doubtful and self.usual_marks.get(".") != ".":
            return {name: kind for name, kind in types.items() if name not in doubtful}
        return types

    def _plain_numbers(self, cells: pl.Series) -> pl.Series | None:
        numbers = plain.plain_numbers(cells)
        if numbers is None or numbers.dtype.is_integer():
            return numbers
        doubtful = cells.str.contains(TWO_READINGS).any() and self.usual_marks.get(".") != "."
        return None if doubtful else numbers

    def _comma_decimals(self, cells: pl.Series) -> pl.Series | None:
        if self.conventions.missing:
            cells = cells.replace(list(self.conventions.missing), None)
        numbers = plain.comma_decimals(cells)
        return None if numbers is None or self.usual_marks.get(",") != "," else _whole(numbers)

    def _finish_numbers(self, numbers: pl.Series) -> pl.Series:
        if not numbers.dtype.is_integer():
            numbers = numbers.cast(pl.Float64)
            numbers = numbers.fill_nan(None) if math.isnan(numbers.sum()) else numbers
        for code in self._missing_numbers:
            numbers = numbers.set((numbers == code).fill_null(False), None)
        if _DATE_NAME.search(numbers.name) and (days := dates_in_numbers(numbers)) is not None:
            first = days.is_not_null().arg_true()[0]
            self.notes.append(
                f"Read {quoted(numbers.name)} as dates: {numbers[first]} is {days[first]}."
            )
            return days
        return numbers

    def _read_text(self, cells: pl.Series) -> pl.Series:
        """Read each distinct cell once, and spread the results over the rows."""
        if not self.conventions.missing and (days := plain.iso_dates(cells)) is not None:
            return days
        written, counts = plain.distinct(cells)
        text = tidy(written)
        if self.conventions.missing:
            text = text.replace(list(self.conventions.missing), None)
        try:
            values = self._values(cells, written, text, counts)
        except AmbiguousCell as doubt:
            where = cells.is_in(written.filter(text == doubt.cell).to_list())
            first = where & where.is_first_distinct()
            raise self.fault(cells.name, "an ambiguous value", first, doubt.advice) from None
        if values is None:
            values = self._labels(cells.name, text, counts)
        if values.dtype == pl.String and values.equals(written):
            return cells
        return cells.replace_strict(written, values, default=None, return_dtype=values.dtype)

    def _values(
        self, cells: pl.Series, written: pl.Series, text: pl.Series, counts: pl.Series
    ) -> pl.Series | None:
        """Read the distinct cells as numbers, dates or truth values; None if they are labels."""
        parsers = {"numbers": self._numbers, "dates": self._dates}
        if not (kinds := _kinds_in_sample(text) if len(text) > _MANY_VALUES else list(parsers)):
            return None
        filled = ~spelt_as(text, NO_VALUE).fill_null(True)
        if not filled.any():
            return (
                text.clear(len(text)).cast(float) if spelt_as(text, ["none"]).sum() == 0 else None
            )
        text = text.set(~filled, None)
        if spelt_as(text, ["true", "false"]).all():
            return text.str.to_lowercase() == "true"
        if not (text.str.contains(_MAY_BE_VALUE).any() and text.str.contains(r"\d").any()):
            return None
        if plain.are_codes(text):
            return None
        for kind in kinds:
            values = parsers[kind](text.drop_nulls())
            values = values.clear(len(text)).scatter(filled.arg_true(), values)
            stray = filled & values.is_null()
            if not stray.any():
                return values
            read = counts.filter(values.is_not_null())
            if _are_strays(counts.filter(stray), read):
                where = cells.is_in(written.filter(stray).implode())
                example = quoted(tidy(cells.filter(where).head(1))[0])
                advice = (
                    f"It does not read like the column's other {kind}. Correct it; or, if it means "
                    f"missing, pass --missing {example}; or, if the column holds categories, "
                    f"pass --text {quoted(cells.name)}."
                )
                raise self.fault(cells.name, "text", where, advice)
            if 2 * read.sum() > counts.sum():
                self.notes.append(f"Read {quoted(cells.name)} as text: it mixes {kind} and words.")
        return None

    def _numbers(self, text: pl.Series) -> pl.Series:
        if (numbers := self._plain_numbers(text)) is not None:
            return numbers
        numbers = parse_numbers(text, self.conventions.decimal, self.usual_marks)
        infinite = text.str.extract("(?i)^([-+]?inf(inity)?)$").cast(pl.Float64)
        return _whole(numbers.fill_null(infinite))

    def _dates(self, text: pl.Series) -> pl.Series:
        try:
            return parse_dates(text, self.conventions.date_order, None)
        except AmbiguousCell:
            return parse_dates(text, None, shown_order(self._sample))

    def _labels(self, name: str, text: pl.Series, counts: pl.Series) -> pl.Series:
        labels = without_missing(text)
        if changes := respellings(labels, counts):
            rare, usual = min(changes.items())
            more = f", and {len(changes) - 1} more like it" if len(changes) > 1 else ""
            self.notes.append(f"In {quoted(name)}, read {quoted(rare)} as {quoted(usual)}{more}.")
            return labels.replace(changes)
        return labels


def _whole(numbers: pl.Series) -> pl.Series:
    """Integers if all are whole, as 1,000 and 2,0 are."""
    if (first := numbers[0]) is not None and first % 1:
        return numbers
    whole = ((numbers == numbers.round()) & (numbers.abs() < _LARGEST_EXACT)).all()
    return numbers.cast(pl.Int64) if whole else numbers


def _kinds_in_sample(text: pl.Series) -> list[str]:
    """Rule out numbers or dates in a long column without parsing every cell."""
    sample = text.sample(_SAMPLED_VALUES, seed=0).drop_nulls()
    try:
        dated = parse_dates(sample, None, None).count()
    except AmbiguousCell:
        dated = True
    if any(parse_numbers(sample, mark, {}).count() for mark in ".,"):
        return ["numbers", "dates"]
    return ["dates"] if dated else []


def _are_strays(unread: pl.Series, read: pl.Series) -> bool:
    """From the count of each distinct cell: are the unread ones slips, or is this a text column?

    A few cells are slips, and so is a word or two among many different values. Labels such as
    1, 2 and "3+", or ticket codes of which some are all digits, are text.
    """
    good = int(read.sum())
    few_cells = int(unread.sum()) <= min(good, max(3, 0.02 * good))
    few_words = len(read) > _FEW_VALUES and len(unread) <= max(3, 0.1 * len(read))
    return few_cells or few_words
