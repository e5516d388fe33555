"""X as one matrix for the reference learners. It never sees y, so all rows may shape it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from biasvar.frames.columns import Column, read_columns
from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.study.repeats import label_equal_rows
from biasvar.study.sample import column_names

FEW_LEVELS = 4  # up to here a label is only indicators; past it, also a learned number
_DAY = 86_400.0
_LONG_TAIL = 5.0  # standard deviations beyond which a column is also given by its ranks


@dataclass(frozen=True)
class Encoded:
    """Standardised numbers, then `label_columns` columns of codes, the commonest label being 0.

    Rows with equal inputs have equal `cells`.
    """

    matrix: FloatArray
    label_columns: int
    cells: IntArray
    notes: tuple[str, ...]


def encode(X: Any) -> Encoded:
    return encode_columns(list(read_columns(X)), column_names(X))


def encode_columns(columns: list[Column], names: list[str]) -> Encoded:
    numbers: list[FloatArray] = []
    labels: list[FloatArray] = []
    notes, rows = [], len(columns[0].values)
    for name, column in zip(names, columns, strict=True):
        if column.kind != "label":
            numbers += _numbers(column)
            continue
        codes = _codes_by_frequency(column.values)
        if len(np.unique(column.values)) > rows / 2:
            notes.append(
                f'Most cells of "{name}" are unique, so the noise floor learns little from it. '
                "Signal in its text counts as noise."
            )
        if codes.max() >= FEW_LEVELS:
            labels.append(codes)
        elif codes.max() > 0:
            first = 1 if codes.max() == 1 else 0
            numbers += [_standardise(codes == code) for code in range(first, int(codes.max()) + 1)]
    matrix = np.ascontiguousarray(np.array((numbers or [np.zeros(rows)]) + labels).T)
    cells = label_equal_rows(column.values for column in columns)
    return Encoded(matrix, len(labels), cells, tuple(notes))


def _standardise(values: Any) -> FloatArray:
    centred: FloatArray = values - values.mean()
    centred /= np.abs(centred).max()  # first, so that squares cannot overflow
    centred /= centred.std()
    # Rounding lets a change of units give the very same matrix, and so the same greedy choices.
    return np.round(centred, 9)


def _codes_by_frequency(values: FloatArray) -> FloatArray:
    """Missing is a label like any other. Labels seen once teach nothing, and share one code."""
    _, level, count = np.unique(values, return_inverse=True, return_counts=True)
    rank = np.argsort(np.argsort(-count, kind="stable"))
    return np.minimum(rank, np.sum(count > 1))[level].astype(np.float64)


def _numbers(column: Column) -> Iterator[FloatArray]:
    present = np.isfinite(column.values)
    if not present.any():
        return
    values = np.ascontiguousarray(column.values)
    if not present.all():
        values = np.where(present, values, np.median(values[present]))
        yield _standardise(present)
    for part in [values, *(_calendar(values) if column.kind == "date" else [])]:
        if part.min() < part.max():
            yield (standard := _standardise(part))
            if np.abs(standard).max() > max(_LONG_TAIL, 1.3 * np.sqrt(2 * np.log(len(part)))):
                ranks = rankdata(part)
                if len(np.unique(ranks)) > 2:
                    yield _standardise(ndtri(ranks / (len(part) + 1)))


def _calendar(seconds: FloatArray) -> Iterator[FloatArray]:
    """Yield the position in the day, week and year, for each that the dates pass through twice."""
    days = seconds / _DAY
    if np.ptp(days) > 2:
        yield np.round(seconds) % _DAY
    if np.ptp(days) > 14:
        yield (np.floor(days) + 3) % 7  # from Monday, so that the weekend is one step
    if np.ptp(days) > 730:
        yield np.floor(days) % 365.2425
