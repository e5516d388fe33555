"""Exact local fits along one sorted column, in time that does not depend on the bandwidth.

A polynomial kernel makes every sum in the normal equations a combination of the window's power
sums, and those change by a few rows from one point to the next (Langrené and Warin's idea).
Powers are taken about the middle of the window's rows, and are summed afresh when it has moved.
Each fit bounds its own rounding error. The same code runs in doubled precision, with a complex
number holding the high and low halves, for the windows where that bound is too large.
"""

from typing import Any

import numpy as np
from numba import carray, types
from numba.core import cgutils
from numba.extending import intrinsic, overload

from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.compiled import kernel
from biasvar.numerics.local.kernels import KERNELS, RIM, PolynomialKernel
from biasvar.numerics.threads import map_threads

# How many times a fit may magnify one rounding: in plain and in doubled precision, and in a search.
EXACT, DOUBLED, ROUGH = 2e6, 1e24, 1e13
_MANY = 40_000  # from this many fits on, threads and unrolled loops repay their start
_ROOM = 32  # the most power sums: tricube squared, times a quartic squared, has 27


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
) -> FloatArray:
    """Fit `size` terms to (x, weight, y) at sorted points, each with a radius or all with one.

    A row of the result is the fit, its leverage, and then its variance (given the `noise` of each
    y) or its slope. Leverage is infinite with too few rows, and NaN where rounding passed `limit`.
    """
    table = np.empty((len(at), 2 + (gradient or noise is not None)))
    spread = None if noise is None else noise * data[1] ** 2
    sizes: Any = shape.coefficients, np.zeros(size)
    usual = size == 2 and shape == KERNELS["epanechnikov"]
    if (usual or len(at) >= _MANY) and limit != DOUBLED and noise is None:
        sizes = tuple(sizes[0].tolist()), (0,) * size  # the compiler knows a tuple's length
    elif spread is None:
        spread = np.empty(0)  # one compiled version serves all other cases
    zero = 0j if limit == DOUBLED else 0.0

    def run(part: slice) -> None:
        radii = radius[part] if len(radius) > 1 else radius
        _slide(data, spread, at[part], radii, sizes[0], sizes[1], zero, limit, table[part])

    step = len(at) if len(at) < _MANY else -(-len(at) // min(8, 2 * (len(at) // _MANY)))
    map_threads(run, [slice(start, start + step) for start in range(0, len(at), step or 1)])
    return table


@intrinsic
def _fused(_: Any, a: Any, b: Any, c: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.fma(*arguments)

    return types.float64(types.float64, types.float64, types.float64), generate


@intrinsic
def _scratch(_: Any, like: Any) -> Any:
    """Room on the stack, which unrolled loops can keep in registers."""

    def generate(context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        return cgutils.alloca_once(builder, context.get_data_type(like), size=2 * _ROOM)

    return types.CPointer(like)(like), generate


def _madd(a: Any, b: Any, c: Any) -> Any:
    return a * b + c


def _madd_doubled(a: Any, b: Any, c: Any) -> Any:
    product = a.real * b.real
    total = product + c.real
    back = total - product
    low = _fused(a.real, b.real, -product) + (a.real * b.imag + a.imag * b.real)
    low += (product - (total - back)) + (c.real - back) + c.imag
    high = total + low
    return complex(high, low - (high - total))


@overload(_madd, jit_options={"forceinline": True})
def _madd_in_precision(a: Any, b: Any, c: Any) -> Any:
    return _madd_doubled if types.complex128 in (a, b, c) else _madd


@kernel
def _slide(
    data: tuple[FloatArray, FloatArray, FloatArray],
    spread: FloatArray | None,
    at: FloatArray,
    radius: FloatArray,
    shape: Any,
    terms: Any,
    zero: Any,
    limit: float,
    table: FloatArray,
) -> None:
    # One function, because numba compiles a callee anew inside each of its callers.
    x, weight, y = data
    size, order = len(terms), len(shape) - 1
    sides = 1 + order % 2  # odd powers of |u| make a different polynomial on each side
    powers = order + 2 * size - 1
    slack = 1 + 3 / max(powers - 1, 4)
    of_weight, of_y = carray(_scratch(zero), (2, _ROOM)), carray(_scratch(zero), (2, _ROOM))
    of_spread, curve = carray(_scratch(zero), (2, _ROOM)), carray(_scratch(zero), (2, _ROOM))
    system, product = carray(_scratch(zero), (8, 8)), carray(_scratch(zero), _ROOM)
    edges = carray(_scratch(len(x)), (2, 3))  # of the window as summed, and as wanted
    low = high = middle = touched = 0
    centre = base = mass = 0.0
    stretch, extent = 1.0, np.inf

    for j in range(len(at)):
        point, h = at[j], radius[min(j, len(radius) - 1)]
        reach = h * RIM
        while low < len(x) and point - x[np.uintp(low)] >= reach:
            low += 1
        while low > 0 and point - x[np.uintp(low - 1)] < reach:
            low -= 1
        while high < len(x) and x[np.uintp(high)] - point < reach:
            high += 1
        while high > 0 and x[np.uintp(high - 1)] - point >= reach:
            high -= 1
        while sides == 2 and middle < len(x) and x[np.uintp(middle)] < point:
            middle += 1
        if high - low < size:
            table[j, 0], table[j, 1] = np.nan, np.inf
            continue
        edges[1, 0], edges[1, 1], edges[1, sides] = low, middle, high

        first, last = x[np.uintp(low)], x[np.uintp(high - 1)]
        half = 0.5 * (last - first)
        extent = max(extent, max(last - centre, centre - first))
        if extent > slack * half or touched > 8 * (high - low):
            centre, base, extent = first + half, y[(low + high) // 2], half
            stretch, mass, touched = 1 / (half if half > 0 else h), 0.0, 0
            edges[0, 0] = edges[0, 1] = edges[0, 2] = middle if sides == 2 else low
            for side in range(sides):
                for k in range(powers):
                    of_weight[side, k] = of_y[side, k] = zero
                if spread is not None:
                    for k in range(powers + order):
                        of_spread[side, k] = zero
        for side in range(sides):
            for end in range(2):
                old, new = edges[0, side + end], edges[1, side + end]
                sign = 1.0 if (new > old) == (end == 1) else -1.0
                touched += abs(new - old)
                for i in range(np.uintp(min(old, new)), np.uintp(max(old, new))):
                    t = _madd(_madd(x[i], 1.0, zero - centre), stretch, -zero)
                    power, rise = zero + sign * weight[i], y[i] - base
                    mass += weight[i]
                    for k in range(powers):
                        of_weight[side, k] = _madd(power, 1.0, of_weight[side, k])
                        if k < order + size:
                            of_y[side, k] = _madd(power, rise, of_y[side, k])
                        power = _madd(power, t, -zero)
                    if spread is not None and len(spread):
                        power = zero + sign * spread[i]
                        for k in range(powers + order):
                            of_spread[side, k] = _madd(power, 1.0, of_spread[side, k])
                            power = _madd(power, t, -zero)
        for side in range(sides + 1):
            edges[0, side] = edges[1, side]

        # The kernel as a polynomial in t, by a Taylor shift.
        inverse, widest, gain = 1 / (h * stretch), extent * stretch, 1.0
        for side in range(sides):
            step = inverse if side == sides - 1 else -inverse
            shift = (centre - point) * stretch * step
            for k in range(order + 1):
                curve[side, k] = shape[k]
            for done in range(order):
                for k in range(order - 1, done - 1, -1):
                    curve[side, k] = _madd(curve[side, k + 1], shift, curve[side, k])
            power, bound = zero + 1.0, 1.0
            for k in range(order + 1):
                curve[side, k] = _madd(curve[side, k], power, -zero)
                gain += abs(curve[side, k].real) * bound
                power, bound = _madd(power, step, -zero), bound * widest

        # The normal equations, beside three columns: y's sums, the terms here, and their slopes.
        t, power, slope = _madd(_madd(point, 1.0, zero - centre), stretch, -zero), zero + 1.0, zero
        for row in range(size):
            for column in range(row, size + 1):
                total = -zero
                for side in range(sides):
                    for k in range(order + 1):
                        summed = of_weight[side, k + row + column]
                        summed = summed if column < size else of_y[side, k + row]
                        total = _madd(curve[side, k], summed, total)
                system[row, column] = total
            system[row, size + 1], system[row, size + 2] = power, slope
            power, slope = _madd(power, t, -zero), _madd(slope, t, power)
        fit = leverage = slope = -zero
        fragility, bound, held = 0.0, 1.0, system[0, 0].real
        for row in range(size):
            rough = 1 / system[row, row].real
            pivot = zero + rough
            if limit == DOUBLED:
                pivot = _madd(_madd(system[row, row], -rough, 1.0), rough, rough)
            fragility += bound * rough if rough > 0 else np.inf
            bound *= widest * widest
            for below in range(row + 1, size):
                factor = -_madd(system[row, below], pivot, -zero)
                for column in range(below, size + 3):
                    system[below, column] = _madd(
                        factor, system[row, column], system[below, column]
                    )
            share = _madd(system[row, size + 1], pivot, -zero)
            fit = _madd(share, system[row, size], fit)
            leverage = _madd(share, system[row, size + 1], leverage)
            slope = _madd(_madd(system[row, size + 2], pivot, -zero), system[row, size], slope)
            system[row, row], system[row, size + 1] = pivot, share

        # Rounding grows with the rows summed, and with how far the point lies from their bulk.
        growth = (fragility * mass * gain) ** 2 * (1 + touched / 256) * leverage.real * held
        table[j, 0] = fit.real + base
        if table.shape[1] > 2:
            table[j, 2] = slope.real * stretch
        table[j, 1] = leverage.real if 0 <= growth < limit * limit else np.nan
        if spread is not None and len(spread):
            # A row's weight in the fit is a polynomial in t too: the kernel times the solution.
            for row in range(size - 1, -1, -1):
                for column in range(row + 1, size):
                    factor = -_madd(system[row, column], system[row, row], zero)
                    system[row, size + 1] = _madd(
                        factor, system[column, size + 1], system[row, size + 1]
                    )
            total = zero
            for side in range(sides):
                for k in range(order + size):
                    product[k] = zero
                    for row in range(max(0, k - order), min(size, k + 1)):
                        product[k] = _madd(curve[side, k - row], system[row, size + 1], product[k])
                    for other in range(k + 1):
                        pair = _madd(product[k], product[other], zero) * (1 + (other < k))
                        total = _madd(pair, of_spread[side, k + other], total)
            table[j, 2] = max(total.real, 0.0)
