"""A table with more columns than rows, where sums over rows × rows are the cheaper ones."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.linear.cholesky import accurate_root, solve_by
from biasvar.numerics.sums.moments import Spread
from biasvar.numerics.sums.products import NotFiniteError
from biasvar.numerics.sums.rows import Source

_WORST_CHOLESKY = 1e6


@dataclass(frozen=True)
class Wide:
    """Z and y are centred, and times the `roots` of the weights. Z is also over `scale`."""

    Z: FloatArray
    y: FloatArray
    y_mean: float
    roots: FloatArray
    spread: Spread
    scale: FloatArray

    @staticmethod
    def of(rows: Source, scale_of: Callable[[Spread], FloatArray]) -> Wide:
        block = rows.sample(rows.shape[0]).block()
        weights = block.weighted(np.ones(len(block.y)))
        shares, roots, heaviest = weights / weights.sum(), np.sqrt(weights), weights.argmax()
        with np.errstate(all="ignore"):
            # About one of its rows, a column keeps its digits, and a constant one is exactly 0.
            Z, y = block.X - block.X[heaviest], block.y - block.y[heaviest]
            offset, y_offset = shares @ Z, shares @ y
            Z -= offset
            if block.weights is not None:
                Z *= roots[:, None]
            spread = Spread(weights.sum(), block.X[heaviest] + offset, np.einsum("ij,ij->j", Z, Z))
            if not np.isfinite(spread.squares.sum() + y @ y):
                raise NotFiniteError
        if ((scale := scale_of(spread)) != 1).any():
            Z *= 1 / scale
        y_mean = float(block.y[heaviest] + y_offset)
        return Wide(Z, (y - y_offset) * roots, y_mean, roots, spread, scale)

    @cached_property
    def kernel(self) -> FloatArray:
        return self.Z @ self.Z.T

    def ridge(self, alpha: float) -> FloatArray | None:
        """Return ridge's slopes, or None where squaring Z has lost too much."""
        if (upper := self.root(alpha)) is None:
            return None
        slopes: FloatArray = solve_by(upper, self.y) @ self.Z / self.scale
        return slopes

    def root(self, alpha: float) -> FloatArray | None:
        """The Cholesky factor of ZZ' + alpha, unless that is too ill conditioned."""
        system, kernel = np.outer(self.roots, self.roots), self.kernel
        # Centring leaves the constant's direction empty. An intercept takes whatever fills it.
        system *= kernel.trace() / (len(kernel) * self.spread.weight)
        system += kernel
        system.flat[:: len(kernel) + 1] += alpha
        found = accurate_root(system, _WORST_CHOLESKY)
        return None if found is None else found[0]
