"""Products with the centred columns of any matrix. A label's indicators are never written out."""

import numpy as np

from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.sums.matrices import Coded, Matrix, dense
from biasvar.numerics.sums.one_pass import centred_dots

_WORTH_COMPILING = 2**17  # cells
_FEW_OUTPUTS = 2


class NotFiniteError(ArithmeticError):
    """A sum is NaN or infinite. Finding that there saves a pass to look for the cell."""


def times(X: Matrix, centre: FloatArray, M: FloatArray) -> FloatArray:
    """Return (X − centre) @ M, or raise if a cell of X is not finite."""
    if isinstance(X, Coded):
        result = times(X.numbers, centre[X.places], M[X.places])
        for columns, label in X.labels:
            own = M[columns]
            effects = np.concatenate([own, np.zeros((1, *M.shape[1:])), [label.shares @ own]])
            result += (effects - centre[columns] @ own).take(label.codes, axis=0)
        return result
    count, width = X.shape
    if count * width >= _WORTH_COMPILING and 0 < M.size <= _FEW_OUTPUTS * width:
        result = centred_dots(dense(X), centre, M)
        if np.isfinite(result).all():
            return result
    if not np.isfinite(cells := dense(X)).all():
        raise NotFiniteError
    return (cells - centre) @ M


def transposed_times(X: Matrix, centre: FloatArray, V: FloatArray) -> FloatArray:
    """Return V @ (X − centre), for a matrix V. X holds no label that is new to training."""
    if not isinstance(X, Coded):
        return V @ (dense(X) - centre)
    result = np.empty((len(V), X.shape[1]))
    result[:, X.places] = transposed_times(X.numbers, centre[X.places], V)
    for columns, label in X.labels:
        sums = np.array([np.bincount(label.codes, v, label.width + 1) for v in V])
        result[:, columns] = sums[:, :-1] - np.outer(sums.sum(axis=1), centre[columns])
    return result
