"""The least hinge loss plus a ridge penalty, by Mehrotra's interior-point method.

A row has a `pull` from 0 to 1 on the fit, and a `rest` of 1 − pull. Its margin is 1, plus `room`,
less `loss`. At the optimum, pull · room and rest · loss are both zero; the method shrinks them.
"""

import numpy as np

from biasvar.numerics.arrays import BoolArray, FloatArray
from biasvar.numerics.linear.cholesky import solve_by, upper_root
from biasvar.numerics.sums.moments import weighted_products
from biasvar.numerics.sums.rows import spaced

_MOST_STEPS = 1000
_GAP, _WIDEST_GAP = 1e-12, 1e-7  # of the objective
_SAMPLE_SHARE = 1 / 12
_LEAST_SAMPLE = 1000
_SAMPLE_ROWS_A_COLUMN = 30
_TO_BOUNDARY = 0.995


def fit_hinge(
    Z: FloatArray, second: BoolArray, weights: FloatArray, alpha: float
) -> tuple[FloatArray, bool]:
    """Return the intercept and the slopes, and whether they are the optimum.

    The loss is linear on each side of the margin, so in a long table the rows far from a sample's
    margin are merged into their means. Any that then cross it get a row of their own again.
    """
    size = max(int(len(Z) * _SAMPLE_SHARE), _LEAST_SAMPLE, _SAMPLE_ROWS_A_COLUMN * Z.shape[1])
    if len(Z) < 4 * size:
        return _by_interior_point(Z, second, weights, alpha, repeats=True)
    classes = np.flatnonzero(~second), np.flatnonzero(second)
    picked = [rows[spaced(len(rows), size // 2)] for rows in classes]
    grown = np.array(
        [weights[a].sum() / weights[b].sum() for a, b in zip(classes, picked, strict=True)]
    )
    some, sign = np.concatenate(picked), np.where(second, 1.0, -1.0)
    theta = fit_hinge(Z[some], second[some], weights[some] * grown[1 * second[some]], alpha)[0]
    past = sign * (theta[0] + Z @ theta[1:]) - 1
    inside, alone = past < 0, np.zeros(len(Z), dtype=bool)
    while True:
        # The nearest to the margin first, counting those that crossed it as nearest of all.
        nearness = np.where(alone, np.inf, np.where(inside, -past, past))
        alone[np.argpartition(nearness, size)[:size]] = True
        shares = (np.arange(4)[:, None] == 2 * inside + second) * np.where(alone, 0, weights)
        totals = shares.sum(axis=1)
        groups, size = np.flatnonzero(totals), min(2 * size, len(Z) - 1)
        theta, converged = _by_interior_point(
            np.vstack([Z[alone], shares[groups] @ Z / totals[groups, None]]),
            np.append(second[alone], groups % 2 == 1),
            np.append(weights[alone], totals[groups]),
            alpha,
            repeats=False,
        )
        past = sign * (theta[0] + Z @ theta[1:]) - 1
        unseen = weights @ np.where(~alone & (inside != (past < 0)), np.abs(past), 0)
        if unseen <= 100 * _GAP * (weights @ np.maximum(-past, 0) + alpha * theta[1:] @ theta[1:]):
            return theta, converged


def _by_interior_point(
    Z: FloatArray, second: BoolArray, weights: FloatArray, alpha: float, repeats: bool
) -> tuple[FloatArray, bool]:
    """With `repeats`, weights act as copies at every step, and so choose alike among equal optima.

    That takes several times the steps if a few rows hold most of the weight.
    """
    shares = 0.5 / (weights.sum() if repeats else len(weights) * weights)
    A = np.empty((len(Z), Z.shape[1] + 1), order="F")
    A[:, 0] = np.where(second, 1.0, -1.0)
    np.multiply(Z, A[:, :1], out=A[:, 1:])
    theta, penalty = np.zeros(A.shape[1]), np.append(0.0, np.full(Z.shape[1], alpha))
    state = np.repeat([[0.5], [0.5], [1.0], [2.0]], len(A), axis=1)
    duals, slacks = state[:2], state[2:]  # pull and rest; room and loss

    def direction(wanted: FloatArray | None) -> tuple[FloatArray, FloatArray]:
        """Newton's step toward these products of the duals and slacks, or toward zero."""
        moved = -slacks if wanted is None else wanted / duals - slacks
        push = ease * (moved[0] - moved[1])
        step = solve_by(upper, (weights * (duals[0] + push)) @ A - penalty * theta)
        change = np.empty_like(state)
        np.subtract(push, ease * (A @ step), out=change[0])
        np.negative(change[0], out=change[1])
        np.subtract(moved, stiffness * change[:2], out=change[2:])
        return step, change

    for _ in range(_MOST_STEPS):
        gap = np.sum((duals * slacks) @ weights)
        objective = weights @ slacks[1] + penalty @ theta**2
        if gap < _GAP * objective:
            break
        stiffness = slacks / duals
        ease = 1 / (stiffness[0] + stiffness[1])
        system = weighted_products(A, weights * ease) + np.diag(penalty)
        if (root := upper_root(system)) is None:  # dependent columns, and next to no penalty
            root = upper_root(system + np.diag(1e-13 * system.diagonal()))
        if root is None:
            break
        upper = root
        change = direction(None)[1]
        share = 1 / max(1.0, -float((change / state).min()))
        crossed = change[:2] * change[2:]
        left = 1 - share + share**2 * np.sum(crossed @ weights) / gap
        step, change = direction(left**3 * gap * shares - crossed)
        share = _TO_BOUNDARY / max(_TO_BOUNDARY, -float((change / state).min()))
        theta += share * step
        state += share * change
    return theta, bool(gap < _WIDEST_GAP * objective)
