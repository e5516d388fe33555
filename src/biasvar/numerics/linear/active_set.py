"""The exact minimum of a quadratic plus an L1 penalty, by Osborne, Presnell and Turlach's method.

On a set of nonzero coefficients with known signs, the minimum solves a linear system. The method
steps toward it, drops a coefficient that reaches zero, and then adds the one that would gain most.
Unlike coordinate descent, it is not slowed by correlated columns.
"""

import numpy as np

from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.numerics.linear.cholesky import upper_root
from biasvar.numerics.runtime.compiled import kernel, summing_kernel

_DEPENDENT = 1e-14  # the least share of a column's squares that counts as its own
_SLACK = 1e-13


def l1_path(
    matrix: FloatArray,
    target: FloatArray,
    costs: FloatArray,
    levels: FloatArray,
    is_gram: bool,
    start: FloatArray | None = None,
) -> FloatArray:
    """Minimise ½b'Gb − target·b + level·Σ costs·|b| at each level, largest first.

    G is `matrix`, or `matrix @ matrix.T` if that would be too large to form. A `start` needs G.
    """
    matrix, width = np.ascontiguousarray(matrix), len(target)
    most = min(matrix.shape) + 1
    path, work = np.zeros((len(levels), width)), np.zeros((5, max(matrix.shape)))
    lists, lower = np.zeros((2, width + 1), dtype=np.intp), np.zeros((most, most))
    squares = matrix.diagonal() if is_gram else np.einsum("ij,ij->i", matrix, matrix)
    work[4, :width], count = np.sqrt(squares), 0
    active = np.flatnonzero([] if start is None else start)
    if start is not None and (upper := upper_root(matrix[active][:, active])) is not None:
        path[0], work[0], count = start, np.sign(start), len(active)
        lists[0, :count], lower[:count, :count] = active, upper.T
    _follow(matrix, is_gram, target, costs, levels, path, count, lists, lower, work)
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
def _remove(lower: FloatArray, active: IntArray, gone: int, count: int) -> None:
    """Take one coefficient out of the set, and restore the triangle by Givens rotations."""
    for i in range(gone, count - 1):
        active[i] = active[i + 1]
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
    count: int,
    lists: IntArray,
    lower: FloatArray,
    work: FloatArray,
) -> None:
    """Fill `path`, from its first row. `lower` is the Cholesky factor of G's active part.

    A look at all columns lists those `waiting` to enter, and only they are watched until none is.
    """
    width, depth = matrix.shape
    active, waiting, listed = lists[0], lists[1], 0
    sign, pull, step, fit, length = work[0], work[1], work[2], work[3], work[4]
    for at in range(len(levels)):
        coef, level, settled = path[at], levels[at], count == 0
        if at > 0:
            _add(coef, 1.0, path[at - 1], width)
        for _ in range(100 + 20 * width):
            size = 0.0
            for j in range(depth):
                fit[j] = 0.0
            for i in range(count):
                _add(fit, coef[active[i]], matrix[active[i]], depth)
                size += abs(coef[active[i]]) * length[active[i]]
            if settled:
                best = -1
                for look in range(2):
                    seen, listed, gain = width if look else listed, 0, 0.0
                    for i in range(seen):
                        j = i if look else waiting[i]
                        if sign[j] == 0:
                            pull[j] = target[j] - (
                                fit[j] if is_gram else _dot(matrix[j], fit, depth)
                            )
                            noise = abs(target[j]) + size * length[j]
                            excess = abs(pull[j]) - level * costs[j] - _SLACK * noise
                            waiting[listed] = j
                            listed += excess > 0
                            if excess > gain:
                                best, gain = j, excess
                    if best >= 0:
                        break
                if best < 0 or count == len(lower):
                    break
                active[count], sign[best] = best, 1.0 if pull[best] > 0 else -1.0
                new, row = matrix[best], lower[count]
                for i in range(count + 1):
                    row[i] = new[active[i]] if is_gram else _dot(new, matrix[active[i]], depth)
                _forward(lower, row, count)
                # A dependent column gets a tiny pivot. The step is then long, along the direction
                # that leaves the fit unchanged, and ends where another coefficient reaches zero.
                own, least = row[count] - _dot(row, row, count), _DEPENDENT * row[count]
                row[count] = (own if own > least else least) ** 0.5
                count += 1
            for i in range(count):
                j = active[i]
                fitted = fit[j] if is_gram else _dot(matrix[j], fit, depth)
                step[i] = target[j] - fitted - level * costs[j] * sign[j]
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
                _remove(lower, active, gone, count)
                count -= 1
