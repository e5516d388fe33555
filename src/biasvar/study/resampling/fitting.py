"""One fit of a user's model, to rows that may lack some of the classes."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from biasvar.numerics.arrays import FloatArray
from biasvar.study.data.target import Target

LARGEST_PREDICTION = 1e50  # intervals take sixth powers, which must fit in a float

Predict = Callable[[Any, Any, Target], FloatArray]
Predictor = Callable[[Any, Predict], FloatArray]  # from rows, and a way to read the model


def fit_predictor(
    new_model: Callable[[], Any],
    fit: Callable[[Any, Any], Any],
    target: Target,
    predict: Predict,
    a_row: Callable[[], Any],
) -> tuple[Any, Predictor]:
    """Return the fitted model, or None if its rows left nothing to learn, and its predictions.

    `fit(model, y)` trains it, and `predict` must work on `a_row()` of its training rows.
    """

    def fitted(to: Target) -> tuple[Any, Predictor]:
        fit(model := new_model(), to.given)
        return model, lambda rows, read: read(model, rows, to)

    if not target.classes or np.bincount(target.values, minlength=len(target.classes)).all():
        return fitted(target)
    with suppress(Exception):
        model, predictor = fitted(target)
        predictor(a_row(), predict)  # LightGBM fits one class, but then predicts two
        return model, predictor
    labels, codes = np.unique(target.given, return_inverse=True)
    columns = np.eye(len(target.classes))[target.codes(labels)]
    if len(labels) == 1:
        return None, lambda rows, _: np.repeat(columns, rows.shape[0], axis=0)
    if _weighs_classes_by_name(new_model()):
        return fitted(target)
    # XGBoost wants the classes of each fit numbered from 0 without a gap.
    numbered = replace(target, values=codes, given=codes, classes=tuple(range(len(labels))))
    model, predictor = fitted(numbered)
    return model, lambda rows, read: predictor(rows, read) @ columns


def _weighs_classes_by_name(model: Any) -> bool:
    parameters = model.get_params().items()
    return any(name.endswith("class_weight") and isinstance(v, dict) for name, v in parameters)


def describe_error(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"


def overflow_in(predictions: FloatArray) -> str:
    """Name a prediction that is too large to measure; empty if there is none."""
    huge = predictions[np.abs(predictions) > LARGEST_PREDICTION]
    return (
        f"it predicted {huge[0]:.3g}, too large for its error to be measured" if len(huge) else ""
    )
