"""A fitted local regression as plain data: a smooth in one column, a surface in several."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from biasvar.models.local.regression import LocalRegression
from biasvar.models.local.smooth import Smooth
from biasvar.numerics.arrays import FloatArray

_MOST_POINTS = 5000


class SmoothOfMeans(Smooth):
    """A smooth whose y are the means of the rows that share an x."""


@dataclass(frozen=True)
class Surface:
    """A local fit in several columns, at some of its rows; `columns` hold the bandwidths alone."""

    target: str
    rows: int
    freedom: float
    y: FloatArray
    fit: FloatArray
    columns: list[Smooth]


def local_shape(model: LocalRegression, target: str) -> Smooth | Surface:
    """The model keeps one point for each distinct row of X, with the mean of its y."""
    fitted, kinds, freedom = model._fitted, model._encoder.types, model.degrees_of_freedom_
    default = ["x"] if len(kinds) == 1 else [f"x{j}" for j in range(len(kinds))]
    names = [str(name) for name in getattr(model, "feature_names_in_", default)]
    points, searches = fitted.curve.points, [*model.search_, *[None] * len(kinds)]

    kind = SmoothOfMeans if len(points) < len(fitted.x) else Smooth

    def smooth(j: int, x: Any, arrays: Any, bandwidth: Any) -> Smooth:
        x = (1e6 * x).astype("datetime64[us]") if kinds[j].kind == "date" else x
        y, fit, low, high, widened = arrays
        rest = 0.95, "mean", bandwidth, freedom, searches[j]
        return kind(names[j], target, x, y, fit, low, high, widened > 0, *rest)

    if points.x.shape[1] > 1:
        some = points.take(np.arange(0, len(points), -(-len(points) // _MOST_POINTS)))
        columns = [
            smooth(j, np.empty(0), np.empty((5, 0)), float(bandwidth))
            for j, bandwidth in enumerate(
                np.atleast_1d(_typical(model.bandwidth_, fitted.bandwidth))
            )
        ]
        fit = fitted.curve.fits(some.x)[:, 0]
        return Surface(target, len(fitted.x), freedom, some.y, fit, columns)
    at, bandwidth = points.x, model.bandwidth_
    if np.ndim(bandwidth):
        order = np.argsort(fitted.x[:, 0])
        bandwidth = np.interp(at[:, 0], fitted.x[order, 0], bandwidth[~np.isnan(bandwidth)][order])
    band = np.asarray(fitted.bands.at(at, 0.95, "mean")).T
    arrays = points.y, fitted.curve.fits(at)[:, 0], *band, fitted.curve.widened(at)
    return smooth(0, at[:, 0], arrays, bandwidth)


def _typical(bandwidths: FloatArray, radii: FloatArray) -> FloatArray:
    """Under a span each row has its own bandwidths."""
    return np.asarray(np.nanmedian(bandwidths, axis=0)) if radii.ndim == 2 else bandwidths
