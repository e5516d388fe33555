"""Tweedie deviances. The noise's variance is the mean to a power: Poisson's 1, and gamma's 2."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from biasvar.errors import InputError
from biasvar.numerics.arrays import FloatArray
from biasvar.study.data.target import Target
from biasvar.study.losses.bregman import Bregman
from biasvar.study.losses.loss import LossWords

_NAMES: dict[float, str] = {1: "poisson", 2: "gamma"}


class Deviance(Bregman):
    positive = True

    def __init__(self, power: float) -> None:
        if not 1 <= power <= 3:
            raise InputError(f'A Tweedie power is from 1 to 3, as in "tweedie:1.5", not {power}.')
        self.power, self.name = power, _NAMES.get(power, f"tweedie:{power:.12g}")
        self.objective = (self.name, None) if power in _NAMES else ("tweedie", power)

    @property
    def words(self) -> LossWords:
        label = f"Tweedie deviance of power {self.power:g}"
        if self.power in _NAMES:
            label = f"{self.name.replace('poisson', 'Poisson')} deviance"
        meaning = "a miss counts for less where the prediction is large. Zero is perfect."
        return LossWords(label, f"Error is the mean {label}: {meaning}")

    def value(self, y: NDArray[Any], predictions: FloatArray) -> FloatArray:
        mean, p = np.where(predictions[..., 0] > 0, predictions[..., 0], np.nan), self.power
        ratio = y / mean
        if p == 1:
            unit = xlogy(ratio, ratio) - ratio + 1
        elif p == 2:
            unit = ratio - np.log(ratio) - 1
        else:
            unit = (ratio ** (2 - p) - (2 - p) * ratio + (1 - p)) / ((1 - p) * (2 - p))
        return np.asarray(2 * mean ** (2 - p) * np.maximum(unit, 0))

    def check(self, target: Target) -> None:
        y = target.values
        if len(bad := np.flatnonzero(y <= 0 if self.power >= 2 else y < 0)):
            raise InputError(
                f"The {self.words.label} needs a target {'above' if self.power >= 2 else 'from'} "
                f"0, but it is {y[bad[0]]:g} in {len(bad):,} row{'s' * (len(bad) > 1)}. Drop such "
                "rows, or choose another loss."
            )

    def predict(self, model: Any, X: Any, target: Target) -> FloatArray:
        predictions = super().predict(model, X, target)
        if predictions.min() <= 0:
            raise ValueError(
                f"it predicted 0 or less, which the {self.words.label} cannot score. Use a model "
                "that is trained for this loss, or another loss"
            )
        return predictions

    def mean_prediction(self, fits: FloatArray) -> FloatArray:
        """The mean on the canonical link's scale: geometric for Poisson, harmonic for gamma."""
        if self.power == 1:
            return np.asarray(np.exp(np.log(fits).mean(axis=0)))
        return np.asarray(np.mean(fits ** (1 - self.power), axis=0) ** (1 / (1 - self.power)))

    def best_prediction(self, outcomes: FloatArray) -> FloatArray:
        return np.asarray(outcomes.mean(axis=1, keepdims=True))
