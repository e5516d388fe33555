"""Ridge regression with one penalty for each group of columns, set by marginal likelihood."""

import numpy as np
from scipy.linalg import lapack

from biasvar.numerics.arrays import FloatArray, IntArray

_UPDATES = 12


def fit_grouped_ridge(
    gram: FloatArray, cross: FloatArray, total: float, rows: int, groups: IntArray
) -> FloatArray:
    """Return the coefficients from X'X, X'y and y'y, all centred.

    MacKay's fixed point drives the penalty of a group that explains nothing toward infinity.
    """
    size = np.bincount(groups, np.diag(gram)) / rows + 1e-12
    penalty = size * len(size)
    for _ in range(_UPDATES):
        root, _ = lapack.dpotrf(gram + np.diag(penalty[groups]), lower=True)
        inverse_root, _ = lapack.dtrtri(root, lower=True)
        coef: FloatArray = inverse_root.T @ (inverse_root @ cross)
        freedom = np.bincount(groups, 1 - penalty[groups] * np.sum(inverse_root**2, axis=0))
        noise = max(total - coef @ cross, 1e-12 * total) / rows
        wanted = noise * freedom / (np.bincount(groups, coef**2) + 1e-300)
        penalty = np.clip(wanted, 1e-9 * rows * size, 1e6 * rows * size)
    return coef
