"""Numbers as people write them: grouped, with either decimal mark, a currency, unit or scale."""

import polars as pl

from biasvar.errors import AmbiguousCell

UNITS = (
    "%|°[CF]?|mm|cm|km|m|in|ft|mi|mg|kg|g|lbs?|oz|ml|mL|l|ms|s|sec|min|h|hrs?|yrs?|"
    "[kM]?Hz|[kM]?Wh?|[kM]Pa|[KMGT]B|mph|km/h|m/s|m2|m3"
)
_CURRENCY = r"(?:US|R|A|C)?\p{Sc}|Rs\.?|USD|EUR|GBP|INR|CHF|JPY"
_LOOKALIKES = {"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", "\N{RIGHT SINGLE QUOTATION MARK}": "'"}
_POWER_OF = {"k": 3, "K": 3, "M": 6, "B": 9, "bn": 9, "T": 12}
_PARTS = (
    rf"^(?<open>\()?(?<sign>[-+])? ?(?<currency>{_CURRENCY})? ?(?<late_sign>[-(])?"
    r"(?<digits>[0-9](?:[0-9.,' ]*[0-9])?\.?|[.,][0-9]+)(?:[eE](?<power>[-+]?[0-9]{1,4}))?"
    rf"(?: ?(?<scale>{'|'.join(_POWER_OF)}))??"
    rf"(?: ?(?<unit>{UNITS}|{_CURRENCY})| (?<word>[a-z]{{3,}}))?"
    r"(?<close>[-)])?$"
)
# Groups are of three digits, or of two before the last, as in India.
_GROUPED = r"[1-9][0-9]{0,2}(?:(?:[G' ][0-9]{3})+|(?:[G' ][0-9]{2})+[G' ][0-9]{3})"
_DIGITS = {
    mark: rf"^(?:[0-9]*|{_GROUPED.replace('G', group)})(?:[{mark}][0-9]*)?$"
    for mark, group in [(".", ","), (",", ".")]
}
_MONTHS_IN_YEAR = 12
_SIMPLE = "^-?[0-9]([0-9.,]*[0-9])?$"
NUMBER_START = rf"[^A-Za-z]|{_CURRENCY}|(?i:inf)"
TWO_READINGS = r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"


def parse_numbers(
    cells: pl.Series, stated: str | None, usual: dict[str, str], *, amounts: bool = False
) -> pl.Series:
    """Read each cell as a float, or as null where it is not a number like the column's others.

    `stated` is the user's decimal mark. `usual` gives the decimal mark to assume for a cell such
    as 1.234 or 1,234, by the mark that it holds, where no cell of the column settles it.
    With `amounts`, the column is known to hold numbers, so 2B is two billion.
    """
    parts = _split(cells)
    mark = _decimal_mark(cells, parts["digits"], stated, usual)
    if cells.str.contains(_SIMPLE).all():  # the same as below, but several times faster
        fitting = parts["digits"].str.contains(_DIGITS[mark])
        plain = cells.str.replace_all("." if mark == "," else ",", "", literal=True)
        numbers = plain.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        return numbers.set(~fitting, None)
    digits = pl.col("digits").str.replace_all(f"[^0-9{mark}]", "").str.replace(",", ".")
    scale = pl.col("scale").replace_strict(_POWER_OF, default=0, return_dtype=pl.Int32)
    # The power goes into the text, so that 434.04M rounds once and is exactly 434,040,000.
    power = (pl.col("power").cast(pl.Int32).fill_null(0) + scale).cast(pl.String)
    size = (digits + "e" + power).cast(pl.Float64, strict=False)
    signs = pl.concat_str("open", "sign", "late_sign", "close", ignore_nulls=True)
    sign = signs.replace_strict({"": 1, "+": 1, "-": -1, "()": -1}, default=None)
    unit, common = _unit(), _common_unit()
    # A bare 0.05 among percentages may be either 5% or 0.05%.
    alike = (unit == common) | ((unit == "") & (common.ne_missing("%") | (size == 0)))
    readable = pl.col("digits").str.contains(_DIGITS[mark]) & alike
    if not (amounts or _shows_scales(parts)):
        readable &= pl.col("scale").is_null()
    return parts.select(pl.when(readable).then(sign * size)).to_series()


def shown_unit(cells: pl.Series) -> str | None:
    """The unit, currency or percent sign that the numbers of a column are written with."""
    return _split(cells).select(_common_unit()).item()  # type: ignore[no-any-return]


def is_currency(unit: str | None) -> bool:
    return pl.Series([unit or ""]).str.contains(f"^(?:{_CURRENCY})$").any()


def shown_marks(cells: pl.Series) -> set[str]:
    """The decimal marks that some cell can only be read with."""
    marked = cells.filter(cells.str.contains(r"[.,]|[^ -~]"))  # a wide form of a mark is one too
    simple = marked.str.contains(_SIMPLE).all()
    digits = marked.str.strip_prefix("-") if simple else _split(marked)["digits"]
    return {mark for mark, count in _votes(digits).items() if count}


def _split(cells: pl.Series) -> pl.DataFrame:
    # Capturing groups is slow, so it is kept for the cells with more than digits and marks.
    simple = cells.str.contains(_SIMPLE).fill_null(False)
    others = cells.set(simple, None).str.normalize("NFKC").str.replace_many(_LOOKALIKES)
    parts = others.str.extract_groups(_PARTS).struct.unnest()
    return parts.with_columns(
        digits=cells.str.strip_prefix("-").zip_with(simple, parts["digits"]),
        sign=pl.when(simple & cells.str.starts_with("-")).then(pl.lit("-")).otherwise("sign"),
    )


def _unit() -> pl.Expr:
    unit = pl.concat_str("currency", "unit", "word", ignore_nulls=True)
    return unit.str.replace("^(..+)s$", "${1}")  # the plural, but not s or ms


def _common_unit() -> pl.Expr:
    return _unit().filter(pl.col("digits").is_not_null() & (_unit() != "")).mode().min()


def _shows_scales(parts: pl.DataFrame) -> bool:
    """Whether the letters are thousands, millions and so on. 2B may be a flat, and 3M a term."""
    scaled = parts.filter(pl.col("scale").is_not_null())
    letters = set(scaled["scale"])
    return (
        len(letters) > 1
        or not letters <= set("MBT")
        or scaled.select((pl.col("digits").str.contains("[.,]") | (_unit() != "")).any()).item()
        or (letters == {"M"} and scaled["digits"].n_unique() > _MONTHS_IN_YEAR)
    )


def _votes(digits: pl.Series) -> dict[str, int]:
    point, comma = (digits.str.contains(_DIGITS[mark]) for mark in ".,")
    return {".": int((point & ~comma).sum()), ",": int((comma & ~point).sum())}


def _decimal_mark(
    cells: pl.Series, digits: pl.Series, stated: str | None, usual: dict[str, str]
) -> str:
    doubtful = digits.str.contains(TWO_READINGS).arg_true()
    votes = _votes(digits)
    if stated and len(doubtful):
        return stated
    if any(votes.values()) or not len(doubtful):
        return max(votes, key=lambda mark: votes[mark])
    held = "," if digits.gather(doubtful).str.contains(",").any() else "."
    if held in usual:
        return usual[held]
    if 2 * digits.count() < len(digits):  # a column of text, so the choice changes nothing
        return "."
    example, other = digits[doubtful[0]], "." if held == "," else ","
    raise AmbiguousCell(
        cells[doubtful[0]],
        f'Pass --decimal "{other}" if that is {example[:-4]}{example[-3:]}, '
        f'or --decimal "{held}" if its last three digits are decimals.',
    )
