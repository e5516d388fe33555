"""A batch of a simulation's rounds: draw a table, fit, and predict at the points."""

import warnings
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from biasvar.errors import InputError
from biasvar.models.basis import Basis
from biasvar.models.least_squares import LeastSquares
from biasvar.models.local_regression import LocalRegression
from biasvar.models.ridge import Ridge
from biasvar.numerics.arrays import FloatArray
from biasvar.study.coefficients import coefficients_of
from biasvar.study.losses import Loss
from biasvar.study.points import Points
from biasvar.study.refit import seeded_clone
from biasvar.study.sample import take_rows
from biasvar.study.truth import Law, Truth

_WEIGHT_CELLS = 2**22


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
        for _ in range(self.count):
            X = self.truth.draw_inputs(rng, self.n)
            law = self.truth.at(X, self.loss.classify)
            y, model = law.draw(rng), seeded_clone(self.model, int(rng.integers(2**63)))
            try:
                with warnings.catch_warnings(action="ignore"):
                    outcomes.append(self._round(model.fit(X, y), X, y, law))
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

    def _round(self, model: Any, X: Any, y: Any, law: Law) -> tuple[Any, ...]:
        fit = self.loss.predict(model, self.points.X, law.target)
        if not np.isfinite(fit).all():
            raise InputError("it predicted NaN or infinity")
        fitted = fit if self.truth.fixed else self.loss.predict(model, X, law.target)
        error, coef = self.loss.value(y, fitted).mean(), coefficients_of(model, law.target)
        if not is_linear_in_y(model):
            return fit, fit, np.zeros(len(fit)), error, coef, np.zeros_like(coef)
        mean, variance, coef, coef_variance = (
            self._on_fixed_design if self.truth.fixed else self._given_inputs(model, law)
        )
        return fit, mean, variance, error, coef, coef_variance

    @cached_property
    def _on_fixed_design(self) -> tuple[FloatArray, ...]:
        law = self.points.law
        return self._given_inputs(
            seeded_clone(self.model, 0).fit(self.points.X, law.centre[:, 0]), law
        )

    def _given_inputs(self, model: Any, law: Law) -> tuple[FloatArray, ...]:
        """The mean and variance of the predictions, and of the coefficients, over y's noise."""
        places = np.arange(len(self.points.weights))
        blocks = np.array_split(places, min(len(places), 1 + len(places) * self.n // _WEIGHT_CELLS))
        weights = (model.smoother_weights(take_rows(self.points.X, rows)) for rows in blocks)
        means, variances = zip(
            *((L @ law.centre, (L * L) @ law.variance) for L in weights), strict=True
        )
        C = model.coefficient_weights() if hasattr(model, "coef_") else np.empty((0, self.n))
        return (
            np.concatenate(means),
            np.concatenate(variances),
            C @ law.centre[:, 0],
            (C * C) @ law.variance,
        )
