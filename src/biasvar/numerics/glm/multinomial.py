"""The families of classes. y is a class's number, and a score is log odds against class 0."""

from collections.abc import Iterator
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.glm.likelihood import Likelihood
from biasvar.numerics.sums.rows import Source

_LEAST_LOG = -700.0  # below it lie denormal numbers, which are slow, and then a curvature of 0


class Binomial:
    def loss_and_gradient(
        self, scores: FloatArray, y: NDArray[Any]
    ) -> tuple[FloatArray, FloatArray]:
        sign = 1.0 - 2.0 * y
        against = sign * scores[0]  # the log odds against the row's own class
        bounded = np.minimum(np.maximum(against, _LEAST_LOG), -_LEAST_LOG)
        odds = np.exp(bounded)
        total = 1 + odds
        return np.log(total) + np.maximum(against - bounded, 0), (sign * odds / total)[None]

    def curvature(self, scores: FloatArray, y: NDArray[Any]) -> FloatArray:
        odds: FloatArray = np.exp(np.maximum(-np.abs(scores), _LEAST_LOG))
        return odds / (1 + odds) ** 2


class Multinomial:
    def loss_and_gradient(
        self, scores: FloatArray, y: NDArray[Any]
    ) -> tuple[FloatArray, FloatArray]:
        chances, log_total = _softmax(scores)
        own = y == np.arange(1, len(chances))[:, None]
        return log_total - (scores * own).sum(axis=0), chances[1:] - own

    def curvature(self, scores: FloatArray, y: NDArray[Any]) -> Iterator[FloatArray]:
        chances = _softmax(scores)[0][1:]
        for a, b in combinations_with_replacement(range(len(scores)), 2):
            yield chances[a] * ((a == b) - chances[b])


def _softmax(scores: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return every class's probability, and the log of the sum of their odds."""
    top = scores.max(axis=0, initial=0)
    odds = np.exp(np.maximum(np.concatenate([-top[None], scores - top]), _LEAST_LOG))
    total = odds.sum(axis=0)
    return odds / total, top + np.log(total)


def cross_entropy(rows: Source, contrast: FloatArray) -> Likelihood:
    return Likelihood(rows, Binomial() if len(contrast) == 1 else Multinomial(), contrast)
