"""A user's loss, held to what the studies assume of it."""

import copy
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biasvar.errors import InputError
from biasvar.numerics.arrays import FloatArray
from biasvar.study.losses.brier import Brier
from biasvar.study.losses.loss import Loss
from biasvar.study.losses.squared import Squared

_DUST = 1e-9  # a deviance can round to just below 0


def checked(loss: Loss) -> Loss:
    """Return a copy whose `value` refuses to give a loss that cannot be split."""
    kind = type(loss).__name__
    if not isinstance(getattr(loss, "name", None), str) or type(loss).value is Loss.value:
        raise InputError(f"{kind} needs a name, as text, and a method value(y, predictions).")
    square = Brier() if loss.classify else Squared()
    if loss.quadratic and not np.allclose(loss.probe(2), square.probe(2), atol=0):
        raise InputError(f"{kind} is not the {square.words.label}. Leave quadratic out.")
    if not loss.classify:
        _check_on_numbers(loss, kind)
    guarded = copy.copy(loss)
    vars(guarded)["value"] = partial(_finite_value, loss)
    return guarded


def _check_on_numbers(loss: Loss, kind: str) -> None:
    y = np.linspace(0.3, 0.7, 5)  # inside the domain of counts, amounts and shares alike
    try:
        right, wrong = (loss.score(y, guesses[:, None]).sum() for guesses in (y, y[::-1]))
    except IndexError as error:
        raise InputError(
            f"{kind}.value cannot score numbers ({error}). If it is for classes, give it "
            "classify = True."
        ) from error
    if right > wrong:
        raise InputError(f"{kind}.value is higher for right predictions. Lower must be better.")
    # The variance is extrapolated from the mean prediction of few fits to that of many.
    middle = np.asarray(loss.mean_prediction(np.array([[[0.499]], [[0.501]]])))
    if middle.shape != (1, 1) or not abs(middle[0, 0] - 0.5) < 1e-4:
        raise InputError(
            f"{kind}.mean_prediction must reduce the first axis, and lie midway between two close "
            "fits, as a mean or a median does. Leave it out to get the mean."
        )


def _finite_value(loss: Loss, y: NDArray[Any], predictions: FloatArray) -> FloatArray:
    losses = loss.raw_value(y, predictions)
    bad = ~np.isfinite(losses) | (losses < -_DUST * np.maximum(np.abs(y), 1))
    if bad.any():
        at = tuple(np.argwhere(bad)[0])
        prediction = ", ".join(f"{number:.3g}" for number in predictions[at])
        raise InputError(
            f"The {loss.words.label} is {losses[at]:.3g} where y is "
            f"{np.broadcast_to(y, bad.shape)[at]:.3g} and the prediction is {prediction}. It must "
            "be finite and from 0. Use a model whose predictions it can score, or change its value."
        )
    return np.maximum(losses, 0)
