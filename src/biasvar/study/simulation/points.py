"""The points at which a simulation judges its fits."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from biasvar.numerics.arrays import FloatArray
from biasvar.study.data.extras import take_rows
from biasvar.study.simulation.truth import Law, Truth

_DRAWN = 4000
_POOL = 200_000
_SMOOTH_STRATA = 400


@dataclass(frozen=True)
class TestInputs:
    """The weights add up to 1. `drawn` counts the random rows behind them, if they are random."""

    X: Any
    law: Law
    weights: FloatArray
    drawn: float

    def error_of_mean(self, values: FloatArray) -> float:
        sampling = np.sqrt(self.weights @ (values - self.weights @ values) ** 2 / self.drawn)
        if self.drawn != _POOL:
            return float(sampling)
        # Quantiles miss what is narrower than their spacing, and then alternate ones disagree.
        even, odd = (np.average(values[i::2], weights=self.weights[i::2]) for i in (0, 1))
        return float(np.hypot(sampling, (even - odd) / 2))


def choose_points(
    truth: Truth, classify: bool, smooth: bool, rng: np.random.Generator
) -> TestInputs:
    """Fits that are `smooth` need fewer points."""
    X = truth.draw_inputs(rng, _DRAWN)
    weights, drawn = np.full(len(X), 1 / len(X)), np.inf if truth.fixed else len(X)
    if not truth.fixed and X.shape[1:] == (1,) and np.asarray(X).dtype.kind == "f":
        # In one column, quantiles stand for a large pool. They crowd at the ends,
        # where fits differ most.
        pool = truth.draw_inputs(rng, _POOL)
        angles = np.linspace(0, np.pi / 2, 1 + (_SMOOTH_STRATA if smooth else _DRAWN))
        edges = np.unique(np.round(_POOL * np.sin(angles) ** 2).astype(int))
        middles = np.argsort(np.asarray(pool)[:, 0])[(edges[:-1] + edges[1:]) // 2]
        X, weights, drawn = take_rows(pool, middles), np.diff(edges) / _POOL, _POOL
    return TestInputs(X, truth.at(X, classify), weights, drawn)
