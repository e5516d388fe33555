"""Cleveland's robustness iterations: refit with less weight on rows that lie far from the fit."""

from collections.abc import Callable

import numpy as np

from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.local.bandwidth.adaptive import Curve
from biasvar.numerics.local.solvers.points import Points, SortedRows

_REFITS = 3


def robust_fit(
    choose: Callable[[Points], Curve],
    searches: bool,
    rows: SortedRows,
    y: FloatArray,
    weight: FloatArray | None,
) -> tuple[Curve, FloatArray, Points]:
    """Return the curve, each sorted row's robustness weight, and the points without outliers.

    In those points an outlier has moved to the fit, so that their noise is the robust fit's own.
    """
    prior = np.ones(len(y)) if weight is None else weight
    points = rows.merged(y, weight)
    # Outliers push a search to a wide bandwidth, so it is repeated as they are pulled in.
    for _ in range(3 if searches else 1):
        curve = choose(points).on(rows.merged(y, weight))
        for _ in range(_REFITS):
            robustness = np.maximum(1 - _residuals(curve, rows, y, prior)[1] ** 2, 0) ** 2
            curve = curve.on(rows.merged(y, prior * robustness))
        residual, u = _residuals(curve, rows, y, prior)
        points = rows.merged(y - residual * (1 - 0.75 / np.maximum(u, 0.75)), weight)
    # Huber's pseudo-observations: ψ(r) / mean ψ', for the bisquare ψ.
    room = np.maximum(1 - u**2, 0)
    slope = max(float(np.mean(room * (5 * room - 4))), 0.5)
    return curve, robustness, rows.merged(y - residual * (1 - room**2 / slope), weight)


def _residuals(
    curve: Curve, rows: SortedRows, y: FloatArray, prior: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """The residuals, and their sizes in units of six times the median size."""
    residual = y - rows.repeated(curve.fits(curve.points.x)[:, 0])
    size = np.abs(residual)
    order = np.argsort(size)
    below = np.cumsum(prior[order])
    middle = np.searchsorted(below, below[-1] * (0.5 + np.array([-1e-12, 1e-12])))
    floor = 1e-9 * (float(np.ptp(y)) or 1.0)  # an exact fit's residuals are only rounding
    return residual, size / max(6 * size[order[middle]].mean(), floor)
