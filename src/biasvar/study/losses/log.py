"""Log loss, whose mean prediction is the normalised geometric mean."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from biasvar.numerics.arrays import FloatArray
from biasvar.study.losses.bregman import Bregman
from biasvar.study.losses.loss import LossWords

_LEAST_PROBABILITY = float(np.finfo(np.float64).eps)  # as in scikit-learn's log_loss


class LogLoss(Bregman):
    name = "log"
    classify = True
    needs_probabilities = True
    words = LossWords(
        "log loss",
        "Error is the log loss, which grows quickly when the model is both sure and wrong. "
        "Zero is perfect.",
    )

    def value(self, y: NDArray[Any], predictions: FloatArray) -> FloatArray:
        return -_log(predictions[..., np.arange(len(y)), y])

    def mean_prediction(self, fits: FloatArray) -> FloatArray:
        geometric: FloatArray = softmax(_log(fits).mean(axis=0), axis=-1)
        return geometric

    def notes(self, losses: Callable[[], FloatArray]) -> list[str]:
        if losses().max() < -np.log(_LEAST_PROBABILITY) / 3:
            return []
        return [
            "The model gave next to no probability to a class that occurred. Probabilities are "
            f"clipped at {_LEAST_PROBABILITY:.1e}, which shapes these figures; Brier loss is safer."
        ]


def _log(probabilities: FloatArray) -> FloatArray:
    return np.log(np.maximum(probabilities, _LEAST_PROBABILITY))
