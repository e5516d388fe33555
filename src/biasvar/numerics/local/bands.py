"""Bands that allow for smoothing bias and for uneven noise.

The band is built around the fit less its estimated bias, with the variance of that difference
(the robust bias correction of Calonico, Cattaneo and Farrell), and stretched to hold the fit.
"""

from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np
from scipy.special import stdtrit

from biasvar.errors import InputError
from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.local.bandwidth.adaptive import FEWEST_POINTS, Blend, Curve, adaptive_blend
from biasvar.numerics.local.bandwidth.noise import Noise, fit_noise
from biasvar.numerics.local.solvers.kernels import KERNELS

_OUTWARD = np.array([-1.0, 1.0])


@dataclass(frozen=True)
class Bands:
    """`looks` is how many independent tests would stray as far as the whole curve does."""

    curve: Curve
    corrected: Curve
    noise: Noise
    noise_of_points: FloatArray
    looks: float

    @classmethod
    def of(cls, curve: Curve) -> Bands:
        points = curve.points
        fit, leverage, variance = curve.fits(points.x, noise=1 / points.weight).T
        own = points.own_shares(leverage)
        freedom = points.spare + np.maximum(1 - 2 * own + points.weight * variance, 0)
        if freedom.sum() < 0.1:
            raise InputError(
                "The fit passes through every row, so the noise cannot be measured. "
                "Use a wider bandwidth, a lower degree or more rows."
            )
        # Whether a heavier row is also a more precise one is learnt like any other column.
        columns = [*points.x.T, points.weight / (1 + points.spare)]
        squares = points.scatter + points.weight * (points.y - fit) ** 2
        noise = fit_noise(columns, squares, freedom)
        corrected = curve.corrected()
        # By the tube formula, each degree of freedom is worth about three looks a dimension.
        leverage = corrected.fits(points.x, noise=1 / points.weight)[:, 1]
        parameters = points.own_shares(leverage).sum()
        looks = parameters * 3.0 ** max(len(curve.curved_columns()), 1)
        # A run of zeros does not show that the noise is none, so one step of y is added to each
        # estimate, as in Agresti and Coull's interval. For a continuous y that is nothing.
        variances, counts = noise.at(columns)
        steps = np.diff(np.unique(points.y))
        unseen = np.minimum(steps.min() ** 2 / counts, noise.level) if len(steps) else 0.0
        return cls(curve, corrected, noise, (variances + unseen) / points.weight, looks)

    def at(self, at: FloatArray, level: float, kind: str) -> FloatArray:
        """The low and the high end, side by side."""
        tail = (1 - level) / 2 / (self.looks if kind == "simultaneous" else 1)
        curves: list[Curve] = [self.corrected]
        # A bias that is small beside the average noise can be large where the noise is least.
        if kind != "new" and 0 in self.noise.factors and self._blend:
            local = _narrowed(self._blend, 2).corrected()
            curves = [*curves, local] if kind == "simultaneous" else [local]
        ends = reduce(_hull, (self._ends(curve, at, tail, kind == "new") for curve in curves))
        if kind == "simultaneous" and self._blend:
            knots, sharpness, closer = _sharp_places(self._blend)
            share = np.interp(at[:, 0], knots, sharpness)
            rows = np.flatnonzero(share)
            further = (self._ends(closer, at[rows], tail, False) - ends[rows]) * _OUTWARD
            ends[rows] += share[rows, None] * np.maximum(further, 0) * _OUTWARD
        return _hull(ends, self.curve.fits(at)[:, :1])

    @cached_property
    def _blend(self) -> Blend | None:
        """In one column, a fit whose bandwidth suits each place."""
        points = self.curve.points
        if points.x.shape[1] > 1 or len(points) < FEWEST_POINTS:
            return None
        return adaptive_blend(points, KERNELS["epanechnikov"], 1, 0, eager=True)

    def _ends(self, curve: Curve, at: FloatArray, tail: float, new: bool) -> FloatArray:
        if not len(at):
            return np.empty((0, 2))
        centre, _, variance = curve.fits(at, noise=self.noise_of_points).T
        weight = curve.points.weight.sum() / (len(curve.points) + curve.points.spare.sum())
        noise, freedom = self.noise.at([*at.T, np.full(len(at), weight)])
        # The quantile is slow to compute, and its logarithm is smooth in 1 / freedom.
        doubts = np.linspace(1 / freedom.max(), 1 / freedom.min(), 33)
        quantile = np.exp(np.interp(1 / freedom, doubts, np.log(-stdtrit(1 / doubts, tail))))
        half = quantile * np.sqrt(variance + new * noise / weight)
        return np.asarray(centre[:, None] + half[:, None] * _OUTWARD)


def _hull(first: FloatArray, second: FloatArray) -> FloatArray:
    """The narrowest ends that hold both."""
    return np.asarray(np.maximum(first * _OUTWARD, second * _OUTWARD) * _OUTWARD)


def _sharp_places(blend: Blend) -> tuple[FloatArray, FloatArray, Blend]:
    """Where one column's curve turns too fast for its bias to be estimated, from 0 to 1.

    One such place would lose the whole curve, so there the band also holds a narrower fit's.
    """
    inverse = np.array([1 / smoother.radius for smoother in blend.smoothers]) @ blend.shares
    sharpness = np.clip(np.log2(inverse / np.median(inverse)) - 0.5, 0, 1)
    return blend.knots, sharpness, _narrowed(blend, 4)


def _narrowed(blend: Blend, factor: float) -> Blend:
    """Undersmooth, which gives up some width for less bias."""
    closer = [replace(smoother, radius=smoother.radius / factor) for smoother in blend.smoothers]
    return replace(blend, smoothers=closer)
