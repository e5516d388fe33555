"""Weights for the reference learners."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.study.data.sample import Sample
from biasvar.study.losses.loss import Loss

_FOLDS = 5


def stack_weights(
    fits: FloatArray, sample: Sample, tested: IntArray, loss: Loss, variance_price: float = 1.0
) -> FloatArray:
    """Return convex weights, rows × learners, from fits × `tested` rows × learners × columns.

    A price of variance below 1 favours the learners with little bias. It needs several fits.
    Weights chosen on the rows that they are judged on give too low a floor, and weights chosen on
    other rows too high a one, by about as much. Each row gets the mean of the two.
    """
    fold, Y = sample.units[tested] % _FOLDS, sample.target.take(tested).matrix()
    counts = sample.weights_at(tested)
    if loss.classify or loss.quadratic:
        fits, Y = fits * np.sqrt(counts)[:, None, None], Y * np.sqrt(counts)[:, None]
        parts = (fold == i for i in range(_FOLDS))
        costs = np.array([_cost(fits[:, rows], Y[rows], variance_price) for rows in parts])
        total = costs.sum(axis=0)
        weights = [_least_form(cost) for cost in (*(total - costs), total)]
    else:
        means = fits.mean(axis=0)[..., 0]
        kept = (fold != i for i in range(_FOLDS + 1))  # the last keeps every row
        weights = [_least_loss(loss, means[rows], Y[rows, 0], counts[rows]) for rows in kept]
    blended: FloatArray = (np.array(weights) + weights[-1])[fold] / 2
    return blended


def _cost(fits: FloatArray, Y: FloatArray, variance_price: float) -> FloatArray:
    """The quadratic form in the weights of noise + bias², plus the price of variance."""
    count, mean = len(fits), fits.mean(axis=0)
    residual, deviation = Y[:, None] - mean, fits - mean
    variance = np.tensordot(deviation, deviation, ((0, 1, 3), (0, 1, 3))) / max(count - 1, 1)
    cost: FloatArray = np.tensordot(residual, residual, ((0, 2), (0, 2)))
    cost += (variance_price - 1 / count) * variance
    return cost


def _least_form(cost: FloatArray) -> FloatArray:
    best = np.argmin(np.diag(cost))
    cost = cost / (abs(cost[best, best]) + 1e-9 * np.abs(cost).max() + 1e-300)
    return _least_on_simplex(lambda w: (w @ cost @ w, 2 * cost @ w), np.eye(len(cost))[best])


def _least_loss(loss: Loss, learners: FloatArray, y: FloatArray, counts: FloatArray) -> FloatArray:
    """Weigh the learners, each the mean of its fits, by the loss itself."""
    shares = counts / counts.sum()
    alone = loss.score(y, learners.T[..., None]) @ shares
    start = np.eye(len(alone))[np.argmin(alone)]
    # A step within the learners' own range stays where the loss has a value.
    low, high, unit = learners.min(axis=1), learners.max(axis=1), alone.min() + 1e-300

    def risk(weights: FloatArray) -> tuple[float, FloatArray]:
        blend = learners @ weights / weights.sum()
        points = np.array([blend, blend + 0.01 * (high - blend), blend + 0.01 * (low - blend)])
        here, above, below = loss.value(y, points[..., None]) / unit
        slope = (above - below) / (0.01 * (high - low) + 1e-300)
        return here @ shares, (slope * shares) @ (learners - blend[:, None])

    return _least_on_simplex(risk, start)


def _least_on_simplex(
    cost: Callable[[FloatArray], tuple[float, FloatArray]], start: FloatArray
) -> FloatArray:
    """`cost` gives its value and its gradient."""
    found = minimize(
        cost,
        start,
        jac=True,
        method="SLSQP",
        bounds=[(0, None)] * len(start),
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1, "jac": np.ones_like},
    )
    weights: FloatArray = np.maximum(found.x, 0) if found.fun <= cost(start)[0] else start
    return weights / float(weights.sum())
