"""Time every feature at three sizes and through every interface, on shapes it was not tuned to.

    python benchmarks/sweep.py [sizes] [holders] [PART OF A NAME ...]

`sizes` races the fastest peer at each size. `holders` gives the largest table in each other form,
and compares that with the C-ordered array. The diamonds rows need `BIASVAR_DATA`.
"""

import sys
import tracemalloc
import warnings
from functools import partial

import numpy as np
import polars as pl
import shapes
from features import GROUPS
from timing import best_seconds, ratio, shown

BUDGET = 0.25  # seconds of repeats
HOPELESS = 5  # times the fastest peer's time, past which a peer skips the larger sizes


def ready(job, table):
    """Run once, which compiles, and return what to time."""
    first = job(*table)
    return first if isinstance(first, partial) else partial(job, *table)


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
        ours = ready(feature.ours, table)
        seconds = best_seconds(ours, BUDGET, least=1)
        cell = f"{rows:,}: {shown(seconds)}"
        if peers:
            times = {
                name: best_seconds(ready(job, table), BUDGET, 1) for name, job in peers.items()
            }
            fastest = min(times, key=times.get)
            cell += f", {ratio(times[fastest] / seconds)}"
            if rows > feature.rows[0]:
                peers = {
                    name: peers[name] for name in peers if times[name] < HOPELESS * times[fastest]
                }
        cells.append(cell)
    return [*cells, f"{megabytes(ours):,.0f} MB", fastest if peers else ""]


def holders(feature):
    table = feature.shape(feature.rows[-1])
    base = best_seconds(ready(feature.ours, table), BUDGET, least=1)
    wraps = shapes.HOLDERS if isinstance(table.X, np.ndarray) else {"polars": pl.from_pandas}
    cells = []
    for name in shapes.HOLDERS:
        if name in wraps:
            ours = ready(feature.ours, table._replace(X=wraps[name](table.X)))
            cells.append(f"{best_seconds(ours, BUDGET, least=1) / base:.2f}")
        else:
            cells.append("")
    return cells


COLUMNS = {
    sizes: ["Small", "Usual", "10×", "Peak memory", "Fastest peer at 10×"],
    holders: list(shapes.HOLDERS),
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
