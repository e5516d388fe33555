"""Two ways to Z'WZ, for Z = [X − origin, y − origin, 1]."""

from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.sums.matrices import Coded
from biasvar.numerics.sums.rows import Block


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
