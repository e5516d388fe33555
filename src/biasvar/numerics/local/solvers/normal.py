"""Solve many small normal equations at once."""

import numpy as np

from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.local.solvers.terms import LocalTerms, evaluate
from biasvar.numerics.runtime.compiled import kernel

_ALIASED = 1e-11


def products(
    terms: LocalTerms, columns: FloatArray, y: FloatArray, weight: FloatArray
) -> FloatArray:
    """What each row adds to the normal equations: their lower triangle by rows, then y's sums."""
    design = evaluate(terms, columns)
    result = np.empty((len(terms) * (len(terms) + 3) // 2, len(y)))
    for row in range(len(terms)):
        start = row * (row + 1) // 2
        np.multiply(design[: row + 1], design[row] * weight, out=result[start : start + row + 1])
    np.multiply(design, y * weight, out=result[-len(terms) :])
    return result


def solve_normal(sums: FloatArray, wanted: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Solve for each of `wanted` (fits, targets, terms), given the summed `products` of each fit.

    Return the solutions, the estimates, and the least share of its length that any term keeps
    apart from the earlier ones. A term that keeps none is left out.
    """
    solved, least = wanted.copy(), np.ones(len(sums))
    _solve(sums, solved, least, np.empty((wanted.shape[2],) * 2))
    return solved, np.einsum("ijk,ik->ij", solved, sums[:, -wanted.shape[2] :]), least


@kernel
def _solve(sums: FloatArray, solved: FloatArray, least: FloatArray, factor: FloatArray) -> None:
    size = len(factor)
    for fit in range(len(sums)):
        # Cholesky's factor, with the inverse of its diagonal in the diagonal's place.
        for row in range(size):
            for column in range(row + 1):
                whole = value = sums[fit, row * (row + 1) // 2 + column]
                for k in range(column):
                    value -= factor[row, k] * factor[column, k]
                if column < row:
                    factor[row, column] = value * factor[column, column]
                elif value > _ALIASED * whole:
                    factor[row, row] = 1 / np.sqrt(value)
                    least[fit] = min(least[fit], value / whole)
                else:
                    factor[row, row] = least[fit] = 0.0
        for target in range(solved.shape[1]):
            for row in range(size):
                value = solved[fit, target, row]
                for k in range(row):
                    value -= factor[row, k] * solved[fit, target, k]
                solved[fit, target, row] = value * factor[row, row]
            for row in range(size - 1, -1, -1):
                value = solved[fit, target, row] = solved[fit, target, row] * factor[row, row]
                for k in range(row):
                    solved[fit, target, k] -= factor[row, k] * value
