"""A bandwidth that varies along one column: the pilot's blend, of exact fits."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from biasvar.numerics.arrays import BoolArray, FloatArray, IntArray
from biasvar.numerics.local.bandwidth.pilot import fit_pilot
from biasvar.numerics.local.bandwidth.search import binned
from biasvar.numerics.local.solvers.kernels import Kernel, polynomial_like
from biasvar.numerics.local.solvers.line import Line
from biasvar.numerics.local.solvers.points import Points
from biasvar.numerics.local.solvers.smoother import Smoother
from biasvar.numerics.local.solvers.terms import all_terms

FEWEST_POINTS = 8
_BINS = 10_000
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


def adaptive_blend(
    points: Points, kernel: Kernel, degree: int, least_bins: int, eager: bool = False
) -> Blend:
    count = max(_BINS, least_bins)
    bins = points.standardized()
    bins = bins if 3 * count >= len(bins) else binned(bins, count)
    pilot = fit_pilot(bins, polynomial_like(kernel), degree, eager=eager)
    shares = np.where(pilot.shares < _LEAST_SHARE, 0, pilot.shares)
    used = np.flatnonzero(shares.any(axis=1))
    smoothers = [
        Smoother(Line(points, kernel, all_terms([0], power)), radius, cautious=True)
        for power, radius in (pilot.rungs[rung] for rung in used)
    ]
    return Blend(smoothers, bins.x[:, 0], shares[used] / shares.sum(axis=0))
