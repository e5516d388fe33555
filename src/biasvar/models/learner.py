"""A model from a plain function."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, RegressorTags
from sklearn.utils.metaestimators import available_if

from biasvar.checks import parameters_taken
from biasvar.errors import InputError
from biasvar.numerics.arrays import FloatArray


class Learner(BaseEstimator):  # type: ignore[misc]
    """`function(X, y)` trains, and returns a function that predicts for the rows of any X.

    Args:
        function: It gets `sample_weight` and any fit parameters by keyword.
        classify: Whether y holds classes. Then a prediction is a class, a column of chances for
            each class of that y in sorted order, or for two classes the chance of the later. By
            default a study goes by its loss, or else by whether y is text or has two values.
    """

    def __init__(self, function: Callable[..., Any], classify: bool | None = None) -> None:
        self.function = function
        self.classify = classify

    @property
    def takes_weights(self) -> bool:
        taken = parameters_taken(self.function).values()
        return any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in taken)

    def fit(self, X: Any, y: Any, **parameters: Any) -> Self:
        self.predictor_ = self.function(X, y, **parameters)
        if not callable(self.predictor_):
            raise InputError(
                "A Learner's function must return a function that predicts, such as model.predict, "
                f"not a {type(self.predictor_).__name__}."
            )
        if self.classify:
            self.classes_ = np.unique(np.asarray(y))
        return self

    def predict(self, X: Any) -> Any:
        if self.classify:
            return self.classes_[self.predict_proba(X).argmax(axis=1)]
        return np.asarray(self.predictor_(X))

    @available_if(lambda self: self.classify)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> FloatArray:
        made, count = np.asarray(self.predictor_(X)), len(self.classes_)
        made = made.reshape(len(made), -1)
        if made.shape[1] == 1:
            named = made == self.classes_
            is_chance = count == 2 and made.dtype.kind == "f" and np.abs(made - 0.5).max() <= 0.5
            made = np.hstack([1 - made, made]) if is_chance and not named.any(1).all() else named
        chances = made.astype(np.float64)
        if made.shape[1] != count or chances.min() < 0 or not np.allclose(made.sum(1), 1, 0, 1e-3):
            raise InputError(f"The function must predict classes, or the chances of {count}.")
        return chances

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if self.classify:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        else:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags
