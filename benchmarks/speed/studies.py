"""Time the studies beside mlxtend, scikit-learn's validation_curve and a plain refit loop.

    python benchmarks/speed/studies.py [splits curves simulations large]

mlxtend runs on a 70/30 split. Its 200 rounds all cost the same, so for trees and forests 20 are
timed and multiplied by 10.
"""

import subprocess
import sys
import time
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from mlxtend.evaluate import bias_variance_decomp
from sklearn.base import clone
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import validation_curve
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.tree import DecisionTreeRegressor
from timing import HEADER, best_seconds, race, report, shown

import biasvar as bv

LARGE = """
import resource, time, numpy as np, biasvar as bv
rng = np.random.default_rng(0)
X = rng.standard_normal((10**6, 20))
y = X @ rng.standard_normal(20) + X[:, 0] ** 2 + rng.standard_normal(10**6)
start = time.perf_counter()
bv.diagnose(bv.LeastSquares(), X, y)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20)
"""


def table(rows, columns):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, columns))
    return X, X @ rng.standard_normal(columns) + X[:, 0] ** 2 + rng.standard_normal(rows)


def mlxtend_seconds(model, X, y, rounds):
    cut, start = int(0.7 * len(y)), time.perf_counter()
    bias_variance_decomp(model, X[:cut], y[:cut], X[cut:], y[cut:], "mse", rounds)
    return (time.perf_counter() - start) * 200 / rounds


def splits():
    bv.decompose(bv.LeastSquares(), *table(6000, 2))  # compile first
    tree, forest = DecisionTreeRegressor(), RandomForestRegressor(10)
    for name, ours, theirs, rows, rounds, goal in [
        ("Least squares", bv.LeastSquares(), LinearRegression(), 100_000, 200, 50),
        ("Tree", tree, tree, 10_000, 20, 8),
        ("Forest of 10 trees", forest, forest, 10_000, 20, 8),
    ]:
        X, y = table(rows, 20)
        peer, job = mlxtend_seconds(theirs, X, y, rounds), f"`decompose`, {name}, {rows:,} × 20"
        holders = {"": X, ", pandas": pd.DataFrame(X), ", polars": pl.DataFrame(X)}
        for held, inputs in holders.items() if rounds == 200 else [("", X)]:
            seconds = best_seconds(partial(bv.decompose, ours, inputs, y, noise=1.0), 1)
            report(f"{job}{held}, noise given", seconds, "mlxtend", peer, goal)
        seconds = best_seconds(partial(bv.decompose, ours, X, y), 1)
        report(f"{job}, with the noise floor", seconds, "mlxtend", peer)


def curves():
    X, y = table(100_000, 1)
    ours, degrees = bv.LeastSquares(bv.Polynomial()), range(1, 16)
    theirs = make_pipeline(PolynomialFeatures(), LinearRegression())
    sweep = {"param_name": "polynomialfeatures__degree", "param_range": degrees}
    race(
        "`complexity_curve`, 15 degrees, 100,000 rows, noise given",
        partial(bv.complexity_curve, ours, X, y, "basis__degree", degrees, noise=1.0),
        {"validation_curve": partial(validation_curve, theirs, X, y, **sweep)},
        20,
    )


def simulations():
    """The loop's time is scaled to the rounds that would match our error in the variance."""
    truth = bv.Truth(
        lambda X: 0.5 * X[:, 0] ** 2 - X[:, 0], lambda rng, n: rng.uniform(0, 4, (n, 1)), 0.5
    )
    points, rounds = np.linspace(0, 4, 250)[:, None], 500
    quadratic = make_pipeline(PolynomialFeatures(2), LinearRegression())
    for name, ours, theirs, n in [
        ("degree 2", bv.LeastSquares(bv.Polynomial(2)), quadratic, 20),
        ("local linear", bv.LocalRegression(0.8), bv.LocalRegression(0.8), 200),
    ]:
        variance = bv.simulate(ours, truth, n).variance
        start = time.perf_counter()
        fits = np.array(
            [clone(theirs).fit(*truth.sample(n, seed)).predict(points) for seed in range(rounds)]
        )
        each = (time.perf_counter() - start) / rounds
        spread = np.mean((fits - fits.mean(axis=0)) ** 2, axis=1).std()
        needed = (spread / ((variance.high - variance.low) / 2 / 2.09)) ** 2
        seconds = best_seconds(partial(bv.simulate, ours, truth, n))
        report(f"`simulate`, {name}, {n} rows", seconds, "a refit loop", each * needed, 100)


def large():
    printed = subprocess.check_output([sys.executable, "-c", LARGE])
    seconds, peak = map(float, printed.split())
    figures = f"{shown(seconds)}, {peak:.2f} GB"
    print(f"| `diagnose`, least squares, 1,000,000 × 20 | {figures} | | | | under 60 s, 2 GB |")


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (splits, curves, simulations, large)}
    print(HEADER)
    for name in sys.argv[1:] or jobs:
        jobs[name]()
