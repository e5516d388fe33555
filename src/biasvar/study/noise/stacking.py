"""Weights for the reference learners that make their blend's bias small."""

import numpy as np
from scipy.optimize import minimize

from biasvar.numerics.arrays import FloatArray, IntArray

_VARIANCE_PRICE = 0.3  # variance cancels in the floor, but it still blurs it
_FOLDS = 5


def stack_weights(fits: FloatArray, Y: FloatArray, units: IntArray) -> FloatArray:
    """Return convex weights, rows × learners, from fits × rows × learners × columns of Y.

    Weights chosen on the rows that they are judged on give too low a floor, and weights chosen on
    other rows too high a one, by about as much. Each row gets the mean of the two.
    """
    fold = units % _FOLDS
    costs = np.array([_cost(fits[:, fold == i], Y[fold == i]) for i in range(_FOLDS)])
    total = costs.sum(axis=0)
    weights = np.array([_least_on_simplex(total - cost) for cost in costs])
    blended: FloatArray = (weights + _least_on_simplex(total))[fold] / 2
    return blended


def _cost(fits: FloatArray, Y: FloatArray) -> FloatArray:
    """The quadratic form in the weights of noise + bias², plus the price of variance."""
    count, mean = len(fits), fits.mean(axis=0)
    residual, deviation = Y[:, None] - mean, fits - mean
    variance = np.tensordot(deviation, deviation, ((0, 1, 3), (0, 1, 3))) / (count - 1)
    cost: FloatArray = np.tensordot(residual, residual, ((0, 2), (0, 2)))
    cost += (_VARIANCE_PRICE - 1 / count) * variance
    return cost


def _least_on_simplex(cost: FloatArray) -> FloatArray:
    best = np.argmin(np.diag(cost))
    cost = cost / (abs(cost[best, best]) + 1e-9 * np.abs(cost).max() + 1e-300)
    start = np.eye(len(cost))[best]
    found = minimize(
        lambda w: (w @ cost @ w, 2 * cost @ w),
        start,
        jac=True,
        method="SLSQP",
        bounds=[(0, None)] * len(cost),
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1, "jac": np.ones_like},
    )
    weights: FloatArray = np.maximum(found.x, 0) if found.success else start
    return weights / float(weights.sum())
