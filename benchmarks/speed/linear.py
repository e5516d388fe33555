"""Time each linear model's `fit` beside its peers, on correlated and unevenly scaled columns.

    python benchmarks/speed/linear.py [least-squares logistic penalised small frames]

Each logistic peer runs at the loosest tolerance that brings its coefficients within 1e-6 of the
optimum, relative to the largest standardised one. A peer that never gets there is left out.
"""

import sys
import tracemalloc
import warnings
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from glum import GeneralizedLinearRegressor
from sklearn import linear_model as sk
from timing import HEADER, race

import biasvar as bv

ACCURACY = 1e-6


def table(rows, columns, classes=0):
    """Neighbouring columns correlate at 0.7, and their scales run from 0.1 to 10."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((columns, rows))
    for j in range(1, columns):
        X[j] = 0.7 * X[j - 1] + 0.51**0.5 * X[j]
    slopes = rng.normal(size=(columns, max(classes, 1))) * (rng.random((columns, 1)) < 0.5)
    scores = X.T @ slopes / np.sqrt(columns)
    X += rng.normal(size=(columns, 1))
    X *= rng.permutation(np.geomspace(0.1, 10, columns))[:, None]
    if classes:
        return np.ascontiguousarray(X.T), (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    return np.ascontiguousarray(X.T), scores[:, 0] + rng.normal(size=rows)


def distance(model, best, X):
    """How far apart two fits' standardised coefficients are; softmax's only up to a shift."""
    a, b = (np.atleast_2d(fit.coef_) * np.asarray(X[:1000]).std(axis=0) for fit in (model, best))
    a, b = (a - a[0], b - b[0]) if len(b) > 1 else (a, b)
    return np.abs(a - b).max() / np.abs(b).max()


def contest(job, ours, peers, X, y, goal=2):
    fits = {name: partial(peer.fit, X, y) for name, peer in peers.items()}
    race(f"{job}, {X.shape[0]:,} × {X.shape[1]}", partial(ours.fit, X, y), fits, goal)


def logistic_peers(X, y):
    makers = {
        solver: lambda tol, solver=solver: sk.LogisticRegression(
            alpha=0, solver=solver, tol=tol, max_iter=200
        )
        for solver in ("newton-cholesky", "lbfgs")
    }
    if y.max() == 1:
        makers["glum"] = lambda tol: GeneralizedLinearRegressor(
            family="binomial", alpha=0, gradient_tol=tol
        )
    best, peers = makers["newton-cholesky"](1e-12).fit(X, y), {}
    assert distance(bv.Logistic().fit(X, y), best, X) < ACCURACY / 10
    for name, make in makers.items():
        for tol in (1e-4, 1e-6, 1e-8):
            fit = make(tol).fit(X, y)
            if distance(fit, best, X) < ACCURACY:
                peers[name] = make(tol)
            if name in peers or np.max(fit.n_iter_) >= 200:
                break
    return peers


def least_squares():
    X, y = table(1_000_000, 50)
    assert distance(bv.LeastSquares().fit(X, y), sk.LinearRegression().fit(X, y), X) < 1e-10
    contest(
        "Least squares", bv.LeastSquares(), {"LinearRegression": sk.LinearRegression()}, X, y, 8
    )
    cholesky = {"Cholesky Ridge": sk.Ridge(1e-10, solver="cholesky")}
    contest("Least squares", bv.LeastSquares(), cholesky, X, y)
    tracemalloc.start()
    bv.LeastSquares().fit(X, y)
    share = tracemalloc.get_traced_memory()[1] / X.nbytes
    tracemalloc.stop()
    print(f"| The same, extra memory | {share:.1%} of X | | | | under 25% |")


def logistic():
    for rows, columns, classes, goal in [(10**6, 50, 2, 4), (50_000, 500, 2, 2), (10**5, 30, 5, 2)]:
        X, y = table(rows, columns, classes)
        contest(f"Logistic, {classes} classes", bv.Logistic(), logistic_peers(X, y), X, y, goal)


def penalised(rows=100_000, columns=100, goals=(10, 4), wrap=np.asarray, label=""):
    X, y = table(rows, columns)
    ridge = {"RidgeCV": sk.RidgeCV(np.geomspace(1e-3, 1e5, 50))}
    contest(f"Automatic ridge{label}", bv.Ridge(), ridge, wrap(X), y, goals[0])
    contest(f"Automatic lasso{label}", bv.Lasso(), {"LassoCV": sk.LassoCV()}, wrap(X), y, goals[1])


def small(wrap=np.asarray, label=""):
    X, y = table(1000, 10)
    peers = {"LinearRegression": sk.LinearRegression()}
    contest(f"Least squares{label}", bv.LeastSquares(), peers, wrap(X), y)
    penalised(1000, 10, (2, 2), wrap, label)
    for classes in (2, 5):
        X, y = table(1000, 10, classes)
        peers = {name: peer for name, peer in logistic_peers(X, y).items() if name != "glum"}
        contest(f"Logistic, {classes} classes{label}", bv.Logistic(), peers, wrap(X), y)


def frames():
    for label, wrap in [(", pandas", pd.DataFrame), (", polars", pl.DataFrame)]:
        small(wrap, label)
        X, y = table(1_000_000, 50)
        cholesky = {"Cholesky Ridge": sk.Ridge(1e-10, solver="cholesky")}
        contest(f"Least squares{label}", bv.LeastSquares(), cholesky, wrap(X), y)
        penalised(wrap=wrap, label=label)


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # peers that stop short are found by their coefficients
    jobs = {job.__name__: job for job in (least_squares, logistic, penalised, small, frames)}
    print(HEADER)
    for name in sys.argv[1:] or jobs:
        jobs[name.replace("-", "_")]()
