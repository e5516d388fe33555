"""A user's model: fresh copies, each with its own seed, and its last step."""

from copy import deepcopy
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline


class Clones:
    """Seeds whatever the user left unseeded. A seed of their own is part of their learner.

    Listing a model's parameters takes a third as long as a small fit, so it is done once.
    """

    def __init__(self, model: Any) -> None:
        self._template = clone(model)
        self.proven = False  # once a copy has been fitted, its parameters need no more checks
        parameters = self._template.get_params()
        self._unseeded: list[tuple[str, bool]] = []  # and whether it is a splitter
        for name, value in sorted(parameters.items()):
            owner, _, own_name = name.rpartition("__")
            if own_name == "random_state" and value is None:
                self._unseeded.append((name, False))
            elif hasattr(value, "get_n_splits") and getattr(value, "random_state", 0) is None:
                self._unseeded.append((name, True))
            elif (
                own_name == "n_jobs"
                and value is None
                and _ignores_limits(parameters.get(owner, model))
            ):
                self._template.set_params(**{name: 1})

    def __call__(self, seed: int) -> Any:
        model, seeds = deepcopy(self._template), np.random.default_rng(seed)
        for name, is_splitter in self._unseeded:
            if is_splitter:
                model.get_params()[name].random_state = int(seeds.integers(2**31))
            else:
                model.set_params(**{name: int(seeds.integers(2**31))})
        return model


def last_step(model: Any) -> tuple[str, Any]:
    """Return the estimator that ends any pipelines, and its path among the parameters."""
    if not isinstance(model, Pipeline):
        return "", model
    name, step = model.steps[-1]
    deeper, last = last_step(step)
    return f"{name}__{deeper}" if deeper else name, last


def _ignores_limits(model: Any) -> bool:
    """LightGBM takes every core, whatever OpenMP's limit is."""
    return type(model).__module__.startswith("lightgbm")
