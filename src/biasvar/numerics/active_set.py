"""The exact minimum of a quadratic plus an L1 penalty, by Osborne, Presnell and Turlach's method.

On a set of nonzero coefficients with known signs, the minimum solves a linear system. The method
steps toward it, drops a coefficient that reaches zero, and then adds the one that would gain most.
Unlike coordinate descent, it is not slowed by correlated columns.
"""

import numpy as np

from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.numerics.compiled import kernel, summing_kernel

_DEPENDENT = 1e-14  # the least share of a column's squares that counts as its own
_SLACK = 1e-13


def l1_path(
    matrix: FloatArray, target: FloatArray, costs: FloatArray, levels: FloatArray, is_gram: bool
) -> FloatArray:
    """Minimise ½b'Gb − target·b + level·Σ costs·|b| at each level, largest first.

    G is `matrix`, or `matrix`'`matrix` if that would be too large to form.
    """
    width = len(target)
    most = min(len(matrix), width) + 1
    path, active = np.zeros((len(levels), width)), np.zeros(most, dtype=np.intp)
    room = np.zeros((most, width)), np.zeros((most, most)), np.zeros((4, width))
    _follow(np.ascontiguousarray(matrix), is_gram, target, costs, levels, path, active, *room)
    return path


@summing_kernel
def _dot(a: FloatArray, b: FloatArray, count: int) -> float:
    total = 0.0
    for i in range(count):
        total += a[i] * b[i]
    return total


@summing_kernel
def _add(into: FloatArray, factor: float, values: FloatArray, count: int) -> None:
    for i in range(count):
        into[i] += factor * values[i]


@kernel
def _forward(lower: FloatArray, values: FloatArray, count: int) -> None:
    for i in range(count):
        values[i] = (values[i] - _dot(lower[i], values, i)) / lower[i, i]


@kernel
def _remove(lower: FloatArray, gram: FloatArray, active: IntArray, gone: int, count: int) -> None:
    """Take one coefficient out of the set, and restore the triangle by Givens rotations."""
    for i in range(gone, count - 1):
        active[i] = active[i + 1]
        for j in range(gram.shape[1]):
            gram[i, j] = gram[i + 1, j]
        for j in range(i + 2):
            lower[i, j] = lower[i + 1, j]
    for j in range(gone, count - 1):
        length = (lower[j, j] ** 2 + lower[j, j + 1] ** 2) ** 0.5
        cosine, sine = lower[j, j] / length, lower[j, j + 1] / length
        for i in range(j, count - 1):
            left, right = lower[i, j], lower[i, j + 1]
            lower[i, j], lower[i, j + 1] = (
                cosine * left + sine * right,
                cosine * right - sine * left,
            )


@kernel
def _follow(
    matrix: FloatArray,
    is_gram: bool,
    target: FloatArray,
    costs: FloatArray,
    levels: FloatArray,
    path: FloatArray,
    active: IntArray,
    gram: FloatArray,
    lower: FloatArray,
    work: FloatArray,
) -> None:
    """Fill `path`. `gram` holds the active rows of G, and `lower` their Cholesky factor."""
    width, count = len(target), np.intp(0).item()  # a literal would compile each helper twice
    sign, pull, step, noise = work[0], work[1], work[2], work[3]
    for at in range(len(levels)):
        coef, level, settled = path[at], levels[at], count == 0
        if at > 0:
            _add(coef, 1.0, path[at - 1], width)
        for _ in range(100 + 20 * width):
            if settled:
                for j in range(width):
                    pull[j], noise[j] = target[j], abs(target[j])
                for i in range(count):
                    value, row = coef[active[i]], gram[i]
                    for j in range(width):
                        pull[j] -= value * row[j]
                        noise[j] += abs(value * row[j])
                best, gain = -1, 0.0
                for j in range(width):
                    excess = abs(pull[j]) - level * costs[j] - _SLACK * noise[j]
                    if sign[j] == 0 and excess > gain:
                        best, gain = j, excess
                if best < 0 or count == len(active):
                    break
                active[count], sign[best] = best, 1.0 if pull[best] > 0 else -1.0
                row = gram[count]
                for j in range(width):
                    row[j] = matrix[best, j] if is_gram else 0.0
                for i in range(0 if is_gram else len(matrix)):
                    _add(row, matrix[i, best], matrix[i], width)
                for i in range(count):
                    lower[count, i] = row[active[i]]
                _forward(lower, lower[count], count)
                # A dependent column gets a tiny pivot. The step is then long, along the direction
                # that leaves the fit unchanged, and ends where another coefficient reaches zero.
                own, least = (
                    row[best] - _dot(lower[count], lower[count], count),
                    _DEPENDENT * row[best],
                )
                lower[count, count] = (own if own > least else least) ** 0.5
                count += 1
            for i in range(count):
                j = active[i]
                step[i] = target[j] - _dot(gram[i], coef, width) - level * costs[j] * sign[j]
            _forward(lower, step, count)
            for i in range(count - 1, -1, -1):
                step[i] /= lower[i, i]
                _add(step, -step[i], lower[i], i)
            share, gone = 1.0, count
            for i in range(count):
                j = active[i]
                if costs[j] > 0 and (coef[j] + share * step[i]) * sign[j] < 0:
                    share, gone = -coef[j] / step[i], i
            for i in range(count):
                coef[active[i]] += share * step[i]
            settled = gone == count
            if not settled:
                coef[active[gone]], sign[active[gone]] = 0.0, 0.0
                _remove(lower, gram, active, gone, count)
                count -= 1
