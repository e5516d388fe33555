"""Compiled products that centre each cell as they read it, where BLAS needs a centred copy.

benchmarks/speed/tricks.py times them against `gram.by_blas` and `(X − centre) @ M`.
"""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.runtime.compiled import summing_kernel
from biasvar.numerics.sums.rows import Block

_STRIP, _DOTS_STRIP = 256, 1024  # rows


def by_kernel(block: Block, origin: FloatArray) -> FloatArray:
    """Z'WZ as in `gram`, for a long table with few columns."""
    width = len(origin) + 1
    padded = -(-width // 4) * 4
    roots = np.ones(len(block.y)) if block.weights is None else np.sqrt(block.weights)
    # The spare cells keep the columns of a strip from all falling in the same few cache sets.
    strip, lower = np.zeros((padded, _STRIP + 8)), np.zeros((padded, padded))
    _add_products(*_lines(block.X), block.y - origin[-1], roots, origin, strip, lower)
    lower = lower[:width, :width]
    return np.where(np.tri(width, dtype=bool), lower, lower.T)


def centred_dots(X: FloatArray, centre: FloatArray, M: FloatArray) -> FloatArray:
    """(X − centre) @ M, for a vector or a few."""
    vectors = np.array(M.reshape(len(centre), -1).T, order="C")
    result = np.zeros((len(vectors), len(X)))
    _add_dots(*_lines(X), np.array(centre), vectors, result)
    return result.T.reshape(len(X), *M.shape[1:])


def _lines(X: FloatArray) -> tuple[FloatArray, int, bool]:
    """X's cells, the stride from one row or column to the next, and whether those are rows.

    One compiled loop then serves every layout.
    """
    if min(X.strides) != X.itemsize or X.strides[0] == X.strides[1] or not X.flags.aligned:
        X = np.asfortranarray(X)
        cells, stride, by_row = X.ravel("F"), len(X), False
    else:
        stride, by_row = max(X.strides) // X.itemsize, X.strides[1] == X.itemsize
        count, length = X.shape if by_row else X.shape[::-1]
        span = ((count - 1) * stride + length,)
        cells = X.ravel("K") if X.flags.forc else as_strided(X, span, (X.itemsize,))
    cells.flags.writeable = False
    return cells, stride, by_row


@summing_kernel
def _add_products(
    cells: FloatArray,
    stride: int,
    by_row: bool,
    y: FloatArray,
    roots: FloatArray,
    origin: FloatArray,
    strip: FloatArray,
    lower: FloatArray,
) -> None:
    columns, width = len(origin) - 1, len(lower)
    for start in range(0, len(y), _STRIP):
        count = min(_STRIP, len(y) - start)
        root, target = roots[start:], y[start:]
        if by_row:
            for i in range(0, count, 2):
                other = i + (i + 1 < count)
                first, second = cells[(start + i) * stride :], cells[(start + other) * stride :]
                u, v = root[i], root[other]
                for j in range(columns):
                    at = origin[j]
                    strip[j, i], strip[j, i + 1] = (first[j] - at) * u, (second[j] - at) * v
        else:
            for j in range(columns):
                column, at = cells[j * stride + start :], origin[j]
                for i in range(count):
                    strip[j, i] = (column[i] - at) * root[i]
        for i in range(count):
            strip[columns, i], strip[columns + 1, i] = target[i] * root[i], root[i]
        for j in range(0, width, 4):
            a, b, c, d = strip[j], strip[j + 1], strip[j + 2], strip[j + 3]
            for k in range(0, j + 4, 2):  # a tile of 4 × 2 sums stays in registers
                p, q = strip[k], strip[k + 1]
                ap = bp = cp = dp = aq = bq = cq = dq = 0.0
                for i in range(count):
                    ap, bp = ap + a[i] * p[i], bp + b[i] * p[i]
                    cp, dp = cp + c[i] * p[i], dp + d[i] * p[i]
                    aq, bq = aq + a[i] * q[i], bq + b[i] * q[i]
                    cq, dq = cq + c[i] * q[i], dq + d[i] * q[i]
                for row, pair in enumerate(((ap, aq), (bp, bq), (cp, cq), (dp, dq))):
                    lower[j + row, k] += pair[0]
                    lower[j + row, k + 1] += pair[1]


@summing_kernel
def _add_dots(
    cells: FloatArray,
    stride: int,
    by_row: bool,
    centre: FloatArray,
    vectors: FloatArray,
    result: FloatArray,
) -> None:
    for start in range(0, result.shape[1], _DOTS_STRIP):
        count = min(_DOTS_STRIP, result.shape[1] - start)
        for k in range(len(vectors)):
            vector, out = vectors[k], result[k, start:]
            for i in range(count if by_row else 0):
                first, total = np.uintp((start + i) * stride), 0.0
                for j in range(len(centre)):
                    total += (cells[first + np.uintp(j)] - centre[j]) * vector[j]
                out[i] = total
            for j in range(0 if by_row else len(centre)):
                column = cells[j * stride + start :]
                at, slope = centre[j], vector[j]
                for i in range(count):
                    out[i] += (column[i] - at) * slope
