"""References for a loss of numbers whose best prediction need not be the mean.

The plain references find where y lies, and an additive fit how widely it scatters. The best
prediction is then some multiple of that spread away, on y's own scale or on that of its normal
scores, which suits skewed, bounded and heavy-tailed targets. Where the noise also changes shape,
the loss still has a slope there, and a last set of references steps down it.
"""

from collections.abc import Callable
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri
from scipy.stats import rankdata
from sklearn.base import BaseEstimator

from biasvar.numerics.arrays import FloatArray
from biasvar.study.losses.loss import Loss
from biasvar.study.losses.search import argmin_between
from biasvar.study.noise.references import SMOOTH, Additive, References

Fit = Callable[[FloatArray], FloatArray]  # from rows to rows × learners


def _smooth(learners: FloatArray) -> FloatArray:
    """The learners that do not recall their training rows, and so leave fair residuals there."""
    return np.asarray(learners[:, SMOOTH].mean(axis=1, keepdims=True))


class AimedReferences(BaseEstimator):  # type: ignore[misc]
    """Takes an encoded matrix, and y in the loss's own units. `mean` is the whole table's."""

    def __init__(
        self, label_columns: int, loss: Loss, mean: float, random_state: int | None = None
    ) -> None:
        self.label_columns = label_columns
        self.loss = loss
        self.mean = mean
        self.random_state = random_state

    def fit(self, X: FloatArray, y: FloatArray, sample_weight: FloatArray | None = None) -> Self:
        self._weights = sample_weight
        # So few rows cannot rule a value out: a mean of 0 for counts would lose without bound.
        ends = [np.append(np.full(len(y), end), self.mean) for end in (y.min(), y.max())]
        self._ends = self.loss.best_prediction(np.array(ends))[:, 0]
        self._sorted = np.sort(y)
        scores = ndtri((rankdata(y) - 0.5) / len(y))
        self._scales, starts = [], []
        for values, to_y in ((y, self._within), (scores, self._from_scores)):
            centre = self._references(X, values)
            fitted = _smooth(centre(X))
            residual = values[:, None] - fitted
            spread = self._spread(X, np.abs(residual))
            width = spread(X)
            step = self._best_step(y, fitted, width, to_y, residual / width)
            self._scales.append((centre, spread, step, to_y))
            starts.append((to_y(fitted + step * width), width))
        self._start = int(np.argmin([self.loss.score(y, start).mean() for start, _ in starts]))
        start, width = starts[self._start][0], starts[0][1]
        self._descent = self._references(X, -self._slope(y, start, width))
        direction = width * _smooth(self._descent(X))
        reach = np.abs(y[:, None] - start).mean() / (np.abs(direction).mean() or 1)
        self._rate = self._best_step(y, start, direction, self._within, np.array([0, 2 * reach]))
        return self

    def predict(self, X: FloatArray) -> FloatArray:
        """Return rows × learners × 1."""
        parts = [(centre(X), spread(X), step, to_y) for centre, spread, step, to_y in self._scales]
        aimed = [to_y(centre + step * width) for centre, width, step, to_y in parts]
        means, width, *_ = parts[0]
        centre, spread, step, to_y = parts[self._start]
        stepped = to_y(_smooth(centre) + step * spread) + self._rate * width * self._descent(X)
        return np.hstack([self._within(means), *aimed, self._within(stepped)])[..., None]

    def _references(self, X: FloatArray, values: FloatArray) -> Fit:
        mean, sd = values.mean(), values.std() or 1.0
        fitted = References(self.label_columns, 0, self.random_state)
        fitted.fit(X, (values - mean) / sd, self._weights)
        return lambda rows: mean + sd * fitted.predict(rows)[..., 0]

    def _spread(self, X: FloatArray, misses: FloatArray) -> Fit:
        """Fit the misses' roots, which are far less skewed than they are, and square the fit."""
        roots = np.sqrt(misses)
        mean, sd = roots.mean(), roots.std() or 1.0
        fitted = Additive(X, (roots - mean) / sd, self.label_columns)
        least = max(roots.min(), mean / len(X), 1e-50)
        return lambda rows: np.maximum(mean + sd * fitted.predict(rows), least) ** 2

    def _slope(self, y: FloatArray, at: FloatArray, width: FloatArray) -> FloatArray:
        """The loss's rise over a spread. Unlike a derivative, it sees a kink or a step nearby."""
        above, below = (self.loss.score(y, self._within(at + h)) for h in (width / 2, -width / 2))
        return np.asarray(np.nan_to_num(above - below, posinf=0, neginf=0))

    def _best_step(
        self, y: FloatArray, start: FloatArray, direction: FloatArray, to_y: Fit, span: FloatArray
    ) -> float:
        def risk(step: FloatArray) -> FloatArray:
            losses = self.loss.score(y, to_y(start + step * direction))
            return np.atleast_1d(np.average(losses, weights=self._weights))

        return float(argmin_between(risk, span.min(keepdims=True).ravel(), span.max()[None])[0])

    def _within(self, predictions: FloatArray) -> FloatArray:
        """Move into y's range only what the loss cannot score, as a count's mean below 0."""
        inside = np.clip(predictions, *self._ends)
        scored = self.loss.score(self._sorted[[0, -1], None, None], predictions[..., None])
        beyond = (predictions < self._sorted[0]) | (predictions > self._sorted[-1])
        return np.where(beyond & (scored < np.inf).all(axis=0), predictions, inside)

    def _from_scores(self, scores: FloatArray) -> FloatArray:
        places = np.arange(len(self._sorted))
        quantiles = np.interp(ndtr(scores) * len(places) - 0.5, places, self._sorted)
        return np.asarray(np.clip(quantiles, *self._ends))
