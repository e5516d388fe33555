"""Vectorised loops over balls in two or three columns: a plane's normal equations, and radii."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba.extending import register_jitable

from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.numerics.compiled import kernel
from biasvar.numerics.local.kernels import RIM, PolynomialKernel
from biasvar.numerics.local.points import Points
from biasvar.numerics.local.tiles import Tiles
from biasvar.numerics.threads import map_threads

_TILE = 24
_PARTS = 8
# Letting sums be reordered is what allows vector instructions.
_vectorised: Any = register_jitable(fastmath={"reassoc", "contract", "nnan", "nsz"})


def plane_sums(
    tiles: Tiles, points: Points, at: FloatArray, radius: FloatArray, shape: PolynomialKernel
) -> FloatArray:
    """The summed `products` of (1, x − at) and y − mean(y), for the points in `tiles`."""
    y, weight = points.y[tiles.order] - points.y.mean(), points.weight[tiles.order]
    rows = np.vstack([tiles.columns, weight, weight * y])
    width = at.shape[1]
    sums = np.empty((len(at), 9 if width == 2 else 14))
    # The compiler knows a tuple's length, and so writes a loop for just this case.
    case = (0,) * width, (0,) * shape.power, (0,) * (shape.exponent + 1)
    _each_part(_sum_planes, tiles, rows, at, radius, case, sums)
    return sums


def _each_part(
    loop: Callable[..., None], tiles: Tiles, rows: FloatArray, at: FloatArray, *more: Any
) -> None:
    asked = Tiles.of(np.ascontiguousarray(at.T), _TILE)
    boxes = tiles.starts, tiles.low, tiles.high

    def run(part: IntArray) -> None:
        wanted = asked.order, asked.starts, asked.low, asked.high, asked.columns
        loop(part, wanted, boxes, rows, np.empty((len(rows), rows.shape[1] + 9)), *more)

    map_threads(run, np.array_split(np.arange(len(asked)), _PARTS))


@_vectorised
def _gather(
    boxes: Any, rows: FloatArray, low: FloatArray, high: FloatArray, reach: float, near: FloatArray
) -> int:
    """Copy the rows within reach of a box to the front of `near`, and count them."""
    starts, lows, highs = boxes
    count, width = np.uintp(0), len(low)
    for tile in range(len(starts) - 1):
        square = 0.0
        for k in range(width):
            square += max(0.0, max(lows[k, tile] - high[k], low[k] - highs[k, tile])) ** 2
        if square <= reach * reach:
            for i in range(np.uintp(starts[tile]), np.uintp(starts[tile + 1])):
                square = 0.0
                for k in range(width):
                    square += max(0.0, max(rows[k, i] - high[k], low[k] - rows[k, i])) ** 2
                for k in range(len(rows)):
                    near[k, count] = rows[k, i]
                count += np.uintp(square <= reach * reach)
    return int(count)


@_vectorised
def _plane(near: FloatArray, count: int, point: Any, radius: float, case: Any) -> Any:
    width, power, exponent = len(case[0]), len(case[1]), len(case[2]) - 1
    square = radius * radius
    top = square if power == 2 else radius if power == 1 else square * radius
    rim, inverse = square * RIM**2, 1 / top
    w = a = aa = b = ab = bb = c = ac = bc = cc = y = ay = by = cy = 0.0
    for i in range(count):
        u, v = near[0, i] - point[0], near[1, i] - point[1]
        z = near[2, i] - point[2] if width == 3 else 0.0
        distance = u * u + v * v + z * z
        base = distance if power == 2 else np.sqrt(distance) * (distance if power == 3 else 1.0)
        base = 1 - base * inverse
        share = (base if exponent else 1.0) if distance < rim else 0.0
        for _ in range(exponent - 1):
            share *= base
        one, value = share * near[width, i], share * near[width + 1, i]
        along, across, up = one * u, one * v, one * z
        w, a, b, c, y = w + one, a + along, b + across, c + up, y + value
        aa, ab, bb = aa + along * u, ab + along * v, bb + across * v
        ac, bc, cc = ac + up * u, bc + up * v, cc + up * z
        ay, by, cy = ay + value * u, by + value * v, cy + value * z
    return w, a, aa, b, ab, bb, c, ac, bc, cc, y, ay, by, cy


@kernel
def _sum_planes(
    part: IntArray,
    wanted: Any,
    boxes: Any,
    rows: FloatArray,
    near: FloatArray,
    radius: FloatArray,
    case: Any,
    sums: FloatArray,
) -> None:
    order, starts, low, high, at = wanted
    width = len(case[0])
    for tile in part:
        reach = 0.0
        for j in range(starts[tile], starts[tile + 1]):
            reach = max(reach, radius[order[j]])
        count = _gather(boxes, rows, low[:, tile], high[:, tile], reach, near)
        for j in range(starts[tile], starts[tile + 1]):
            point = at[0, j], at[1, j], at[width - 1, j]
            found = _plane(near, count, point, radius[order[j]], case)
            for k in range(sums.shape[1]):
                sums[order[j], k] = found[k if width == 3 or k < 6 else k + 4]
