"""Rows in time order: their blocks, and the gap that keeps a test row from its neighbours."""

import datetime
from dataclasses import dataclass
from typing import Any

import numpy as np

from biasvar.errors import InputError
from biasvar.frames.columns import Column
from biasvar.numerics.arrays import BoolArray, FloatArray, IntArray
from biasvar.study.data.copies import renumbered
from biasvar.study.data.target import Target

BLOCKS = 20  # long enough to be nearly independent, many enough for an interval
_BREAKS = 3  # the largest steps between blocks, which may be real
_KEPT_OF_CHI_SQUARE = 0.53  # the mean of the least 15 of 18 squared normal numbers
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

    def stretches(self, moments: float) -> IntArray:
        """Number runs of about so many timestamps, none of which crosses a block's end."""
        starts = np.diff(self.clock, prepend=-np.inf) > 0
        runs = (np.cumsum(starts) - 1) // max(round(min(moments, len(starts))), 1)
        return np.cumsum((np.diff(runs, prepend=0) > 0) | (np.diff(self.blocks, prepend=0) > 0))

    def error_of_sum(self, terms: FloatArray, seam: int) -> tuple[float, float]:
        """Return the chance error of a sum whose level may drift, or jump as it does at `seam`.

        It is the error if timestamps were independent, times what neighbouring blocks differ by
        beyond that. That factor on the variance, which is about the memory, comes second.
        """
        moment = self.stretches(1)
        block = self.blocks[np.unique(moment, return_index=True)[1]]
        sizes, counts = np.bincount(self.blocks), np.bincount(block)
        if len(sizes) < BLOCKS or counts.min() < 5:
            return np.inf, np.inf
        means = np.bincount(self.blocks, terms) / sizes
        wiggles = np.bincount(moment, terms - means[self.blocks])
        within = np.bincount(block, wiggles**2) * counts / (counts - 1)
        doubts = within / sizes**2
        steps = np.diff(means) ** 2 / (doubts[1:] + doubts[:-1] + 1e-300)
        steps = np.sort(np.delete(steps, self.blocks[seam] - 1))[:-_BREAKS]
        # Steps miss what neighbouring blocks share, the more so the more neighbouring rows do.
        shared = max(float(wiggles[1:] @ wiggles[:-1] / (wiggles @ wiggles + 1e-300)), 0)
        memory = (1.2 + 4.5 * shared**2) * max(float(steps.mean()) / _KEPT_OF_CHI_SQUARE, 1)
        return float(np.sqrt(memory * within.sum())), memory


def time_blocks(times: FloatArray) -> IntArray:
    """Number blocks of about equally many rows, in order of time. Equal times stay together."""
    _, moment, count = np.unique(times, return_inverse=True, return_counts=True)
    block = (np.cumsum(count) - count) * BLOCKS // len(times)
    return renumbered(block)[moment]


def read_timeline(column: Column, order: IntArray, gap: Any, target: Target) -> Timeline:
    if column.kind == "label":
        raise InputError(
            "time holds text that is not ISO dates, or other dates that can be read in only one "
            "way. Pass dates or numbers."
        )
    times = column.values[order]
    moment = renumbered(times)
    if gap is None:
        gap = min(_memory(moment, target.take(order)), int(moment[-1] + 1) // (4 * BLOCKS))
    if isinstance(gap, datetime.timedelta | np.timedelta64) and column.kind == "date":
        clock, width = times, float(np.timedelta64(gap) / np.timedelta64(1, "s"))
    elif isinstance(gap, int | np.integer) and not isinstance(gap, np.timedelta64):
        clock, width = moment.astype(np.float64), float(gap)
    else:
        raise InputError(f"gap must count timestamps, or be a timedelta for dates, not {gap!r}.")
    if not 0 <= width <= np.ptp(clock) / BLOCKS:
        raise InputError(f"gap must be from 0 to 1/{BLOCKS} of the whole period, not {gap}.")
    return Timeline(clock, time_blocks(clock), width)


def _memory(moment: IntArray, target: Target) -> int:
    """Count the lags before the target's autocorrelation fades."""
    values = target.values == np.bincount(target.values).argmax() if target.classes else None
    series = np.bincount(moment, target.values if values is None else values) / np.bincount(moment)
    series -= series.mean()
    covariance = np.fft.irfft(np.abs(np.fft.rfft(series, 2 * len(series))) ** 2)[: len(series)]
    return max(int(np.argmax(covariance <= _FADED * covariance[0])) - 1, 0)
