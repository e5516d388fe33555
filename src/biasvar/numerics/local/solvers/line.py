"""Local fits in one column. Every `at` is sorted."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.numerics.local.solvers.direct import BATCH, direct_fits
from biasvar.numerics.local.solvers.kernels import Kernel, PolynomialKernel
from biasvar.numerics.local.solvers.points import Points
from biasvar.numerics.local.solvers.sliding import BAND, DOUBLED, EXACT, sliding_fits
from biasvar.numerics.local.solvers.terms import LocalTerms

_FEW_PAIRS = 2_000_000  # fitted row by row sooner than doubled precision is compiled


@dataclass(frozen=True)
class Line:
    points: Points
    kernel: Kernel
    terms: LocalTerms

    @property
    def columns(self) -> FloatArray:
        return self.points.x.T

    @property
    def scale(self) -> FloatArray:
        return np.ones(1)

    def scaled(self, at: FloatArray) -> FloatArray:
        return at  # differences of the user's own numbers are exact

    def fits(
        self, at: FloatArray, radius: FloatArray, gradient: bool, noise: FloatArray | None
    ) -> FloatArray:
        """A table like that of `direct_fits`, by the fastest way that is accurate at each point."""
        radii = np.broadcast_to(radius, len(at))
        if not isinstance(self.kernel, PolynomialKernel):
            return direct_fits(self, at, radii, gradient, noise)
        data = self.columns[0], self.points.weight, self.points.y
        model = self.kernel, len(self.terms)
        asked: Any = {"gradient": gradient, "noise": noise}
        table = sliding_fits(
            data, at[:, 0], radius, *model, **asked, limit=EXACT if noise is None else BAND
        )
        if len(rough := np.flatnonzero(np.isnan(table[:, 1]))):
            at, radii = at[rough], radii[rough]
            if self._windows(at, radii)[1].sum() <= _FEW_PAIRS:
                again = direct_fits(self, at, radii, gradient, noise)
            else:
                again = sliding_fits(data, at[:, 0], radii, *model, **asked, limit=DOUBLED)
                again[np.isnan(again[:, 1]), :2] = np.nan, np.inf
            table[rough] = again
        return table

    def neighbours(self, at: FloatArray, radius: FloatArray) -> Iterator[tuple[IntArray, IntArray]]:
        starts, sizes = self._windows(at, radius)
        by_size = np.argsort(-sizes)
        while len(by_size):
            size = sizes[by_size[0]]
            rows, by_size = np.split(by_size, [1 + BATCH // (size * len(self.terms))])
            yield rows, np.minimum(starts[rows], len(self.points) - size)[:, None] + np.arange(size)

    def distance_to(self, at: FloatArray, count: int, rows: FloatArray | None = None) -> FloatArray:
        """How far it is to the `count`-th nearest of these sorted rows, or else of the points."""
        x, point = (self.points.x if rows is None else rows)[:, 0], at[:, 0]
        middles = x[:-count] - x[0] + 0.5 * (x[count:] - x[:-count])
        first = np.searchsorted(middles, point - x[0])
        return np.asarray(np.maximum(point - x[first], x[first + count - 1] - point))

    def _windows(self, at: FloatArray, radius: FloatArray) -> tuple[IntArray, IntArray]:
        starts = np.searchsorted(self.columns[0], at[:, 0] - radius)
        stops = np.searchsorted(self.columns[0], at[:, 0] + radius, side="right")
        return starts, np.maximum(stops - starts, 1)
