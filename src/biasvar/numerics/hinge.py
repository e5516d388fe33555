"""The least hinge loss plus a ridge penalty, by Mehrotra's interior-point method.

A row has a `pull` from 0 to 1 on the fit, and a `rest` of 1 − pull. Its margin is 1, plus `room`,
less `loss`. At the optimum, pull · room and rest · loss are both zero; the method shrinks them.
"""

import numpy as np
from scipy.linalg import lapack

from biasvar.numerics.arrays import BoolArray, FloatArray
from biasvar.numerics.moments import weighted_products

_MOST_STEPS = 200
_GAP = 1e-12  # of the objective
_TO_BOUNDARY = 0.995


def fit_hinge(Z: FloatArray, second: BoolArray, weights: FloatArray, alpha: float) -> FloatArray:
    """Return the intercept and the slopes. Weights act as repeats at every step."""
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
        step = lapack.dpotrs(upper, (weights * (duals[0] + push)) @ A - penalty * theta)[0]
        change = np.empty_like(state)
        np.subtract(push, ease * (A @ step), out=change[0])
        np.negative(change[0], out=change[1])
        np.subtract(moved, stiffness * change[:2], out=change[2:])
        return step, change

    for _ in range(_MOST_STEPS):
        gap = np.sum((duals * slacks) @ weights)
        if gap < _GAP * (weights @ slacks[1] + penalty @ theta**2):
            break
        stiffness = slacks / duals
        ease = 1 / (stiffness[0] + stiffness[1])
        upper, failed = lapack.dpotrf(weighted_products(A, weights * ease) + np.diag(penalty))
        if failed:  # the rows on the margin outweigh the penalty by all of its digits
            break
        change = direction(None)[1]
        share = 1 / max(1.0, -float((change / state).min()))
        crossed = change[:2] * change[2:]
        left = 1 - share + share**2 * np.sum(crossed @ weights) / gap
        step, change = direction(left**3 * gap / (2 * weights.sum()) - crossed)
        share = _TO_BOUNDARY / max(_TO_BOUNDARY, -float((change / state).min()))
        theta += share * step
        state += share * change
    return theta
