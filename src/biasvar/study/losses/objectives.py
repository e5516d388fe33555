"""How each library names the loss that a regressor minimises."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from biasvar.study.data.parts import learner_of, lineage

Objective = tuple[str, float | None]  # a family, and its quantile or power


@dataclass(frozen=True)
class _Dialect:
    """One of `keys` holds a spelling of the family. `numbers` name its parameter and default."""

    keys: tuple[str, ...]
    spellings: dict[str, str]
    numbers: dict[str, tuple[str, float]]


SQUARED: Objective = "squared", None
_SCIKIT = {"squared": "squared_error", "absolute": "absolute_error", "quantile": "quantile"}
_TREES = _Dialect(
    ("criterion",),
    {"squared": "squared_error", "absolute": "absolute_error", "poisson": "poisson"},
    {},
)
_TWEEDIE = {"tweedie": ("tweedie_variance_power", 1.5)}
_DIALECTS = {
    "HistGradientBoostingRegressor": _Dialect(
        ("loss",),
        _SCIKIT | {"poisson": "poisson", "gamma": "gamma"},
        {"quantile": ("quantile", 0.5)},
    ),
    "GradientBoostingRegressor": _Dialect(("loss",), _SCIKIT, {"quantile": ("alpha", 0.9)}),
    "DecisionTreeRegressor": _TREES,
    "ForestRegressor": _TREES,
    "DummyRegressor": _Dialect(
        ("strategy",),
        {"absolute": "median", "quantile": "quantile"},
        {"quantile": ("quantile", 0.5)},
    ),
    "LGBMRegressor": _Dialect(
        ("objective", "objective_type", "app", "application", "loss"),
        {"squared": "l2", "absolute": "l1 regression_l1 mae mean_absolute_error"}
        | {name: name for name in ("quantile", "poisson", "gamma", "tweedie")},
        {"quantile": ("alpha", 0.9), **_TWEEDIE},
    ),
    "XGBRegressor": _Dialect(
        ("objective",),
        {
            "squared": "reg:squarederror",
            "absolute": "reg:absoluteerror",
            "quantile": "reg:quantileerror",
            "poisson": "count:poisson",
            "gamma": "reg:gamma",
            "tweedie": "reg:tweedie",
        },
        {"quantile": ("quantile_alpha", 0.5), **_TWEEDIE},
    ),
}
_CATBOOST = {
    "squared": "RMSE",
    "absolute": "MAE",
    "quantile": "Quantile",
    "poisson": "Poisson",
    "tweedie": "Tweedie",
}
_CATBOOST_NUMBERS = {"quantile": "alpha", "tweedie": "variance_power"}


def objective_of(model: Any) -> Objective | None:
    """Return what the model says that it minimises, or None if that is no loss of ours."""
    learner = learner_of(model)[1]
    kinds, given = lineage(learner), learner.get_params()
    if "BaggingRegressor" in kinds:
        return None if learner.estimator is None else objective_of(learner.estimator)
    if "TransformedTargetRegressor" in kinds:  # a rising map keeps quantiles, and no mean
        inner = None if learner.regressor is None else objective_of(learner.regressor)
        return inner if inner and inner[0] in ("absolute", "quantile") else None
    if "QuantileRegressor" in kinds:
        return "quantile", learner.quantile
    if kinds & {"PoissonRegressor", "GammaRegressor"}:
        return "poisson" if "PoissonRegressor" in kinds else "gamma", None
    if "TweedieRegressor" in kinds:
        return ("tweedie", learner.power) if 1 <= learner.power <= 3 else None
    if "CatBoostRegressor" in kinds:
        text = str(given.get("objective") or given.get("loss_function"))
        family = next((f for f, name in _CATBOOST.items() if text.split(":")[0] == name), None)
        if family not in _CATBOOST_NUMBERS:
            return (family, None) if family else None
        number = re.search(rf"{_CATBOOST_NUMBERS[family]}=([^;]+)", text)
        return family, float(number[1]) if number else 0.5
    for dialect in (_DIALECTS[kind] for kind in kinds & _DIALECTS.keys()):
        said = {str(given.get(key)).lower() for key in dialect.keys}
        for family in (f for f, names in dialect.spellings.items() if said & {*names.split()}):
            key, default = dialect.numbers.get(family, ("", None))
            return family, default if given.get(key) is None else float(np.ravel(given[key])[0])
    return None


def parameters_for(learner: Any, objective: Objective) -> dict[str, Any]:
    """Return the parameters that make it minimise that objective, or none if it cannot."""
    (family, number), kinds = objective, lineage(learner)
    if "QuantileRegressor" in kinds and family in ("absolute", "quantile"):
        return {"quantile": number or 0.5}
    if "CatBoostRegressor" in kinds and family in _CATBOOST:
        setting = f":{_CATBOOST_NUMBERS[family]}={number}" if number else ""
        return {
            "objective" if "objective" in learner.get_params() else "loss_function": _CATBOOST[
                family
            ]
            + setting
        }
    for dialect in (_DIALECTS[kind] for kind in kinds & _DIALECTS.keys()):
        if family in dialect.spellings:
            named = {dialect.keys[0]: dialect.spellings[family].split()[0]}
            return named | ({dialect.numbers[family][0]: number} if number else {})
    return {}
