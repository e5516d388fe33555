"""How a file writes its cells, as far as the user has said or the file itself has shown."""

from dataclasses import dataclass

import polars as pl

from biasvar.errors import InputError
from biasvar.frames.dates import DATE_ORDERS

_SHEET_ERRORS = [
    *["#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#nv", "#error!"],
    *["#spill!", "#calc!", "#field!", "#blocked!", "#connect!", "#busy!", "#unknown!", "#python!"],
]
# These are missing in any column, whatever their letter case.
NO_LABEL = ["na", "n/a", "n.a.", "nan", "null", "<na>", "\\n", "?", *_SHEET_ERRORS]
# These are missing among numbers and dates only: as labels they may mean something.
NO_VALUE = [
    *NO_LABEL,
    *["none", "nil", "missing", "n.a", "#na", "nat", "-nan", "(null)", "(blank)"],
    *["-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", ".", "..", "...", "\N{HORIZONTAL ELLIPSIS}"],
]


@dataclass(frozen=True)
class Conventions:
    """What the user said. `real` are numbers that only look like codes for a missing cell."""

    missing: tuple[str, ...] = ()
    decimal: str | None = None
    date_order: str | None = None
    real: tuple[float, ...] = ()
    last_year: int | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f'The decimal mark must be "." or ",", not "{self.decimal}".')
        if self.date_order not in (None, *DATE_ORDERS):
            raise InputError(f'The date order must be dmy, mdy or ymd, not "{self.date_order}".')
        if self.last_year is not None and len(str(self.last_year)) != 4:
            raise InputError(f"The last year must have four digits, not be {self.last_year}.")


def spelt_as(cells: pl.Series, spellings: list[str]) -> pl.Series:
    return cells.str.to_lowercase().is_in(spellings)
