"""Minimise a likelihood plus a penalty, by Newton's method or by BFGS from a good Hessian."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.glm.likelihood import Likelihood
from biasvar.numerics.linear.active_set import l1_path
from biasvar.numerics.linear.cholesky import solve_by, upper_root

# Tolerances on the Newton decrement for a unit of weight: the squared error in the log odds.
ROUGH, FINE = 1e-6, 1e-15
_FLAT = 1e-11
_NO_CURVATURE = 1e-7  # a Cholesky pivot that may be all rounding
_SLOW = 0.5  # of the last decrement
_DEAR_HESSIAN = 70  # parameters; with fewer, a new one is worth less patience
_EXPONENTIAL = 0.6  # of the decrement; a step gains 0.5 on a parabola, and 0.63 on an exponential
_MOST_STEPS = 200
_MOST_RETREATS = 40

Status = Literal["converged", "diverging", "separated", "stalled"]
NewtonStep = tuple[
    FloatArray, float, float
]  # the step, its decrement, and the least Cholesky pivot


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
class Minimum:
    """Where the search ended. Without a penalty the loss may have no minimum: "separated" means
    that θ classifies every row rightly, and "diverging" that it falls for ever along `drift`."""

    status: Status
    theta: FloatArray
    loss: float
    drift: FloatArray


def minimise(
    likelihood: Likelihood,
    penalty: Quadratic | Absolute,
    theta: FloatArray,
    weight: float,
    tolerance: float,
    guess: FloatArray | None = None,
    least_weight: float | None = None,
) -> Minimum:
    """Search from θ. Given a `guess` at the Hessian, update it, and compute one only if need be.

    Given the `least_weight` of a row, watch for separation; the columns must then be orthonormal.
    """
    watching, last, flat_steps, stretch = least_weight is not None, np.inf, 0, 1.0
    if exact := guess is None:
        loss, gradient, hessian = likelihood.expand(theta)
    else:
        (loss, gradient), hessian = likelihood.evaluate(theta), guess
    first, slow = hessian, min(_SLOW, (len(theta) / _DEAR_HESSIAN) ** 2)
    for _ in range(_MOST_STEPS):
        if least_weight and loss < 0.69 * least_weight:  # a wrong row costs at least log 2
            return Minimum("separated", theta, 0.0, theta)
        step, decrement, pivot = penalty.step(theta, gradient, hessian)
        doubtful = watching and decrement < max(_FLAT, tolerance) * weight
        if not exact and (doubtful or not decrement < slow * last):
            exact, hessian = True, likelihood.expand(theta)[2]
            step, decrement, pivot = penalty.step(theta, gradient, hessian)
        if watching and pivot < _NO_CURVATURE:
            return Minimum("diverging", theta, loss, np.linalg.eigh(hessian)[1][:, 0])
        if pivot == 0:
            step, decrement, _ = penalty.step(theta, gradient, hessian + 1e-12 * first)
        # If Newton's step moves no log odds by 1, it yields positive multipliers under which the
        # rows' signed features cancel, and so proves that no direction separates the classes.
        if doubtful and likelihood.reach(step) < 0.5:
            watching = False
        elif doubtful and decrement < _FLAT * weight and (flat_steps := flat_steps + 1) == 3:
            return Minimum("diverging", theta, loss, step)
        # An exact step squares the error, so the last one can be taken from further out.
        if not watching and decrement < max(tolerance, 1e-13 * exact) * weight:
            loss += float((gradient + hessian @ step / 2) @ step)
            return Minimum("converged", theta + step, loss, step)
        objective, exact, last = loss + penalty.value(theta), guess is None, decrement
        damping, step = 0.0, step * stretch
        for _ in range(_MOST_RETREATS):
            there = likelihood.expand(theta + step) if exact else likelihood.evaluate(theta + step)
            gain = objective - there[0] - penalty.value(theta + step)
            if gain >= 1e-4 * decrement - 1e-12 * (objective + weight):
                break
            # Shortening the step would also stall the directions in which it was right.
            damping = 2 * damping + decrement / float(step @ first @ step)
            step, decrement, _ = penalty.step(theta, gradient, hessian + damping * first)
        # Toward a separation the loss is an exponential, and Newton's steps are too short.
        short = (
            exact
            and isinstance(penalty, Quadratic)
            and gain > _EXPONENTIAL * decrement * stretch**0.5
        )
        stretch = 2.0 if short and not damping else 1.0
        hessian = there[-1] if exact else _bfgs(hessian, step, there[1] - gradient)
        theta, loss, gradient = theta + step, there[0], there[1]
    return Minimum("stalled", theta, loss, theta)


def _bfgs(hessian: FloatArray, step: FloatArray, change: FloatArray) -> FloatArray:
    expected = hessian @ step
    if step @ change <= 0 or step @ expected <= 0:
        return hessian
    pair = np.array([change, expected])
    updated: FloatArray = hessian + (pair.T / [step @ change, -step @ expected]) @ pair
    return updated
