"""Time every feature at three sizes and through every interface, on shapes it was not tuned to.

    python benchmarks/speed/sweep.py [sizes] [holders] [PART OF A NAME ...]

`sizes` races the fastest peer at each size. `holders` gives a large table in each other form, and
divides its time by that of the C-ordered array (of the pandas frame, if it has text).
The diamonds rows need `BIASVAR_DATA`.
"""

import sys
import time
import tracemalloc
import warnings
from functools import partial

import numpy as np
import polars as pl
import shapes
from features import GROUPS
from numba.core.event import install_recorder
from timing import best_seconds, ratio, shown

BUDGET = 0.25  # seconds of repeats
LONG = 6  # seconds, from which one run is enough
HOPELESS = 5  # times the fastest peer's time, past which a peer skips the larger sizes


def timed(job, table):
    """Return a job's seconds, and the function that was timed. Its first run may compile."""
    start = time.perf_counter()
    with install_recorder("numba:compile") as compiled:
        first = job(*table)
    seconds, function = time.perf_counter() - start, partial(job, *table)
    if isinstance(first, partial):
        function = first
    elif seconds > LONG and not compiled.buffer:
        return seconds, function
    return best_seconds(function, BUDGET, least=1), function


def megabytes(function):
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def sizes(feature):
    cells, peers = [], feature.peers
    for rows in feature.rows:
        table = feature.shape(rows)
        seconds, ours = timed(feature.ours, table)
        cell = f"{rows:,}: {shown(seconds)}"
        if peers:
            times = {name: timed(job, table)[0] for name, job in peers.items()}
            fastest = min(times, key=times.get)
            cell += f", {ratio(times[fastest] / seconds)}"
            if rows > feature.rows[0]:
                peers = {
                    name: peers[name] for name in peers if times[name] < HOPELESS * times[fastest]
                }
        cells.append(cell)
    return [*cells, f"{megabytes(ours):,.0f} MB", fastest if peers else ""]


def holders(feature):
    for rows in feature.rows[1:]:
        base = timed(feature.ours, table := feature.shape(rows))[0]
        if base > BUDGET:
            break
    wraps = shapes.HOLDERS if isinstance(table.X, np.ndarray) else {"polars": pl.from_pandas}
    cells = dict.fromkeys(shapes.HOLDERS, "")
    for name, wrap in wraps.items():
        cells[name] = f"{timed(feature.ours, table._replace(X=wrap(table.X)))[0] / base:.2f}"
    return [f"{rows:,}", *cells.values()]


COLUMNS = {
    sizes: ["Small", "Usual", "10×", "Peak memory", "Fastest peer at 10×"],
    holders: ["Rows", *shapes.HOLDERS],
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    jobs = [job for job in COLUMNS if job.__name__ in sys.argv] or COLUMNS
    words = set(sys.argv[1:]) - {job.__name__ for job in jobs} or {""}
    for job in jobs:
        print("\n| Job |", " | ".join(COLUMNS[job]), "|\n" + "|---" * (1 + len(COLUMNS[job])) + "|")
        for group in GROUPS:
            for feature in group():
                absent = "diamonds" in feature.name and not shapes.DIAMONDS.exists()
                if not absent and any(word in f"{group.__name__} {feature.name}" for word in words):
                    print("|", " | ".join([feature.name, *job(feature)]), "|", flush=True)
