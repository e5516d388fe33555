"""Least squares on lines or polynomials, for a whole batch of random designs at once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import clone

from biasvar.models.bases.basis import fresh_basis
from biasvar.models.shortcut import shortcut_of
from biasvar.numerics.arrays import FloatArray
from biasvar.study.losses.loss import Loss
from biasvar.study.resampling.sums import closed_forms
from biasvar.study.simulation.replicates import Batch, MeanAndVariance, Replicates

_MOST_TERMS = 40
_MOST_ROWS = 2000
_LEAST_PIVOT = 1e-11


def can_batch(model: Any, loss: Loss, X: Any, n: int) -> bool:
    shortcut = closed_forms(model, loss)
    plain = shortcut.basis is not None and not shortcut.alpha
    floats = isinstance(X, np.ndarray) and X.dtype.kind == "f"
    if not (plain and floats and hasattr(model, "coefficient_weights")):
        return False
    terms = fresh_basis(shortcut.basis).fit(X[:100]).terms_
    return len(terms) < min(_MOST_TERMS, n) and n <= _MOST_ROWS


@dataclass(frozen=True)
class PolynomialReplicates(Replicates):
    """The span does not depend on the rows, so one basis, fitted at the points, serves all."""

    @cached_property
    def _fitted(self) -> tuple[Any, FloatArray, FloatArray]:
        """The basis, its values at the points, and its map to the user's coefficients."""
        model = clone(self.model).fit(self.points.X, self.points.law.centre[:, 0])
        basis = fresh_basis(shortcut_of(model).basis).fit(self.points.X)
        values = _with_constant(basis.transform(self.points.X))
        return basis, values, model.coefficient_weights() @ values

    def run(self, seed: int) -> Batch | list[str]:
        rng, (basis, at_points, to_user) = np.random.default_rng(seed), self._fitted
        X = np.concatenate([self.truth.draw_inputs(rng, self.n) for _ in range(self.count)])
        law, shape = self.truth.at(X, classify=False), (self.count, self.n, -1)
        design = _with_constant(basis.transform(X)).reshape(shape)
        Q, R = np.linalg.qr(design)
        pivots = np.abs(np.diagonal(R, axis1=1, axis2=2))
        if np.any(pivots <= _LEAST_PIVOT * np.sqrt(np.einsum("rip,rip->rp", design, design))):
            return super().run(seed)  # some terms are aliased, and the model knows what to do
        weights = np.linalg.inv(R) @ Q.swapaxes(1, 2)
        y = law.draw(rng).reshape(shape)
        means, drawn = (weights @ law.centre.reshape(shape))[..., 0], weights @ y
        # The coefficients' covariance over rounds and noise is root' root, which keeps its digits.
        noise = (weights.swapaxes(1, 2) * np.sqrt(law.variance).reshape(shape)).reshape(len(X), -1)
        mean = means.mean(axis=0)
        root = np.linalg.qr(np.vstack([noise, means - mean]), mode="r") / np.sqrt(self.count)
        points, average, fits = (
            self.points,
            (at_points @ mean)[:, None],
            drawn[..., 0] @ at_points.T,
        )
        return Batch(
            self.count,
            average,
            points.law.expected(self.loss, average) + np.sum((at_points @ root.T) ** 2, axis=1),
            float(np.mean((y - design @ drawn) ** 2)),
            points.law.expected(self.loss, fits[..., None]) @ points.weights,
            fits[0, :, None],
            MeanAndVariance(to_user @ mean, np.sum((to_user @ root.T) ** 2, axis=1)),
        )


def _with_constant(terms: FloatArray) -> FloatArray:
    return np.column_stack([np.ones(len(terms)), terms])
