"""Rows in time order: their blocks, and the gap that keeps a test row from its neighbours."""

import datetime
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.signal import fftconvolve

from biasvar.errors import InputError
from biasvar.models.columns import Column
from biasvar.numerics.arrays import BoolArray, FloatArray, IntArray
from biasvar.study.target import Target

BLOCKS = 20  # long enough to be nearly independent, many enough for an interval
_FADED = 0.2  # an autocorrelation below which neighbours give little away


@dataclass(frozen=True)
class Timeline:
    """`clock` ascends, in the units of `gap`: distinct timestamps, or seconds."""

    clock: FloatArray
    blocks: IntArray
    gap: float

    def clear_of(self, train: IntArray, test: IntArray) -> IntArray:
        """Keep the training rows that are more than the gap from every test row."""
        tested, times = np.concatenate([[-np.inf], self.clock[test], [np.inf]]), self.clock[train]
        after = np.searchsorted(tested, times)
        clear: BoolArray = np.minimum(tested[after] - times, times - tested[after - 1]) > self.gap
        return train[clear]


def read_timeline(column: Column, order: IntArray, gap: Any, target: Target) -> Timeline:
    if column.kind == "label":
        raise InputError("time holds text that is not ISO dates. Pass dates or numbers.")
    times = column.values[order]
    _, first, moment = np.unique(times, return_index=True, return_inverse=True)
    blocks = np.unique(first * BLOCKS // len(times), return_inverse=True)[1][moment]
    if gap is None:
        gap = min(_memory(moment, target.take(order)), len(first) // (4 * BLOCKS))
    if isinstance(gap, datetime.timedelta | np.timedelta64) and column.kind == "date":
        clock, width = times, float(np.timedelta64(gap) / np.timedelta64(1, "s"))
    elif isinstance(gap, int | np.integer) and not isinstance(gap, np.timedelta64):
        clock, width = moment.astype(np.float64), float(gap)
    else:
        raise InputError(f"gap must count timestamps, or be a timedelta for dates, not {gap!r}.")
    if not 0 <= width <= np.ptp(clock) / BLOCKS:
        raise InputError(f"gap must be from 0 to 1/{BLOCKS} of the whole period, not {gap}.")
    return Timeline(clock, blocks, width)


def _memory(moment: IntArray, target: Target) -> int:
    """Count the lags before the target's autocorrelation fades."""
    values = target.values == np.bincount(target.values).argmax() if target.classes else None
    series = np.bincount(moment, target.values if values is None else values) / np.bincount(moment)
    series -= series.mean()
    covariance = fftconvolve(series, series[::-1])[len(series) - 1 :]
    return max(int(np.argmax(covariance <= _FADED * covariance[0])) - 1, 0)
