"""A pilot estimate of one column's curve: a blend of fits at a ladder of bandwidths.

From the narrowest up, each fit takes over from the blend so far, to the degree that its estimated
risk nearby is lower. Blending is far steadier than picking one bandwidth at each point.
`benchmarks/accuracy/models/local_tuning.py` compares the constants with others.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.local.bandwidth.noise import fit_noise, floored, tempered_precision
from biasvar.numerics.local.solvers.kernels import KERNELS, PolynomialKernel
from biasvar.numerics.local.solvers.points import Points
from biasvar.numerics.local.solvers.sliding import ROUGH, sliding_fits

WIDE = 100.0  # times a column's range: a bandwidth that leaves the column no say in the weights
_STEP = 2.0
_MOST_STEPS = 48
_PENALTY = 3.0  # Mallows's is 2, but a choice made everywhere has many chances to err
_ERRORS = 4.0  # standard errors that are added to an estimate of the variance
_SOFTNESS = 2.0
_MOST_EXCESS = 100.0  # a squared residual this many times the variance is signal


@dataclass(frozen=True)
class Pilot:
    """A rung is a degree and a radius. `shares` has a row for each, and a column for each point.

    `own` is each point's share in its own fit, and `relative` its variance over the mean `noise`.
    """

    rungs: list[tuple[int, float]]
    shares: FloatArray
    fit: FloatArray
    own: FloatArray
    noise: float
    relative: FloatArray


def fit_pilot(
    points: Points,
    kernel: PolynomialKernel,
    degree: int,
    *,
    precise: bool = False,
    eager: bool = False,
) -> Pilot:
    """The points are standardized, and at least two.

    With `precise`, the global fit weighs them by their estimated precision. An `eager` pilot also
    follows features that rest on a row or two.
    """
    x, (noise, freedom) = points.x[:, 0], _noise(points)
    level = float(noise.mean())
    relative = noise / level
    upper, say = relative * (1 + _ERRORS * np.sqrt(2 / freedom)), tempered_precision(relative)
    spread = say * floored(relative)  # the size of the chance in each point's term of the risk
    # A parabola follows a peak at a much wider bandwidth. The last rung is the plain global fit.
    curved = 2 if degree == 1 else degree
    radii = ladder(points, min(curved + 1, len(x) - 1), _STEP)
    rungs = [*((curved, radius) for radius in radii.tolist()), (degree, WIDE * (x[-1] - x[0]))]
    last = replace(points, weight=points.weight / floored(relative)) if precise else points
    shares = np.zeros((len(rungs), len(x)))
    fit, own = points.y, np.ones(len(x))
    for rung, (power, radius) in enumerate(rungs):
        weighted = last if rung == len(radii) else points
        next_fit, next_own = rough_fits(weighted, kernel, power + 1, radius)
        before, after = (points.weight * (points.y - each) ** 2 / level for each in (fit, next_fit))
        # Mallows's Cp, with each leverage charged at its own point's variance. That estimate is
        # low just where neighbours err alike, so the point's own residuals can raise it.
        seen = seen_noise(points, next_fit, level, relative)
        charge = np.maximum(_PENALTY * upper, 0 if eager else 2 * seen)
        mean, leverage = _mean_nearby(x, say, after - before + charge * (next_own - own), radius)
        risk = mean / leverage  # the weighted sum, since the leverage is 1 / total weight
        scale = _mean_nearby(x, spread, spread, radius)[0]
        taken = expit(-risk / (_SOFTNESS * scale)) if rung else np.ones(len(x))
        fit, own = fit + taken * (next_fit - fit), own + taken * (next_own - own)
        shares[:rung] *= 1 - taken
        shares[rung] = taken
    return Pilot(rungs, shares, fit, own, level, relative)


def seen_noise(points: Points, fit: FloatArray, level: float, relative: FloatArray) -> FloatArray:
    """The variance that each point's own residuals show, over the mean `level`."""
    squares = points.weight * (points.y - fit) ** 2 + points.scatter
    return np.minimum(squares / level / (1 + points.spare), _MOST_EXCESS * floored(relative))


def rough_fits(
    points: Points, kernel: PolynomialKernel, size: int, radius: float, rows: int = 0
) -> tuple[FloatArray, FloatArray]:
    """The fit at each point, and its own share in it. A thin one is fitted by itself alone."""
    x = points.x[:, 0]
    data = x, points.weight, points.y
    table = sliding_fits(data, x, np.array([radius]), kernel, size, limit=ROUGH, rows=rows)
    own = points.own_shares(table[:, 1])
    return np.where(own < 1, table[:, 0], points.y), own


def ladder(points: Points, size: int, step: float) -> FloatArray:
    """Bandwidths from about the narrowest that smooths at all, up to four times the range."""
    x = points.x[:, 0]
    if len(x) <= size:
        return np.empty(0)
    spans = x[size:] - x[:-size]
    # Just over half, so that on an even grid the narrowest fit is determined, and is not widened.
    least = 0.51 * np.partition(spans, len(spans) // 4)[len(spans) // 4]
    ratio = np.log(4 * (x[-1] - x[0])) - np.log(least)
    return np.asarray(
        least * np.exp(np.linspace(0, ratio, min(2 + int(ratio / np.log(step)), _MOST_STEPS)))
    )


def _noise(points: Points) -> tuple[FloatArray, FloatArray]:
    """Each point's weight times the variance of its y, and that estimate's degrees of freedom.

    It comes from tied rows, or else from how far the point lies off its neighbours' line.
    """
    x, y, heavy = points.x[:, 0], points.y, points.weight / (1 + points.spare)
    left = (x[2:] - x[1:-1]) / (x[2:] - x[:-2])
    off = (left * y[:-2] + (1 - left) * y[2:] - y[1:-1]) ** 2 + 1e-18
    # A heavier row may be more precise, or may only count for more. The likelier reading is taken.
    readings = []
    for factor in (np.ones(len(x)), heavy / heavy.mean()):
        variance = factor / points.weight
        size = left**2 * variance[:-2] + (1 - left) ** 2 * variance[2:] + variance[1:-1]
        apart = np.pad(off / size, 1, mode="edge") if len(off) else np.full(len(x), 1e-18)
        readings.append((np.log(size * apart.mean()).sum(), factor, apart))
    _, factor, apart = min(readings, key=lambda reading: reading[0])
    squares = np.where(points.spare > 0, points.scatter / factor, apart)
    noise, freedom = fit_noise([x], squares, np.maximum(points.spare, 1)).at([x])
    return np.maximum(noise, 1e-18) * factor, freedom


def _mean_nearby(
    x: FloatArray, weight: FloatArray, values: FloatArray, radius: float
) -> FloatArray:
    """Weighted means under a triangle, above their leverages."""
    data = x, weight, np.clip(values, -1e9, 1e9)
    return sliding_fits(data, x, np.array([radius]), KERNELS["triangular"], 1, limit=ROUGH).T
