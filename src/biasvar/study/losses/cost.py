"""A cost for each of the two kinds of mistake. The positive class is the later in sorted order."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from biasvar.errors import InputError
from biasvar.numerics.arrays import FloatArray
from biasvar.study.data.target import Target
from biasvar.study.losses.loss import Loss, LossWords


class MistakeCost(Loss):
    classify = True
    probabilities = False

    def __init__(self, fp: float, fn: float) -> None:
        if not (0 < fp < np.inf and 0 < fn < np.inf):
            raise InputError('Both costs must be above 0, as in "cost:fp=1,fn=5".')
        self.costs, self.name = np.array([fp, fn]), f"cost:fp={fp:.12g},fn={fn:.12g}"

    @property
    def words(self) -> LossWords:
        return LossWords(
            "cost of mistakes",
            f"Error is the average cost of a row: {self.costs[0]:g} for a false positive, and "
            f"{self.costs[1]:g} for a false negative.",
            signed=True,
            aims_at_mean=False,
            fits="Under a cost a fit is a vote, so their average is a share of votes.",
        )

    def value(self, y: NDArray[Any], predictions: FloatArray) -> FloatArray:
        positive = (1 + np.sign(predictions[..., 1] - predictions[..., 0])) / 2
        return np.asarray(self.costs[y] * np.abs(y - positive))

    def check(self, target: Target) -> None:
        if len(target.classes) != 2:
            raise InputError(
                f"fp and fn are the mistakes of two classes, but there are {len(target.classes)}. "
                "For more, pass a biasvar.Loss of your own."
            )

    def mean_prediction(self, fits: FloatArray) -> FloatArray:
        return np.asarray(fits.mean(axis=0))

    def best_prediction(self, outcomes: FloatArray) -> FloatArray:
        return np.asarray(np.eye(2)[np.argmax(outcomes * self.costs, axis=-1)])
