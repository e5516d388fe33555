"""Pinball loss, whose best prediction is a quantile, and absolute error: twice the median's."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from biasvar.errors import InputError
from biasvar.numerics.arrays import FloatArray
from biasvar.study.losses.loss import Loss, LossWords


class Pinball(Loss):
    def __init__(self, quantile: float) -> None:
        if not 0 < quantile < 1:
            raise InputError(
                f'A quantile is between 0 and 1, as in "quantile:0.9", not {quantile}.'
            )
        self.quantile, self.name = quantile, f"quantile:{quantile:.12g}"
        self.objective = "quantile", quantile

    @property
    def words(self) -> LossWords:
        q = self.quantile
        return LossWords(
            f"pinball loss at the {100 * q:g}% quantile",
            f"Error is the pinball loss: a prediction that is too low costs {q:g} of its miss, and "
            f"one that is too high {1 - q:g}. The best one is above {100 * q:g}% of the outcomes.",
            signed=True,
            aims_at_mean=False,
            fits=f"The truth drawn is the {100 * q:g}% quantile.",
        )

    def value(self, y: NDArray[Any], predictions: FloatArray) -> FloatArray:
        miss = y - predictions[..., 0]
        return np.asarray(np.maximum(self.quantile * miss, (self.quantile - 1) * miss))

    def best_prediction(self, outcomes: FloatArray) -> FloatArray:
        return np.asarray(np.quantile(outcomes, self.quantile, axis=1, keepdims=True))


class AbsoluteError(Pinball):
    words = LossWords(
        "mean absolute error",
        "Error is the mean absolute error: the average size of a miss, in the target's own units.",
        signed=True,
        aims_at_mean=False,
        fits="The truth drawn is the median.",
    )

    def __init__(self) -> None:
        self.quantile, self.name, self.objective = 0.5, "absolute", ("absolute", None)

    def value(self, y: NDArray[Any], predictions: FloatArray) -> FloatArray:
        return np.asarray(np.abs(y - predictions[..., 0]))
