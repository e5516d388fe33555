"""Kernels in doubled precision, where a number is the unrounded sum of a high and a low part.

An array of such numbers has the two parts along its first axis.
"""

import numpy as np

from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.numerics.runtime.compiled import fused, kernel

Pair = tuple[float, float]


@kernel
def _sum(a: float, b: float) -> Pair:
    high = a + b
    part = high - a
    return high, (a - (high - part)) + (b - part)


@kernel
def _add_product(s: Pair, a: Pair, b: Pair) -> Pair:
    """Return s + a·b."""
    product = a[0] * b[0]
    high, low = _sum(s[0], product)
    low += s[1] + (fused(a[0], b[0], -product) + (a[0] * b[1] + a[1] * b[0]))
    total = high + low
    return total, low - (total - high)


@kernel
def residual_sums(
    columns: FloatArray,
    low: FloatArray,
    y: FloatArray,
    weights: FloatArray,
    centre: FloatArray,
    coef: FloatArray,
) -> FloatArray:
    """Return Σwr, Σwr(x − centre) and Σwr², for r = y − coef·(1, x − centre).

    `columns` is X transposed, and is overwritten, as are `low` and `y`.
    """
    count, zero = len(y), (0.0, 0.0)
    y_low, sums = np.zeros(count), np.zeros((2, len(columns) + 2))
    for j in range(len(columns)):
        x, x_low, slope, shift = columns[j], low[j], (-coef[0, j + 1], -coef[1, j + 1]), -centre[j]
        for i in range(count):
            x[i], lost = _sum(x[i], shift)
            x_low[i] += lost
            y[i], y_low[i] = _add_product((y[i], y_low[i]), (x[i], x_low[i]), slope)
    total = zero
    for i in range(count):
        residual = _add_product((y[i], y_low[i]), (-1.0, 0.0), (coef[0, 0], coef[1, 0]))
        total = _add_product(total, residual, (weights[i], 0.0))
        y[i], y_low[i] = _add_product(zero, residual, (weights[i], 0.0))
        sums[0, -1] += y[i] * residual[0]
    sums[0, 0], sums[1, 0] = total
    for j in range(len(columns)):
        x, x_low, high, rest = columns[j], low[j], 0.0, 0.0
        for i in range(count):
            product, lost = _add_product(zero, (x[i], x_low[i]), (y[i], y_low[i]))
            high, carried = _sum(high, product)
            rest += lost + carried
        sums[0, j + 1], sums[1, j + 1] = _sum(high, rest)
    return sums


def add(a: FloatArray, b: FloatArray) -> FloatArray:
    high = a[0] + b[0]
    part = high - a[0]
    low = (a[0] - (high - part)) + (b[0] - part) + (a[1] + b[1])
    total = high + low
    return np.array([total, low - (total - high)])


def widen(values: FloatArray) -> FloatArray:
    doubled = np.zeros((2, *values.shape))
    doubled[0] = values
    return doubled


@kernel
def eliminate(values: FloatArray, steps: IntArray, factors: FloatArray) -> None:
    """Apply a sparse triangular matrix to the rows of `values`, in place.

    A step (target, source, f) adds factor f times one row to another, or scales a row by it.
    """
    for step in range(len(steps)):
        target, source, f = steps[step, 0], steps[step, 1], steps[step, 2]
        keep = 0.0 if target == source else 1.0
        for k in range(values.shape[2]):
            values[0, target, k], values[1, target, k] = _add_product(
                (keep * values[0, target, k], keep * values[1, target, k]),
                (values[0, source, k], values[1, source, k]),
                (factors[0, f], factors[1, f]),
            )


@kernel
def _advance(u: FloatArray, now: FloatArray, before: FloatArray, rule: FloatArray) -> None:
    """Overwrite `before` with the next polynomial, (u − a)·now − b·before."""
    a, b = (-rule[0], -rule[1]), (-rule[2], -rule[3])
    for i in range(u.shape[1]):
        high, low = _sum(u[0, i], a[0])
        moved = _sum(high, low + u[1, i] + a[1])
        value = _add_product((0.0, 0.0), b, (before[0, i], before[1, i]))
        before[0, i], before[1, i] = _add_product(value, moved, (now[0, i], now[1, i]))


@kernel
def _start(x: FloatArray, centre: float, unit: float) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return u = (x − centre)·unit, exact as the unit is a power of two, then 1 and 0."""
    u, now = np.zeros((2, len(x))), np.zeros((2, len(x)))
    for i in range(len(x)):
        high, low = _sum(x[i], -centre)
        u[0, i], u[1, i], now[0, i] = high * unit, low * unit, 1.0
    return u, now, np.zeros((2, len(x)))


@kernel
def _ratio(a: Pair, b: Pair) -> Pair:
    quotient = a[0] / b[0]
    return quotient, _add_product(a, b, (-quotient, 0.0))[0] / b[0]


@kernel
def orthogonal_rules(points: FloatArray, centre: float, unit: float, rules: FloatArray) -> None:
    """Fill in the recurrence of the polynomials orthogonal on `points` (Stieltjes' method).

    Row k holds a and b in two parts each, and the multiplier that gives P(k+1) unit size.
    """
    u, now, before = _start(points, centre, unit)
    last = (1.0, 0.0)
    for k in range(len(rules) + 1):
        norm, moment = (0.0, 0.0), (0.0, 0.0)
        for i in range(len(points)):
            square = _add_product((0.0, 0.0), (now[0, i], now[1, i]), (now[0, i], now[1, i]))
            norm = _add_product(norm, square, (1.0, 0.0))
            moment = _add_product(moment, square, (u[0, i], u[1, i]))
        if k > 0:
            rules[k - 1, 4] = np.sqrt(len(points) / norm[0])
        if k < len(rules):
            rules[k, 0], rules[k, 1] = _ratio(moment, norm)
            rules[k, 2], rules[k, 3] = _ratio(norm, last)
            _advance(u, now, before, rules[k])
            now, before, last = before, now, norm


@kernel
def polynomial_values(
    x: FloatArray, centre: float, unit: float, rules: FloatArray, values: FloatArray
) -> None:
    """Fill `values[:, k]` with P(k+1) at x."""
    u, now, before = _start(x, centre, unit)
    for k in range(len(rules)):
        _advance(u, now, before, rules[k])
        now, before, size = before, now, (rules[k, 4], 0.0)
        for i in range(len(x)):
            values[0, k, i], values[1, k, i] = _add_product(
                (0.0, 0.0), (now[0, i], now[1, i]), size
            )


@kernel
def polynomial_powers(centre: float, unit: float, rules: FloatArray, table: FloatArray) -> None:
    """Fill the zeroed `table[:, k, m]` with the coefficient of xᵐ in P(k)."""
    table[0, 0, 0] = 1.0
    for k in range(len(rules)):
        shift = _add_product((-rules[k, 0], -rules[k, 1]), (-centre, 0.0), (unit, 0.0))
        for m in range(k + 2):
            value = _add_product((0.0, 0.0), shift, (table[0, k, m], table[1, k, m]))
            if m > 0:
                value = _add_product(value, (unit, 0.0), (table[0, k, m - 1], table[1, k, m - 1]))
            if k > 0:
                before = (table[0, k - 1, m], table[1, k - 1, m])
                value = _add_product(value, (-rules[k, 2], -rules[k, 3]), before)
            table[0, k + 1, m], table[1, k + 1, m] = value
    for k in range(1, len(rules) + 1):
        for m in range(k + 1):
            monic, size = (table[0, k, m], table[1, k, m]), (rules[k - 1, 4], 0.0)
            table[0, k, m], table[1, k, m] = _add_product((0.0, 0.0), monic, size)


@kernel
def multiply_out(factors: FloatArray, recipe: IntArray, terms: FloatArray) -> None:
    """Fill each term with its factor, times an earlier term unless that index is negative."""
    for t in range(len(recipe)):
        earlier, f = recipe[t, 0], recipe[t, 1]
        for i in range(terms.shape[2]):
            value = (factors[0, f, i], factors[1, f, i])
            if earlier >= 0:
                other = (terms[0, earlier, i], terms[1, earlier, i])
                value = _add_product((0.0, 0.0), value, other)
            terms[0, t, i], terms[1, t, i] = value
