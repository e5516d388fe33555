"""Local regression beside its peers: public `fit` and `predict` at every row of unsorted data.

Run `python benchmarks/speed/local.py [JOB ...]`. Neighbourhoods hold equal shares of the rows, no
peer iterates for robustness, and R times itself, without its start or its reading of the data.
"""

import shutil
import subprocess
import sys
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from fastloess import Loess
from fastlowess import Lowess
from scipy.spatial.distance import cdist
from statsmodels.nonparametric.kernel_regression import KernelReg
from timing import HEADER, best_seconds, race, report, shown

from biasvar import LocalRegression

PLAIN = {"iterations": 0, "boundary_policy": "noboundary"}
R_TIMER = """
suppressMessages(library(KernSmooth))
rows <- matrix(readBin("{path}", "double", {size}), ncol = 2)
x <- rows[, 1]; y <- rows[, 2]
once <- function(...) {{
  start <- Sys.time()
  curve <- locpoly(x, y, degree = 1, bandwidth = {bandwidth})
  approx(curve$x, curve$y, x)
  as.numeric(Sys.time() - start, units = "secs")
}}
cat(min(sapply(1:10, once)))
"""


def data(rows, columns=1):
    rng = np.random.default_rng(0)
    X = rng.random((rows, columns))
    return X, np.sin(6 * X).sum(axis=1) + 0.3 * rng.normal(size=rows)


def ours(X, y, **setting):
    return lambda: LocalRegression(**setting).fit(X, y).predict(X)


def lowess(X, y, **setting):
    return lambda: Lowess(fraction=0.1, **PLAIN, **setting).fit(X[:, 0], y)


def race_r(job, function, X, y, bandwidth, peer, goal):
    if not shutil.which("Rscript"):
        return print(f"| {job} | | {peer} | R is absent | | |")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows")
        np.append(X, y).tofile(path)
        script = R_TIMER.format(path=path.as_posix(), size=2 * len(y), bandwidth=bandwidth)
        theirs = float(subprocess.check_output(["Rscript", "-e", script], text=True))
    function()
    return report(job, best_seconds(function), peer, theirs, goal)


def exact():
    X, y = data(100_000)
    theirs = best_seconds(lowess(X, y, delta=0.0, weight_function="epanechnikov"))
    for name, wrap in (("numpy", np.asarray), ("pandas", pd.DataFrame), ("polars", pl.DataFrame)):
        seconds = best_seconds(ours(wrap(X), y, bandwidth=0.05))
        report(f"1 column, 1e5 rows, {name}", seconds, "fastlowess, delta=0", theirs, 500)


def span():
    X, y = data(100_000)
    peers = {"fastlowess, delta=0": lowess(X, y, delta=0.0)}
    race("span with tricube, 1e5 rows", ours(X, y, span=0.1, kernel="tricube"), peers, 100)


def million():
    X, y = data(1_000_000)
    job, function = "1 column, 1e6 rows", ours(X, y, bandwidth=0.05)
    race(job, function, {"fastlowess, interpolating": lowess(X, y, weight_function="epanechnikov")})
    # A Gaussian kernel smooths as much as an Epanechnikov one 2.214 times as wide.
    race_r(job, function, X, y, 0.05 / 2.214, "R locpoly + approx", 1)


def automatic():
    X, y = data(1000)
    peers = {"statsmodels KernelReg": lambda: KernelReg(y, X, "c", rng=0).fit()}
    race("Automatic bandwidth, 1,000 rows", ours(X, y), peers, 200)
    X, y = data(100_000)
    race_r("Automatic bandwidth, 1e5 rows", ours(X, y), X, y, "dpill(x, y)", "R dpill + locpoly", 2)


def columns():
    for count in (2, 3):
        X, y = data(30_000, count)
        peer = Loess(
            0.05, dimensions=count, surface_mode="direct", weight_function="epanechnikov", **PLAIN
        )
        theirs = best_seconds(lambda peer=peer, X=X, y=y: peer.fit(X.ravel(), y), budget=1)
        radius = np.quantile(cdist(X[:1000], X[1000:3000]), 0.05)  # holds 5% on average
        for name, setting in (("bandwidth", radius), ("span", 0.05)):
            seconds = best_seconds(ours(X, y, **{name: setting}))
            report(f"{count} columns, 3e4 rows, {name}", seconds, "fastloess, direct", theirs, 50)


def growth():
    print("\n| Bandwidth | 1e5 rows | 1e6 rows | 1e7 rows | Most for ten times the rows |")
    print("|---|---|---|---|---|")
    tables = [data(10**power) for power in (5, 6, 7)]
    for bandwidth in (1e-3, 0.05, 2.0, "auto"):
        times = np.array([best_seconds(ours(X, y, bandwidth=bandwidth), 0.5) for X, y in tables])
        print("|", bandwidth, "|", " | ".join(map(shown, times)), end=" | ")
        print(f"{(times[1:] / times[:-1]).max():.1f}× (goal 15×) |")
    tracemalloc.start()
    ours(*data(10**7))()
    print(
        f"\n1e7 rows, with the data: {tracemalloc.get_traced_memory()[1] / 1e9:.2f} GB (goal 1.5)"
    )


JOBS = {job.__name__: job for job in (exact, million, automatic, columns, span, growth)}

if __name__ == "__main__":
    print(HEADER)
    for name in sys.argv[1:] or JOBS:
        JOBS[name]()
