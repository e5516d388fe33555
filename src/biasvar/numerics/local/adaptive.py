"""A bandwidth that varies along one column, as a blend of fits at a ladder of bandwidths.

From the narrowest up, each fit takes over from the blend so far, to the degree that its estimated
risk nearby is lower. Blending is far steadier than picking one bandwidth at each point.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from biasvar.numerics.arrays import BoolArray, FloatArray, IntArray
from biasvar.numerics.local.kernels import KERNELS, Kernel, polynomial_like
from biasvar.numerics.local.line import Line
from biasvar.numerics.local.noise import fit_noise
from biasvar.numerics.local.points import Points
from biasvar.numerics.local.search import WIDE, binned, ladder, rough_fits
from biasvar.numerics.local.sliding import ROUGH, sliding_fits
from biasvar.numerics.local.smoother import Smoother
from biasvar.numerics.local.terms import all_terms

FEWEST_POINTS = 8
_BINS = 10_000
_PENALTY = 4.0  # twice Mallows's, because a choice made everywhere has many chances to err
_SOFTNESS = 3.0
_LEAST_SHARE = 1e-3


@dataclass(frozen=True)
class Blend:
    """`shares` has a row for each smoother and a column for each knot, and its columns sum to 1."""

    smoothers: list[Smoother]
    knots: FloatArray
    shares: FloatArray

    @property
    def points(self) -> Points:
        return self.smoothers[0].points

    def fits(
        self, at: FloatArray, gradient: bool = False, noise: FloatArray | None = None
    ) -> FloatArray:
        """As for one smoother. The variance is an upper bound, as if the fits erred together."""
        table = np.zeros((len(at), 2 + (gradient or noise is not None)))
        for smoother, rows, share in self._parts(at):
            part = smoother.fits(at[rows], gradient, noise)
            if noise is not None:
                part[:, 2] **= 0.5
            table[rows] += share * part
        if noise is not None:
            table[:, 2] **= 2
        return table

    def radii(self, at: FloatArray) -> FloatArray:
        """The harmonic mean of the blended radii, in which the narrow ones count most."""
        inverse = np.zeros((len(at), 1))
        for smoother, rows, share in self._parts(at):
            inverse[rows] += share / smoother.radii(at[rows])
        return 1 / inverse

    def widened(self, at: FloatArray) -> BoolArray:
        total = np.zeros(len(at))
        for smoother, rows, share in self._parts(at):
            total[rows] += share[:, 0] * smoother.widened(at[rows])
        return total > 0.5

    def weights(self, at: FloatArray) -> FloatArray:
        matrix = np.zeros((len(at), len(self.points)))
        for smoother, rows, share in self._parts(at):
            matrix[rows] += share * smoother.weights(at[rows])
        return matrix

    def on(self, points: Points) -> "Blend":
        return replace(self, smoothers=[smoother.on(points) for smoother in self.smoothers])

    def corrected(self) -> "Blend":
        return replace(self, smoothers=[smoother.corrected() for smoother in self.smoothers])

    def curved_columns(self) -> list[int]:
        return [0]

    def _parts(self, at: FloatArray) -> Iterator[tuple[Smoother, IntArray, FloatArray]]:
        for smoother, shares in zip(self.smoothers, self.shares, strict=True):
            share = np.interp(at[:, 0], self.knots, shares)
            if len(rows := np.flatnonzero(share)):
                yield smoother, rows, share[rows, None]


Curve = Smoother | Blend


def adaptive_blend(points: Points, kernel: Kernel, degree: int, least_bins: int) -> Blend:
    count = max(_BINS, least_bins)
    bins = points.standardized()
    bins = bins if 3 * count >= len(bins) else binned(bins, count)
    x, precision = bins.x[:, 0], bins.weight / _noise(bins)
    # A parabola follows a peak at a much wider bandwidth. The last rung is the plain global fit.
    curved = 2 if degree == 1 else degree
    rungs = [(curved, radius) for radius in ladder(bins, curved + 1, 2**0.5).tolist()]
    rungs.append((degree, WIDE * (x[-1] - x[0])))
    shares = np.zeros((len(rungs), len(x)))
    fit, own, stand_in = bins.y, np.ones(len(x)), polynomial_like(kernel)
    for rung, (power, radius) in enumerate(rungs):
        next_fit, next_own = rough_fits(bins, stand_in, power + 1, radius)
        loss = precision * ((bins.y - next_fit) ** 2 - (bins.y - fit) ** 2)
        risk = _sum_nearby(x, loss + _PENALTY * (next_own - own), radius)
        taken = expit(-risk / _SOFTNESS) if rung else np.ones(len(x))
        fit, own = fit + taken * (next_fit - fit), own + taken * (next_own - own)
        shares[:rung] *= 1 - taken
        shares[rung] = taken
    shares[shares < _LEAST_SHARE] = 0
    used = np.flatnonzero(shares.any(axis=1))
    smoothers = [
        Smoother(Line(points, kernel, all_terms([0], power)), radius, cautious=True)
        for power, radius in (rungs[rung] for rung in used)
    ]
    return Blend(smoothers, x, shares[used] / shares.sum(axis=0))


def _noise(points: Points) -> FloatArray:
    """The variance of a row, from how far each point lies off the line between its neighbours."""
    x, y, variance = points.x[:, 0], points.y, 1 / points.weight
    left = (x[2:] - x[1:-1]) / (x[2:] - x[:-2])
    off = left * y[:-2] + (1 - left) * y[2:] - y[1:-1]
    size = left**2 * variance[:-2] + (1 - left) ** 2 * variance[2:] + variance[1:-1]
    squares = points.scatter + np.pad(off**2 / size, 1, mode="edge")
    return np.maximum(fit_noise([x], squares, points.spare + 1).at([x])[0], 1e-18)


def _sum_nearby(x: FloatArray, values: FloatArray, radius: float) -> FloatArray:
    """Sums under a triangle. They are a local mean over its leverage, which is 1 / total weight."""
    data = x, np.ones(len(x)), np.clip(values, -1e9, 1e9)
    table = sliding_fits(data, x, np.array([radius]), KERNELS["triangular"], 1, limit=ROUGH)
    return table[:, 0] / table[:, 1]
