"""From a user's setting and rows to a fitted curve, and its answers in the user's row order."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.local.bands import Bands
from biasvar.numerics.local.bandwidth.adaptive import FEWEST_POINTS, Curve, adaptive_blend
from biasvar.numerics.local.bandwidth.search import Search, search_line
from biasvar.numerics.local.bandwidth.search_columns import search_columns
from biasvar.numerics.local.robust import robust_fit
from biasvar.numerics.local.solvers.cloud import Cloud
from biasvar.numerics.local.solvers.kernels import Kernel, polynomial_like
from biasvar.numerics.local.solvers.line import Line
from biasvar.numerics.local.solvers.points import Points, SortedRows
from biasvar.numerics.local.solvers.smoother import Smoother
from biasvar.numerics.local.solvers.sorting import gathered
from biasvar.numerics.local.solvers.terms import all_terms, estimable


@dataclass(frozen=True)
class LocalSetting:
    """`owners` gives, for each column of x, the user's column that it stands for."""

    bandwidth: FloatArray | Literal["auto", "adaptive"]
    span: float | None
    degree: int
    kernel: Kernel
    robust: bool
    owners: Sequence[int]


class Fitted:
    def __init__(
        self, setting: LocalSetting, x: FloatArray, y: FloatArray, weight: FloatArray | None
    ) -> None:
        """Every weight is positive."""
        self.setting, self.x, self.rows = setting, np.array(x), SortedRows.of(x)
        self.searches: list[Search] = []
        y = gathered(y, self.rows.order)
        self.weight = None if weight is None else gathered(weight, self.rows.order)
        self.robustness: FloatArray | None = None
        if setting.robust:
            searches = setting.span is None and isinstance(setting.bandwidth, str)
            self.curve, self.robustness, self.tamed = robust_fit(
                self._choose, searches, self.rows, y, self.weight
            )
        else:
            self.tamed = self.rows.merged(y, self.weight)
            self.curve = self._choose(self.tamed)

    def each(self, x: FloatArray, answer: Callable[[FloatArray], Any]) -> FloatArray:
        """Answer once for each distinct row, in sorted order, and return it in the order of x."""
        same = x.shape == self.x.shape and x[-1, 0] == self.x[-1, 0] and (x == self.x).all()
        rows = self.rows if same else SortedRows.of(x)
        return rows.unsorted(answer(rows.distinct))

    def moments(self, x: FloatArray, mean: FloatArray, variance: FloatArray) -> FloatArray:
        """The fit's mean and variance at each x, had the training y had these, independently."""
        rows, shares = self.rows, self._shares()
        points = replace(self.curve.points, y=rows.summed(shares * mean[rows.order]))
        curve, noise = self.curve.on(points), rows.summed(shares**2 * variance[rows.order])
        return self.each(x, lambda at: curve.fits(at, noise=noise)[:, ::2])

    @cached_property
    def bands(self) -> Bands:
        curve = self.curve.on(self.tamed)
        if self.setting.span is None and isinstance(self.setting.bandwidth, str):
            return Bands.of(curve)
        # A fit much wider than the data asks for has more bias than a fit as wide can estimate.
        chooser = copy(self)
        chooser.setting = replace(self.setting, bandwidth="auto", span=None)
        closer = chooser._choose(self.tamed)
        if _freedom(closer) < 1.3 * _freedom(curve):
            return Bands.of(curve)
        return replace(Bands.of(closer), curve=curve)

    @property
    def bandwidth(self) -> FloatArray:
        """One radius a column, or a row of them for each training row if they vary."""
        varies = self.setting.span is not None or str(self.setting.bandwidth) == "adaptive"
        return self.each(self.x, self.curve.radii) if varies else self.radii

    @cached_property
    def freedom(self) -> float:
        return _freedom(self.curve)

    def weights(self, x: FloatArray) -> FloatArray:
        """The matrix that turns the training y into the fits at x."""
        rows = self.rows
        return rows.unsorted(self.each(x, self.curve.weights).T).T * rows.restored(self._shares())

    def _shares(self) -> FloatArray:
        """Each sorted row's share in the y of its point."""
        points = self.curve.points
        share = np.ones(len(self.x)) if self.weight is None else self.weight
        share = share if self.robustness is None else share * self.robustness
        total = self.rows.repeated(points.weight) * points.unit
        return share / np.where(total > 0, total, 1)

    def _choose(self, points: Points) -> Curve:
        setting, width = self.setting, points.x.shape[1]
        terms = estimable(all_terms(range(width), setting.degree), points.x)
        span, cautious = None, False
        if setting.span is not None:
            span = self.rows.x, rows_in_span(setting.span, len(self.x))
            radii = _typical_spreads(self.rows.x, setting.owners) if width > 1 else np.ones(1)
        elif isinstance(setting.bandwidth, str):
            stand_in, cautious = polynomial_like(setting.kernel), True
            if width > 1:
                self.searches = search_columns(points, stand_in, terms, setting.owners)
            else:
                search, bins = search_line(points, stand_in, len(terms))
                self.searches = [search]
                if setting.bandwidth == "adaptive" and len(points) >= FEWEST_POINTS:
                    fixed = search.chosen
                    return adaptive_blend(points, setting.kernel, setting.degree, bins, fixed)
            radii = np.array([self.searches[owner].chosen for owner in setting.owners])
        else:
            radii = setting.bandwidth
        self.radii = radii
        if width > 1:
            # A radius far past the range has the same effect, and does not underflow its terms.
            scale = np.minimum(radii, 1e12 * np.maximum(np.ptp(points.x, axis=0), radii * 1e-30))
            cloud = Cloud(points, setting.kernel, terms, scale)
            return Smoother(cloud, 1e-12 if span else 1.0, span, cautious)
        if span:  # ties alone can fill a span, which then has no width
            radii = 1e-9 * np.diff(points.x[:, 0]).min(initial=1e9, keepdims=True)
        return Smoother(Line(points, setting.kernel, terms), float(radii[0]), span, cautious)


def rows_in_span(span: float, rows: int) -> int:
    return max(1, int(span * rows + 1e-5))


def _freedom(curve: Curve) -> float:
    return float(curve.points.own_shares(curve.fits(curve.points.x)[:, 1]).sum())


def _typical_spreads(x: FloatArray, owners: Sequence[int]) -> FloatArray:
    """Each column's standard deviation without its outer tenths, as in R's `loess`."""
    cut = int(np.ceil(0.1 * len(x))) if len(x) > 3 else 0
    core = np.sort(x.T)[:, cut : len(x) - cut]
    spread = (core - core[:, :1]).std(axis=1, ddof=int(len(x) > 1))
    spread = np.where(spread > 0, spread, (x - x[0]).std(axis=0))
    numeric = np.bincount(owners)[list(owners)] == 1
    return np.where((spread > 0) & numeric, spread, 1.0)
