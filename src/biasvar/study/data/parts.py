"""What a user's model is made of: pipelines, searches, and the learner inside them."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline


def lineage(estimator: Any) -> set[str]:
    """The names of an estimator's class and its bases, and of their packages to two levels."""
    classes = type(estimator).__mro__
    return {c.__name__ for c in classes} | {".".join(c.__module__.split(".")[:2]) for c in classes}


def is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def is_search(model: Any) -> bool:
    return "BaseSearchCV" in lineage(model)


def is_ours(model: Any) -> bool:
    """Whether it is one of biasvar's own models, which read labels and dates themselves."""
    return type(model).__module__ == "biasvar"


def last_step(model: Any) -> tuple[str, Any]:
    """Return the estimator that ends any pipelines, and its path among the parameters."""
    if not isinstance(model, Pipeline):
        return "", model
    name, step = model.steps[-1]
    deeper, last = last_step(step)
    return f"{name}__{deeper}" if deeper else name, last


def learner_of(model: Any) -> tuple[str, Any]:
    """As `last_step`, but inside any search too."""
    path, last = last_step(model)
    if not is_search(last):
        return path, last
    deeper, learner = learner_of(last.estimator)
    return joined(path, "estimator", deeper), learner


def joined(*path: str) -> str:
    return "__".join(filter(None, path))


def estimator_type(model: Any) -> str | None:
    """Return "classifier" or "regressor", if the model's tags say that it is one."""
    if not is_estimator(model) or not hasattr(model, "__sklearn_tags__"):
        return None
    kind: str | None = model.__sklearn_tags__().estimator_type
    return kind if kind in ("classifier", "regressor") else None


def gives_probabilities(model: Any) -> bool:
    """A stack with the default last estimator has `predict_proba` only once it is fitted."""
    learner = learner_of(model)[1]
    stack = "StackingClassifier" in lineage(learner) and learner.final_estimator is None
    return stack or hasattr(model, "predict_proba")


def frozen_predictor(model: Any) -> Any:
    """Return a part that predicts and that no fit changes, or None. Preprocessing may be frozen."""
    if not is_estimator(model := last_step(model)[1]):
        return None
    parameters = model.get_params(deep=False)
    if isinstance(model, FrozenEstimator) or str(parameters.get("cv")) == "prefit":
        return model
    # Boosting only starts from its `init`, and learns the rest.
    inner = leaves([value for name, value in parameters.items() if name != "init"])
    found = (frozen_predictor(item) for item in inner if estimator_type(item))
    return next((part for part in found if part is not None), None)


def uses_a_kernel(model: Any) -> bool:
    """Whether any part compares every pair of rows, as an SVM or a Gaussian process does."""
    named = any(name.rpartition("__")[2] == "kernel" for name in model.get_params())
    return named and not is_ours(last_step(model)[1])


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.dtype == object):
        for item in value:
            yield from leaves(item)
    else:
        yield value
