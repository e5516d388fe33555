"""Covariances of least squares that hold when the noise is uneven or correlated in time."""

import numpy as np

from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.linear.least_squares import Solution
from biasvar.numerics.sums.rows import Block, Rows, Source

DECIDES_ITS_FIT = 1 - 1e-10  # a leverage from which a row's residual says nothing of its noise
_BLOCK_ROWS = 4096


def hc3(solution: Solution, rows: Source) -> tuple[FloatArray, FloatArray]:
    """Return the covariance of the solution's coordinates, and the part that no residual shows.

    The second is the projection on the directions that a single row decides.
    """

    def sums(block: Block) -> FloatArray:
        u = solution.coordinates(block.held)
        leverage = block.weighted(np.einsum("ij,ij->i", u, u))
        alone = leverage >= DECIDES_ITS_FIT
        left_out = (block.y - solution.predict(block.held)) / np.where(alone, np.inf, 1 - leverage)
        scores = u * block.weighted(left_out)[:, None]
        return np.array([scores.T @ scores, block.weighted(u)[alone].T @ u[alone]])

    covariance, unseen = rows.sum(sums, least_rows=4 * rows.shape[1])
    return covariance, unseen


def newey_west_lags(count: int) -> int:
    return int(4 * (count / 100) ** (2 / 9))


def hac(solution: Solution, rows: Rows, lags: int) -> FloatArray:
    """Return Newey and West's covariance of the solution's coordinates, for rows in time order."""
    # Bartlett's weights count the windows of lags + 1 rows that hold both rows of a pair, so the
    # estimate is the sum of squares of the scores' moving sums, at one cost for any lags.
    count, size = rows.shape[0], max(_BLOCK_ROWS, lags)
    covariance = np.zeros((solution.factor.inverse.shape[1] + 1,) * 2)
    for start in range(0, count + lags, size):
        first = max(start - lags, 0)
        block = rows.block(slice(first, start + size))
        residuals = block.weighted(block.y - solution.predict(block.held))
        scores = solution.coordinates(block.held) * residuals[:, None]
        running = np.cumsum(np.pad(scores, ((1, 0), (0, 0))), axis=0)
        ends = np.arange(start, min(start + size, count + lags)) + 1 - first
        windows = running[np.minimum(ends, len(scores))] - running[np.maximum(ends - lags - 1, 0)]
        covariance += windows.T @ windows
    return covariance / (lags + 1)
