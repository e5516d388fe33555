"""Exact local fits along one sorted column, in time that does not depend on the bandwidth.

A polynomial kernel makes every sum in the normal equations a combination of the window's power
sums, and those change by a few rows from one point to the next (Langrené and Warin's idea).
Powers are taken about the middle of the window's rows, and are summed afresh when it has moved.
Each fit bounds its own rounding error. The same code runs in doubled precision for the windows
where that bound is too large.
"""

from typing import Any

import numpy as np

from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.numerics.local.solvers.kernels import KERNELS, RIM, PolynomialKernel
from biasvar.numerics.local.solvers.machine import carray, inlined, madd, reciprocal, stack, times
from biasvar.numerics.runtime.compiled import kernel
from biasvar.numerics.runtime.threads import map_threads

# How many times one rounding may be magnified: in a fit, a band, a search and doubled precision.
EXACT, BAND, ROUGH, DOUBLED = 2e6, 1e9, 1e13, 1e24
_MANY = 40_000  # from this many fits on, threads and unrolled loops repay their start
_POWERS = 27  # the most: of tricube squared, times a quartic squared
_SUMS = 6 * _POWERS
_BATCH = 64
_AROUND = np.array([-1.0, 0.0, 1.0])


def sliding_fits(
    data: tuple[FloatArray, FloatArray, FloatArray],
    at: FloatArray,
    radius: FloatArray,
    shape: PolynomialKernel,
    size: int,
    *,
    gradient: bool = False,
    noise: FloatArray | None = None,
    limit: float = EXACT,
    rows: int = 0,
) -> FloatArray:
    """Fit `size` terms to (x, weight, y) at sorted points, each with a radius or all with one.

    A row of the result is the fit, its leverage, and then its variance (given the `noise` of each
    y) or its slope. Leverage is infinite with too few rows, and NaN where rounding passed `limit`.
    If the data are bins, `rows` says how many rows the final fit will have.
    """
    table = np.empty((2 + (gradient or noise is not None), len(at)))
    spread = None if noise is None else noise * data[1] ** 2
    sizes: Any = shape.coefficients, np.zeros(size)
    # The usual fits get loops of their own, where those repay the compiling.
    many = max(rows, len(at), len(data[0])) >= _MANY
    usual = shape == KERNELS["tricube"] or (many and shape == KERNELS["epanechnikov"])
    if usual and size == 2 and limit != DOUBLED and noise is None:
        sizes = tuple(sizes[0].tolist()), (0,) * size  # the compiler knows a tuple's length
    elif spread is None:
        spread = np.empty(0)  # one compiled version serves all other cases
    zero = 0j if limit == DOUBLED else 0.0

    parts = 1 if len(at) < _MANY else 2 if len(at) < 50 * _MANY else 8

    def run(part: int) -> None:
        start, stop = part * len(at) // parts, (part + 1) * len(at) // parts
        edges = np.searchsorted(data[0], at[start] + radius[start % len(radius)] * _AROUND)
        starts = np.concatenate([edges, [start, stop]])
        _slide(data, spread, at, radius, starts, (*sizes, zero, limit), table)

    map_threads(run, range(parts))
    return table.T


@kernel
def _slide(
    data: tuple[FloatArray, FloatArray, FloatArray],
    spread: FloatArray | None,
    at: FloatArray,
    radius: FloatArray,
    starts: IntArray,
    model: Any,
    table: FloatArray,
) -> None:
    """Move the window along, note its sums at each point, and solve a batch at a time.

    `starts` holds rough places for the window's two ends and middle, then a range of `at`.
    """
    (x, weight, y), (shape, terms, zero, _) = data, model
    size, order = len(terms), len(shape) - 1
    sides = 1 + order % 2  # odd powers of |u| make a different polynomial on each side
    powers = order + 2 * size - 1
    slack = 1 + 4 / max(powers - 1, 4)
    sums = carray(stack(zero, 6, _POWERS), (3, 2, _POWERS))  # of weight, of y and of spread
    noted = carray(stack(zero, _SUMS, _BATCH), (3, 2, _POWERS, _BATCH))
    frames = carray(stack(0.0, 8, _BATCH), (8, _BATCH))
    edges, before = carray(stack(len(x), 1, 3), 3), carray(stack(len(x), 1, 3), 3)
    edges[0], edges[1], edges[sides] = starts[0], starts[1], starts[2]
    frame, extent, mass, touched = (0.0, 0.0, 0.0), np.inf, 0.0, 0
    for start in range(starts[3], starts[4], _BATCH):
        lanes = min(_BATCH, starts[4] - start)
        for lane in range(lanes):
            point = at[np.uintp(start + lane)]
            h = radius[np.uintp(start + lane if len(radius) > 1 else 0)]
            # Counting the steps first makes a mispredicted loop over them cheap.
            for edge in range(sides + 1):
                offset = h * (-RIM if edge == 0 else RIM if edge == sides else 0.0)
                before[edge], edges[edge] = edges[edge], _passed(x, edges[edge], point, offset)
            low, high = edges[0], edges[sides]
            if high - low < size:
                frames[7, lane], extent = -1, np.inf
                continue
            first, last = x[np.uintp(low)], x[np.uintp(high - 1)]
            half = 0.5 * (last - first)
            extent = max(extent, max(last - frame[0], frame[0] - first))
            if extent > slack * half or touched > 8 * (high - low):
                frame = first + half, 1 / (half if half > 0 else h), y[np.uintp((low + high) // 2)]
                extent, mass, touched = half, 0.0, 0
                for side in range(sides):
                    before[side] = before[side + 1] = edges[sides - 1]
                    for k in range(powers + (0 if spread is None else order)):
                        sums[0, side, k] = sums[1, side, k] = sums[2, side, k] = zero
            for edge in range(sides + 1):
                old, new = before[edge], edges[edge]
                sign, touched = 1.0 if new >= old else -1.0, touched + abs(new - old)
                for row in range(np.uintp(min(old, new)), np.uintp(max(old, new))):
                    mass += weight[row]
                    if edge > 0:
                        _add(sums, edge - 1, row, sign, frame, data, spread, model)
                    if edge < sides:
                        _add(sums, edge, row, -sign, frame, data, spread, model)
            for side in range(sides):
                for k in range(powers):
                    noted[0, side, k, lane] = sums[0, side, k]
                    noted[1, side, k, lane] = sums[1, side, k]
                if spread is not None and len(spread):
                    for k in range(powers + order):
                        noted[2, side, k, lane] = sums[2, side, k]
            frames[0, lane], frames[1, lane], frames[2, lane] = point, h, frame[0]
            frames[3, lane], frames[4, lane], frames[5, lane] = frame[1], extent, frame[2]
            frames[6, lane], frames[7, lane] = mass, touched
        _solve(noted, frames, lanes, model, spread)
        for k in range(len(table)):
            for lane in range(lanes):
                table[k, np.uintp(start + lane)] = frames[k, lane]


@inlined
def _passed(x: FloatArray, guess: int, point: float, offset: float) -> int:
    """How many x lie before `point + offset`, counted on from a guess."""
    if 0 < guess < len(x) - 4:
        steps = 0
        for ahead in range(-1, 4):
            steps += x[np.uintp(guess + ahead)] - point < offset
        if 0 < steps < 5:
            return guess + steps - 1
    while guess < len(x) and x[np.uintp(guess)] - point < offset:
        guess += 1
    while guess > 0 and x[np.uintp(guess - 1)] - point >= offset:
        guess -= 1
    return guess


@inlined
def _add(
    sums: Any, side: int, row: Any, sign: float, frame: Any, data: Any, spread: Any, model: Any
) -> None:
    """Add or take away a row's powers of t = (x − centre) · stretch."""
    (x, weight, y), (shape, terms, zero, _), (centre, stretch, base) = data, model, frame
    size, order = len(terms), len(shape) - 1
    t = times(madd(x[row], 1.0, zero - centre), stretch)
    power, rise = zero + sign * weight[row], y[row] - base
    for k in range(order + 2 * size - 1):
        sums[0, side, k] = madd(power, 1.0, sums[0, side, k])
        if k < order + size:
            sums[1, side, k] = madd(power, rise, sums[1, side, k])
        power = times(power, t)
    if spread is not None and len(spread):
        power = zero + sign * spread[row]
        for k in range(2 * (order + size) - 1):
            sums[2, side, k] = madd(power, 1.0, sums[2, side, k])
            power = times(power, t)


@inlined
def _solve(sums: Any, frames: FloatArray, lanes: int, model: Any, spread: Any) -> None:
    """Turn each lane's sums into its row of the table, which replaces the top of its frame.

    No lane waits for another, so the compiler works on several at once.
    """
    shape, terms, zero, limit = model
    size, order = len(terms), len(shape) - 1
    sides = 1 + order % 2
    curve, system = carray(stack(zero, 2, _POWERS), (2, _POWERS)), carray(stack(zero, 5, 8), (5, 8))
    for lane in range(lanes):
        point, centre, stretch = frames[0, lane], frames[2, lane], frames[3, lane]
        inverse, widest, gain = 1 / (frames[1, lane] * stretch), frames[4, lane] * stretch, 1.0

        # The kernel as a polynomial in t, by a Taylor shift.
        for side in range(sides):
            step = inverse if side == sides - 1 else -inverse
            shift = (centre - point) * stretch * step
            for k in range(order + 1):
                curve[side, k] = shape[k]
            for done in range(order):
                for k in range(order - 1, done - 1, -1):
                    curve[side, k] = madd(curve[side, k + 1], shift, curve[side, k])
            power, bound = zero + 1.0, 1.0
            for k in range(order + 1):
                curve[side, k] = times(curve[side, k], power)
                gain += abs(curve[side, k].real) * bound
                power, bound = times(power, step), bound * widest

        # The normal equations, beside three columns: y's sums, the terms here, and their slopes.
        t, power, slope = times(madd(point, 1.0, zero - centre), stretch), zero + 1.0, zero
        for row in range(size):
            for column in range(row, size + 1):
                total, first = zero, row + column if column < size else row
                for side in range(sides):
                    for k in range(order + 1):
                        summed = sums[column // size, side, first + k, lane]
                        total = madd(curve[side, k], summed, total)
                system[row, column] = total
            system[row, size + 1], system[row, size + 2] = power, slope
            power, slope = times(power, t), madd(slope, t, power)
        fit = leverage = slope = zero
        fragility, bound, held = 0.0, 1.0, system[0, 0].real
        for row in range(size):
            pivot = reciprocal(system[row, row])
            fragility += bound * pivot.real if pivot.real > 0 else np.inf
            bound *= widest * widest
            for below in range(row + 1, size):
                factor = -times(system[row, below], pivot)
                for k in range(below, size + 3):
                    system[below, k] = madd(factor, system[row, k], system[below, k])
            share = times(system[row, size + 1], pivot)
            fit = madd(share, system[row, size], fit)
            leverage = madd(share, system[row, size + 1], leverage)
            slope = madd(times(system[row, size + 2], pivot), system[row, size], slope)
            system[row, row], system[row, size + 1] = pivot, share

        # Rounding grows with the rows summed, and with how far the point lies from their bulk.
        mass, touched = frames[6, lane], frames[7, lane]
        growth = (fragility * mass * gain) ** 2 * (1 + touched / 256) * leverage.real * held
        accurate = (growth >= 0) & (growth < limit * limit)
        frames[0, lane] = np.nan if touched < 0 else fit.real + frames[5, lane]
        frames[1, lane] = np.inf if touched < 0 else leverage.real if accurate else np.nan
        frames[2, lane] = slope.real * stretch
        if spread is not None and len(spread):
            frames[2, lane] = _variance(sums[2, :, :, lane], curve, system, size, order, zero)


@inlined
def _variance(sums: Any, curve: Any, system: Any, size: int, order: int, zero: Any) -> float:
    """A row's weight in the fit is a polynomial in t too: the kernel times the solution."""
    solution, product = system[:, size + 1], carray(stack(zero, 1, _POWERS), _POWERS)
    for row in range(size - 1, -1, -1):
        for k in range(row + 1, size):
            factor = -times(system[row, k], system[row, row])
            solution[row] = madd(factor, solution[k], solution[row])
    total = zero
    for side in range(1 + order % 2):
        for k in range(order + size):
            product[k] = zero
            for row in range(max(0, k - order), min(size, k + 1)):
                product[k] = madd(curve[side, k - row], solution[row], product[k])
            for other in range(k + 1):
                pair = times(product[k], product[other]) * (1 + (other < k))
                total = madd(pair, sums[side, k + other], total)
    return float(max(total.real, 0.0))
