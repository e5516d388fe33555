"""Dates and times in the usual spellings. The order of day and month is never guessed."""

import polars as pl

from biasvar.errors import AmbiguousCell

DATE_ORDERS = ("dmy", "mdy", "ymd")
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, 4, 9)
}
_WEEKDAYS = "mon|tue|wed|thu|fri|sat|sun"
DATE_START = f"[^A-Za-z]|(?i:{_WEEKDAYS}|{'|'.join(name[:3] for name in _MONTH_NAMES.split())})"
_FIELD = r"[0-9]{1,4}|[a-z]{3,9}"
_GAP = r"(?:st|nd|rd|th)?(?:[-/.]|[.,]? )"
_PARTS = (
    rf"^(?:(?:{_WEEKDAYS})[a-z]*,? )?"
    rf"(?<a>{_FIELD})(?<gap>{_GAP})(?<b>{_FIELD})(?:{_GAP}(?<c>[0-9]{{1,4}}))?"
    r"(?:(?:t|,? )(?<hour>[0-9]{1,2}):(?<minute>[0-5][0-9])"
    r"(?::(?<second>[0-5][0-9](?:[.,][0-9]+)?))? ?(?<half>am|pm)?"
    r" ?(?<utc>z|utc|gmt)?"
    r"(?:(?<east>[-+])(?<zone_hours>[0-9]{2}):?(?<zone_minutes>[0-9]{2})?)?)?$"
)
_SERIAL_OF_1970 = 25_569
_SERIAL_RANGE = (_SERIAL_OF_1970, 55_153)  # to the end of 2050
_LAST_SHORT_YEAR = 49  # as in Excel: 49 is 2049 and 50 is 1950


def parse_dates(cells: pl.Series, stated: str | None, usual: str | None) -> pl.Series:
    """Read each cell as a date or a moment, or as null. `usual` is the other columns' order."""
    parts = _split(cells)
    if not parts["a"].count():
        return parts["a"].cast(pl.Date)
    readings = _readings(parts)
    if stated:
        days = _days(parts, stated)
    elif len(readings) == 1 or usual in readings:
        days = readings.get(usual or "", next(iter(readings.values())))
    else:
        (order, days), (other, rival) = list(readings.items())[:2]
        if 2 * days.count() >= len(days):
            at = days.ne_missing(rival).arg_true()[0]
            raise AmbiguousCell(
                cells[at],
                f"Pass --date-order {order} if that is {_spoken(days, at)}, "
                f"or --date-order {other} if it is {_spoken(rival, at)}.",
            )
    return _with_clock(parts.with_columns(day=days))


def shown_order(cells: pl.Series) -> str | None:
    """The one order in which the cells with a day and a month in digits make sense, if any."""
    parts = _split(cells).filter(pl.col("a").str.len_bytes() < 3, pl.col("b").str.len_bytes() < 3)
    fitting = [order for order in ("dmy", "mdy") if _days(parts, order).count()]
    readings = _readings(parts)
    return next(iter(readings)) if fitting and len(readings) == 1 else None


def _spoken(days: pl.Series, at: int) -> str:
    return "no date" if (day := days[at]) is None else f"{day.day} {day:%B %Y}"


def _split(cells: pl.Series) -> pl.DataFrame:
    plain = cells.str.normalize("NFKC").str.to_lowercase()
    return plain.str.extract_groups(_PARTS).struct.unnest()


def _readings(parts: pl.DataFrame) -> dict[str, pl.Series]:
    """The different readings among those under which the most cells are dates."""
    orders = list(DATE_ORDERS)
    if parts["a"].n_unique() >= parts["c"].n_unique():  # years change more slowly than days
        orders.remove("ymd")
    days = {order: _days(parts, order) for order in orders}
    most = max(reading.count() for reading in days.values())
    best: dict[str, pl.Series] = {}
    for order, reading in days.items():
        if reading.count() == most and not any(reading.equals(other) for other in best.values()):
            best[order] = reading
    if len(best) > 1 and "ymd" not in best and (parts["gap"].drop_nulls() == ".").all():
        return {"dmy": days["dmy"]}  # nobody writes the month first with dots
    return best


def _days(parts: pl.DataFrame, order: str) -> pl.Series:
    a, b, c, one = pl.col("a"), pl.col("b"), pl.col("c"), pl.lit("1")
    named_a, named_b = a.is_in(list(_MONTHS)), b.is_in(list(_MONTHS))
    long_a, long_b = (field.str.contains("^[12][0-9]{3}$") for field in (a, b))
    dotted = pl.col("gap") == "."
    # With dots and a short year, only 01.02.24 is a date: 1.2.24 is as likely a version.
    version = dotted & (c.str.len_bytes() < 4) & ((a + b).str.len_bytes() < 4)
    in_digits = {"dmy": (c, b, a), "mdy": (c, a, b), "ymd": (a, b, c)}[order]
    layouts = [
        (c.is_null() & long_a & ~dotted & (b.str.len_bytes() > 1), (a, b, one)),
        (c.is_null() & long_b & ~dotted, (b, a, one)),
        (c.is_null() & named_a & (pl.col("gap") == "-"), (b, a, one)),  # Excel's Jan-24
        (long_a, (a, b, c)),
        (named_a, (c, a, b)),
        (named_b, (a, b, c) if order == "ymd" else (c, b, a)),
        (~version, in_digits),
    ]
    year, month, day = (
        pl.coalesce(pl.when(fits).then(fields[i].fill_null("")) for fits, fields in layouts)
        for i in range(3)
    )
    century = pl.when(year <= str(_LAST_SHORT_YEAR)).then(pl.lit("20")).otherwise(pl.lit("19"))
    year = pl.when(year.str.len_bytes() == 2).then(century + year).otherwise(year)
    month = month.replace({name: str(number) for name, number in _MONTHS.items()})
    text = parts.select(pl.concat_str(year, month, day, separator="-")).to_series()
    whole = text.str.extract(r"^([0-9]{4}-[0-9]{1,2}-[0-9]{1,2})$")
    return whole.str.to_date("%Y-%m-%d", strict=False)


def _with_clock(parts: pl.DataFrame) -> pl.Series:
    """Give dates if every time is midnight; else moments, in UTC if the cells name a zone."""

    def number(name: str) -> pl.Expr:
        return pl.col(name).str.replace(",", ".").cast(pl.Float64).fill_null(0)

    half, hour = pl.col("half"), number("hour")
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    clock = 3600 * hour + 60 * number("minute") + number("second")
    east = pl.when(pl.col("east") == "-").then(-1).otherwise(1)
    offset = east * (3600 * number("zone_hours") + 60 * number("zone_minutes"))
    times = parts.select(clock=clock, offset=offset, day=pl.when(hour <= 24).then("day"))
    if (times.drop_nulls()["clock"] == 0).all():
        return times["day"]
    elapsed = (1e6 * (times["clock"] - times["offset"])).round().cast(pl.Int64)
    moments = times["day"].cast(pl.Datetime("us")) + elapsed.cast(pl.Duration("us"))
    zoned = parts["utc"].count() or parts["east"].count()
    return moments.dt.replace_time_zone("UTC") if zoned else moments


def dates_in_numbers(numbers: pl.Series) -> pl.Series | None:
    """Read 20240131, or a spreadsheet's count of days such as 45322, as a date."""
    if not numbers.count():
        return None
    if numbers.is_between(*_SERIAL_RANGE).all():
        seconds = ((numbers.cast(pl.Float64) - _SERIAL_OF_1970) * 86_400).round().cast(pl.Int64)
        moments = (seconds * 10**6).cast(pl.Datetime("us"))
        return moments.dt.date() if (seconds % 86_400 == 0).all() else moments
    digits = numbers.cast(pl.String).str.extract("^((?:19|20)[0-9]{6})$")
    days = digits.str.to_date("%Y%m%d", strict=False)
    return days if days.count() == numbers.count() else None
