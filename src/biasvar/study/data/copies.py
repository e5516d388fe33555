"""Rows that repeat: equal inputs, which measure noise, and copies, which must not be split."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biasvar.frames.columns import Column
from biasvar.numerics.arrays import FloatArray, IntArray

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_FINE_LEVELS = 30
_SAME_TARGET = 0.98  # the share of distinct rows whose inputs alone tell them apart
_BEYOND_CHANCE = 10
_COMMON_SHARE = 0.02  # a value of y that more rows than this hold is not part of a continuum


def renumbered(values: Any) -> IntArray:
    """Number the distinct values from 0, in order."""
    return np.unique(values, return_inverse=True)[1]


def label_equal_rows(columns: Iterable[FloatArray]) -> IntArray:
    """Number the rows from 0, so that rows equal in every column get the same number."""
    key = np.zeros(1, dtype=np.uint64)
    for values in columns:
        bits = np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64)  # -0.0 is 0.0
        key = (key ^ bits ^ (bits >> np.uint64(32))) * _MIXER
        key ^= key >> np.uint64(29)
    return renumbered(key)


def label_units(columns: list[Column], y: NDArray[Any], classes: bool) -> IntArray:
    """Number the units that a split keeps whole: single rows, or a row with its copies.

    Units are numbered in order of y, so that shuffling a table does not change who meets whom.
    """
    levels, level, level_size = np.unique(y, return_inverse=True, return_counts=True)
    if len(levels) == len(y):
        return level
    cell = label_equal_rows(column.values for column in columns)
    keys, group, size = np.unique(level * len(y) + cell, return_inverse=True, return_counts=True)
    group_level = keys // len(y)
    copied = size > 1
    if copied.any() and cell.max() + 1 >= _SAME_TARGET * len(keys):  # then y is no evidence
        copied &= np.sum(size * (size - 1)) > _BEYOND_CHANCE * len(y) ** 2 * _chance_of_tie(columns)
    elif copied.any():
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
    return renumbered(level * len(y) + original)


def _chance_of_tie(columns: list[Column]) -> float:
    """The chance that two rows' inputs are equal, if the columns are independent."""
    chance = 1.0
    for column in columns:
        values, counts = np.unique(column.values, return_counts=True)
        tie = float(np.sum((counts / counts.sum()) ** 2))
        if column.kind != "label" and len(values := values[np.isfinite(values)]) >= _FINE_LEVELS:
            # A column's own ties may be the copies, so judge by how finely it is measured, unless
            # one value, such as 0, is common.
            steps = np.diff(values)
            tie = min(
                tie,
                steps.min() / np.median(steps) / len(values)
                + (counts.max() / counts.sum()) ** 2 * (counts.max() > 5 * np.median(counts)),
            )
        chance *= tie
    return chance
