"""Natural cubic splines in one column."""

from dataclasses import dataclass

import numpy as np

from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.runtime.compiled import kernel


def even_knots(x: FloatArray, count: int) -> FloatArray:
    """Up to `count` even quantiles of the distinct values."""
    x = np.sort(x)
    distinct = x[np.append(True, np.diff(x) > 1e-15 * np.abs(x[1:]))]  # by more than rounding
    places = np.linspace(0, len(distinct) - 1, min(count, len(distinct)))
    below, above = distinct[places.astype(np.intp)], distinct[np.ceil(places).astype(np.intp)]
    knots: FloatArray = below + (places % 1) * (above - below)
    return knots


@dataclass(frozen=True)
class Cardinals:
    """The splines that are 1 at one knot and 0 at the others, but for the first knot's.

    `bends` has a sixth of their second derivatives at each knot, in units of the knots' range.
    """

    knots: FloatArray
    bends: FloatArray

    @staticmethod
    def at(knots: FloatArray) -> Cardinals:
        gaps, bends = np.diff(knots) / (knots[-1] - knots[0]), np.zeros((len(knots),) * 2)
        system = (
            np.diag(2 * (gaps[:-1] + gaps[1:])) + np.diag(gaps[1:-1], 1) + np.diag(gaps[1:-1], -1)
        )
        slopes = np.diff(np.eye(len(knots)), axis=0) / gaps[:, None]
        bends[1:-1] = np.linalg.solve(system, np.diff(slopes, axis=0))
        return Cardinals(knots, bends)

    def __call__(self, x: FloatArray) -> FloatArray:
        values = np.empty((len(self.knots), len(x)))
        _evaluate(np.array(self.knots), np.array(self.bends), np.array(x), values)
        return values[1:].T


@kernel
def _evaluate(knots: FloatArray, bends: FloatArray, x: FloatArray, values: FloatArray) -> None:
    last = len(knots) - 1
    for i in range(len(x)):
        k = 0
        for j in range(1, last):
            k += x[i] >= knots[j]
        gap = knots[k + 1] - knots[k]
        a, b = (knots[k + 1] - x[i]) / gap, (x[i] - knots[k]) / gap
        size = (gap / (knots[last] - knots[0])) ** 2
        # The outer knots have no bend, so beyond them this leaves a straight line.
        left = size * (a * a * a - a if 0 < a <= 1 else -a)
        right = size * (b * b * b - b if 0 < b <= 1 else -b)
        for j in range(last + 1):
            values[j, i] = left * bends[k, j] + right * bends[k + 1, j]
        values[k, i] += a
        values[k + 1, i] += b
