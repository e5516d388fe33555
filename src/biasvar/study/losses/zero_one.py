"""The error rate. Its mean prediction is the share of votes, of which the majority counts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from biasvar.numerics.arrays import FloatArray
from biasvar.study.losses.loss import Loss, LossWords


class ZeroOne(Loss):
    name = "zero_one"
    classify = True
    probabilities = False
    aims_at_mean = True
    symmetric = True
    words = LossWords(
        "error rate",
        "Error is the share of rows that are put in the wrong class. Under it, variance can also "
        "help by luck, so its effect may be negative.",
        signed=True,
        plain="share",
        fits="Under the error rate a fit is a vote, so their average is a share of votes.",
    )

    def value(self, y: NDArray[Any], predictions: FloatArray) -> FloatArray:
        winners = (predictions == predictions.max(axis=-1, keepdims=True)).astype(np.float64)
        wrong: FloatArray = 1 - winners[..., np.arange(len(y)), y] / winners.sum(axis=-1)
        return wrong

    def mean_prediction(self, fits: FloatArray) -> FloatArray:
        shares: FloatArray = fits.mean(axis=0)
        return shares

    def least_risk(self, chances: FloatArray) -> FloatArray:
        wrong: FloatArray = 1 - chances.max(axis=-1)
        return wrong
