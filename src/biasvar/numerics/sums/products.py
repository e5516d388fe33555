"""Products with the centred columns of any matrix. A label's indicators are never written out."""

import numpy as np

from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.numerics.runtime.compiled import summing_kernel
from biasvar.numerics.sums.matrices import Coded, Matrix, as_lines, dense

_WORTH_COMPILING = 2**17  # cells
_FEW_OUTPUTS = 2
_STRIP = 1024  # rows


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
        vectors = np.array(M.reshape(width, -1).T, order="C")
        result = np.zeros((len(vectors), count))
        _add_dots(*as_lines(X), np.array(centre), vectors, result)
        if np.isfinite(result).all():
            return result.T.reshape(count, *M.shape[1:])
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


@summing_kernel
def _add_dots(
    cells: FloatArray,
    stride: int,
    by_row: bool,
    starts: IntArray,
    centre: FloatArray,
    vectors: FloatArray,
    result: FloatArray,
) -> None:
    for start in range(0, result.shape[1], _STRIP):
        count = _STRIP if start + _STRIP < result.shape[1] else result.shape[1] - start
        for k in range(len(vectors)):
            vector, out = vectors[k], result[k, start:]
            for i in range(count if by_row else 0):
                first, total = np.uintp((start + i) * stride), 0.0
                for j in range(len(centre)):
                    total += (cells[first + np.uintp(j)] - centre[j]) * vector[j]
                out[i] = total
            for j in range(0 if by_row else len(centre)):
                column = cells[(starts[j] if len(starts) else j * stride) + start :]
                at, slope = centre[j], vector[j]
                for i in range(count):
                    out[i] += (column[i] - at) * slope
