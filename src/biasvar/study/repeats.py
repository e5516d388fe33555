"""Rows that repeat: equal inputs, which measure noise, and copies, which must not be split."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biasvar.models.columns import read_columns
from biasvar.numerics.arrays import FloatArray, IntArray

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_FEWEST_TO_JUDGE = 30
_COMMON_SHARE = 0.02  # a value of y that more rows than this hold is not part of a continuum


def label_equal_rows(columns: Iterable[FloatArray]) -> IntArray:
    """Number the rows from 0, so that rows equal in every column get the same number."""
    key = np.zeros(1, dtype=np.uint64)
    for values in columns:
        bits = np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64)  # -0.0 is 0.0
        key = (key ^ bits ^ (bits >> np.uint64(32))) * _MIXER
        key ^= key >> np.uint64(29)
    return np.unique(key, return_inverse=True)[1]


def label_units(X: Any, y: NDArray[Any], classes: bool) -> IntArray:
    """Number the units that a split keeps whole: single rows, or a row with its copies.

    Units are numbered in order of y, so that shuffling a table does not change who meets whom.
    """
    levels, level, level_size = np.unique(y, return_inverse=True, return_counts=True)
    if len(levels) == len(y):
        return level
    cell = label_equal_rows(column.values for column in read_columns(X))
    keys, group, size = np.unique(level * len(y) + cell, return_inverse=True, return_counts=True)
    group_level = keys // len(y)
    copied = size > 1
    if copied.any() and not _inputs_identify_rows(X, cell, len(keys)):
        continuous = (level_size[group_level] <= max(_COMMON_SHARE * len(y), 5)) & (not classes)
        # Rounding makes chance ties, and about twice as many pairs one rounding step apart.
        steps = np.append(np.diff(levels), np.inf)
        above = np.minimum(np.searchsorted(keys, keys + len(y)), len(keys) - 1)
        beside = (keys[above] == keys + len(y)) & (steps[group_level] < 1.5 * steps.min())
        near_ties = np.sum(size * size[above], where=beside & continuous)
        ties = np.sum(size * (size - 1) // 2, where=continuous)
        copied &= continuous & (ties > 2 * near_ties)
    first = np.unique(group, return_index=True)[1]
    original = np.where(copied[group], first[group], np.arange(len(y)))
    return np.unique(level * len(y) + original, return_inverse=True)[1]


def _inputs_identify_rows(X: Any, cell: IntArray, distinct_rows: int) -> bool:
    """Whether equal inputs mean equal y, and some column is too fine to repeat by chance."""
    if distinct_rows < _FEWEST_TO_JUDGE or cell.max() + 1 < 0.98 * distinct_rows:
        return False
    return any(len(np.unique(column.values)) > distinct_rows / 2 for column in read_columns(X))
