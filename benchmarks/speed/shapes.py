"""Tables of awkward but ordinary shapes. Each maker takes the number of rows."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl

DIAMONDS = Path(os.environ.get("BIASVAR_DATA", "data"), "real", "diamonds.csv")


class Table(NamedTuple):
    X: Any
    y: np.ndarray
    weights: np.ndarray | None = None


HOLDERS = {
    "Fortran order": np.asfortranarray,
    "float32": lambda X: X.astype(np.float32),
    "pandas": lambda X: pd.DataFrame(X).add_prefix("x"),
    "polars": lambda X: pl.DataFrame(X, [f"x{j}" for j in range(X.shape[1])], orient="row"),
}


def skewed(rows, columns=14):
    """Log-normal columns that share a factor, with long-tailed noise."""
    rng = np.random.default_rng(1)
    X = np.exp(0.7 * rng.normal(size=(rows, columns)) + 0.5 * rng.normal(size=(rows, 1)))
    slopes = rng.normal(size=columns) * (np.arange(columns) % 3 > 0)
    return Table(X, np.sqrt(X) @ slopes + rng.standard_t(4, rows))


def few(rows):
    return skewed(rows, 3)


def sorted_and_weighted(rows):
    X, y, _ = skewed(rows, 27)
    order = np.argsort(y)
    return Table(X[order], y[order], np.random.default_rng(2).gamma(2, 0.5, rows))


def wide(rows):
    """Eight columns a row, of which a dozen matter."""
    rng = np.random.default_rng(3)
    X = rng.normal(size=(rows, 8 * rows)) + 0.5 * rng.normal(size=(rows, 1))
    return Table(X, X[:, :12] @ rng.normal(size=12) + rng.normal(size=rows))


def categories(rows):
    """Four numbers, a shop out of up to 600 of very unequal sizes, and a month."""
    rng, (X, y, _) = np.random.default_rng(4), skewed(rows, 4)
    shops = min(600, rows // 60)
    shop, month = (shops * rng.random(rows) ** 2).astype(int), rng.integers(12, size=rows)
    frame = HOLDERS["pandas"](X).assign(
        shop=np.char.add("s", shop.astype(str)), month=np.char.add("m", month.astype(str))
    )
    return Table(frame, y + 0.4 * rng.normal(size=shops)[shop] + 0.3 * np.sin(month))


def diamonds(rows):
    """The real table, drawn with replacement if more rows are asked than it has."""
    frame = pd.read_csv(DIAMONDS)
    frame = frame.sample(rows, replace=rows > len(frame), random_state=0).reset_index(drop=True)
    return Table(frame.drop(columns="price"), np.log(frame["price"].to_numpy()))


def clustered(rows, columns=1):
    """Five clusters whose widths differ tenfold."""
    rng = np.random.default_rng(5)
    member = rng.integers(5, size=rows)
    X = 10 * rng.random((5, columns))[member]
    X += np.geomspace(0.1, 1, 5)[member, None] * rng.normal(size=X.shape)
    return Table(X, np.sin(X).sum(axis=1) + 0.3 * rng.normal(size=rows))


def surface(rows):
    return clustered(rows, 2)


def long_tailed(rows):
    X = skewed(rows, 1).X
    return Table(X, np.log1p(X[:, 0]) + 0.2 * np.random.default_rng(6).standard_t(3, rows))


def classes(maker, *shares, blur=1.0):
    """Cut a table's y, with logistic noise added, at these quantiles."""

    def make(rows):
        X, y, weights = maker(rows)
        y = y + blur * y.std() * np.random.default_rng(7).logistic(size=rows)
        return Table(X, np.searchsorted(np.quantile(y, shares), y), weights)

    return make


def separated(rows):
    X = skewed(rows).X
    return Table(X, (X[:, 0] > X[:, 1]).astype(int))
