"""Bands that allow for smoothing bias and for uneven noise.

The band is built around the fit less its estimated bias, with the variance of that difference
(the robust bias correction of Calonico, Cattaneo and Farrell), and stretched to hold the fit.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import stdtrit

from biasvar.errors import InputError
from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.local.noise import Noise, fit_noise

if TYPE_CHECKING:
    from biasvar.numerics.local.fitted import Curve


@dataclass(frozen=True)
class Bands:
    """`looks` is how many independent tests would stray as far as the whole curve does."""

    curve: "Curve"
    corrected: "Curve"
    noise: Noise
    noise_of_points: FloatArray
    looks: float

    @classmethod
    def of(cls, curve: "Curve") -> "Bands":
        points = curve.points
        fit, leverage, variance = curve.fits(points.x, noise=1 / points.weight).T
        own = np.minimum(points.weight * leverage, 1.0)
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
        parameters = np.minimum(points.weight * corrected.fits(points.x)[:, 1], 1.0).sum()
        looks = parameters * 3.0 ** max(len(curve.curved_columns()), 1)
        return cls(curve, corrected, noise, noise.at(columns)[0] / points.weight, looks)

    def at(self, at: FloatArray, level: float, kind: str) -> FloatArray:
        """The low and the high end, side by side."""
        fit = self.curve.fits(at)[:, 0]
        centre, _, variance = self.corrected.fits(at, noise=self.noise_of_points).T
        points = self.curve.points
        weight = points.weight.sum() / (len(points) + points.spare.sum())
        noise, freedom = self.noise.at([*at.T, np.full(len(at), weight)])
        if kind == "new":
            variance = variance + noise / weight
        tail = (1 - level) / 2 / (self.looks if kind == "simultaneous" else 1)
        # The quantile is slow to compute, and its logarithm is smooth in 1 / freedom.
        doubts = np.linspace(1 / freedom.max(), 1 / freedom.min(), 33)
        quantile = np.exp(np.interp(1 / freedom, doubts, np.log(-stdtrit(1 / doubts, tail))))
        half = quantile * np.sqrt(variance)
        return np.column_stack([np.minimum(centre - half, fit), np.maximum(centre + half, fit)])
