"""Squared error."""

from typing import Any

from numpy.typing import NDArray

from biasvar.numerics.arrays import FloatArray
from biasvar.study.losses.bregman import Bregman
from biasvar.study.losses.loss import LossWords


class Squared(Bregman):
    name = "squared"
    quadratic = True
    objective = "squared", None
    words = LossWords(
        "mean squared error",
        "Error is the mean squared error: the average of (actual − predicted)², so large misses "
        "count most.",
        plain="root",
    )

    def value(self, y: NDArray[Any], predictions: FloatArray) -> FloatArray:
        squares: FloatArray = (y - predictions[..., 0]) ** 2
        return squares
