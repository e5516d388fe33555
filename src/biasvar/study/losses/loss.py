"""A loss knows what to ask of a model, its own value, and what the mean of predictions is.

Predictions have one row for each row of the table, and one column for a number or for each class.
A leading axis, where there is one, runs over fits on disjoint training sets.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from biasvar.errors import InputError, unknown_name
from biasvar.numerics.arrays import FloatArray
from biasvar.study.data.clones import estimator_type, frozen_predictor
from biasvar.study.data.target import Target

LEAST_PROBABILITY = float(np.finfo(np.float64).eps)  # as in scikit-learn's log_loss
# The share of variance's effect that a vote of three fits removes: 0.55 where fits scatter normally
# about a boundary, and less where classes are close or many.
_VOTE_OF_THREE = 0.4


class Loss:
    """Squared error, and what every loss that splits around a mean has in common with it."""

    name = "squared"
    classify = False
    signed = False  # whether variance can lower the error
    fits_compared = 2
    quadratic = property(lambda self: type(self) in (Loss, Brier))

    def predict(self, model: Any, X: Any, target: Target) -> FloatArray:
        return np.asarray(model.predict(X), dtype=np.float64).reshape(len(X), 1)

    def value(self, y: NDArray[Any], predictions: FloatArray) -> FloatArray:
        squares: FloatArray = (y - predictions[..., 0]) ** 2
        return squares

    def mean_prediction(self, fits: FloatArray) -> FloatArray:
        mean: FloatArray = fits.mean(axis=0)
        return mean

    def variance(self, y: NDArray[Any], fits: FloatArray) -> FloatArray:
        """Return what each row's loss would fall by if infinitely many fits were averaged."""
        gain = self.value(y, fits).mean(axis=0) - self.value(y, self.mean_prediction(fits))
        variance: FloatArray = gain * len(fits) / (len(fits) - 1)
        return variance

    def floor(self, y: NDArray[Any], fits: FloatArray) -> FloatArray:
        """Return each row's noise, if the fits' means are the truth."""
        floor: FloatArray = self.value(y, fits).mean(axis=0) - self.variance(y, fits)
        return floor


class Brier(Loss):
    name = "brier"
    classify = True

    def predict(self, model: Any, X: Any, target: Target) -> FloatArray:
        if not hasattr(model, "predict_proba"):
            return _votes(model, X, target)
        probabilities = np.zeros((len(X), len(target.classes)))
        probabilities[:, target.codes(model.classes_)] = model.predict_proba(X)
        return probabilities

    def value(self, y: NDArray[Any], predictions: FloatArray) -> FloatArray:
        classes = predictions.shape[-1]
        total: FloatArray = np.sum((predictions - np.eye(classes)[y]) ** 2, axis=-1)
        return total / 2 if classes == 2 else total


class LogLoss(Brier):
    name = "log"

    def value(self, y: NDArray[Any], predictions: FloatArray) -> FloatArray:
        return -_log(_at_class(predictions, y))

    def mean_prediction(self, fits: FloatArray) -> FloatArray:
        geometric: FloatArray = softmax(_log(fits).mean(axis=0), axis=-1)
        return geometric


class ZeroOne(Loss):
    """The mean prediction is the majority vote, and bias and variance are effects on the error."""

    name = "zero_one"
    classify = True
    signed = True
    fits_compared = 3

    def predict(self, model: Any, X: Any, target: Target) -> FloatArray:
        return _votes(model, X, target)

    def value(self, y: NDArray[Any], predictions: FloatArray) -> FloatArray:
        winners = (predictions == predictions.max(axis=-1, keepdims=True)).astype(np.float64)
        wrong: FloatArray = 1 - _at_class(winners, y) / winners.sum(axis=-1)
        return wrong

    def variance(self, y: NDArray[Any], fits: FloatArray) -> FloatArray:
        gain: FloatArray = self.value(y, fits).mean(axis=0) - self.value(y, fits.mean(axis=0))
        return gain / _VOTE_OF_THREE

    def floor(self, y: NDArray[Any], fits: FloatArray) -> FloatArray:
        # Near a boundary, the mean of k noisy probabilities errs more often than the truth by
        # 1 / (k - 1) of what averaging takes from their maximum.
        mean = fits.mean(axis=0)
        excess = (fits.max(axis=-1).mean(axis=0) - mean.max(axis=-1)) / (len(fits) - 1)
        floor: FloatArray = self.value(y, mean) - excess
        return floor


def _log(probabilities: FloatArray) -> FloatArray:
    return np.log(np.maximum(probabilities, LEAST_PROBABILITY))


def _at_class(predictions: FloatArray, y: NDArray[Any]) -> FloatArray:
    return predictions[..., np.arange(len(y)), y]


def _votes(model: Any, X: Any, target: Target) -> FloatArray:
    codes = target.codes(model.predict(X))
    if codes.min() < 0:
        raise ValueError("it predicted something that is not one of the classes")
    return np.eye(len(target.classes))[codes]


_LOSSES = {loss.name: loss for loss in (Loss(), Brier(), LogLoss(), ZeroOne())}


def loss_named(name: str) -> Loss:
    if name not in _LOSSES:
        raise unknown_name("loss", str(name), _LOSSES)
    return _LOSSES[name]


def loss_for(models: list[Any], name: str | None) -> Loss:
    """Return the named loss, or the default, after checking that it suits every model."""
    for model in models:
        if isinstance(model, type):
            raise InputError(f"Pass a model, not its class: {model.__name__}().")
        # A stack has predict only once it is fitted.
        predicts = hasattr(model, "predict") or estimator_type(model)
        if not (predicts and hasattr(model, "fit") and hasattr(model, "get_params")):
            raise InputError(
                f"The model must be a scikit-learn estimator, with fit, predict and get_params. "
                f"A {type(model).__name__} is not."
            )
        if (frozen := frozen_predictor(model)) is not None:
            raise InputError(
                f"The model cannot be refitted, because its {type(frozen).__name__} keeps a fit "
                "that was made beforehand. Splitting the error takes fits to parts of the table. "
                'Pass the estimator itself, without FrozenEstimator or cv="prefit".'
            )
    kinds = {_is_classifier(model) for model in models}
    if len(kinds) > 1:
        raise InputError("Some models are classifiers and some are not. Pass one kind.")
    classify = kinds.pop()
    probable = all(hasattr(model, "predict_proba") for model in models)
    loss = loss_named(name or ("squared" if not classify else "brier" if probable else "zero_one"))
    if loss.classify != classify:
        raise InputError(
            f'loss="{loss.name}" is for {"classifiers" if loss.classify else "regressors"}, and '
            "the model is not one. Leave loss out to get the one that suits it."
        )
    if loss.name == "log" and not probable:
        raise InputError('Log loss needs predict_proba, which the model lacks. Use "zero_one".')
    return loss


def _is_classifier(model: Any) -> bool:
    if hasattr(model, "__sklearn_tags__"):
        return estimator_type(model) == "classifier"
    return hasattr(model, "predict_proba")
