"""A batch of a simulation's rounds: draw a table, fit, and predict at the points."""

import warnings
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from biasvar.errors import InputError
from biasvar.numerics.arrays import FloatArray
from biasvar.study.data.clones import Clones
from biasvar.study.losses.loss import Loss
from biasvar.study.resampling.fitting import describe_error, fit_predictor, overflow_in
from biasvar.study.resampling.sums import closed_forms
from biasvar.study.simulation.coefficients import coefficients_of
from biasvar.study.simulation.points import TestInputs
from biasvar.study.simulation.truth import Law, Truth

_ROWS_TOGETHER = 2**15
_MOST_TOGETHER = 50


class _Overflow(InputError):
    """Leaving such a fit out would hide the worst of the model's error."""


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
    one_class: bool = False  # the model could not be fitted to a draw of a single class


@dataclass(frozen=True)
class MeanAndVariance:
    """The mean of an outcome over some rounds, and its variance about that mean."""

    mean: FloatArray
    variance: FloatArray

    @staticmethod
    def of(means: FloatArray, variances: FloatArray | float = 0.0) -> MeanAndVariance:
        """Join rounds (the first axis), each with its own mean and variance given its inputs."""
        return MeanAndVariance(
            means.mean(axis=0), np.mean(variances + means.var(axis=0)[None], axis=0)
        )


@dataclass(frozen=True)
class Batch:
    """`risks` are those of single fits, and `fit` is one fit. The rest are means over rounds."""

    rounds: int
    mean_prediction: FloatArray
    risk_at: FloatArray
    train_error: float
    risks: FloatArray
    fit: FloatArray
    coefficients: MeanAndVariance | None
    failures: list[str] = field(default_factory=list)
    one_class: int = 0


def _coefficient_moments(outcomes: list[Outcome]) -> MeanAndVariance | None:
    """Fits that met different labels have different terms, which cannot be averaged."""
    fitted = [outcome for outcome in outcomes if outcome.coef.size]
    if len({outcome.coef.size for outcome in fitted}) != 1:
        return None
    return MeanAndVariance.of(
        np.array([o.coef for o in fitted]), np.array([o.coef_variance for o in fitted])
    )


@dataclass(frozen=True)
class Replicates:
    """Plain refits. Where a fit is linear in y, its noise is averaged out exactly."""

    model: Any
    truth: Truth
    n: int
    loss: Loss
    points: TestInputs
    count: int

    def run(self, seed: int) -> Batch | list[str]:
        """Return the batch, or why each of its rounds failed."""
        rng, outcomes, failures = np.random.default_rng(seed), [], []
        together = int(np.clip(_ROWS_TOGETHER // self.n, 1, _MOST_TOGETHER))
        for done in range(0, self.count, together):
            draws = [self._draw(rng) for _ in range(min(together, self.count - done))]
            with warnings.catch_warnings(action="ignore"):
                known = self._at_once(draws)
                for i, draw in enumerate(draws):
                    try:
                        outcomes.append(known.get(i) or self._round(draw))
                    except _Overflow:
                        raise
                    except Exception as error:
                        failures.append(describe_error(error))
        if not outcomes:
            return failures
        fits, means, variances, errors = map(np.array, zip(*(o[:4] for o in outcomes), strict=True))
        law = self.points.law
        return Batch(
            len(fits),
            self.loss.mean_prediction(means),
            np.mean(law.expected(self.loss, means) + variances, axis=0),
            float(errors.mean()),
            law.expected(self.loss, fits) @ self.points.weights,
            fits[0],
            _coefficient_moments(outcomes),
            failures,
            sum(outcome.one_class for outcome in outcomes),
        )

    @cached_property
    def _clones(self) -> Clones:
        return Clones(self.model)

    def _draw(self, rng: np.random.Generator) -> Draw:
        X = self.truth.draw_inputs(rng, self.n)
        law = self.truth.at(X, self.loss.classify)
        return Draw(X, law.draw(rng), law, int(rng.integers(2**63)))

    def _at_once(self, draws: list[Draw]) -> dict[int, Outcome]:
        """The outcomes that the model has a faster way to, by their place among the draws."""
        fit_many = closed_forms(self.model, self.loss).fit_many
        if fit_many is None or self.truth.fixed:
            return {}
        sets = zip(*((X, y, law.centre, law.variance) for X, y, law, _ in draws), strict=True)
        outcomes = {}
        for i, (fit, mean, variance, fitted) in fit_many(self.points.X, *sets).items():
            error = self.loss.value(draws[i].y, fitted[:, None]).mean()
            outcomes[i] = Outcome(fit[:, None], mean[:, None], variance, error)
        return outcomes

    def _round(self, draw: Draw) -> Outcome:
        X, y, law, seed = draw
        target = replace(law.target, values=y, given=y)
        new_model, predict = partial(self._clones, seed), self.loss.predict
        model, predictor = fit_predictor(
            new_model, lambda m, y: m.fit(X, y), target, predict, lambda: X
        )
        fit = predictor(self.points.X, predict)
        if np.isnan(fit).any():
            raise ValueError("it predicted NaN")
        fitted = fit if self.truth.fixed else predictor(X, predict)
        if overflow := overflow_in(fit) or overflow_in(fitted):
            raise _Overflow(f"The model's predictions overflow: {overflow}")
        error, coef = self.loss.value(y, fitted).mean(), coefficients_of(model, law.target)
        if not closed_forms(self.model, self.loss).linear_in_y:
            steady = np.zeros(len(fit))
            return Outcome(fit, fit, steady, error, coef, np.zeros_like(coef), model is None)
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
