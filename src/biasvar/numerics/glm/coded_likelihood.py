"""The cross-entropy of rows whose labels are held as codes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.glm.likelihood import Likelihood
from biasvar.numerics.sums.gram import by_codes
from biasvar.numerics.sums.moments import anchored
from biasvar.numerics.sums.products import times, transposed_times
from biasvar.numerics.sums.rows import Block, long_block


def along(X: FloatArray, axes: FloatArray) -> FloatArray:
    """Multiply by a matrix, or by the diagonal of one."""
    return X * axes if axes.ndim == 1 else X @ axes


@dataclass(frozen=True)
class CodedLikelihood(Likelihood):
    """That of (X − centre) along `axes`. The sums are turned, since turned rows would be dense."""

    centre: FloatArray
    axes: FloatArray

    def _hessian_rows(self) -> int:
        return max(long_block(self.rows), self.rows.shape[1] ** 2)

    def _scores(self, block: Block, slopes: FloatArray) -> FloatArray:
        return times(block.held, self.centre, along(slopes, self.axes.T).T)

    def _sweep(self, block: Block, odds: FloatArray, chance: FloatArray) -> FloatArray:
        others, total = len(odds), np.zeros((len(odds) + 1, odds.shape[1]))
        chance = chance if len(chance) else np.empty((others + 1, len(block.y)))
        scored = Block(self._scores(block, odds[:, 1:]), block.y, block.weights)
        total[:, 0] = super()._sweep(scored, np.hstack([odds[:, :1], np.eye(others)]), chance)[:, 0]
        misses = chance[1:] - (block.y == np.arange(1, others + 1)[:, None])
        slopes = transposed_times(block.held, self.centre, block.weighted(misses.T).T)
        total[1:, 1:] = along(slopes, self.axes)
        return total

    def _products(self, block: Block) -> Callable[[FloatArray], FloatArray]:
        origin = anchored(self.rows, np.append(self.centre, 0.0))
        shift = along(origin[:-1] - self.centre, self.axes)[:, None]

        def turned(sums: FloatArray) -> FloatArray:
            return np.vstack([sums[-1], along(sums[:-2].T, self.axes).T + shift * sums[-1]])

        return lambda r: turned(turned(by_codes(Block(block.held, block.y, r * r), origin)).T)
