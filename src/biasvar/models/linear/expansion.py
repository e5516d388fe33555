"""A linear model's objective to second order, from which sums over any rows give their fit."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import softmax

from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.glm.multinomial import cross_entropy
from biasvar.numerics.glm.penalties import Penalty, Quadratic
from biasvar.numerics.sums.rows import Block, Rows

_DAMPING = 1e-11  # of the diagonal: what a split's rows leave open stays as all rows have it


def newton_step(theta: FloatArray, sums: FloatArray, penalty: Penalty | None = None) -> FloatArray:
    """Step from θ, which is copies × (level, slopes). `sums` is the Hessian, then the gradient."""
    copies, width = theta.shape
    cost = penalty.on(np.ones(width - 1), copies) if penalty and penalty.alpha else Quadratic()
    step, decrement, _ = cost.step(theta.ravel(), sums[-1], sums[:-1])
    if not np.isfinite(decrement):
        raise np.linalg.LinAlgError("a split's Hessian is not positive")
    return theta + step.reshape(theta.shape)


@dataclass(frozen=True)
class Expansion:
    """A fit as parameters θ, copies × (level at `centre`, slopes); logistic given a `contrast`.

    The penalty stands beside half the squared error, or the cross-entropy: beside its mean if
    `per_row`, and else its sum.
    """

    theta: FloatArray
    centre: FloatArray
    penalty: Penalty | None = None
    per_row: bool = False
    intercept: bool = True
    contrast: FloatArray | None = None
    cut: float = 0.0

    def design(self, block: Block) -> FloatArray:
        ones = np.full(len(block.y), float(self.intercept))
        return np.column_stack([ones, block.X - self.centre])

    def derivatives(self, block: Block) -> FloatArray:
        """Return the Hessian, and the gradient as one more row."""
        Z, theta = self.design(block), self.theta.ravel()
        if self.contrast is None:
            return np.vstack([Z.T @ Z, (Z @ theta - block.y) @ Z])
        _, gradient, hessian = cross_entropy(Rows(Z[:, 1:], block.y), self.contrast).expand(theta)
        return np.vstack([hessian, gradient])

    def refit(self, sums: FloatArray, rows: float) -> Expansion:
        """One Newton step: exact under squared error, and else off by a term in 1 / rows."""
        damped, diagonal = sums.copy(), sums.diagonal()
        np.fill_diagonal(damped, np.where(diagonal > 0, diagonal + _DAMPING * diagonal, 1.0))
        objective = damped / rows if self.per_row else damped
        return replace(self, theta=newton_step(self.theta, objective, self.penalty))

    # These let a loss treat one set of parameters as a fitted model of the design's rows.
    @property
    def classes_(self) -> tuple[int, ...]:
        return () if self.contrast is None else tuple(range(len(self.contrast) + 1))

    def predict(self, Z: FloatArray) -> Any:
        if self.contrast is None:
            return Z @ self.theta[0]
        return self._scores(Z, self.cut).argmax(axis=0)

    def predict_proba(self, Z: FloatArray) -> Any:
        return softmax(self._scores(Z, 0.0), axis=0).T

    def _scores(self, Z: FloatArray, first: float) -> FloatArray:
        assert self.contrast is not None
        return np.vstack([np.full(len(Z), first), self.contrast @ self.theta @ Z.T])
