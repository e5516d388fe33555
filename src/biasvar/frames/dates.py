"""Dates and times in the usual spellings. The order of day and month is never guessed."""

from datetime import date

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
DATE_START = (
    f"[^A-Za-z]|(?i:q[1-4]|{_WEEKDAYS}|{'|'.join(name[:3] for name in _MONTH_NAMES.split())})"
)
_FIELD = r"[0-9]{1,4}|[a-z]{3,9}"
_GAP = r"(?:st|nd|rd|th)?(?:[-/.]|[.,]? )"
_CLOCK = (
    r"(?<hour>[0-9]{1,2}):(?<minute>[0-5][0-9])"
    r"(?::(?<second>[0-5][0-9](?:[.,][0-9]+)?))? ?(?<half>am|pm)?"
)
_PARTS = (
    rf"^(?:(?:{_WEEKDAYS})[a-z]*,? )?"
    rf"(?<a>{_FIELD})(?<gap>{_GAP})(?<b>{_FIELD})(?:{_GAP}(?<c>[0-9]{{1,4}}))?"
    rf"(?:(?:t|,? ){_CLOCK}"
    r" ?(?<utc>z|utc|gmt)?"
    r"(?:(?<east>[-+])(?<zone_hours>[0-9]{2}):?(?<zone_minutes>[0-9]{2})?)?)?$"
)
_QUARTERS = (
    r"^(?<year>[12][0-9]{3})[-/:._ ]?q(?<quarter>[1-4])$",
    r"^q(?<quarter>[1-4])[-/:._, ]{0,2}(?<year>[12][0-9]{3})$",
    r"^(?<quarter>[1-4])q[-/ ]?(?<year>[12][0-9]{3})$",
)
_FIRST_DAYS = {"q1": "01-01", "q2": "04-01", "q3": "07-01", "q4": "10-01"}
_SERIAL_OF_1970 = 25_569
_SERIAL_RANGE = (_SERIAL_OF_1970, 55_153)  # to the end of 2050
LAST_SHORT_YEAR = 2049  # of those that a spreadsheet writes with two digits


def parse_dates(
    cells: pl.Series,
    stated: str | None,
    usual: str | None,
    *,
    last_year: int | None = None,
    moments: bool = False,
) -> pl.Series:
    """Read each cell as a date, a moment or a time of day, or as null.

    `stated` is the user's order of day and month, and `usual` the other columns'. `last_year` is
    the latest that two digits can mean. With `moments`, midnights do not become dates.
    """
    parts = _split(cells)
    if not parts["a"].count():
        return _times_of_day(cells)
    order = stated or _order(cells, parts, usual)
    days = _days(parts, order, last_year or LAST_SHORT_YEAR)
    if not days.count():
        return _times_of_day(cells)
    if last_year is None:
        days = _settle_century(cells, days, _days(parts, order, date.today().year))
    return _with_clock(parts.with_columns(day=days), moments)


def shown_order(cells: pl.Series) -> str | None:
    """The one order in which the cells with a day and a month in digits make sense, if any."""
    parts = _split(cells).filter(pl.col("a").str.len_bytes() < 3, pl.col("b").str.len_bytes() < 3)
    dmy, mdy = (_days(parts, order).is_not_null() for order in ("dmy", "mdy"))
    if (dmy & ~mdy).any() == (mdy & ~dmy).any():
        return None
    readings = _readings(parts)
    return next(iter(readings)) if len(readings) == 1 else None


def _order(cells: pl.Series, parts: pl.DataFrame, usual: str | None) -> str:
    readings = _readings(parts)
    if usual is not None and usual in readings:
        return usual
    (order, days), *rivals = readings.items()
    dotted = "ymd" not in readings and (parts["gap"].drop_nulls() == ".").all()
    if not rivals or dotted or 2 * days.count() < len(days):  # with dots, the day comes first
        return order
    other, rival = rivals[0]
    at = days.ne_missing(rival).arg_true()[0]
    raise AmbiguousCell(
        cells[at],
        f"Pass --date-order {order} if that is {_spoken(days, at)}, "
        f"or --date-order {other} if it is {_spoken(rival, at)}.",
    )


def _settle_century(cells: pl.Series, late: pl.Series, early: pl.Series) -> pl.Series:
    """Choose where a two-digit year is either still to come (`late`) or a century before."""
    differ = (late != early).fill_null(False)
    if not differ.any() or 2 * late.count() < len(late):
        return late
    late_years, early_years = (set(days.dt.year().drop_nulls()) for days in (late, early))
    if max(early_years) - min(early_years) < max(late_years) - min(late_years):
        return early
    this_year, last = date.today().year, max(late_years)
    if last < LAST_SHORT_YEAR and late_years >= set(range(this_year + 1, last)):
        return late  # they run on from the present
    at = differ.arg_true()[0]
    raise AmbiguousCell(
        cells[at],
        f"Pass --last-year {this_year} if that is {_spoken(early, at)}. If it is "
        f"{_spoken(late, at)}, pass the latest year that the file can mean.",
    )


def _spoken(days: pl.Series, at: int) -> str:
    return "no date" if (day := days[at]) is None else f"{day.day} {day:%B %Y}"


def _split(cells: pl.Series) -> pl.DataFrame:
    plain = cells.str.normalize("NFKC").str.to_lowercase()
    if plain.str.contains("q", literal=True).any():
        for quarter in _QUARTERS:
            plain = plain.str.replace(quarter, "${year}-q${quarter}")
        plain = plain.str.replace_many(_FIRST_DAYS).zip_with(
            plain.str.contains(_QUARTERS[0]).fill_null(False), plain
        )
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
    return best


def _days(parts: pl.DataFrame, order: str, last_year: int = LAST_SHORT_YEAR) -> pl.Series:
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
    in_full = last_year - (last_year - year.cast(pl.Int32, strict=False)) % 100
    year = pl.when(year.str.len_bytes() == 2).then(in_full.cast(pl.String)).otherwise(year)
    month = month.replace({name: str(number) for name, number in _MONTHS.items()})
    text = parts.select(pl.concat_str(year, month, day, separator="-")).to_series()
    whole = text.str.extract(r"^([0-9]{4}-[0-9]{1,2}-[0-9]{1,2})$")
    return whole.str.to_date("%Y-%m-%d", strict=False)


def _number(name: str) -> pl.Expr:
    return pl.col(name).str.replace(",", ".").cast(pl.Float64).fill_null(0)


def _seconds() -> pl.Expr:
    half, hour = pl.col("half"), _number("hour")
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    return 3600 * hour + 60 * _number("minute") + _number("second")


def _times_of_day(cells: pl.Series) -> pl.Series:
    parts = cells.str.to_lowercase().str.extract_groups(f"^{_CLOCK}$").struct.unnest()
    seconds = parts.select(pl.when(pl.col("hour").is_not_null()).then(_seconds())).to_series()
    timed = cells.str.contains(r"^([0-9]{3,}:[0-9]|[0-9]+:[0-9]{2}[.,][0-9])").any()
    if not seconds.count() or timed or (seconds > 86_400).any():  # 37:12 and 1:05.3 are durations
        return pl.repeat(None, len(cells), dtype=pl.Date, eager=True)
    return (1e9 * (seconds % 86_400)).round().cast(pl.Int64).cast(pl.Time)


def _with_clock(parts: pl.DataFrame, keep: bool) -> pl.Series:
    """Give dates if all times are midnight in one zone; else moments, in UTC if a zone is named."""
    east = pl.when(pl.col("east") == "-").then(-1).otherwise(1)
    offset = east * (3600 * _number("zone_hours") + 60 * _number("zone_minutes"))
    day = pl.when(_number("hour") <= 24).then("day")
    times = parts.select(clock=_seconds(), offset=offset, day=day)
    read = times.drop_nulls()
    if not keep and (read["clock"] == 0).all() and read["offset"].n_unique() <= 1:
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
