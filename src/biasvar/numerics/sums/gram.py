"""Three ways to Z'WZ, for Z = [X − origin, y − origin, 1]."""

from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.numerics.runtime.compiled import prefetch, summing_kernel
from biasvar.numerics.sums.matrices import Coded, as_lines
from biasvar.numerics.sums.rows import Block

_STRIP = 256  # rows


def shifted(block: Block, origin: FloatArray) -> FloatArray:
    """Return Z, each row times the root of its weight."""
    X = block.X
    Z = np.empty((len(X), X.shape[1] + 2), order="F" if X.strides[0] <= X.strides[1] else "C")
    np.subtract(X, origin[:-1], out=Z[:, :-2])
    np.subtract(block.y, origin[-1], out=Z[:, -2])
    Z[:, -1] = 1
    if block.weights is not None:
        Z *= np.sqrt(block.weights)[:, None]
    return Z


def by_blas(block: Block, origin: FloatArray) -> FloatArray:
    Z = shifted(block, origin)
    return Z.T @ Z


def by_codes(block: Block, origin: FloatArray) -> FloatArray:
    """Count labels instead of multiplying their indicators, whose origins must be 0 or 1."""
    X, width = block.held, len(origin) + 1
    assert isinstance(X, Coded)
    places = np.append(X.places, [width - 2, width - 1])
    Z = shifted(Block(X.numbers, block.y, block.weights), origin[places[:-1]])
    total = np.empty((width, width))
    total[np.ix_(places, places)] = Z.T @ Z
    weighted = Z.T if block.weights is None else Z.T * np.sqrt(block.weights)

    def of_columns(by_code: NDArray[Any], columns: slice) -> FloatArray:
        """An indicator less 1 is minus the others, which leaves nothing to cancel."""
        result = by_code[:-1].copy()
        for code in np.flatnonzero(origin[columns]):
            result[code] = -np.delete(by_code, code, axis=0).sum(axis=0)
        return result

    for columns, label in X.labels:
        sums = np.array([np.bincount(label.codes, z, label.width + 1) for z in weighted]).T
        total[columns, places] = sums = of_columns(sums, columns)
        total[places, columns] = sums.T
    for (rows, a), (columns, b) in combinations_with_replacement(X.labels, 2):
        if a is b:
            counts = np.diag(np.bincount(a.codes, block.weights, a.width + 1))
        else:
            shape = a.width + 1, b.width + 1
            pairs = a.codes * shape[1] + b.codes
            counts = np.bincount(pairs, block.weights, shape[0] * shape[1]).reshape(shape)
        total[columns, rows] = sums = of_columns(of_columns(counts, rows).T, columns)
        total[rows, columns] = sums.T
    return total


def by_kernel(block: Block, origin: FloatArray) -> FloatArray:
    """For a long table with few columns, where BLAS is slow and needs a centred copy."""
    width = len(origin) + 1
    padded = -(-width // 4) * 4
    roots = np.ones(len(block.y)) if block.weights is None else np.sqrt(block.weights)
    # The spare cells keep the columns of a strip from all falling in the same few cache sets.
    strip, lower = np.zeros((padded, _STRIP + 8)), np.zeros((padded, padded))
    _add_products(*as_lines(block.held), block.y - origin[-1], roots, origin, strip, lower)
    lower = lower[:width, :width]
    return np.where(np.tri(width, dtype=bool), lower, lower.T)


@summing_kernel
def _add_products(
    cells: FloatArray,
    stride: int,
    by_row: bool,
    starts: IntArray,
    y: FloatArray,
    roots: FloatArray,
    origin: FloatArray,
    strip: FloatArray,
    lower: FloatArray,
) -> None:
    columns, width = len(origin) - 1, len(lower)
    # Each tile fetches its share of the next strip, so that memory is read while the sums run.
    share = 64 * (_STRIP * columns // (width * width // 2) + 1) if by_row else 0
    for start in range(0, len(y), _STRIP):
        count = _STRIP if start + _STRIP < len(y) else len(y) - start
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
                column, at = cells[(starts[j] if len(starts) else j * stride) + start :], origin[j]
                for i in range(count):
                    strip[j, i] = (column[i] - at) * root[i]
        for i in range(count):
            strip[columns, i], strip[columns + 1, i] = target[i] * root[i], root[i]
        ahead = np.int64(cells.ctypes.data) + 8 * (start + _STRIP) * stride
        for j in range(0, width, 4):
            a, b, c, d = strip[j], strip[j + 1], strip[j + 2], strip[j + 3]
            for k in range(0, j + 4, 2):  # a tile of 4 × 2 sums stays in registers
                for offset in range(0, share, 64):
                    prefetch(ahead + offset)
                ahead += share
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
