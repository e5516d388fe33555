"""Choose one column's bandwidth: the one whose fit lies nearest to a pilot estimate.

A fit's expected loss is its squared distance from the curve's expectation, plus a constant. That
is far steadier than a criterion on the residuals, which a few noisy rows can decide.
"""

from dataclasses import dataclass

import numpy as np

from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.local.bandwidth.pilot import WIDE, fit_pilot, ladder, rough_fits
from biasvar.numerics.local.solvers.kernels import PolynomialKernel
from biasvar.numerics.local.solvers.points import Points

_BINS = 400
_POINTS_A_PARAMETER = 12  # with fewer, bins would blur the fit
_STEP = 1.6
_REPEATS = 0.02  # the share of neighbours with one y that rounding alone may bring


@dataclass(frozen=True)
class Search:
    """The score (an estimate of risk) at each bandwidth tried for one column."""

    bandwidths: FloatArray
    scores: FloatArray
    chosen: float


def search_line(points: Points, kernel: PolynomialKernel, size: int) -> tuple[Search, int]:
    """Return the search for a fit of `size` terms, and how many bins it needed."""
    points = points.standardized()
    count = _BINS
    while True:
        bins = points if 3 * count >= len(points) else binned(points, count)
        if bins is points or not _hides_signal(points, bins):
            search, freedom = _scan(bins, kernel, size, len(points))
            if bins is points or freedom * _POINTS_A_PARAMETER <= count:
                return search, count
        count *= 6


def _scan(
    points: Points, kernel: PolynomialKernel, size: int, unbinned: int
) -> tuple[Search, float]:
    """Return the search, and the degrees of freedom of the best fit in it."""
    most = len(points) + float(points.spare.sum()) - 2.1  # the rest are left to measure the noise
    coarse = ladder(points, size, _STEP)
    if not len(coarse) or size >= most:  # too few rows to tell
        wide = WIDE * (float(np.ptp(points.x)) or 1.0)
        return Search(np.array([wide]), np.array([np.inf]), wide), size
    # Where y repeats, as counts do, a run of zeros looks precise and would flatten the global fit.
    continuous = bool(np.mean(np.diff(points.y) == 0) < _REPEATS)
    pilot = fit_pilot(points, kernel, size - 1, precise=continuous)
    tried: dict[float, tuple[float, float]] = {}

    def best_of(bandwidths: FloatArray) -> float:
        for radius in bandwidths.tolist():
            fit, own = rough_fits(points, kernel, size, radius, unbinned)
            freedom = float(own.sum())
            # Fits that are exact but for rounding tie, and the simplest wins.
            score = float(points.weight @ (fit - pilot.fit) ** 2) / pilot.noise + 1e-3 * freedom
            tried[radius] = score if freedom < most else np.inf, freedom
        return min(tried, key=tried.__getitem__)

    best = best_of(coarse)
    for power in (0.5, 0.25):
        either_side = best * (coarse[1] / coarse[0]) ** np.array([-power, power])
        best = best_of(np.maximum(either_side, coarse[0]))
    bandwidths = np.sort(list(tried))
    scores = np.array([tried[radius][0] for radius in bandwidths.tolist()])
    return Search(bandwidths, scores, best), tried[best][1]


def binned(points: Points, count: int) -> Points:
    """Merge runs that are short both in rows and in x. Scatter is about each run's own line."""
    x, weight = points.x[:, 0], points.weight
    by_width = np.searchsorted(x, np.linspace(x[0], x[-1], count, endpoint=False))
    starts = np.union1d(by_width, np.arange(count) * len(x) // count)
    sizes = np.diff(starts, append=len(x))
    total = np.add.reduceat(weight, starts)

    def centred(values: FloatArray) -> tuple[FloatArray, FloatArray]:
        means = np.add.reduceat(weight * values, starts) / total
        return means, values - np.repeat(means, sizes)

    (centres, across), (means, up) = centred((x - x[0]) / (x[-1] - x[0])), centred(points.y)
    xx, xy, yy = (
        np.add.reduceat(weight * a * b, starts)
        for a, b in ((across, across), (across, up), (up, up))
    )
    scatter = np.maximum(yy - xy**2 / np.where(xx > 0, xx, 1), 0)
    scatter += np.add.reduceat(points.scatter, starts)
    spare = np.maximum(sizes - 2, 0) + np.add.reduceat(points.spare, starts)
    return Points((x[0] + centres * (x[-1] - x[0]))[:, None], means, total, scatter, spare)


def _hides_signal(points: Points, bins: Points) -> bool:
    """Whether y varies more inside the bins than from each point to the next."""
    spare, weight = bins.spare.sum() - points.spare.sum(), points.weight
    inside = (bins.scatter.sum() - points.scatter.sum()) / spare
    steps = np.diff(points.y) ** 2 * (weight[1:] * weight[:-1] / (weight[1:] + weight[:-1]))
    return bool(inside > steps.mean() * (1 + 5 / np.sqrt(spare)))
