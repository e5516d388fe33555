"""The covariance of least squares when errors are correlated along the rows, however strongly.

The cosine transform leaves such errors nearly uncorrelated, with variances that are their
spectrum f. So a coefficient Σ aⱼ yⱼ has variance Σ aⱼ² fⱼ, even if the errors are a random walk.
An AR(1) gives f its rough shape, and the residuals at the nearest frequencies give its level.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.fft import dct
from scipy.special import ndtri

from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.linear.least_squares import Solution
from biasvar.numerics.sums.matrices import part
from biasvar.numerics.sums.products import transposed_times
from biasvar.numerics.sums.rows import Block, Source

NEIGHBOURS = 4  # frequencies on each side; benchmarks/accuracy/models/dependence.py compares others
_STRETCHES = 256
_SHAPES = 24
_REJECTED = ndtri(0.975) ** 2 / 2  # a fall in log-likelihood
_CLEAR = ndtri(0.995)


@dataclass(frozen=True)
class Serial:
    """The coordinates' `covariance`, and the degrees of `freedom` of each direction's variance.

    If the errors may be a random walk, they `wander`.
    """

    covariance: FloatArray
    freedom: FloatArray
    wander: bool


def serial_covariance(solution: Solution, rows: Source, directions: FloatArray) -> Serial:
    """A long table is cut into stretches. Their means are transformed, and what varies within
    a stretch is taken as independent of other stretches."""
    means, errors, within = _stretches(solution, rows, max(_STRETCHES, 2 * directions.shape[1]))
    U, waves = dct(means, axis=0, norm="ortho"), dct(errors, norm="ortho")
    squares = waves**2
    # The fit takes up part of the errors: the residuals' variances are `left @ f`.
    hat = U @ U.T
    left = hat**2 + np.diag(1 - 2 * hat.diagonal())
    shape, wander = _shape(squares, left)
    expected, places = left @ shape, np.arange(len(U))
    near = np.abs(places[:, None] - places) <= NEIGHBOURS
    pooled = near / shape * (shape / np.maximum(near @ (expected / shape), 1e-12))[:, None]
    spectrum = pooled @ squares
    # Satterthwaite's degrees of freedom, from each independent square's part in the variance.
    parts = (directions @ U.T) ** 2 @ pooled * expected * (spectrum / shape)
    inner = np.sum((directions @ within.T) ** 2, axis=1)
    total = parts.sum(axis=1) + inner
    total[total <= 0] = np.nan
    freedom = 1 / (np.sum((parts / total[:, None]) ** 2, axis=1) + (inner / total) ** 2 / len(U))
    covariance = (U.T * spectrum) @ U + within.T @ within
    if wander:
        drift = _drift(U, waves, spectrum, shape)
        covariance += np.outer(drift, drift)
    return Serial(covariance, freedom, wander)


def _stretches(solution: Solution, rows: Source, count: int) -> tuple[FloatArray, ...]:
    """Each stretch's sums of coordinates and of residuals, over the root of its weight, and the
    sum of their products about the stretch's means."""
    size, factor = -(-solution.count // count), solution.factor
    pieces = np.array(rows.sum(partial(_sums, solution, size), least_rows=16 * size))
    # A partition of a Dask table can be far shorter than a stretch.
    middles = np.cumsum(pieces[:, 0, 0]) - pieces[:, 0, 0] / 2
    sums = np.add.reduceat(pieces, np.unique(middles // size, return_index=True)[1])
    weight, errors = sums[:, 0, 1:2], sums[:, 1, 1:2]
    level = sums[..., 1:2] * factor.intercept / np.sqrt(factor.spread.weight)
    u, products = np.concatenate([level, sums[..., 2:] @ factor.inverse], axis=2).swapaxes(0, 1)
    return u / np.sqrt(weight), (errors / np.sqrt(weight))[:, 0], products - u * (errors / weight)


def _sums(solution: Solution, size: int, block: Block) -> list[FloatArray]:
    """For each `size` rows: their number, then the sums of w and of w × residual, each times
    1 and the centred columns."""
    residuals = block.y - solution.predict(block.held)
    factors = block.weighted(np.column_stack([np.ones(len(residuals)), residuals])).T
    starts = np.arange(0, len(residuals), size)
    columns = [
        transposed_times(part(block.held, rows), solution.centre, factors[:, rows])
        for rows in map(slice, starts, starts + size, strict=True)
    ]
    lengths = np.diff(starts, append=len(residuals))
    return list(np.dstack([np.c_[lengths, lengths], np.add.reduceat(factors.T, starts), columns]))


def _drift(U: FloatArray, waves: FloatArray, spectrum: FloatArray, shape: FloatArray) -> FloatArray:
    """How far the drift of a random walk has moved the coordinates, if there clearly is one.

    Columns that trend take it up, so the residuals do not show it. Generalised least squares does.
    """
    trend, roots = dct(np.arange(len(U)) - (len(U) - 1) / 2, norm="ortho"), np.sqrt(shape)
    white, both = U / roots[:, None], np.column_stack([trend, waves]) / roots[:, None]
    own, errors = (both - white @ np.linalg.lstsq(white, both)[0]).T
    clear = (own @ errors) ** 2 > _CLEAR**2 * (own**2 @ (spectrum / shape))
    is_new = own @ own > 1e-12 * both[:, 0] @ both[:, 0]
    drift: FloatArray = trend @ U * ((own @ errors) / (own @ own) if clear and is_new else 0.0)
    return drift


def _shape(squares: FloatArray, left: FloatArray) -> tuple[FloatArray, bool]:
    """Average AR(1) spectra by Whittle's likelihood, and say whether a unit root fits too."""
    count = len(squares)
    rho = 1 - np.geomspace(1, 0.5 / count, _SHAPES)
    cosines = np.cos(np.pi * np.arange(count) / count)[:, None]
    spectra = 1 / (1 + rho**2 - 2 * rho * cosines)
    seen = left.diagonal() > 1e-8
    seen[0] = False
    expected = left[seen] @ spectra
    scale = np.mean(squares[seen, None] / expected, axis=0)
    likelihood = -np.log(expected * scale).sum(axis=0) / 2
    likelihood -= likelihood.max()
    return spectra @ (scale * np.exp(likelihood)), bool(likelihood[-1] > -_REJECTED)
