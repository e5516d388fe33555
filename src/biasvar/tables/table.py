"""A file's columns, typed from all of their cells, and only when they are asked for."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl
import polars.selectors as cs

from biasvar.errors import InputError, unknown_name
from biasvar.tables.conventions import NO_VALUE, AmbiguousCell, Conventions, spelt_as
from biasvar.tables.dates import dates_in_numbers, parse_dates, parse_iso_dates, shown_order
from biasvar.tables.labels import bare, fold, respellings, tidy, without_missing
from biasvar.tables.numbers import TWO_READINGS, parse_numbers, shown_marks

_SAMPLED_CELLS = 50_000
_SAMPLED_VALUES = 200
_MANY_VALUES = 10_000
_FEW_VALUES = 12
_LONGEST_QUOTE = 60
_DATE_NAME = re.compile(r"(?<!to[ _])(\b|_)(date|datum|datetime|timestamp)$", re.IGNORECASE)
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

    def find(self, name: str) -> str:
        """The file's own spelling of a name, whatever its letter case, spaces and underscores."""
        if name in self.cells:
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
            plain = self.plain_numbers(_without_gaps(cells))
            cells = self._read_text(cells) if plain is None else plain
        return self._finish_numbers(cells) if cells.dtype.is_numeric() else cells

    def plain_numbers(self, cells: pl.Series) -> pl.Series | None:
        """The column as numbers, if each cell is written as a program would write it."""
        if cells.head(_SAMPLED_VALUES).drop_nulls().cast(pl.Float64, strict=False).has_nulls():
            return None
        if not cells.count() or _are_codes(cells):
            return None
        with suppress(pl.exceptions.InvalidOperationError):
            return cells.cast(pl.Int64)
        numbers = cells.cast(pl.Float64, strict=False)
        if numbers.count() < cells.count():
            return None
        doubtful = cells.str.contains(TWO_READINGS).any() and self.usual_marks.get(".") != "."
        return None if doubtful else numbers

    def _finish_numbers(self, numbers: pl.Series) -> pl.Series:
        if not numbers.dtype.is_integer():
            numbers = numbers.cast(pl.Float64)
            numbers = numbers.fill_nan(None) if numbers.is_nan().any() else numbers
        for code in pl.Series(self.conventions.missing, dtype=pl.String).cast(float, strict=False):
            if code is not None:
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
        if (days := parse_iso_dates(cells)) is not None and not self.conventions.missing:
            return days
        written, counts = cells.alias("cell").drop_nulls().value_counts().get_columns()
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
        if len(text) > _MANY_VALUES and not _may_hold_values(text):
            return None
        filled = ~spelt_as(text, NO_VALUE).fill_null(True)
        if not filled.any():
            return (
                text.clear(len(text)).cast(float) if spelt_as(text, ["none"]).sum() == 0 else None
            )
        text = text.set(~filled, None)
        if spelt_as(text, ["true", "false"]).all():
            return text.str.to_lowercase() == "true"
        if _are_codes(text) or not text.str.contains(r"\d").any():
            return None
        for kind, parse in [("numbers", self._numbers), ("dates", self._dates)]:
            values = parse(text.drop_nulls())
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
        if (plain := self.plain_numbers(text)) is not None:
            return plain
        numbers = parse_numbers(text, self.conventions.decimal, self.usual_marks)
        numbers = numbers.fill_null(text.str.extract("(?i)^([-+]?inf(inity)?)$").cast(pl.Float64))
        whole = ((numbers == numbers.round()) & (numbers.abs() < _LARGEST_EXACT)).all()
        return numbers.cast(pl.Int64) if whole else numbers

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


def _without_gaps(cells: pl.Series) -> pl.Series:
    """A shortcut for plain numbers among which NA or the like is written."""
    if not cells.head(_SAMPLED_VALUES).cast(pl.Float64, strict=False).count():
        return cells
    unread = cells.cast(pl.Float64, strict=False).is_null() & cells.is_not_null()
    if unread.any() and spelt_as(cells.filter(unread).unique(), NO_VALUE).all():
        return cells.set(unread, None)
    return cells


def _are_codes(cells: pl.Series) -> bool:
    """Digits of one length that would lose something as numbers: 02134, or twenty of them."""
    lengths = cells.str.len_bytes()
    if lengths.min() != lengths.max() or (lengths < 5).any():
        return False
    lossy = (lengths > 18).any() or cells.str.starts_with("0").any()
    return lossy and cells.str.contains("^[0-9]+$").all()


def _may_hold_values(text: pl.Series) -> bool:
    """Rule out a long column of identifiers or prose without parsing every cell."""
    sample = text.sample(_SAMPLED_VALUES, seed=0).drop_nulls()
    try:
        read = parse_numbers(sample, ".", {}).count() + parse_numbers(sample, ",", {}).count()
        return read + parse_dates(sample, None, None).count() > 0
    except AmbiguousCell:
        return True


def _are_strays(unread: pl.Series, read: pl.Series) -> bool:
    """From the count of each distinct cell: are the unread ones slips, or is this a text column?

    A few cells are slips, and so is a word or two among many different values. Labels such as
    1, 2 and "3+", or ticket codes of which some are all digits, are text.
    """
    good = int(read.sum())
    few_cells = int(unread.sum()) <= min(good, max(3, 0.02 * good))
    few_words = len(read) > _FEW_VALUES and len(unread) <= max(3, 0.1 * len(read))
    return few_cells or few_words
