"""A family's loss summed over rows, and its derivatives in the parameters of a linear model."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.glm.family import Family
from biasvar.numerics.sums.moments import way_to_products
from biasvar.numerics.sums.rows import Block, Source, long_block


@dataclass(frozen=True)
class Likelihood:
    """Minus the weighted log-likelihood. It is infinite where a cell is, or a score overflows.

    The parameters are a flattened matrix θ with the intercepts in its first column. Each row of
    `contrast @ θ` gives one of the family's scores.
    """

    rows: Source
    family: Family
    contrast: FloatArray = field(default_factory=lambda: np.ones((1, 1)))

    def evaluate(self, theta: FloatArray) -> tuple[float, FloatArray]:
        """Return the loss and its gradient."""

        def sums(block: Block) -> FloatArray:
            with np.errstate(all="ignore"):
                return self._first_sums(block, self.scores(block, theta))

        return self._loss_and_gradient(self.rows.sum(sums, least_rows=long_block(self.rows)))

    def expand(self, theta: FloatArray) -> tuple[float, FloatArray, FloatArray]:
        """Return the loss, its gradient and its Hessian."""
        count, copies = self.contrast.shape
        width = len(theta) // copies

        def sums(block: Block) -> tuple[FloatArray, FloatArray]:
            second = np.empty((count, count, width, width))
            pairs = combinations_with_replacement(range(count), 2)
            with np.errstate(all="ignore"):
                scores, products = self.scores(block, theta), self._products(block)
                for (a, b), bend in zip(pairs, self.family.curvature(scores, block.y), strict=True):
                    sign = 1 if a == b else -1  # the products take the weights' roots
                    second[a, b] = second[b, a] = sign * products(block.weighted(sign * bend))
                return self._first_sums(block, scores), second

        first, second = self.rows.sum(
            sums, lambda a, b: (a[0] + b[0], a[1] + b[1]), self._hessian_rows()
        )
        mixed = kronecker(self.contrast, self.contrast).T @ second.reshape(count**2, -1)
        hessian = mixed.reshape(copies, copies, width, width).transpose(0, 2, 1, 3)
        return *self._loss_and_gradient(first), hessian.reshape(len(theta), len(theta))

    def scores(self, block: Block, theta: FloatArray) -> FloatArray:
        coef = self.contrast @ theta.reshape(self.contrast.shape[1], -1)
        return self._times(block, coef[:, 1:]) + coef[:, :1]

    def _first_sums(self, block: Block, scores: FloatArray) -> FloatArray:
        """The loss, then the gradient for each score."""
        loss, gradient = self.family.loss_and_gradient(scores, block.y)
        if block.weights is not None:
            loss, gradient = loss * block.weights, gradient * block.weights
        parts = gradient.sum(axis=1, keepdims=True), self._transposed_times(block, gradient)
        return np.concatenate([[loss.sum()], np.concatenate(parts, axis=1).ravel()])

    def _loss_and_gradient(self, total: FloatArray) -> tuple[float, FloatArray]:
        if not np.isfinite(total).all():
            total = np.append(np.inf, np.zeros(len(total) - 1))
        return total[0], (self.contrast.T @ total[1:].reshape(len(self.contrast), -1)).ravel()

    @cached_property
    def _way(self) -> tuple[Any, int]:
        return way_to_products(self.rows)

    def _hessian_rows(self) -> int:
        return self._way[1]

    def _times(self, block: Block, slopes: FloatArray) -> FloatArray:
        return slopes @ block.X.T

    def _transposed_times(self, block: Block, values: FloatArray) -> FloatArray:
        return values @ block.X

    def _products(self, block: Block) -> Callable[[FloatArray], FloatArray]:
        """The cross products of [1, X], as a function of the rows' weights."""
        order = np.arange(-1, self.rows.shape[1])
        products, zeros = self._way[0], np.zeros(len(order))
        return lambda w: products(Block(block.X, block.y, w), zeros)[order[:, None], order]


def kronecker(a: FloatArray, b: FloatArray) -> FloatArray:
    """As `numpy.kron`, whose overhead would be a tenth of a small fit."""
    return (a[:, None, :, None] * b[:, None, :]).reshape(len(a) * len(b), -1)
