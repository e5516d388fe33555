"""A user's model: fresh copies, each with its own seed, and its last step."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from functools import partial
from inspect import isfunction, signature
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline


class Clones:
    """Seeds whatever the user left unseeded. A seed of their own is part of their learner.

    Listing a model's parameters takes a third as long as a small fit, so it is done once.
    """

    def __init__(self, model: Any) -> None:
        self._template = clone(model)
        self.proven = False  # once a copy has been fitted, its parameters need no more checks
        self._unseeded: list[tuple[Any, str]] = []  # an object, and its path to a seed
        self._prepare(self._template)

    def __call__(self, seed: int) -> Any:
        model, unseeded = deepcopy((self._template, self._unseeded))
        seeds = np.random.default_rng(seed)
        for owner, name in unseeded:
            own_seed = int(seeds.integers(2**31))
            if isinstance(owner, partial):
                owner.keywords[name] = own_seed
            elif hasattr(owner, "set_params"):
                owner.set_params(**{name: own_seed})
            else:
                setattr(owner, name, own_seed)
        return model

    def _prepare(self, model: Any) -> None:
        parameters = model.get_params()
        for name, value in sorted(parameters.items()):
            owner, _, own_name = name.rpartition("__")
            if own_name == "random_state" and value is None:
                self._unseeded.append((model, name))
            elif _is_unseeded_splitter(value):
                self._unseeded.append((value, "random_state"))
            elif (
                own_name == "n_jobs"
                and value is None
                and _ignores_limits(parameters.get(owner, model))
            ):
                model.set_params(**{name: 1})
        for name, value in sorted(parameters.items()):
            if isfunction(value) and _takes_a_seed(value):  # as mutual_info_classif does
                model.set_params(**{name: (seeded := partial(value))})
                self._unseeded.append((seeded, "random_state"))
        # get_params does not look inside a search's grid.
        listed = set(map(id, parameters.values()))
        for item in _leaves(parameters):
            if id(item) in listed:
                continue
            if _is_unseeded_splitter(item):
                self._unseeded.append((item, "random_state"))
            elif _is_estimator(item):
                self._prepare(item)


def frozen_predictor(model: Any) -> Any:
    """Return a part that predicts and that no fit changes, or None. Preprocessing may be frozen."""
    if not _is_estimator(model := last_step(model)[1]):
        return None
    parameters = model.get_params(deep=False)
    if isinstance(model, FrozenEstimator) or str(parameters.get("cv")) == "prefit":
        return model
    # Boosting only starts from its `init`, and learns the rest.
    inner = _leaves([value for name, value in parameters.items() if name != "init"])
    found = (frozen_predictor(item) for item in inner if estimator_type(item))
    return next((part for part in found if part is not None), None)


def estimator_type(model: Any) -> str | None:
    """Return "classifier" or "regressor", if the model's tags say that it is one."""
    if not _is_estimator(model) or not hasattr(model, "__sklearn_tags__"):
        return None
    kind: str | None = model.__sklearn_tags__().estimator_type
    return kind if kind in ("classifier", "regressor") else None


def uses_a_kernel(model: Any) -> bool:
    """Whether any part compares every pair of rows, as an SVM or a Gaussian process does."""
    named = any(name.rpartition("__")[2] == "kernel" for name in model.get_params())
    return named and not is_ours(last_step(model)[1])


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


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.dtype == object):
        for item in value:
            yield from _leaves(item)
    else:
        yield value


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def _is_unseeded_splitter(value: Any) -> bool:
    return hasattr(value, "get_n_splits") and getattr(value, "random_state", 0) is None


def _takes_a_seed(function: Any) -> bool:
    parameter = signature(function).parameters.get("random_state")
    return (
        parameter is not None
        and parameter.kind is parameter.KEYWORD_ONLY
        and parameter.default is None
    )


def _ignores_limits(model: Any) -> bool:
    """LightGBM takes every core, whatever OpenMP's limit is."""
    return type(model).__module__.startswith("lightgbm")
