"""Minimise many functions of one number at once, from their values alone."""

from collections.abc import Callable

import numpy as np

from biasvar.numerics.arrays import FloatArray

_GRID = np.linspace(0, 1, 9)[:, None]


def argmin_between(
    function: Callable[[FloatArray], FloatArray], low: FloatArray, high: FloatArray, digits: int = 8
) -> FloatArray:
    """Zoom in on the least point of a grid, which kinks, steps and infinities do not mislead."""
    each = np.arange(len(low))
    for _ in range(int(np.ceil(digits / np.log10(len(_GRID) // 2)))):
        grid = low + _GRID * (high - low)
        least = np.argmin([function(points) for points in grid], axis=0)
        low, best, high = (grid[np.clip(least + i, 0, len(grid) - 1), each] for i in (-1, 0, 1))
    found: FloatArray = best
    return found
