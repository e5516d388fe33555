"""Minimise a convex loss plus a penalty, by Newton's method or by BFGS from a good Hessian."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

import numpy as np

from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.sums.products import NotFiniteError

# Tolerances on the Newton decrement for a unit of weight: the squared error in the scores.
ROUGH, FINE = 1e-6, 1e-15
_FLAT = 1e-11
_NO_CURVATURE = 1e-7  # a Cholesky pivot that may be all rounding
_SLOW = 0.5  # of the last decrement
_EXPONENTIAL = 0.6  # of the decrement; a step gains 0.5 on a parabola, and 0.63 on an exponential
_DEAR_HESSIAN = 70  # parameters; with fewer, a new one is worth less patience
_MOST_STEPS = 200
_MOST_RETREATS = 40

Status = Literal["converged", "diverging", "separated", "stalled"]
# The step, its decrement, and the least Cholesky pivot.
NewtonStep = tuple[FloatArray, float, float]


class Objective(Protocol):
    """A loss with its gradient, and if expanded with its Hessian too."""

    def evaluate(self, theta: FloatArray) -> tuple[float, FloatArray]: ...
    def expand(self, theta: FloatArray) -> tuple[float, FloatArray, FloatArray]: ...


class Cost(Protocol):
    """A penalty, which can step to the minimum of itself plus a parabola about θ."""

    def value(self, theta: FloatArray) -> float: ...
    def step(self, theta: FloatArray, gradient: FloatArray, hessian: FloatArray) -> NewtonStep: ...


class Existence(NamedTuple):
    """How to tell whether a minimum exists: a loss under `floor` proves that none does."""

    floor: float
    proves_minimum: Callable[[FloatArray], bool]  # given a Newton step


@dataclass(frozen=True)
class Minimum:
    """Where the search ended. Without a penalty the loss may have no minimum: "separated" means
    that it fell under the watched floor, and "diverging" that it falls for ever along `drift`."""

    status: Status
    theta: FloatArray
    loss: float
    drift: FloatArray


def minimise(
    objective: Objective,
    penalty: Cost,
    theta: FloatArray,
    weight: float,
    tolerance: float,
    guess: FloatArray | None = None,
    watch: Existence | None = None,
) -> Minimum:
    """Search from θ. Given a `guess` at the Hessian, update it, and compute one only if need be.

    `weight` is the rows' total. With a `watch`, the columns must be orthonormal.
    """
    watching, last, flat_steps, stretch = watch is not None, np.inf, 0, 1.0
    if exact := guess is None:
        loss, gradient, hessian = objective.expand(theta)
    else:
        (loss, gradient), hessian = objective.evaluate(theta), guess
    first, slow = hessian, min(_SLOW, (len(theta) / _DEAR_HESSIAN) ** 2)
    for _ in range(_MOST_STEPS):
        if loss == np.inf:
            raise NotFiniteError
        if watch and loss < watch.floor:
            return Minimum("separated", theta, 0.0, theta)
        step, decrement, pivot = penalty.step(theta, gradient, hessian)
        doubtful = watching and decrement < max(_FLAT, tolerance) * weight
        if not exact and (doubtful or not decrement < slow * last):
            exact, hessian = True, objective.expand(theta)[2]
            step, decrement, pivot = penalty.step(theta, gradient, hessian)
        if watching and pivot < _NO_CURVATURE:
            return Minimum("diverging", theta, loss, np.linalg.eigh(hessian)[1][:, 0])
        if pivot == 0:
            step, decrement, _ = penalty.step(theta, gradient, hessian + 1e-12 * first)
        if watch and doubtful and watch.proves_minimum(step):
            watching = False
        elif doubtful and decrement < _FLAT * weight and (flat_steps := flat_steps + 1) == 3:
            return Minimum("diverging", theta, loss, step)
        # An exact step squares the error, so the last one can be taken from further out.
        if not watching and decrement < max(tolerance, 1e-13 * exact) * weight:
            loss += float((gradient + hessian @ step / 2) @ step)
            return Minimum("converged", theta + step, loss, step)
        here, exact, last = loss + penalty.value(theta), guess is None, decrement
        damping, step = 0.0, step * stretch
        for _ in range(_MOST_RETREATS):
            there = objective.expand(theta + step) if exact else objective.evaluate(theta + step)
            gain = here - there[0] - penalty.value(theta + step)
            if gain >= 1e-4 * decrement - 1e-12 * (abs(here) + weight):
                break
            # Shortening the step would also stall the directions in which it was right.
            damping = 2 * damping + decrement / float(step @ first @ step)
            step, decrement, _ = penalty.step(theta, gradient, hessian + damping * first)
        # Toward a separation the loss is an exponential, and Newton's steps are too short.
        short = watch and exact and gain > _EXPONENTIAL * decrement * stretch**0.5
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
