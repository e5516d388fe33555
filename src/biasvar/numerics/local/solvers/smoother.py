"""A local regression at one setting, and the rule for neighbourhoods that are too thin."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from biasvar.numerics.arrays import BoolArray, FloatArray
from biasvar.numerics.local.solvers.cloud import Cloud
from biasvar.numerics.local.solvers.direct import direct_fits, direct_weights
from biasvar.numerics.local.solvers.line import Line
from biasvar.numerics.local.solvers.points import Points
from biasvar.numerics.local.solvers.terms import all_terms, estimable

_ONE_ROW = 1 + 1e-6  # the leverage of a row that is fitted by itself alone, with rounding
_ANY = float(np.finfo(float).max)


@dataclass(frozen=True)
class Smoother:
    """`radius` is in the space's units. With `span`, it is only the least radius.

    `span` holds the training rows and how many of them a neighbourhood reaches to. A `cautious`
    smoother also calls a neighbourhood thin if its fit would be noisier than a single row.
    """

    space: Line | Cloud
    radius: float
    span: tuple[FloatArray, int] | None = None
    cautious: bool = False

    @property
    def points(self) -> Points:
        return self.space.points

    def fits(
        self, at: FloatArray, gradient: bool = False, noise: FloatArray | None = None
    ) -> FloatArray:
        """A row for each `at`: the fit, its leverage, and its slopes or (given noise) variance."""
        table = self.settle(self.space.scaled(at), gradient, noise)[0]
        if gradient:
            table[:, 2:] /= self.space.scale
        return table

    def radii(self, at: FloatArray) -> FloatArray:
        """The radius that is used at each point, in each column's own units."""
        radius = self.settle(self.space.scaled(at))[1]
        return np.broadcast_to(radius, len(at))[:, None] * self.space.scale

    def widened(self, at: FloatArray) -> BoolArray:
        at = self.space.scaled(at)
        return np.broadcast_to(self.settle(at)[1] > self._asked(at), len(at))

    def weights(self, at: FloatArray) -> FloatArray:
        at = self.space.scaled(at)
        return direct_weights(self.space, at, np.broadcast_to(self.settle(at)[1], len(at)))

    def on(self, points: Points) -> Smoother:
        """The same setting on the same x, with other weights or another y."""
        return replace(self, space=replace(self.space, points=points))

    def corrected(self) -> Smoother:
        """The fit less an estimate of its bias, which is a fit of higher degree."""
        terms, columns = self.space.terms, self.curved_columns()
        degree = len(terms[-1])
        # In the interior an odd degree has the same bias as the even one below it.
        higher = 2 if degree < 2 else 4 if self.points.x.shape[1] == 1 else 3
        terms = tuple(sorted({*terms, *all_terms(columns, higher)}, key=lambda t: (len(t), t)))
        terms = max(estimable(terms, self.points.x), self.space.terms, key=len)
        return replace(self, space=replace(self.space, terms=terms), cautious=True)

    def curved_columns(self) -> Sequence[int]:
        """The columns along which the truth may bend: all of a few, or the narrowest of many."""
        extent = np.ptp(self.space.columns, axis=1)
        widest = np.argsort(-extent, kind="stable")[:8]
        local = extent[widest] > 0.1 * self.radius
        return sorted(widest[local | (len(extent) <= 3)].tolist())

    def _asked(self, at: FloatArray) -> FloatArray:
        if self.span is None:
            return np.array([self.radius])
        rows, count = self.span
        return np.maximum(self.space.distance_to(at, count, self.space.scaled(rows)), self.radius)

    def settle(
        self, at: FloatArray, gradient: bool = False, noise: FloatArray | None = None
    ) -> tuple[FloatArray, FloatArray]:
        """Fit, widen where the neighbourhood is thin, and return the table and the radii."""
        space, radius = self.space, self._asked(at)
        table = space.fits(at, radius, gradient, noise)
        thin = np.flatnonzero(table[:, 1] > (_ONE_ROW if self.cautious else _ANY))
        if not len(thin):
            return table, radius
        radius = np.array(np.broadcast_to(radius, len(at)))
        corners = at[thin] - space.columns.min(axis=1), space.columns.max(axis=1) - at[thin]
        everything = 4 * np.maximum(*corners).sum(axis=1)  # beyond this, weights are all but equal
        needed = space.distance_to(at[thin], len(space.terms))
        step = np.maximum(radius[thin], needed / 4)
        going = radius[thin] < everything
        while len(rows := thin[going]):
            radius[rows] = (needed + step)[going]
            table[rows] = space.fits(at[rows], radius[rows], gradient, noise)
            going &= (table[thin, 1] > _ONE_ROW) & (radius[thin] < everything)
            step *= 2
        if len(rows := thin[np.isnan(table[thin, 0])]):  # fit the terms that can be fitted
            table[rows] = direct_fits(space, at[rows], radius[rows], gradient, noise)
        return table, radius
