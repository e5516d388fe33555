"""Ridge and lasso penalties, and Newton's step under each."""

from dataclasses import dataclass

import numpy as np

from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.glm.likelihood import kronecker
from biasvar.numerics.glm.newton import NewtonStep
from biasvar.numerics.linear.active_set import l1_path
from biasvar.numerics.linear.cholesky import solve_by, upper_root
from biasvar.numerics.linear.ridge import ridge_penalty


@dataclass(frozen=True)
class Quadratic:
    """The penalty ½θ'Mθ."""

    matrix: FloatArray | None = None

    def value(self, theta: FloatArray) -> float:
        return 0.0 if self.matrix is None else float(theta @ self.matrix @ theta / 2)

    def step(self, theta: FloatArray, gradient: FloatArray, hessian: FloatArray) -> NewtonStep:
        if self.matrix is not None:
            gradient, hessian = gradient + self.matrix @ theta, hessian + self.matrix
        if (root := upper_root(hessian)) is None:
            return -gradient, np.inf, 0.0
        step = solve_by(root, -gradient)
        return step, -float(gradient @ step), root.diagonal().min()


@dataclass(frozen=True)
class Absolute:
    """The penalty Σ costs·|θ|."""

    costs: FloatArray

    def value(self, theta: FloatArray) -> float:
        return float(self.costs @ np.abs(theta))

    def step(self, theta: FloatArray, gradient: FloatArray, hessian: FloatArray) -> NewtonStep:
        # Damping keeps the step finite along directions that the data leave flat.
        hessian = hessian + np.diag(1e-10 * hessian.diagonal() + 1e-300)
        target = hessian @ theta - gradient
        step = l1_path(hessian, target, self.costs, np.ones(1), True, theta)[0] - theta
        return step, step @ hessian @ step, 1.0


@dataclass(frozen=True)
class Penalty:
    """alpha·Σ(scale·b)²/2, or alpha·Σ|scale·b| if `absolute`, over every score's slopes."""

    alpha: float
    scale: FloatArray
    absolute: bool = False

    def on(self, axes: FloatArray, copies: int) -> Quadratic | Absolute:
        """Express the penalty in parameters whose slopes are `axes` (a matrix or a diagonal)."""
        scale = np.sqrt(ridge_penalty(1.0, self.scale))
        if self.absolute:
            return Absolute(np.tile(np.append(0.0, self.alpha * scale * axes), copies))
        one_score = np.zeros((axes.shape[-1] + 1,) * 2)
        if axes.ndim == 1:
            one_score[1:, 1:] = np.diag(self.alpha * (scale * axes) ** 2)
        else:
            root = scale[:, None] * axes
            one_score[1:, 1:] = self.alpha * (root.T @ root)
        return Quadratic(kronecker(np.eye(copies), one_score))
