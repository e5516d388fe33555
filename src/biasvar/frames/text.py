"""What the text in a frame's column stands for: labels, times, or numbers that were never read."""

import datetime
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import lru_cache
from typing import Any

from biasvar.errors import AmbiguousCell, InputError

_FEW_LABELS = 20  # so few get an effect each, which is right for codes and harmless for amounts
_ROWS_A_CODE = 20  # were they amounts, an effect for each would add only 1/20 to the error
_MOST = 0.9  # of the different cells; the others are taken for strays such as "n/a"
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_ZERO_PADDED = re.compile(r"0\d+")
_WAYS = {"numbers": (".", ","), "dates": ("dmy", "mdy")}
_judged = ContextVar("judged", default=False)


def read_times(labels: list[str]) -> list[Any] | None:
    """Return each label as a date, a moment or a time of day, if all are one. A blank is None.

    A spelling such as 02/01/2024 is not read, since a fit to a few rows could not tell its order.
    """
    written = [label for label in labels if label.strip()]
    times: list[Any] = [None]
    if written and all(map(_ISO_DAY.match, written)):
        with suppress(ValueError):
            times = [datetime.datetime.fromisoformat(label) for label in written]
    if None in times and _likeness(written) == "dates":
        day_first, month_first = (_parsed(written, "dates", order) for order in ("dmy", "mdy"))
        times = day_first if day_first == month_first else times
    return None if None in times else list(map(dict(zip(written, times, strict=True)).get, labels))


def require_labels(labels: list[str], rows: int, name: str) -> None:
    """Refuse numbers or dates held as text, of which each would get an effect of its own."""
    if len(labels) <= _FEW_LABELS or _judged.get() or _are_codes(labels, rows):
        return
    if (kind := _likeness(labels)) is None:
        return
    values = max((_parsed(labels, kind, way) for way in _WAYS[kind]), key=_count_read)
    if _count_read(values) < _MOST * len(labels):
        return
    stray = f', beside "{labels[values.index(None)]}"' if None in values else ""
    convert = "to_numeric" if kind == "numbers" else "to_datetime"
    raise InputError(
        f'Column "{name}" holds {kind} as text, such as "{labels[len(labels) // 2]}"{stray}. '
        f"Convert it, as pandas' {convert} does; or, if these are labels, make it categorical."
    )


@contextmanager
def labels_judged() -> Iterator[None]:
    """For work on parts of a table whose whole has passed: a part may look otherwise by chance."""
    token = _judged.set(True)
    try:
        yield
    finally:
        _judged.reset(token)


def _are_codes(labels: list[str], rows: int) -> bool:
    """Digits with a leading zero, whole numbers that recur often, or serial ones that recur."""
    if any(map(_ZERO_PADDED.fullmatch, labels)):
        return True
    if not all(label.isdecimal() and len(label) < 50 for label in labels):
        return False
    numbers = list(map(int, labels))
    serial = min(numbers) <= 1 and len(numbers) >= _MOST * max(numbers)
    return rows >= len(labels) * (2 if serial else _ROWS_A_CODE)


def _count_read(values: list[Any]) -> int:
    return len(values) - values.count(None)


def _likeness(labels: list[str]) -> str | None:
    """What the middle label reads as. Strays sort to the ends."""
    shape = re.sub(r"\d", "1", labels[len(labels) // 2][:50]) if labels else ""
    return _kind_of(shape) if "1" in shape else None


@lru_cache(maxsize=1024)  # a study asks at every refit, and parsing takes longer than a small fit
def _kind_of(shape: str) -> str | None:
    readable = (
        kind for kind in _WAYS for way in _WAYS[kind] if _parsed([shape], kind, way) != [None]
    )
    return next(readable, None)


def _parsed(labels: list[str], kind: str, way: str) -> list[Any]:
    """Read text as a file's cells are read."""
    import polars as pl  # most tables never need it

    from biasvar.frames.dates import parse_dates
    from biasvar.frames.numbers import parse_numbers

    cells = pl.Series(labels, dtype=pl.String).str.strip_chars()
    try:
        read = parse_dates(cells, way, None) if kind == "dates" else parse_numbers(cells, way, {})
    except AmbiguousCell:
        return [None] * len(labels)
    return read.to_list()
