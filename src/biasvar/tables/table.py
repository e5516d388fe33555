"""A file's columns, typed only when they are asked for, and what they show of each other."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, partial

import polars as pl

from biasvar.errors import InputError, unknown_name
from biasvar.frames.dates import shown_order
from biasvar.frames.numbers import TWO_READINGS, shown_marks
from biasvar.tables.column import ColumnReader
from biasvar.tables.conventions import Conventions
from biasvar.tables.labels import bare, fold, quoted, tidy
from biasvar.tables.plain import TOP_CELLS


@dataclass
class FileTable:
    """`cells` holds text, or values that needed no reading. `rows` numbers them as a spreadsheet
    would. `notes` gathers what was dropped or changed. Columns in `text` are kept as labels.

    `units` are those of a row under the header. A file that is to be written back has its cells
    untouched in `written`, and keeps its totals and footnotes, in the rows `asides`.
    """

    cells: pl.DataFrame
    rows: pl.Series
    notes: list[str] = field(default_factory=list)
    separator: str = ","
    conventions: Conventions = field(default_factory=Conventions)
    text: set[str] = field(default_factory=set)
    units: dict[str, str] = field(default_factory=dict)
    written: pl.DataFrame | None = None
    asides: list[int] = field(default_factory=list)
    typed: dict[str, pl.Series] = field(default_factory=dict, init=False)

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
        """Labels that could be taken for numbers or dates are Categorical; other text is String."""
        name = self.find(name)
        if name not in self.typed:
            self.typed[name] = self.reader(name).read(self.cells[name], name in self.text)
        return self.typed[name]

    def reader(self, name: str) -> ColumnReader:
        usual = self.usual_marks, self.usual_order
        return ColumnReader(name, self.conventions, *usual, partial(self.fault, name), self.notes)

    def fault(
        self, name: str, what: str, where: pl.Series, advice: str, cell: object = None
    ) -> InputError:
        """Build the error for the first cell of a column at which `where` is true."""
        found = where.arg_true()
        more = f" (and in {len(found) - 1:,} more)" if len(found) > 1 else ""
        cell = self.cells[name][found[0]] if cell is None else cell
        return InputError(
            f"Column {quoted(name)} has {what} in row {self.rows[found[0]]:,}{more}: "
            f"{quoted(' '.join(str(cell).split()))}. {advice}"
        )

    @cached_property
    def shown_marks(self) -> set[str]:
        if self.conventions.decimal:
            return {self.conventions.decimal}
        return {mark for cells in self.cells for mark in column_marks(cells)}

    def usual_marks(self) -> dict[str, str]:
        """The decimal mark that the file as a whole implies for 1.234, and for 1,234."""
        if self.shown_marks == {","} and self.separator == "," and not self.conventions.decimal:
            return {",": ","}  # a list such as "1,2" is too little to make 1.234 a thousand
        if len(self.shown_marks) == 1:
            return dict.fromkeys(".,", *self.shown_marks)
        return {} if self.separator == ";" else {".": "."}

    def usual_order(self, column: pl.Series) -> str | None:
        """The order of day and month in the file's dates that are written like this column's."""
        gap = "[.]" if column.str.contains(r"^\d\d?\.").any() else "[-/.]"
        day = rf"^(\d\d?{gap}\d\d?{gap}\d{{2,4}})(?:[ T,]|$)"
        if not column.str.contains(day).any():
            return None
        texts = (cells for cells in self.cells if cells.dtype == pl.String)
        found = [cells.filter(cells.str.contains(day)).unique() for cells in (column, *texts)]
        return shown_order(pl.concat(found).str.extract(day).unique())


def column_marks(cells: pl.Series) -> set[str]:
    """The decimal marks that a column's cells can only be read with."""
    if cells.dtype != pl.String:
        return {"."} if cells.dtype.is_float() else set()
    for part in (cells.head(TOP_CELLS), cells):
        telling = part.str.contains(r"[.,]\d") & ~part.str.contains(TWO_READINGS)
        if telling.any() and (marks := shown_marks(tidy(part.filter(telling).unique()))):
            return marks
    return set()
