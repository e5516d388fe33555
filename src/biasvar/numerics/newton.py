"""Minimise a likelihood plus a penalty, by Newton's method or by BFGS from a good Hessian."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.linalg import lapack

from biasvar.numerics.active_set import l1_path
from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.likelihood import Likelihood

# Tolerances on the Newton decrement for a unit of weight: the squared error in the log odds.
ROUGH, FINE = 1e-6, 1e-17
_FLAT = 1e-11
_MOST_STEPS = 200
_MOST_HALVINGS = 40

Status = Literal["converged", "diverging", "separated", "stalled"]


@dataclass(frozen=True)
class Quadratic:
    """The penalty ½θ'Mθ."""

    matrix: FloatArray | None = None

    def value(self, theta: FloatArray) -> float:
        return 0.0 if self.matrix is None else float(theta @ self.matrix @ theta / 2)

    def step(
        self, theta: FloatArray, gradient: FloatArray, hessian: FloatArray
    ) -> tuple[FloatArray, float] | None:
        """Return Newton's step and its decrement, or None if the curvature has vanished."""
        if self.matrix is not None:
            gradient, hessian = gradient + self.matrix @ theta, hessian + self.matrix
        _, step, failed = lapack.dposv(hessian.T, -gradient)
        return None if failed else (step, -gradient @ step)


@dataclass(frozen=True)
class Absolute:
    """The penalty Σ costs·|θ|."""

    costs: FloatArray

    def value(self, theta: FloatArray) -> float:
        return float(self.costs @ np.abs(theta))

    def step(
        self, theta: FloatArray, gradient: FloatArray, hessian: FloatArray
    ) -> tuple[FloatArray, float]:
        # Damping keeps the step finite along directions that the data leave flat.
        hessian = hessian + np.diag(1e-10 * hessian.diagonal() + 1e-300)
        step = l1_path(hessian, hessian @ theta - gradient, self.costs, np.ones(1), True)[0] - theta
        return step, step @ hessian @ step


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
    hessian: FloatArray | None = None,
    least_weight: float | None = None,
) -> Minimum:
    """Search from θ. Given a `hessian`, update that, and compute one only when progress is slow.

    Given the `least_weight` of a row, watch for separation.
    """
    exact, last, flat_steps, drift = hessian is None, np.inf, 0, theta
    loss, gradient = likelihood.evaluate(theta)
    for _ in range(_MOST_STEPS):
        if least_weight is not None and loss < 0.69 * least_weight:  # a wrong row costs log 2
            return Minimum("separated", theta, 0.0, theta)
        found = None if exact or hessian is None else penalty.step(theta, gradient, hessian)
        if found is None or hessian is None or found[1] > 0.5 * last:
            hessian = likelihood.hessian(theta)
            found = penalty.step(theta, gradient, hessian)
        if found is None:
            return Minimum("stalled" if least_weight is None else "diverging", theta, loss, drift)
        step, decrement = found
        if least_weight is not None and decrement < max(_FLAT, tolerance) * weight:
            # If Newton's step moves no log odds by 1, it yields positive multipliers under which
            # the rows' signed features cancel, and so proves that no direction separates them.
            if likelihood.reach(step) < 0.5:
                least_weight = None
            elif decrement < _FLAT * weight and (flat_steps := flat_steps + 1) == 3:
                return Minimum("diverging", theta, loss, step)
        # An exact step squares the error, so the last one can be taken unchecked from further out.
        # The same holds once rounding, and not the Hessian, has stopped progress.
        close = exact or decrement > last
        if least_weight is None and decrement < max(tolerance, 1e-13 * close) * weight:
            return Minimum(
                "converged", theta + step, loss + gradient @ step + step @ hessian @ step / 2, step
            )
        objective = loss + penalty.value(theta)
        for halvings in range(_MOST_HALVINGS):
            drift = step / 2**halvings
            new_loss, new_gradient = likelihood.evaluate(theta + drift)
            gain = objective - new_loss - penalty.value(theta + drift)
            if gain >= 1e-4 * decrement / 2**halvings - 1e-12 * (objective + weight):
                break
        if not exact:
            hessian = _bfgs(hessian, drift, new_gradient - gradient)
        theta, loss, gradient, last = theta + drift, new_loss, new_gradient, decrement
    return Minimum("stalled", theta, loss, drift)


def _bfgs(hessian: FloatArray, step: FloatArray, change: FloatArray) -> FloatArray:
    expected = hessian @ step
    if step @ change <= 0 or step @ expected <= 0:
        return hessian
    pair = np.array([change, expected])
    updated: FloatArray = hessian + (pair.T / [step @ change, -step @ expected]) @ pair
    return updated
