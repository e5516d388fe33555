"""The Brier score: squared error in the classes' probabilities."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from biasvar.numerics.arrays import FloatArray
from biasvar.study.losses.bregman import Bregman
from biasvar.study.losses.loss import LossWords


class Brier(Bregman):
    name = "brier"
    classify = True
    quadratic = True
    words = LossWords(
        "Brier score",
        "Error is the Brier score: the average squared gap between the predicted chances and what "
        "happened. Zero is perfect.",
    )

    def value(self, y: NDArray[Any], predictions: FloatArray) -> FloatArray:
        classes = predictions.shape[-1]
        total: FloatArray = np.sum((predictions - np.eye(classes)[y]) ** 2, axis=-1)
        return total / 2 if classes == 2 else total
