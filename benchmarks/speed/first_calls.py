"""Time each command, and each model's first call, in a new process: cold, and then warm.

    python benchmarks/speed/first_calls.py [commands compiling]

A cold run starts with no compiled code. The peers are the scripts that a user would write.
"""

import os
import subprocess
import sys
import tempfile
import time
from importlib.resources import files
from pathlib import Path

import polars as pl
import shapes
from timing import ratio, shown

ROWS = 700, 60_000, 600_000
READ = "import sys, pandas as pd; X = pd.read_csv(sys.argv[1]); y = X.pop('y'); "
STATSMODELS = (
    READ + "import statsmodels.api as sm; print(sm.OLS(y, sm.add_constant(X)).fit().summary())"
)
LOWESS = READ + "from statsmodels.api import nonparametric as n; n.lowess(y, X.x0, 0.1, 0, 0.01)"
COMMANDS = {
    "fit {} --target y": ("statsmodels", STATSMODELS),
    "smooth {} --x x0 --y y": ("statsmodels lowess, no band", LOWESS),
    "compare {} --target y --model linear --model ridge": None,
    "diagnose {} --target y": None,
    "diagnose {} --target y --report {}.html": None,
}
FIRST_CALL = """
import numpy as np, biasvar as bv
from numba.core.event import install_timer
rng = np.random.default_rng(0)
X = rng.random(({rows}, {columns}))
y = X[:, 0] + rng.random({rows}) > 1
with install_timer("numba:compile", print):
    bv.{model}.fit(X, y).predict(X)
"""
MODELS = {
    "LeastSquares()": 5,
    "LeastSquares(bv.Polynomial(3))": 2,
    "Ridge()": 5,
    "Lasso()": 5,
    "Logistic()": 5,
    "Logistic(1, 'l1')": 5,
    "LinearSVM()": 5,
    "LocalRegression()": 1,
    "LocalRegression('adaptive')": 1,
    "LocalRegression(0.05)": 2,
    "LocalRegression(span=0.01)": 2,
}


def run(arguments, cache):
    """Return a Python process's seconds, its peak megabytes and what it printed."""
    start, environment = time.perf_counter(), os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    with subprocess.Popen(
        [sys.executable, *arguments], stdout=subprocess.PIPE, env=environment
    ) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return time.perf_counter() - start, usage.ru_maxrss / 1024, printed


def commands(folder):
    print(
        "| Command | Cold, small | Small | Usual | 10× | Peak memory | Peer |\n" + "|---" * 7 + "|"
    )
    paths = [folder / f"{rows}.csv" for rows in ROWS]
    for rows, path in zip(ROWS, paths, strict=True):
        X, y, _ = shapes.skewed(rows)
        shapes.HOLDERS["polars"](X).with_columns(pl.Series("y", y)).write_csv(
            path, float_precision=5
        )
    concrete = files("biasvar") / "data" / "concrete.csv"
    jobs = [(command, paths, peer) for command, peer in COMMANDS.items()]
    jobs += [("diagnose {} --target compressive_strength", [concrete], None)]
    jobs += [("simulate --truth x**2 --range 0 4 --noise-sd 1 --n 20", [None], None)]
    for number, (command, tables, peer) in enumerate(jobs):
        cache, cells = folder / f"cache{number}", []
        for path in tables:
            arguments = ["-m", "biasvar", *(word.format(path) for word in command.split())]
            seconds, peak, _ = run(arguments, cache)
            cells += [shown(seconds)] * (not cells)
            if (
                path in tables[:2] or seconds < 10
            ):  # larger tables have loops of their own to compile
                seconds, peak, _ = run(arguments, cache)
            theirs = peer and min(run(["-c", peer[1], path], cache)[0] for _ in range(2))
            cells.append(shown(seconds) + (f", {ratio(theirs / seconds)}" if peer else ""))
        cells += [""] * (4 - len(cells)) + [f"{peak:,.0f} MB", peer[0] if peer else ""]
        print(f"| `{command.replace('{}', 'FILE')}` |", " | ".join(cells), "|", flush=True)


def compiling(folder):
    print("| First `fit` and `predict` | Compiling, 500 rows | 100,000 rows |\n|---|---|---|")
    for number, (model, columns) in enumerate(MODELS.items()):
        cells = []
        for rows in (500, 100_000):
            script = FIRST_CALL.format(rows=rows, columns=columns, model=model)
            printed = run(["-c", script], folder / f"cache{number}-{rows}")[2]
            cells.append(f"{float(printed or 0):.1f} s")
        name = f"`{model.replace('bv.', '')}`, {columns} column" + "s" * (columns > 1)
        print("|", " | ".join([name, *cells]), "|", flush=True)


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (commands, compiling)}
    for name in sys.argv[1:] or jobs:
        with tempfile.TemporaryDirectory() as folder:
            jobs[name](Path(folder))
        print()
