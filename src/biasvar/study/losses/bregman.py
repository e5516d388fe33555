"""Losses that split exactly into noise, bias² and variance around their mean prediction."""

from typing import Any

from numpy.typing import NDArray

from biasvar.numerics.arrays import FloatArray
from biasvar.study.losses.loss import Loss


class Bregman(Loss):
    aims_at_mean = True
    symmetric = True
    signed = False
    fits_compared = 2

    def mean_prediction(self, fits: FloatArray) -> FloatArray:
        mean: FloatArray = fits.mean(axis=0)
        return mean

    def variance(self, y: NDArray[Any], fits: FloatArray) -> FloatArray:
        gain = self.value(y, fits).mean(axis=0) - self.value(y, self.mean_prediction(fits))
        variance: FloatArray = gain * len(fits) / (len(fits) - 1)
        return variance

    def floor(self, y: NDArray[Any], fits: FloatArray) -> FloatArray:
        floor: FloatArray = self.value(y, fits).mean(axis=0) - self.variance(y, fits)
        return floor

    def mistake(self, classes: int) -> float:
        return 1.0
