"""The known truths and the learners that the accuracy scorecard crosses."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    PolynomialFeatures,
    StandardScaler,
)
from sklearn.tree import DecisionTreeRegressor


def gaussian(rng, n):
    return rng.standard_normal(n)


def student(rng, n):
    return rng.standard_t(5, n) * np.sqrt(3 / 5)


def skewed(rng, n):
    return rng.exponential(size=n) - 1


@dataclass(frozen=True)
class Truth:
    inputs: Callable
    mean: Callable
    noise_sd: float | Callable
    errors: Callable = gaussian  # mean 0, variance 1
    held_aside: bool = False  # never looked at while the method is tuned

    def sd(self, X):
        return self.noise_sd(X) if callable(self.noise_sd) else np.full(len(X), self.noise_sd)

    def sample(self, rng, n):
        X = self.inputs(rng, n)
        return X, np.asarray(self.mean(X)) + self.sd(X) * self.errors(rng, n)


def uniform(columns, low=0.0, high=1.0):
    return lambda rng, n: rng.uniform(low, high, (n, columns))


def normal(columns, correlation=0.0):
    lags = np.abs(np.subtract.outer(np.arange(columns), np.arange(columns)))
    root = np.linalg.cholesky(correlation**lags)
    return lambda rng, n: rng.standard_normal((n, columns)) @ root.T


def labelled(columns, **levels):
    def draw(rng, n):
        frame = pd.DataFrame(rng.uniform(size=(n, columns))).add_prefix("x")
        for name, count in levels.items():
            frame[name] = np.char.add("level", rng.integers(count, size=n).astype(str))
        return frame

    return draw


def effect(column):
    """A fixed, irregular effect for each level of a text column."""
    return np.sin(2.4 * column.str.removeprefix("level").astype(int).to_numpy() ** 2 + 1)


def friedman(X):
    x = X.T
    return 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]


TRUTHS = {
    "parabola": Truth(uniform(1, 0, 4), lambda X: 0.5 * X[:, 0] ** 2 - X[:, 0], 0.5),
    "uneven noise": Truth(
        uniform(2), lambda X: np.sin(6 * X[:, 0]) + X[:, 1], lambda X: 0.2 + 0.5 * X[:, 0]
    ),
    "friedman": Truth(uniform(10), friedman, 1.0),
    "correlated": Truth(normal(8, 0.7), lambda X: X @ np.array([3, 1.5, 0, 0, 2, 0, 0, 0]), 2.0),
    "steps": Truth(
        uniform(5),
        lambda X: 2.0 * (X[:, 0] > 0.4) + 1.5 * (X[:, 1] > 0.7) * (X[:, 2] > 0.3) - (X[:, 3] > 0.5),
        0.5,
    ),
    "interaction": Truth(uniform(6, -1, 1), lambda X: 3 * X[:, 0] * X[:, 1] + X[:, 2], 0.5),
    "weak signal": Truth(normal(5), lambda X: 0.3 * X[:, 0] + 0.2 * np.tanh(X[:, 1]), 1.0),
    "heavy tails": Truth(
        uniform(3, -2, 2), lambda X: np.abs(X[:, 0]) + np.sin(2 * X[:, 1]) + X[:, 2], 0.6, student
    ),
    "30 columns": Truth(
        normal(30), lambda X: 2 * X[:, 0] - X[:, 1] + 2 * np.sin(X[:, 2]) + np.abs(X[:, 3]), 1.0
    ),
    "categories": Truth(
        labelled(2, region=8, kind=3),
        lambda X: effect(X["region"]) + 2 * effect(X["kind"]) * X["x0"] + np.sin(4 * X["x1"]),
        0.5,
    ),
    "chirp": Truth(uniform(1), lambda X: np.sin(14 * X[:, 0] ** 2), 0.4, held_aside=True),
    "bump": Truth(
        uniform(4, -1, 1),
        lambda X: 3 * np.exp(-2 * (X[:, :3] ** 2).sum(axis=1)) + X[:, 3],
        0.4,
        held_aside=True,
    ),
    "single index": Truth(
        normal(20, 0.5),
        lambda X: 3 * np.tanh(X[:, :6].sum(axis=1) / 3) + 0.5 * X[:, 9],
        0.8,
        skewed,
        held_aside=True,
    ),
    "regimes": Truth(
        uniform(7, -1, 1),
        lambda X: np.where(X[:, 0] > 0.2, 2 * X[:, 1] + 1, -X[:, 2]) + X[:, 3] ** 2,
        lambda X: 0.3 + 0.4 * np.abs(X[:, 4]),
        held_aside=True,
    ),
    "many levels": Truth(
        labelled(3, shop=20),
        lambda X: effect(X["shop"]) + 3 * np.sqrt(X["x0"]) * X["x1"],
        0.5,
        student,
        held_aside=True,
    ),
}


def powers(X):
    return np.hstack([X, X**2, X**3])


def polynomial(columns):
    """A degree that people would choose for so many columns; past 10, no cross terms."""
    if columns > 10:
        return FunctionTransformer(powers)
    return PolynomialFeatures(3 if columns <= 3 else 2, include_bias=False)


LEARNERS = {
    "linear": lambda columns: [LinearRegression()],
    "polynomial": lambda columns: [polynomial(columns), LinearRegression()],
    "ridge": lambda columns: [StandardScaler(), Ridge(alpha=100.0)],
    "shallow tree": lambda columns: [DecisionTreeRegressor(max_depth=3)],
    "full tree": lambda columns: [DecisionTreeRegressor()],
    "1-NN": lambda columns: [KNeighborsRegressor(1)],
    "10-NN": lambda columns: [KNeighborsRegressor(10)],
    "forest": lambda columns: [RandomForestRegressor(30)],
    "boosting": lambda columns: [HistGradientBoostingRegressor(max_iter=50, max_depth=4)],
}


def build_learner(name, X):
    """The named learner, behind a one-hot encoder where X has text columns."""
    if not isinstance(X, pd.DataFrame):
        return make_pipeline(*LEARNERS[name](X.shape[1]))
    text = [i for i, dtype in enumerate(X.dtypes) if not pd.api.types.is_numeric_dtype(dtype)]
    encoder = ColumnTransformer(
        [("text", OneHotEncoder(handle_unknown="ignore", sparse_output=False), text)],
        remainder=StandardScaler(),
    )
    return make_pipeline(encoder, *LEARNERS[name](encoder.fit_transform(X).shape[1]))
