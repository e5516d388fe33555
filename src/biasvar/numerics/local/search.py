"""Choose one column's bandwidth by corrected AIC (Hurvich, Simonoff and Tsai)."""

import math
from dataclasses import dataclass

import numpy as np

from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.local.kernels import PolynomialKernel
from biasvar.numerics.local.points import Points
from biasvar.numerics.local.sliding import ROUGH, sliding_fits

WIDE = 100.0  # times a column's range: a bandwidth that leaves the column no say in the weights
_BINS = 400
_POINTS_A_PARAMETER = 12  # with fewer, bins would blur the fit
_PENALTY = 2.3  # AIC's is 2, but too narrow a bandwidth costs more than one too wide
_SOFTNESS = 4.0
_STEP = 1.6
_MOST_STEPS = 48


@dataclass(frozen=True)
class Search:
    """The score (corrected AIC; lower is better) at each bandwidth tried for one column."""

    bandwidths: FloatArray
    scores: FloatArray
    chosen: float


def corrected_aic(squares: float, freedom: float, rows: float) -> float:
    """Score a fit of standardized points by its residuals and its degrees of freedom."""
    if (left := rows - freedom - 2) <= 0.1:
        return np.inf
    # Fits that are exact but for rounding tie, and the simplest wins.
    return rows * (math.log(squares / rows + 1e-18) + _PENALTY * (freedom + 1) / left)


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
    least = 0.5 * np.partition(spans, len(spans) // 4)[len(spans) // 4]
    ratio = np.log(4 * (x[-1] - x[0])) - np.log(least)
    return np.asarray(
        least * np.exp(np.linspace(0, ratio, min(2 + int(ratio / np.log(step)), _MOST_STEPS)))
    )


def _scan(
    points: Points, kernel: PolynomialKernel, size: int, unbinned: int
) -> tuple[Search, float]:
    """Return the search, and the degrees of freedom of the best fit in it."""
    rows, scatter = len(points) + float(points.spare.sum()), float(points.scatter.sum())
    tried: dict[float, tuple[float, float]] = {}

    def best_of(bandwidths: FloatArray) -> float:
        for radius in bandwidths.tolist():
            fit, own = rough_fits(points, kernel, size, radius, unbinned)
            squares, freedom = scatter + points.weight @ (points.y - fit) ** 2, float(own.sum())
            tried[radius] = corrected_aic(float(squares), freedom, rows), freedom
        return min(tried, key=tried.__getitem__)

    coarse = ladder(points, size, _STEP)
    if not len(coarse) or tried[best := best_of(coarse)][0] == np.inf:  # too few rows to tell
        wide = WIDE * (float(np.ptp(points.x)) or 1.0)
        return Search(np.array([wide]), np.array([np.inf]), wide), size
    for power in (0.5, 0.25):
        best = best_of(best * (coarse[1] / coarse[0]) ** np.array([-power, power]))
    bandwidths = np.sort(list(tried))
    scores = np.array([tried[radius][0] for radius in bandwidths.tolist()])
    return Search(bandwidths, scores, _middle_of_valley(bandwidths, scores)), tried[best][1]


def _middle_of_valley(bandwidths: FloatArray, scores: FloatArray) -> float:
    """Average the bandwidths by their support. The very lowest score wanders with the noise."""
    excess, logs = (scores - scores.min()) / _SOFTNESS, np.log(bandwidths / bandwidths[0])
    valleys = np.cumsum(excess > 4)
    support = np.exp(-excess) * np.gradient(logs) * (valleys == valleys[excess.argmin()])
    return float(bandwidths[0] * np.exp(support @ logs / support.sum()))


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
