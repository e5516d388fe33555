"""A batch of a simulation's rounds: draw a table, fit, and predict at the points."""

import warnings
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from biasvar.errors import InputError
from biasvar.models.basis import Basis
from biasvar.models.least_squares import LeastSquares
from biasvar.models.local_regression import LocalRegression
from biasvar.models.ridge import Ridge
from biasvar.numerics.arrays import FloatArray
from biasvar.study.clones import Clones
from biasvar.study.coefficients import coefficients_of
from biasvar.study.losses import Loss
from biasvar.study.points import Points
from biasvar.study.truth import Law, Truth

_ROWS_TOGETHER = 2**15
_MOST_TOGETHER = 50


class Draw(NamedTuple):
    """One training set, and the seed of its fit."""

    X: Any
    y: Any
    law: Law
    seed: int


class Outcome(NamedTuple):
    """One fit at the points. The means and variances are over y's noise, where that is known."""

    fit: FloatArray
    mean: FloatArray
    variance: FloatArray
    train_error: float
    coef: FloatArray = np.empty(0)
    coef_variance: FloatArray = np.empty(0)


@dataclass(frozen=True)
class Moments:
    """The mean of an outcome over some rounds, and its variance about that mean."""

    mean: FloatArray
    variance: FloatArray

    @staticmethod
    def of(means: FloatArray, variances: FloatArray | float = 0.0) -> "Moments":
        """Join rounds (the first axis), each with its own mean and variance given its inputs."""
        return Moments(means.mean(axis=0), np.mean(variances + means.var(axis=0)[None], axis=0))


@dataclass(frozen=True)
class Batch:
    """`risks` are those of single fits, and `fit` is one fit. The rest are means over rounds."""

    rounds: int
    mean_prediction: FloatArray
    risk_at: FloatArray
    train_error: float
    risks: FloatArray
    fit: FloatArray
    coefficients: Moments | None
    failures: list[str] = field(default_factory=list)


def is_linear_in_y(model: Any) -> bool:
    """Whether nothing in the fit but its last step looks at y."""
    if type(model) is LocalRegression:
        chosen = isinstance(model.bandwidth, str) and model.span is None
        return not (chosen or model.robust)
    fixed = type(model) is LeastSquares or (type(model) is Ridge and isinstance(model.alpha, Real))
    return fixed and (model.basis is None or isinstance(model.basis, Basis))


@dataclass(frozen=True)
class Rounds:
    """Plain refits. Where a fit is linear in y, its noise is averaged out exactly."""

    model: Any
    truth: Truth
    n: int
    loss: Loss
    points: Points
    count: int

    def run(self, seed: int) -> Batch | list[str]:
        """Return the batch, or why each of its rounds failed."""
        rng, outcomes, failures = np.random.default_rng(seed), [], []
        together = int(np.clip(_ROWS_TOGETHER // self.n, 1, _MOST_TOGETHER))
        for done in range(0, self.count, together):
            draws = [self._draw(rng) for _ in range(min(together, self.count - done))]
            with warnings.catch_warnings(action="ignore"):
                for draw, known in zip(draws, self._at_once(draws), strict=True):
                    try:
                        outcomes.append(known or self._round(draw))
                    except Exception as error:
                        failures.append(f"{type(error).__name__}: {error}")
        if not outcomes:
            return failures
        fits, means, variances, errors, coef, coef_variances = map(
            np.array, zip(*outcomes, strict=True)
        )
        law = self.points.law
        return Batch(
            len(fits),
            self.loss.mean_prediction(means),
            np.mean(law.expected(self.loss, means) + variances, axis=0),
            float(errors.mean()),
            law.expected(self.loss, fits) @ self.points.weights,
            fits[0],
            Moments.of(coef, coef_variances) if coef.size else None,
            failures,
        )

    @cached_property
    def _clones(self) -> Clones:
        return Clones(self.model)

    def _draw(self, rng: np.random.Generator) -> Draw:
        X = self.truth.draw_inputs(rng, self.n)
        law = self.truth.at(X, self.loss.classify)
        return Draw(X, law.draw(rng), law, int(rng.integers(2**63)))

    def _at_once(self, draws: list[Draw]) -> list[Outcome | None]:
        """The outcomes that a subclass has a faster way to."""
        return [None] * len(draws)

    def _round(self, draw: Draw) -> Outcome:
        X, y, law, seed = draw
        model = self._clones(seed).fit(X, y)
        fit = self.loss.predict(model, self.points.X, law.target)
        if not np.isfinite(fit).all():
            raise InputError("it predicted NaN or infinity")
        fitted = fit if self.truth.fixed else self.loss.predict(model, X, law.target)
        error, coef = self.loss.value(y, fitted).mean(), coefficients_of(model, law.target)
        if not is_linear_in_y(model):
            return Outcome(fit, fit, np.zeros(len(fit)), error, coef, np.zeros_like(coef))
        mean, variance, coef, coef_variance = (
            self._on_fixed_design if self.truth.fixed else self._given_inputs(model, law)
        )
        return Outcome(fit, mean, variance, error, coef, coef_variance)

    @cached_property
    def _on_fixed_design(self) -> tuple[FloatArray, ...]:
        law = self.points.law
        return self._given_inputs(self._clones(0).fit(self.points.X, law.centre[:, 0]), law)

    def _given_inputs(self, model: Any, law: Law) -> tuple[FloatArray, ...]:
        """The mean and variance of the predictions, and of the coefficients, over y's noise."""
        mean, variance = model.prediction_moments(self.points.X, law.centre[:, 0], law.variance)
        C = model.coefficient_weights() if hasattr(model, "coef_") else np.empty((0, self.n))
        return mean[:, None], variance, C @ law.centre[:, 0], (C * C) @ law.variance
