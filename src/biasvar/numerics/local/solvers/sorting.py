"""`argsort` and indexing, made faster for long columns."""

import numpy as np

from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.numerics.runtime.threads import map_threads

_FEWEST_PACKED = 2000
_FEWEST_SHARED = 200_000


def sort_values(values: FloatArray) -> tuple[IntArray, FloatArray]:
    """Return the order and the sorted values. Sorting integers is thrice as fast as `argsort`."""
    if (values[1:] >= values[:-1]).all():
        return np.arange(len(values)), np.array(values)
    if len(values) < _FEWEST_PACKED:
        order = np.argsort(values)
        return order, values[order]
    # The bits of a positive float rise with it. The row's number replaces the lowest ones.
    bits, least, parts = len(values).bit_length(), values.min(), _halves(len(values))
    keys, order = np.empty(len(values), dtype=np.int64), np.arange(len(values))

    def pack(part: slice) -> None:
        np.subtract(values[part], least, out=keys[part].view(np.float64))
        keys[part] &= (1 << 63) - (1 << bits)
        keys[part] |= order[part]

    def sort(part: slice) -> None:
        keys[part].sort()
        np.bitwise_and(keys[part], (1 << bits) - 1, out=order[part])

    map_threads(pack, parts)
    if len(parts) > 1:
        keys.partition(parts[0].stop)
    map_threads(sort, parts)
    ordered = gathered(values, order)
    if len(wrong := np.flatnonzero(ordered[1:] < ordered[:-1])):  # they differ in those bits only
        runs = np.unique(keys[wrong] >> bits) << bits
        starts, stops = np.searchsorted(keys, [runs, runs + (1 << bits)])
        rows = ranges(starts, stops)
        mended = rows[np.argsort(ordered[rows])]
        order[rows], ordered[rows] = order[mended], ordered[mended]
    return order, ordered


def gathered(values: FloatArray, order: IntArray) -> FloatArray:
    values, result = np.ascontiguousarray(values), np.empty(len(order))
    # Any mode but the default writes straight into `out`.
    map_threads(lambda at: values.take(order[at], out=result[at], mode="clip"), _halves(len(order)))
    return result


def scattered(values: FloatArray, order: IntArray) -> FloatArray:
    """Undo `gathered`."""
    result = np.empty(values.shape)

    def place(part: slice) -> None:
        result[order[part]] = values[part]

    map_threads(place, _halves(len(values)))
    return result


def _halves(count: int) -> list[slice]:
    return (
        [slice(count)] if count < _FEWEST_SHARED else [slice(count // 2), slice(count // 2, None)]
    )


def ranges(starts: IntArray, stops: IntArray) -> IntArray:
    """Every index from each start up to its stop, end to end."""
    sizes = stops - starts
    return np.asarray(np.arange(sizes.sum()) + np.repeat(stops - np.cumsum(sizes), sizes))
