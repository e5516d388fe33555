"""A likelihood in columns that are centred and turned, so that its Hessian is well conditioned."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.glm.likelihood import Likelihood
from biasvar.numerics.linear.factor import WORST_CHOLESKY
from biasvar.numerics.sums.gram import by_codes
from biasvar.numerics.sums.moments import anchored
from biasvar.numerics.sums.products import times, transposed_times
from biasvar.numerics.sums.rows import Block, is_coded


def along(X: FloatArray, axes: FloatArray) -> FloatArray:
    """Multiply by a matrix, or by the diagonal of one."""
    return X * axes if axes.ndim == 1 else X @ axes


def turned(
    plain: Likelihood, centre: FloatArray, axes: FloatArray, condition: float = 1.0
) -> Likelihood:
    """The likelihood of (X − centre) along the axes, whose `condition` magnifies rounding."""
    if is_coded(plain.rows) and condition < WORST_CHOLESKY:
        return CodedLikelihood(plain.rows, plain.family, plain.contrast, centre=centre, axes=axes)

    def turn(X: FloatArray) -> FloatArray:
        # Column by column in memory, which is the faster way to scale the rows.
        return (X - centre) * axes if axes.ndim == 1 else (axes.T @ (X - centre).T).T

    return replace(plain, rows=plain.rows.mapped(turn))


@dataclass(frozen=True, kw_only=True)
class CodedLikelihood(Likelihood):
    """For labels held as codes. The sums are turned, since turned rows would be dense."""

    centre: FloatArray
    axes: FloatArray

    def _hessian_rows(self) -> int:
        return max(super()._hessian_rows(), self.rows.shape[1] ** 2)

    def _times(self, block: Block, slopes: FloatArray) -> FloatArray:
        return np.ascontiguousarray(times(block.held, self.centre, along(slopes, self.axes.T).T).T)

    def _transposed_times(self, block: Block, values: FloatArray) -> FloatArray:
        return along(transposed_times(block.held, self.centre, values), self.axes)

    def _products(self, block: Block) -> Callable[[FloatArray], FloatArray]:
        origin = anchored(self.rows, np.append(self.centre, 0.0))
        shift = along(origin[:-1] - self.centre, self.axes)[:, None]

        def turn(sums: FloatArray) -> FloatArray:
            return np.vstack([sums[-1], along(sums[:-2].T, self.axes).T + shift * sums[-1]])

        return lambda w: turn(turn(by_codes(Block(block.held, block.y, w), origin)).T)
