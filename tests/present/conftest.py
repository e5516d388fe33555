"""One result of each kind, made once. The table's names are ones that markup would obey."""

from functools import cache

import matplotlib
import numpy as np
import polars as pl
import pytest
from sklearn.tree import DecisionTreeRegressor

import biasvar as bv

matplotlib.use("Agg")

RNG = np.random.default_rng(0)
x = RNG.uniform(0, 4, 150)
X = pl.DataFrame({"<script>alert(1)</script>": x, "_$a^$ [bold] =1+1": RNG.normal(size=150)})
y = pl.Series("$y_$ </style><img src=x>", 0.5 * x**2 - x + 0.3 * RNG.normal(size=150))
LABELS = np.array(["$a^$", "<b>", "c"])[np.digitize(x + RNG.normal(size=150), [1.3, 2.7])]
ONE, QUICK = X[:, :1], {"noise": 0.09, "n_jobs": 1}


def uniform(columns):
    return lambda rng, n: rng.uniform(0, 4, (n, columns))


PARABOLA = bv.Truth(lambda X: 0.5 * X[:, 0] ** 2 - X[:, 0], uniform(1), 0.5)
PRODUCT = bv.Truth(lambda X: X[:, 0] * X[:, 1], uniform(2), 0.5)
CHANCE = bv.Truth(probabilities=lambda X: 0.1 + X[:, 0] / 5, inputs=uniform(1))
THREE = bv.Truth(probabilities=lambda X: X * [0.1, 0, -0.1] + [0.2, 0.3, 0.5], inputs=uniform(1))


def poly(degree):
    return bv.LeastSquares(bv.Polynomial(degree))


def diagnose(model, X, y, **options):
    return bv.diagnose(model, X, y, **QUICK | {"remedy_seconds": 0} | options)


MAKERS = {
    "diagnosis": lambda: diagnose(bv.LeastSquares(), X, y, remedy_seconds=np.inf),
    "shift": lambda: diagnose(poly(2), X, y, deployed=(X, y + 2)),
    "unlabelled": lambda: diagnose(poly(2), X, y, deployed=X.filter(x > 2)),
    "exact": lambda: diagnose(bv.LeastSquares(), ONE, 0.3 * x + 0.1, noise=0),
    "classes": lambda: diagnose(bv.Logistic(1.0), X, LABELS, loss="zero_one", noise=0.3),
    "decomposition": lambda: bv.decompose(bv.LeastSquares(), X, y, **QUICK),
    "noise": lambda: bv.noise_floor(ONE[:60], y[:60], n_jobs=1),
    "learning": lambda: bv.learning_curve(poly(2), X, y, **QUICK),
    "comparison": lambda: bv.compare({"$a^$": poly(1), "<b>": poly(2)}, X, y, **QUICK),
    "wild comparison": lambda: bv.compare({"a": poly(2), "b": poly(15)}, PARABOLA, n=20),
    "complexity": lambda: bv.complexity_curve(
        poly(1), PARABOLA, "basis__degree", [1, 2, 3, 15], n=20, rounds=400
    ),
    "depths": lambda: bv.complexity_curve(
        DecisionTreeRegressor(), ONE.to_numpy(), y, "max_depth", [1, None], **QUICK
    ),
    "simulation": lambda: bv.simulate(poly(2), PARABOLA, 20),
    "wild": lambda: bv.simulate(poly(15), PARABOLA, 20),
    "two columns": lambda: bv.simulate(bv.LeastSquares(), PRODUCT, 30, rounds=20, n_jobs=1),
    "two classes": lambda: bv.simulate(bv.Logistic(1.0), CHANCE, 50, rounds=20, n_jobs=1),
    "three classes": lambda: bv.simulate(bv.Logistic(1.0), THREE, 50, rounds=20, n_jobs=1),
    "least squares": lambda: bv.LeastSquares().fit(X, y),
    "summary": lambda: bv.Logistic().fit(X, LABELS).summary(),
    "influence": lambda: bv.LeastSquares().fit(X, y).influence(),
    "lasso": lambda: bv.Lasso().fit(X, y),
    "path": lambda: bv.Ridge().fit(X, y).path_,
    "svm": lambda: bv.LinearSVM().fit(X, LABELS),
    "local": lambda: bv.LocalRegression().fit(ONE, y),
    "surface": lambda: bv.LocalRegression().fit(X, y),
}


@pytest.fixture(scope="session")
def made():
    return cache(lambda name: MAKERS[name]())


@pytest.fixture(params=MAKERS)
def result(request, made):
    return made(request.param)


@pytest.fixture(scope="session")
def table():
    return X, y
