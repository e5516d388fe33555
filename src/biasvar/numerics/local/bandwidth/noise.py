"""Uneven noise: a variance that is a product of smooth factors, one for each column."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from biasvar.numerics.arrays import FloatArray

_GROUPS = 1024
_LEAST_FREEDOM = 8.0
_PENALTY = 4.0  # twice AIC's, since squared residuals have long tails
_FLOOR = 0.1  # of the mean variance
_POWER = 0.65


@dataclass(frozen=True)
class NoiseFactor:
    """A multiple of the variance along one column, and its estimate's degrees of freedom."""

    knots: FloatArray
    values: FloatArray
    freedom: FloatArray


@dataclass(frozen=True)
class Noise:
    level: float
    freedom: float
    factors: dict[int, NoiseFactor]

    def at(self, columns: Sequence[FloatArray]) -> tuple[FloatArray, FloatArray]:
        """The variance, and the degrees of freedom of its estimate."""
        variance = np.full(len(columns[0]), self.level)
        doubt = np.full(len(columns[0]), 0.0 if self.factors else 1 / self.freedom)
        for index, factor in self.factors.items():
            variance *= np.interp(columns[index], factor.knots, factor.values)
            doubt += 1 / np.interp(columns[index], factor.knots, factor.freedom)
        return variance, 1 / doubt


def floored(relative: FloatArray) -> FloatArray:
    """Variances over their mean, raised because a run of zeros is not free of noise."""
    return relative + _FLOOR


def tempered_precision(relative: FloatArray) -> FloatArray:
    """Weights in a risk. With equal ones the noisiest rows decide; with precision, have no say."""
    return np.asarray(floored(relative) ** -_POWER)


def fit_noise(columns: Sequence[FloatArray], squares: FloatArray, freedom: FloatArray) -> Noise:
    """Fit squared residuals, each of expectation `freedom` times the variance there."""
    level = float(squares.sum() / freedom.sum())
    factors = {}
    if level > 0:
        squares = squares / level
        gains = [_factor(column, squares, freedom)[0] for column in columns]
        for index in np.argsort(gains)[::-1][: np.count_nonzero(gains)].tolist():
            if factor := _factor(columns[index], squares, freedom)[1]:
                factors[index] = factor
                squares = squares / np.interp(columns[index], factor.knots, factor.values)
    return Noise(level, float(freedom.sum()), factors)


def _factor(
    column: FloatArray, squares: FloatArray, freedom: FloatArray
) -> tuple[float, NoiseFactor | None]:
    """The moving average along a column that most lowers the penalised deviance, if any does."""
    edges = np.unique(np.sort(column)[:: -(-len(column) // _GROUPS)])
    group = np.searchsorted(edges, column, side="right") - 1
    knots = edges + np.bincount(group, column - edges[group]) / np.bincount(group)
    sums = np.stack([np.bincount(group, squares), np.bincount(group, freedom)])
    constant = sums[1].sum() * (1 + np.log(sums[0].sum() / sums[1].sum())) + 2 * _PENALTY
    best: tuple[float, NoiseFactor | None] = 0.0, None
    for half in np.unique(np.geomspace(1, len(edges), 14).astype(int) - 1).tolist():
        width = 2 * half + 1
        padded = np.pad(sums, ((0, 0), (half, half)))
        for _ in range(2):  # two boxes make a triangle, whose peak is scaled to 1
            padded = uniform_filter1d(padded, width, mode="constant")
        near, held = width * padded[:, half : half + len(edges)]
        if held.min() < _LEAST_FREEDOM:
            continue
        values = np.maximum(near / held, 1e-9)
        deviance = sums[1] @ np.log(values) + (sums[0] / values + _PENALTY * sums[1] / held).sum()
        if constant - deviance > best[0]:
            best = constant - deviance, NoiseFactor(knots, values, held * (1.5 if half else 1.0))
    return best
