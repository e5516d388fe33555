"""One column's type and values, decided from all of its cells."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import polars as pl

from biasvar.errors import AmbiguousCell, InputError
from biasvar.frames.dates import DATE_START, dates_in_numbers, parse_dates
from biasvar.frames.numbers import NUMBER_START, TWO_READINGS, parse_numbers
from biasvar.tables import plain
from biasvar.tables.conventions import NO_VALUE, Conventions, spelt_as
from biasvar.tables.labels import quoted, respellings, respelt_notes, tidy, without_missing
from biasvar.tables.sentinels import find_sentinel

_SAMPLED_VALUES = 200
_MANY_VALUES = 10_000
_FEW_VALUES = 12
_DATE_NAME = re.compile(r"(?<!to[ _])(\b|_)(date|datum|datetime|timestamp)$", re.IGNORECASE)
_MAY_BE_VALUE = f"^(?:{NUMBER_START}|{DATE_START})"
_LARGEST_EXACT = 2.0**53


@dataclass(frozen=True)
class ColumnReader:
    """`usual_marks` and `usual_order` give what the rest of the file shows. `like` is the same
    column of an earlier file, whose kind of value this one must hold."""

    name: str
    conventions: Conventions
    usual_marks: Callable[[], dict[str, str]]
    usual_order: Callable[[pl.Series], str | None]
    fault: Callable[..., InputError]
    notes: list[str]
    like: pl.Series | None = None

    def read(self, cells: pl.Series, as_text: bool = False) -> pl.Series:
        if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object):
            raise InputError(
                f"Column {quoted(self.name)} holds {cells.dtype}, not one value a row. "
                "Leave it out by naming the others."
            )
        if as_text:
            return self._stated(tidy(cells.cast(pl.String))).cast(pl.Categorical)
        if cells.dtype == pl.String:
            numbers = self._plain_numbers(plain.without_gaps(cells))
            numbers = self._comma_decimals(cells) if numbers is None else numbers
            cells = self._read_text(cells) if numbers is None else numbers
        cells = cells.alias(self.name)
        return self._finish_numbers(cells) if cells.dtype.is_numeric() else cells

    def _stated(self, cells: pl.Series) -> pl.Series:
        missing = list(self.conventions.missing)
        return cells.replace(missing, None) if missing else cells

    def _plain_numbers(self, cells: pl.Series) -> pl.Series | None:
        numbers = plain.plain_numbers(cells)
        if numbers is None or numbers.dtype.is_integer():
            return numbers
        if self.conventions.decimal != "," and plain.shows_mark(cells, "."):
            return numbers
        doubtful = cells.str.contains(TWO_READINGS).any() and self.usual_marks().get(".") != "."
        return None if doubtful else numbers

    def _comma_decimals(self, cells: pl.Series) -> pl.Series | None:
        if (numbers := plain.comma_decimals(cells := self._stated(cells))) is None:
            return None
        shown = self.conventions.decimal != "." and plain.shows_mark(cells, ",")
        return _whole(numbers) if shown or self.usual_marks().get(",") == "," else None

    def _finish_numbers(self, numbers: pl.Series) -> pl.Series:
        if not numbers.dtype.is_integer():
            # A float32 -999.9 is -999.9000244 as a float64, so codes are compared first.
            numbers = numbers if numbers.dtype.is_float() else numbers.cast(pl.Float64)
            numbers = numbers.fill_nan(None) if math.isnan(numbers.sum()) else numbers
        for cell in self.conventions.missing:
            with suppress(ValueError):
                numbers = numbers.set((numbers == float(cell)).fill_null(False), None)
        self._refuse_sentinel(numbers)
        numbers = numbers if numbers.dtype.is_integer() else numbers.cast(pl.Float64)
        dated = _DATE_NAME.search(self.name) if self.like is None else self.like.dtype.is_temporal()
        if dated and (days := dates_in_numbers(numbers)) is not None:
            first = days.is_not_null().arg_true()[0]
            self.notes.append(
                f"Read {quoted(self.name)} as dates: {numbers[first]} is {days[first]}."
            )
            return days
        return numbers

    def _refuse_sentinel(self, numbers: pl.Series) -> None:
        pooled = numbers
        if self.like is not None and self.like.dtype.is_numeric():
            pooled = pl.concat([self.like.cast(pl.Float64), numbers.cast(pl.Float64)])
        code = find_sentinel(pooled, self.conventions.real)
        if code is not None and (where := numbers == code).any():
            cell = f"{code:.15g}"
            advice = (
                f"It lies apart from the other values. If it means missing, pass --missing {cell}; "
                f"if it is a real value, pass --real {cell}."
            )
            raise self.fault("what may be a code", where, advice, cell)

    def _read_text(self, cells: pl.Series) -> pl.Series:
        """Read each distinct cell once, and spread the results over the rows."""
        days = None if self.conventions.missing else plain.iso_dates(cells)
        if days is not None and (self.like is None or days.dtype == self.like.dtype):
            return days
        written, counts = plain.distinct(cells)
        text = self._stated(tidy(written))
        try:
            values = self._values(cells, written, text, counts)
        except AmbiguousCell as doubt:
            where = cells.is_in(written.filter(text == doubt.cell).to_list())
            first = where & where.is_first_distinct()
            raise self.fault("an ambiguous value", first, doubt.advice) from None
        if values.dtype == pl.String and values.equals(written):
            return cells
        if values.dtype == pl.Categorical:
            return cells.replace(written, values.cast(pl.String)).cast(pl.Categorical)
        return cells.replace_strict(written, values, default=None, return_dtype=values.dtype)

    def _values(
        self, cells: pl.Series, written: pl.Series, text: pl.Series, counts: pl.Series
    ) -> pl.Series:
        """Read the distinct cells as numbers, dates, truth values or labels."""
        if not (kinds := self._kinds(text)):
            return self._labels(text, counts)
        filled = ~spelt_as(text, NO_VALUE).fill_null(True)
        if not filled.any() and (self.like is not None or not spelt_as(text, ["none"]).any()):
            return text.clear(len(text)).cast(float)
        stated = text.filter(filled)
        if len(stated) and spelt_as(stated, ["true", "false"]).all():
            return text.set(~filled, None).str.to_lowercase() == "true"
        if not (stated.str.contains(_MAY_BE_VALUE).any() and stated.str.contains(r"\d").any()):
            return self._labels(text, counts)
        if self.like is None and plain.are_codes(stated):
            return self._labels(text, counts).cast(pl.Categorical)
        mixed = False
        for kind in kinds:
            values = self._numbers(stated) if kind == "numbers" else self._dates(stated)
            values = values.clear(len(text)).scatter(filled.arg_true(), values)
            stray = filled & values.is_null()
            if not stray.any():
                return values
            read = counts.filter(values.is_not_null())
            if _are_strays(counts.filter(stray), read) or (self.like is not None and len(read)):
                raise self._stray(cells, cells.is_in(written.filter(stray).implode()), kind)
            if 2 * read.sum() > counts.sum():
                note = f"Read {quoted(self.name)} as text: it mixes {kind} and words."
                self.notes.append(note)
            mixed |= len(read) > 0
        return self._labels(text, counts).cast(pl.Categorical if mixed else pl.String)

    def _kinds(self, text: pl.Series) -> list[str]:
        if self.like is not None:
            return ["dates", "numbers"] if self.like.dtype.is_temporal() else ["numbers"]
        return _kinds_in_sample(text) if len(text) > _MANY_VALUES else ["numbers", "dates"]

    def _stray(self, cells: pl.Series, where: pl.Series, kind: str) -> InputError:
        remedy = "Correct it; or, if it means missing, pass --missing "
        remedy += quoted(tidy(cells.filter(where).head(1))[0])
        advice = (
            f"It does not read like the column's other {kind}. {remedy}; or, if the column holds "
            f"categories, pass --text {quoted(self.name)}."
            if self.like is None
            else f"It does not read like the column's other {kind}, in both files. {remedy}."
        )
        return self.fault("text", where, advice)

    def _numbers(self, text: pl.Series) -> pl.Series:
        if (numbers := self._plain_numbers(text)) is not None:
            return numbers
        decimal, amounts = self.conventions.decimal, self.like is not None
        try:
            numbers = parse_numbers(text, decimal, {}, amounts=amounts)
        except AmbiguousCell:  # only now is the whole file searched
            numbers = parse_numbers(text, decimal, self.usual_marks(), amounts=amounts)
        infinite = text.str.extract("(?i)^([-+]?inf(inity)?)$").cast(pl.Float64)
        return _whole(numbers.fill_null(infinite))

    def _dates(self, text: pl.Series) -> pl.Series:
        stated = self.conventions.date_order
        return parse_dates(
            text,
            stated,
            None if stated else self.usual_order(text),
            last_year=self.conventions.last_year,
            moments=self.like is not None and self.like.dtype == pl.Datetime,
        )

    def _labels(self, text: pl.Series, counts: pl.Series) -> pl.Series:
        labels = without_missing(text)
        self.notes.extend(respelt_notes(self.name, changes := respellings(labels, counts)))
        return labels.replace(changes) if changes else labels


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
