"""A model's coefficients, and the values that they aim at under a known truth."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from biasvar.models.linear.least_squares import LeastSquares
from biasvar.models.linear.logistic import Logistic
from biasvar.models.linear.model import INTERCEPT, LinearModel
from biasvar.numerics.arrays import FloatArray
from biasvar.study.data.clones import Clones
from biasvar.study.data.extras import take_rows
from biasvar.study.data.parts import last_step
from biasvar.study.data.target import Target
from biasvar.study.simulation.points import TestInputs


@dataclass(frozen=True)
class Coefficients:
    """Each coefficient over training sets, the intercept first: mse = bias² + variance.

    `truth` is the best fit of the model's own terms to the truth, with no noise and no penalty.
    The totals are those of the whole vector.
    """

    terms: tuple[str, ...]
    truth: FloatArray
    mean: FloatArray
    bias: FloatArray
    variance: FloatArray
    mse: FloatArray
    total_bias2: float
    total_variance: float
    total_mse: float

    @staticmethod
    def of(
        terms: list[str], truth: FloatArray, mean: FloatArray, variance: FloatArray
    ) -> Coefficients:
        bias = mean - truth
        mse = bias**2 + variance
        totals = float(bias @ bias), float(variance.sum()), float(mse.sum())
        return Coefficients(tuple(terms), truth, mean, bias, variance, mse, *totals)


def coefficients_of(model: Any, target: Target) -> FloatArray:
    """Return the intercept and the coefficients, if the model has one vector of them."""
    last = last_step(model)[1]
    if len(target.classes) > 2 or not (hasattr(last, "coef_") and hasattr(last, "intercept_")):
        return np.empty(0)
    if target.classes and not hasattr(last, "predict_proba"):  # a margin has no true scale
        return np.empty(0)
    return np.append(last.intercept_, last.coef_).astype(np.float64)


def _is_plain_link(model: Any, X: Any, points: TestInputs, rng: np.random.Generator) -> bool:
    """Whether the coefficients give the prediction itself, or for classes its logit."""
    fitted, target = Clones(model)(0).fit(X, points.law.draw(rng)), points.law.target
    coef = coefficients_of(fitted, target)
    if len(coef) != 1 + X.shape[1]:
        return False
    score = coef[0] + np.asarray(X, dtype=np.float64) @ coef[1:]
    if target.classes:
        return bool(np.allclose(expit(score), fitted.predict_proba(X)[:, 1], atol=1e-6))
    return bool(np.allclose(score, fitted.predict(X), atol=1e-6 * np.ptp(score)))


def aimed_at(
    model: Any, points: TestInputs, rng: np.random.Generator
) -> tuple[list[str], FloatArray]:
    """Return the terms' names, and their best coefficients, if there are any."""
    law, X, last = points.law, points.X, last_step(model)[1]
    names = None
    if isinstance(model, Pipeline) and len(model) > 1:
        before = clone(model[:-1]).fit(X, law.draw(rng))
        X = before.transform(X)
        X = X.toarray() if hasattr(X, "toarray") else X
        if all(hasattr(step, "get_feature_names_out") for _, step in before.steps):
            names = [str(name) for name in before.get_feature_names_out()]
    if not isinstance(last, LinearModel) and not _is_plain_link(last, X, points, rng):
        return [], np.empty(0)
    basis = last.basis if isinstance(last, LinearModel) else None
    if law.target.classes:
        both = np.tile(np.arange(len(points.weights)), 2)
        chances = (law.centre * points.weights[:, None]).T.ravel() * len(both)
        best: Any = Logistic(basis=basis).fit(
            take_rows(X, both), np.repeat([0, 1], len(both) // 2), chances
        )
    else:
        best = LeastSquares(basis, getattr(last, "fit_intercept", True))
        best.fit(X, law.centre[:, 0], points.weights / points.weights.mean())
    terms = names if names and basis is None and len(names) == len(best.terms_) else best.terms_
    if getattr(best, "separated_", False):  # the best coefficients are infinite
        return [], np.empty(0)
    return [INTERCEPT, *terms], coefficients_of(best, law.target)
