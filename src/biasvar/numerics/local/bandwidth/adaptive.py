"""A bandwidth that varies along one column: the pilot's blend, of exact fits."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from biasvar.numerics.arrays import BoolArray, FloatArray, IntArray
from biasvar.numerics.local.bandwidth.pilot import Pilot, fit_pilot, rough_fits, seen_noise
from biasvar.numerics.local.bandwidth.search import binned
from biasvar.numerics.local.solvers.kernels import Kernel, polynomial_like
from biasvar.numerics.local.solvers.line import Line
from biasvar.numerics.local.solvers.points import Points
from biasvar.numerics.local.solvers.smoother import Smoother
from biasvar.numerics.local.solvers.terms import all_terms

FEWEST_POINTS = 8
_BINS = 10_000
_LEAST_SHARE = 1e-3
_PENALTY = 3.0  # Mallows's is 2, but the pilot's leverage does not count its own choices
_ERRORS = 1.5  # standard errors that are taken off the pilot's share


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

    def on(self, points: Points) -> Blend:
        return replace(self, smoothers=[smoother.on(points) for smoother in self.smoothers])

    def corrected(self) -> Blend:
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
    points: Points,
    kernel: Kernel,
    degree: int,
    least_bins: int,
    fixed: float | None = None,
    eager: bool = False,
) -> Blend:
    """The fit at a `fixed` radius keeps the share that the pilot does not clearly earn."""
    count = max(_BINS, least_bins)
    bins = points.standardized()
    bins = bins if 3 * count >= len(bins) else binned(bins, count)
    stand_in = polynomial_like(kernel)
    pilot = fit_pilot(bins, stand_in, degree, eager=eager)
    rungs, shares = pilot.rungs, pilot.shares
    if fixed is not None:
        earned = _earned_share(bins, pilot, *rough_fits(bins, stand_in, degree + 1, fixed))
        rungs = [*rungs, (degree, fixed)]
        shares = np.vstack([earned * shares, np.full(len(bins), 1 - earned)])
    shares = np.where(shares < _LEAST_SHARE, 0, shares)
    used = np.flatnonzero(shares.any(axis=1))
    smoothers = [
        Smoother(Line(points, kernel, all_terms([0], power)), radius, cautious=True)
        for power, radius in (rungs[rung] for rung in used)
    ]
    return Blend(smoothers, bins.x[:, 0], shares[used] / shares.sum(axis=0))


def _earned_share(points: Points, pilot: Pilot, fit: FloatArray, own: FloatArray) -> float:
    """The s of least Mallows's Cp for fit + s (pilot − fit), less some standard errors.

    The pilot chooses anew at each place, so somewhere it may follow a few noisy rows that err
    alike. A gain that rests on so few rows has a standard error as large as itself.
    """
    step, weight = pilot.fit - fit, points.weight / pilot.noise
    variance = np.maximum(pilot.relative, seen_noise(points, fit, pilot.noise, pilot.relative))
    gain = (weight * step) @ (points.y - fit) - _PENALTY / 2 * variance @ (pilot.own - own)
    gain -= _ERRORS * np.sqrt((weight * variance) @ step**2)
    return float(np.clip(gain / (weight @ step**2 or np.inf), 0, 1))
