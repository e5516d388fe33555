"""Numbers such as -999, which stand for a missing cell in many surveys and instruments' logs."""

import re
from collections.abc import Container
from typing import Any

import polars as pl

_NINES = re.compile(r"-?9{2,}(\.9+)?|-9|-9\.9{2,}|-999\.25|-32768|-32767")
_NEARBY_CODES = 3  # 996 to 998 stand for "refused" and the like


def find_sentinel(numbers: pl.Series, real: Container[float]) -> float | None:
    """The column's least or greatest value, if it is written like a code and lies apart."""
    digits = 7 if numbers.dtype == pl.Float32 else 15
    extremes: list[Any] = [numbers.min(), numbers.max()]
    for extreme in extremes:
        if extreme is None or not _NINES.fullmatch(written := f"{extreme:.{digits}g}"):
            continue
        code = float(written)
        values = numbers.drop_nulls().unique().cast(pl.Float64)
        others = values.filter((values - code).abs() > _NEARBY_CODES)
        if code not in real and len(others) and _lies_apart(code, others):
            return code
    return None


def _lies_apart(code: float, others: pl.Series) -> bool:
    """Whether it is over twice as far from zero as any other value of its sign."""
    if (others / code >= 0.5).any():
        return False
    prices = (others % 10 == 9).all()  # such as 199, 299 and 999
    if code > 0:
        return not prices and len(others) > 1
    return code <= -99 or (others >= 0).all()  # -9 may well be a change or a temperature
