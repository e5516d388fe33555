"""A user's model: fresh copies, each with its own seed."""

from contextlib import suppress
from copy import deepcopy
from functools import partial
from inspect import isfunction
from typing import Any

import numpy as np
from sklearn.base import clone

from biasvar.checks import parameters_taken
from biasvar.study.data.parts import is_estimator, leaves, lineage

_CATBOOST_LOGGING = {"verbose", "silent", "logging_level", "verbose_eval"}


def unfitted(model: Any) -> Any:
    """Clone it. CatBoost copies its list of labels, for which `clone` refuses it."""
    with suppress(RuntimeError):
        return clone(model, safe=False)
    if type(model) in (list, tuple):
        return type(model)(map(unfitted, model))
    return type(model)(**{name: unfitted(v) for name, v in model.get_params(deep=False).items()})


def can_be_cloned(model: Any) -> bool:
    try:
        clone(model, safe=False)
    except RuntimeError:
        return False
    return True


class Clones:
    """Seeds whatever the user left unseeded. A seed of their own is part of their learner.

    Listing a model's parameters takes a third as long as a small fit, so it is done once.
    """

    def __init__(self, model: Any) -> None:
        self._template = unfitted(model)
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
        for part in (model, *parameters.values()):
            if "CatBoost" in lineage(part):  # it would log each round, on screen and in a folder
                given = part.get_params()
                quiet = {} if given.keys() & _CATBOOST_LOGGING else {"silent": True}
                part.set_params(**quiet | {"allow_writing_files": False, "thread_count": 1} | given)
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
        for item in leaves(parameters):
            if id(item) in listed:
                continue
            if _is_unseeded_splitter(item):
                self._unseeded.append((item, "random_state"))
            elif is_estimator(item):
                self._prepare(item)


def _is_unseeded_splitter(value: Any) -> bool:
    return hasattr(value, "get_n_splits") and getattr(value, "random_state", 0) is None


def _takes_a_seed(function: Any) -> bool:
    parameter = parameters_taken(function).get("random_state")
    return (
        parameter is not None
        and parameter.kind is parameter.KEYWORD_ONLY
        and parameter.default is None
    )


def _ignores_limits(model: Any) -> bool:
    """LightGBM takes every core, whatever OpenMP's limit is."""
    return type(model).__module__.startswith("lightgbm")
