"""A loss knows what to ask of a model, its own value, and what the mean of predictions is."""

from typing import Any, Protocol

import numpy as np

from biasvar.errors import unknown_name
from biasvar.numerics.arrays import FloatArray


class Loss(Protocol):
    name: str

    def predict(self, model: Any, X: Any) -> FloatArray:
        """Return the fitted model's predictions, one entry a row."""

    def value(self, y: FloatArray, predictions: FloatArray) -> FloatArray:
        """Return each row's loss. A leading axis of fits is kept."""

    def mean_prediction(self, predictions: FloatArray) -> FloatArray:
        """Average over the leading axis of fits, in the way under which the loss splits."""


class SquaredLoss:
    name = "squared"

    def predict(self, model: Any, X: Any) -> FloatArray:
        return np.asarray(model.predict(X), dtype=np.float64).reshape(len(X))

    def value(self, y: FloatArray, predictions: FloatArray) -> FloatArray:
        return (y - predictions) ** 2

    def mean_prediction(self, predictions: FloatArray) -> FloatArray:
        mean: FloatArray = predictions.mean(axis=0)
        return mean


_LOSSES: dict[str, Loss] = {loss.name: loss for loss in [SquaredLoss()]}


def loss_named(name: str) -> Loss:
    if name not in _LOSSES:
        raise unknown_name("loss", str(name), _LOSSES)
    return _LOSSES[name]
