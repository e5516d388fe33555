"""Rows that add up other rows. Fitted as data, one of them would outweigh all the rest."""

import math
import re
from contextlib import suppress

import numpy as np
import polars as pl

from biasvar.frames.numbers import parse_numbers, shown_marks
from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.tables.labels import tidy
from biasvar.tables.plain import columns_where

_SUM = "(?:grand |sub-?)?total(?:s|e|es)?|sum|summe|gesamt"
TOTAL = re.compile(rf"(?:{_SUM}|average|mean)(?: \(.*\))?:?", re.I)
_WORDS = ["total", "sum", "gesamt", "average", "mean", "all"]
_MAY_BE_MEAN = re.compile(rf"(?i)^(?:{_SUM}|mean|all(?: \w+)?|overall):?$|\baverage:?$")
_MAY_BE_TOTAL = rf"{_MAY_BE_MEAN.pattern}|^(?:{_SUM})\b|\b(?:{_SUM}):?$"
_OF_GROUP = re.compile(rf"(?:{_SUM})(?: for| of)?[-: ]+(.+)|(.+?)[-: ]+(?:{_SUM}):?", re.I)
_COLUMNS_OF_LABELS = 5
_COLUMNS_SUMMED = 20
_NEIGHBOURS = 20
_ROUNDING = 1e-3


def find_totals(body: pl.DataFrame) -> dict[int, str | None]:
    """The place and label of each row of totals or subtotals. A name alone is too little."""
    columns = body.get_columns()[:_COLUMNS_SUMMED]
    totals: dict[int, str | None] = {}
    if named := _named_like_totals(body[:, :_COLUMNS_OF_LABELS]):
        numbers = np.column_stack([_numbers(column) for column in columns])
        places = np.unique(np.concatenate([at for _, _, at in named]))
        summed, averaged, copied = _add_up(numbers, places)
        rest = np.delete(numbers, places, axis=0)
        for cells, label, at in named:
            among = np.searchsorted(places, at)
            # A mean is too easily met by chance to count under a name such as "Total Recall".
            fits = summed[among] | (averaged[among] & bool(_MAY_BE_MEAN.search(label)))
            if (
                (fits.any() and 2 * (fits | copied[among]).sum() > len(at))
                or (1 < len(at) < len(rest) and _sum_alike(numbers[at], rest))
                or (len(at) == 1 and _is_heading(cells, label, at[0]))
            ):
                totals |= dict.fromkeys(at.tolist(), label)
    for end in {0, body.height - 1} - totals.keys():
        totals |= {end: None} if _sums_the_rest(columns, end) else {}
    return totals


def _named_like_totals(body: pl.DataFrame) -> list[tuple[pl.Series, str, IntArray]]:
    """Each such label, with its column and the places of its rows."""

    def holds_word(cells: pl.Expr) -> pl.Expr:  # several times quicker than the pattern
        return cells.str.contains_any(_WORDS, ascii_case_insensitive=True)

    named, label = [], pl.col("label")
    for name in columns_where(body, holds_word):
        found = body.select(label=name).with_row_index("at").filter(holds_word(label))
        groups = found.filter(label.str.contains(_MAY_BE_TOTAL)).group_by(
            label, maintain_order=True
        )
        named += [(body[name], text, np.array(at)) for text, at in groups.all().iter_rows()]
    return named


def _is_heading(cells: pl.Series, label: str, at: int) -> bool:
    """Whether it is "Total" under the header, or "Goa Total" next to "Goa"."""
    if group := _OF_GROUP.fullmatch(label):
        beside = (cells.head(at).drop_nulls().tail(1), cells.slice(at + 1).drop_nulls().head(1))
        if (group[1] or group[2]) in pl.concat(beside):
            return True
    return at == 0 and re.fullmatch(f"(?:{_SUM}):?", label, re.I) is not None


def _numbers(cells: pl.Series) -> FloatArray:
    if cells.dtype == pl.String:
        text = tidy(cells).fill_null("")
        cells = parse_numbers(text, "," if shown_marks(text) == {","} else ".", {})
    return cells.cast(pl.Float64).to_numpy()


def _add_up(numbers: FloatArray, places: IntArray) -> np.ndarray:
    """Which of these rows sum the others above, below or in all; average them; or copy one."""
    stated = numbers[places]
    given = np.isfinite(stated).sum(axis=1)
    known = np.isfinite(numbers)
    known[places] = False
    start = np.zeros((1, numbers.shape[1]))
    sums, counts = (
        np.vstack([start, part.cumsum(axis=0)]) for part in (np.where(known, numbers, 0), known)
    )
    edges = np.r_[0, places, len(numbers)]
    found, mean, copied = np.zeros((3, len(places)), bool)
    for low, high in ((edges[:-2], places), (places, edges[2:]), (edges[:1], edges[-1:])):
        total, count = sums[high] - sums[low], counts[high] - counts[low]
        summed = _close(stated, total) & (count > 1)
        averaged = _close(stated, total / np.maximum(count, 1)) & (count > 0)
        # A total may repeat a year or average a rate, which is no evidence either way.
        found |= (summed.sum(axis=1) >= (given - averaged.sum(axis=1)) / 2) & summed.any(axis=1)
        all_averaged = (averaged.sum(axis=1) == given) & (given > 0)
        mean |= all_averaged & (count > 2).any(axis=1)
        copied |= all_averaged
    return np.array([found, mean, copied])


def _sum_alike(totals: FloatArray, rest: FloatArray) -> bool:
    """Whether totals that stand apart from their groups add up to the other rows."""
    given = np.isfinite(totals).any(axis=0).sum()
    return bool(2 * _close(np.nansum(totals, axis=0), np.nansum(rest, axis=0)).sum() >= given > 0)


def _close(stated: FloatArray, computed: FloatArray) -> np.ndarray:
    return np.asarray(np.isclose(stated, computed, rtol=_ROUNDING, atol=0) & (stated != 0))


def _sums_the_rest(columns: list[pl.Series], at: int) -> bool:
    """Whether half of a row's numbers are their column's total, and far above its other cells."""

    def is_total(column: pl.Series, stated: float) -> bool:
        rest = column.slice(1) if at == 0 else column.head(at)
        some = (_roughly(cell) or 0 for cell in rest.head(_NEIGHBOURS))
        if max(map(abs, some), default=math.inf) >= abs(stated) / 3:
            return False
        numbers = rest.cast(pl.Float64, strict=False).fill_nan(None)
        adds_up = math.isclose(numbers.sum(), stated, rel_tol=1e-4)
        return adds_up and (numbers.abs() < abs(stated) / 3).all()

    row = ((column, _roughly(column[at])) for column in columns)
    given = [(column, stated) for column, stated in row if stated is not None]
    return 2 * sum(is_total(*cell) for cell in given) >= len(given) > 0


def _roughly(cell: object) -> float | None:
    with suppress(TypeError, ValueError):
        return number if math.isfinite(number := float(cell)) else None  # type: ignore[arg-type]
    return None
