"""Tell errors that depend on the rows before them from a table that is only sorted.

Both make neighbouring residuals alike. But sorting independent rows only adds a smooth curve to
independent noise, so within a short window, less its line, nothing of it is left.
"""

from functools import cache
from typing import Literal, Protocol, cast

import numpy as np
from scipy.special import ndtri

from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.numerics.sums.rows import Block, Source

Order = Literal["independent", "alike", "dependent"]

WINDOW = 24  # rows; benchmarks/accuracy/models/dependence.py compares others
_RUNS, _RUN_ROWS = 4, 600
_SORTED_BUT = 0.1  # of the steps, which go from one group to the next
_PERSISTENT = 0.5**0.5  # the correlation at which a neighbour explains half of the variance
_TRENDING = 0.9
_SURE, _LIKELY = ndtri(0.999), ndtri(0.95)


class _Ordered(Source, Protocol):
    def block(self, rows: slice | IntArray) -> Block: ...


def some_runs(rows: Source) -> Block:
    """Return a short table whole, and of a long one a few runs of consecutive rows."""
    count = rows.shape[0]
    if count <= _RUNS * _RUN_ROWS:
        return cast(_Ordered, rows).block(slice(count))
    starts = np.arange(_RUNS) * (count - _RUN_ROWS) // (_RUNS - 1)
    return cast(_Ordered, rows).block((starts[:, None] + np.arange(_RUN_ROWS)).ravel())


def judge_order(block: Block, fitted: FloatArray) -> Order:
    """Residuals are only "alike" where the rows may as well be sorted or in batches as a series."""
    residuals = block.y - fitted
    if block.weights is not None:
        residuals *= np.sqrt(block.weights)
    count = len(residuals)
    if np.sqrt(count) * _lag_one(residuals) <= _SURE:
        return "independent"
    local, steps = _local_correlation(residuals), np.diff(block.y)
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    if min(rises, falls) == 0 and rises + falls < count / 2:  # sorted classes or scores
        return "independent"
    # Sorting by y makes its steps far shorter than the residuals'. Time does not.
    unsorted = 2 * np.median(np.abs(steps)) > np.median(np.abs(np.diff(residuals)))
    trending = unsorted and _lag_one(fitted - fitted.mean()) > _TRENDING
    found: Order = "dependent" if trending or _lag_one(residuals) > _PERSISTENT else "alike"
    if min(rises, falls) < _SORTED_BUT * count:
        # Sorted by y, perhaps within groups. If time did that, the columns move smoothly too.
        return found if min(local, _local_correlation(fitted)) > _SURE else "independent"
    if _is_sorted_by_a_column(block.X):
        return found if local > _SURE else "independent"
    return found if local > _LIKELY else "alike"


def _lag_one(values: FloatArray) -> float:
    return float(values[1:] @ values[:-1] / (values @ values or 1))


def _local_correlation(values: FloatArray) -> float:
    """The z score of the lag-one autocorrelation within windows, each less its own line.

    Its mean and variance under independence are Durbin and Watson's. Every window counts alike,
    so a few jumps between groups do not add up to much.
    """
    size = len(values) // -(-len(values) // WINDOW)
    axes, lag, spectrum = _off_the_line(size)
    windows = values[: len(values) // size * size].reshape(-1, size)
    left = (windows - windows[:, :1]) @ axes
    left = left[left.any(axis=1)]
    excess = np.sum(left @ lag * left, axis=1) / np.sum(left**2, axis=1) - spectrum.mean()
    return float(excess.sum() / np.sqrt(max(len(left), 1) * 2 * spectrum.var() / size))


@cache
def _off_the_line(size: int) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Axes of what a line leaves of a window, the lag's matrix in them, and its eigenvalues."""
    axes = np.linalg.qr(np.vander(np.arange(size), 2), mode="complete")[0][:, 2:]
    lag = axes[1:].T @ axes[:-1]
    return axes, lag, np.linalg.eigvalsh((lag + lag.T) / 2)


def _is_sorted_by_a_column(X: FloatArray) -> bool:
    """A clock, whose steps are about even, does not count. Nor does a single switch."""
    steps = np.diff(X, axis=0) * np.sign(X[-1] - X[0])
    steps = steps[:, (steps >= 0).all(axis=0) & (np.count_nonzero(steps, axis=0) > 1)]
    return bool(steps.size) and not (steps.min(axis=0) > np.median(steps, axis=0) / 2).any()
