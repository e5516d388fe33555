"""Ridge with one penalty for each group of columns, set by marginal likelihood.

MacKay's fixed point drives the penalty of a group that explains nothing toward infinity.
Columns are centred, under any weights, whose mean is 1.
Coefficients have one column for each column of Y.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack
from scipy.special import softmax

from biasvar.numerics.arrays import FloatArray, IntArray

_UPDATES = 10
_WEAK = 0.3  # a penalty worth a fraction of a row only keeps the system solvable


def _solver(F: FloatArray, y: FloatArray) -> Callable[[FloatArray], tuple[FloatArray, FloatArray]]:
    """From each column's penalty to its coefficient, and the degree of freedom that it spends."""

    def by_rows(penalty: FloatArray) -> tuple[FloatArray, FloatArray]:
        scaled = F / np.sqrt(penalty)
        inverse_root = _inverse_root(scaled @ scaled.T, np.ones(len(F)))
        turned = inverse_root @ F
        return (inverse_root @ y) @ turned / penalty, np.einsum(
            "ij,ij->j", turned, turned
        ) / penalty

    def by_columns(penalty: FloatArray) -> tuple[FloatArray, FloatArray]:
        inverse_root = _inverse_root(gram, penalty)
        freedom = 1 - penalty * np.einsum("ij,ij->j", inverse_root, inverse_root)
        return inverse_root.T @ (inverse_root @ cross), freedom

    if F.shape[1] > 2 * len(F):
        return by_rows
    gram, cross = F.T @ F, y @ F
    return by_columns


def _inverse_root(products: FloatArray, diagonal: FloatArray) -> FloatArray:
    system = products.copy().T
    system.flat[:: len(system) + 1] += diagonal
    root, _ = lapack.dpotrf(system, lower=True, overwrite_a=True)
    inverse: FloatArray = lapack.dtrtri(root, lower=True, overwrite_c=True)[0]
    return inverse


def _sizes(F: FloatArray, groups: IntArray) -> FloatArray:
    return np.bincount(groups, np.einsum("ij,ij->j", F, F)) / len(F) + 1e-12


def fit_grouped_ridge(
    F: FloatArray, Y: FloatArray, groups: IntArray | None, weights: FloatArray | None = None
) -> tuple[FloatArray, FloatArray]:
    """Return the intercept and coefficients. With no groups there is next to no penalty."""
    mean, rows = np.average(Y, 0, weights), len(Y)
    y = Y[:, 0] - mean
    if weights is not None:
        F, y = F * np.sqrt(weights)[:, None], y * np.sqrt(weights)
    solve, cross, total = _solver(F, y), y @ F, y @ y + 1e-300
    if groups is None:
        return mean, solve(np.full(len(cross), _WEAK))[0][:, None]
    size = _sizes(F, groups)
    penalty = size * len(size)
    for _ in range(_UPDATES):
        coef, freedom = solve(penalty[groups])
        noise = max(total - coef @ cross, 1e-12 * total) / rows
        wanted = noise * np.bincount(groups, freedom) / (np.bincount(groups, coef**2) + 1e-100)
        penalty = np.clip(wanted, 1e-9 * rows * size, 1e6 * rows * size)
    return mean, coef[:, None]


def fit_grouped_softmax(
    F: FloatArray, Y: FloatArray, groups: IntArray | None, weights: FloatArray | None = None
) -> tuple[FloatArray, FloatArray]:
    """The same for class indicators, by Newton steps on one class at a time."""
    prior = (Y.sum(axis=0) + 0.5) / (len(Y) + 0.5 * Y.shape[1])
    intercept, coef = np.log(prior), np.zeros((F.shape[1], Y.shape[1]))
    logits = np.tile(intercept, (len(Y), 1))
    adapt = groups is not None
    groups = np.zeros(F.shape[1], dtype=np.intp) if groups is None else groups
    size = _sizes(F, groups)
    penalty = size * len(size) / 4 if adapt else np.full(1, _WEAK)
    for _ in range(_UPDATES):
        freedom = np.zeros(F.shape[1])
        for c in range(Y.shape[1] == 2, Y.shape[1]):
            p = softmax(logits, axis=1)[:, c]
            # The floor shortens steps where the fit is sure, and leaves the optimum in place.
            weight = np.maximum(p * (1 - p), 0.03 * prior[c] * (1 - prior[c]))
            working = logits[:, c] + (Y[:, c] - p) / weight
            weight = weight if weights is None else weight * weights
            centre, root = weight @ F / weight.sum(), np.sqrt(weight)
            scaled = (F - centre) * root[:, None]
            coef[:, c], spent = _solver(scaled, root * working)(penalty[groups])
            intercept[c] = weight @ working / weight.sum() - centre @ coef[:, c]
            logits[:, c] = intercept[c] + F @ coef[:, c]
            freedom += spent
        if adapt:
            squares = np.bincount(groups, np.sum(coef**2, axis=1)) + 1e-100
            penalty = np.clip(np.bincount(groups, freedom) / squares, 1e-3 * size, 1e9 * size)
    return intercept, coef
