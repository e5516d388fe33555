"""The points at which a simulation judges its fits."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from biasvar.numerics.arrays import FloatArray
from biasvar.study.sample import take_rows
from biasvar.study.truth import Law, Truth

_DRAWN = 4000
_POOL = 200_000
_STRATA = 250


@dataclass(frozen=True)
class Points:
    """The weights add up to 1. `drawn` counts the random rows behind them, if they are random."""

    X: Any
    law: Law
    weights: FloatArray
    drawn: float

    def error_of_mean(self, values: FloatArray) -> float:
        return float(np.sqrt(self.weights @ (values - self.weights @ values) ** 2 / self.drawn))


def choose_points(truth: Truth, classify: bool, rng: np.random.Generator) -> Points:
    X = truth.draw_inputs(rng, _DRAWN)
    weights, drawn = np.full(len(X), 1 / len(X)), np.inf if truth.fixed else len(X)
    if not truth.fixed and X.shape[1:] == (1,) and np.asarray(X).dtype.kind == "f":
        # In one column, a few hundred quantiles stand for a large pool. They crowd at the ends,
        # where fits differ most.
        pool = truth.draw_inputs(rng, _POOL)
        edges = np.round(_POOL * np.sin(np.linspace(0, np.pi / 2, _STRATA + 1)) ** 2).astype(int)
        middles = np.argsort(np.asarray(pool)[:, 0])[(edges[:-1] + edges[1:]) // 2]
        X, weights, drawn = take_rows(pool, middles), np.diff(edges) / _POOL, _POOL
    return Points(X, truth.at(X, classify), weights, drawn)
