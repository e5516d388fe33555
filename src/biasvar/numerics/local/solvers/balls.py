"""Vectorised loops over balls in several columns: a plane's normal equations, and radii."""

from collections.abc import Callable
from typing import Any

import numpy as np

from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.numerics.local.solvers.kernels import RIM, PolynomialKernel
from biasvar.numerics.local.solvers.machine import carray, stack, vectorised
from biasvar.numerics.local.solvers.points import Points
from biasvar.numerics.local.solvers.tiles import Tiles
from biasvar.numerics.runtime.compiled import kernel
from biasvar.numerics.runtime.threads import map_threads

_TILE = 24
_PARTS = 8
_CACHED = 160  # rows that stay in the fastest cache while a tile's points use them


def plane_sums(
    tiles: Tiles, points: Points, at: FloatArray, radius: FloatArray, shape: PolynomialKernel
) -> tuple[FloatArray, FloatArray]:
    """The summed `products` of a plane and y − mean(y) at each point, and its terms there."""
    y, weight = points.y[tiles.order] - points.y.mean(), points.weight[tiles.order]
    width = at.shape[1]
    results = np.empty((len(at), 9 if width == 2 else 14)), np.ones((len(at), 1 + width))
    # The compiler knows a tuple's length, and so writes a loop for just this case.
    case = (0,) * width, (0,) * shape.power, (0,) * (shape.exponent + 1)
    rows = np.vstack([tiles.columns, weight, weight * y])
    _each_part(_sum_planes, tiles, rows, at, radius, case, results)
    return results


def nearest_distances(tiles: Tiles, at: FloatArray, count: int) -> FloatArray:
    """How far it is from each point to its `count`-th nearest row."""
    squares = np.empty(len(at))
    _each_part(_find_radii, tiles, tiles.columns, at, count, squares)
    return np.sqrt(squares)


def _each_part(
    loop: Callable[..., None], tiles: Tiles, rows: FloatArray, at: FloatArray, *more: Any
) -> None:
    asked, size = Tiles.of(np.ascontiguousarray(at.T), _TILE), rows.shape[1]

    def run(part: IntArray) -> None:
        wanted = asked.order, asked.starts, asked.low, asked.high, asked.columns
        known = rows, tiles.starts, tiles.low, tiles.high, np.empty((2, size + 1), dtype=np.uintp)
        loop(part, wanted, known, np.empty((len(rows) + 1, size)), *more)

    map_threads(run, np.array_split(np.arange(len(asked)), min(_PARTS, 1 + len(at) // 500)))


@vectorised
def _gather(known: Any, wanted: Any, box: int, reach: float, core: float, near: FloatArray) -> Any:
    """Copy the rows within a squared reach of some point of a box to the front of `near`.

    Those within `core` of all its points come last. Return where they start and stop.
    """
    rows, starts, lows, highs, chosen = known
    low, high = wanted[2], wanted[3]
    gaps, nearest, farthest = near[0], near[1], near[2]
    tiles, first, outer, inner = len(starts) - 1, -1, np.uintp(0), np.uintp(0)
    for k in range(len(low)):
        bottom, top = low[k, box], high[k, box]
        for tile in range(tiles):
            gap = max(0.0, max(lows[k, tile] - top, bottom - highs[k, tile]))
            gaps[tile] = gap * gap + (gaps[tile] if k else 0.0)
    for tile in range(tiles + 1):
        if tile < tiles and gaps[tile] <= reach:
            first = tile if first < 0 else first
        elif first >= 0:  # the end of a run of close tiles
            start, stop, first = np.uintp(starts[first]), np.uintp(starts[tile]), -1
            for k in range(len(low)):
                bottom, top = low[k, box], high[k, box]
                for i in range(start, stop):
                    above, below = rows[k, i] - top, bottom - rows[k, i]
                    nearest[i] = max(0.0, max(above, below)) ** 2 + (nearest[i] if k else 0.0)
                    farthest[i] = min(above, below) ** 2 + (farthest[i] if k else 0.0)
            for i in range(start, stop):
                chosen[0, outer] = chosen[1, inner] = i
                inner += np.uintp(farthest[i] < core)
                outer += np.uintp((nearest[i] <= reach) & (farthest[i] >= core))
    for i in range(inner):
        chosen[0, outer + i] = chosen[1, i]
    for k in range(len(rows)):
        for i in range(outer + inner):
            near[k, i] = rows[k, chosen[0, i]]
    return np.intp(outer), np.intp(outer + inner)


@vectorised
def _add_rows(
    near: FloatArray, start: int, stop: int, offsets: Any, case: Any, core: bool, sums: FloatArray
) -> None:
    """Add rows of `near` to each point's sums or, for the core, to the moments with 1, x and |x|².

    A row of `offsets` is a point, less the centre, and then 1 / radius². The last is the centre.
    """
    width, power, exponent = len(case[0]), len(case[1]), len(case[2]) - 1
    size, count = (width + 1) * (width + 4) // 2, stop - start
    held, totals = carray(stack(0.0, 20, _CACHED), (20, _CACHED)), carray(stack(0.0, 1, 14), 14)
    for i in range(count):  # rows 0 to 13 are the products, and the rest 1, x and its length
        held[14, i], held[15 + width, i] = 1.0, 0.0
        for k in range(width):
            held[15 + k, i] = near[k, np.uintp(start + i)] - offsets[-1, k]
            held[15 + width, i] += held[15 + k, i] ** 2
        weight, value = near[width, np.uintp(start + i)], near[width + 1, np.uintp(start + i)]
        for a in range(width + 1):
            held[size - width - 1 + a, i] = value * held[14 + a, i]
            for b in range(a + 1):
                held[a * (a + 1) // 2 + b, i] = weight * held[14 + a, i] * held[14 + b, i]
    for j in range(width + 2 if core else len(offsets) - 1):
        if not core:
            point = offsets[j, 0], offsets[j, 1], offsets[j, width - 1]
            inverse = offsets[j, width]
            for i in range(count):
                square = 0.0
                for k in range(width):
                    square += (held[15 + k, i] - point[k]) ** 2
                square *= inverse
                base = square if power == 2 else np.sqrt(square) * (square if power == 3 else 1.0)
                share = 1.0
                for _ in range(exponent):
                    share *= 1 - base
                held[19, i] = share if square < RIM**2 else 0.0
        shares = 14 + j if core else 19
        for k in range(size):
            totals[k] = 0.0
        for i in range(count):
            for k in range(size):
                totals[k] += held[shares, i] * held[k, i]
        for k in range(size):
            sums[j, k] += totals[k]


@kernel
def _sum_planes(
    part: IntArray,
    wanted: Any,
    known: Any,
    near: FloatArray,
    radius: FloatArray,
    case: Any,
    results: Any,
) -> None:
    (order, starts, low, high, at), (sums, terms) = wanted, results
    width, parabola = len(case[0]), len(case[1]) == len(case[2]) == 2
    for tile in part:
        first, count = starts[tile], starts[tile + 1] - starts[tile]
        offsets, found = np.empty((count + 1, width + 1)), np.zeros((2, count + width + 2, 14))
        least, most = np.inf, 0.0
        for j in range(count):
            row = order[first + j]
            for k in range(width):
                offsets[count, k] = 0.5 * (low[k, tile] + high[k, tile])
                terms[row, 1 + k] = offsets[j, k] = at[k, first + j] - offsets[count, k]
            offsets[j, width] = 1 / radius[row] ** 2
            least, most = min(least, radius[row]), max(most, radius[row])
        ends = _gather(known, wanted, tile, most**2, (least * RIM) ** 2 * parabola, near)
        for core in range(2):
            for start in range(core * ends[0], ends[core], _CACHED):
                stop = min(ends[core], start + _CACHED)
                _add_rows(near, start, stop, offsets, case, core == 1, found[core])
        # Inside the ball, 1 − |x − point|² / radius² is a combination of those moments.
        for j in range(count):
            for term in range(sums.shape[1]):
                square = found[1, width + 1, term]
                for k in range(width):
                    offset = offsets[j, k]
                    square += offset * (offset * found[1, 0, term] - 2 * found[1, 1 + k, term])
                inside = found[1, 0, term] - square * offsets[j, width]
                sums[order[first + j], term] = found[0, j, term] + inside


@vectorised
def _select(squares: FloatArray, rank: int, high: float, guess: float) -> float:
    """The `rank`-th smallest, by counting below trial values; −1 if it lies above `high`."""
    low, below, upto = -1e-300, 0, -1
    for trial in range(len(squares) + 64):
        if upto == rank or (upto > 0 and (upto - below < 3 or trial > 12) and trial % 2):
            # Step to the largest that is left. Among ties no trial value would ever come closer.
            bits, top, largest = squares.view(np.int64), np.float64(high).view(np.int64), 0
            for i in range(len(bits)):
                largest = max(largest, bits[i] if bits[i] <= top else 0)
            high = np.int64(largest).view(np.float64)
            if upto == rank or largest == 0:
                break
            guess = np.int64(largest - 1).view(np.float64)
        inside = 0
        for i in range(len(squares)):
            inside += squares[i] <= guess
        if inside >= rank:
            high, upto = guess, inside
        elif guess >= high:
            return -1.0
        elif np.float64(guess).view(np.int64) + 1 == np.float64(high).view(np.int64):
            break
        else:
            low, below = guess, inside
        guess = guess * (1 + 0.9 * (rank - inside) / max(inside, 1))
        if upto < 0 and (trial > 3 or not low < guess < high):
            guess = high
        elif trial > 8 or not low < guess < high:
            guess = 0.5 * (max(low, 0.0) + high)
    return high


@kernel
def _find_radii(
    part: IntArray, wanted: Any, known: Any, near: FloatArray, rank: int, result: FloatArray
) -> None:
    order, starts, _, _, at = wanted
    reach = last = 1e-30  # squared, like every distance here; each tile starts from the last one's
    for tile in part:
        j, count, largest = starts[tile], -1, 1e-30
        while j < starts[tile + 1]:
            if count < 0:
                count = _gather(known, wanted, tile, reach, 0.0, near)[1]
            squares = near[len(at)][:count]
            for k in range(len(at)):
                point = at[k, j]
                for i in range(count):
                    squares[i] = (near[k, i] - point) ** 2 + (squares[i] if k else 0.0)
            found = _select(squares, rank, reach, min(last, reach))
            if found < 0:
                reach, count = reach * (1.3 if 2 * count > rank else 4.0), -1
            else:
                result[order[j]] = last = found
                j, largest = j + 1, max(largest, found)
        reach = 1.15 * largest
