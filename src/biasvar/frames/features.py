"""Columns as features for flexible learners. They never see y, so all rows may shape them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import ndtri
from scipy.stats import rankdata

from biasvar.frames.columns import DAY, Column, by_frequency
from biasvar.frames.words import is_free_text, weighed_words
from biasvar.numerics.arrays import FloatArray, IntArray

FEW_LEVELS = 4  # up to here a label is only indicators; past it, also a learned number
_UNIX_TIMES = 1e8, 2.0**32  # seconds: from 1973 to 2106
_LONG_TAIL = 5.0  # standard deviations beyond which a column is also given by its ranks


@dataclass(frozen=True)
class Features:
    """Standardised numbers, then `label_columns` columns of codes, the commonest label being 0.

    `sources` gives each feature's place among the table's columns. `words` is a sparse matrix.
    """

    matrix: FloatArray
    label_columns: int
    sources: IntArray
    notes: tuple[str, ...]
    words: Any = None


def make_features(columns: list[Column], names: list[str]) -> Features:
    numbers: list[tuple[int, FloatArray]] = []
    labels: list[tuple[int, FloatArray]] = []
    notes, words, rows = [], [], len(columns[0].values)
    for j, (name, column) in enumerate(zip(names, columns, strict=True)):
        if column.kind != "label":
            numbers += [(j, values) for values in _numbers(column)]
            continue
        codes = _codes_by_frequency(column.values)
        if is_free_text(column):
            words.append(weighed_words(column))
        elif len(np.unique(column.values)) > rows / 2:
            notes.append(
                f'Most cells of "{name}" are unique, so the noise floor learns little from it. '
                "Signal in its text counts as noise."
            )
        if codes.max() >= FEW_LEVELS:
            labels.append((j, codes))
        elif codes.max() > 0:
            shown = range(1 if codes.max() == 1 else 0, int(codes.max()) + 1)
            numbers += [(j, _standardise(codes == code)) for code in shown]
    sources, features = zip(*(numbers or [(0, np.zeros(rows))]), *labels, strict=True)
    matrix = np.ascontiguousarray(np.array(features).T)
    read = sparse.hstack(words, format="csr") if any(each.nnz for each in words) else None
    return Features(matrix, len(labels), np.array(sources), tuple(notes), read)


def _standardise(values: Any) -> FloatArray:
    centred: FloatArray = values - values.mean()
    centred /= np.abs(centred).max()  # first, so that squares cannot overflow
    centred /= centred.std()
    # Rounding lets a change of units give the very same matrix, and so the same greedy choices.
    return np.round(centred, 9)


def _codes_by_frequency(values: FloatArray) -> FloatArray:
    """Missing is a label like any other. Labels seen once teach nothing, and share one code."""
    codes = by_frequency(values)
    return np.minimum(codes, np.sum(np.bincount(codes) > 1)).astype(np.float64)


def _numbers(column: Column) -> Iterator[FloatArray]:
    present = np.isfinite(column.values)
    if not present.any():
        return
    if not present.all():
        yield _standardise(present)
    values, clock = (
        np.where(present, each, 0.0 if present.all() else np.median(each[present]))
        for each in (column.values, column.clock)
    )
    for part in [values, *_calendar(clock if column.kind == "date" else _unix_seconds(values))]:
        if part.min() < part.max():
            yield (standard := _standardise(part))
            if np.abs(standard).max() > max(_LONG_TAIL, 1.3 * np.sqrt(2 * np.log(len(part)))):
                ranks = rankdata(part)
                if len(np.unique(ranks)) > 2:
                    yield _standardise(ndtri(ranks / (len(part) + 1)))


def _unix_seconds(values: FloatArray) -> FloatArray:
    """Return numbers that may count time since 1970 as seconds, and else one moment.

    A wrong guess costs little: the learners pass over features that tell nothing.
    """
    least, most = values.min(), values.max()
    for ticks in (1, 1e3, 1e6, 1e9):
        if _UNIX_TIMES[0] <= least / ticks and most / ticks <= _UNIX_TIMES[1]:
            return values / ticks
    return values[:1]


def _calendar(seconds: FloatArray) -> Iterator[FloatArray]:
    """Yield the position in the day, week and year, for each that the dates pass through twice."""
    days = seconds / DAY
    if np.ptp(days) > 2:
        yield np.round(seconds) % DAY
    if np.ptp(days) > 14:
        yield (np.floor(days) + 3) % 7  # from Monday, so that the weekend is one step
    if np.ptp(days) > 730:
        yield np.floor(days) % 365.2425
