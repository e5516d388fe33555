"""The parameters that make an estimator more flexible or steadier, and the values to try.

One name means different things to different estimators: `alpha` is a penalty in one and a quantile
in the next. So a parameter is turned only on the estimators that are listed for it.
"""

from dataclasses import dataclass
from math import inf
from numbers import Integral, Real
from typing import Any

import biasvar
from biasvar.study.data.parts import lineage

MOST_SQUARED_COLUMNS = 30


@dataclass(frozen=True)
class Dial:
    """`owners` are classes or packages. The factors make a model more `flexible`, or `steadier`."""

    owners: set[str]
    flexible: tuple[float, ...]
    steadier: tuple[float, ...]
    whole: bool = True
    least: float = 1
    most: float = inf


_LINEAR = {"biasvar.models", "sklearn.linear_model"}
_PENALISED = {"KernelRidge", "GaussianProcessRegressor", "sklearn.neural_network"}
_TREES = {"sklearn.tree", "sklearn.ensemble"}
_BOOSTERS = {"sklearn.ensemble", "LGBMModel", "XGBModel", "CatBoost"}
_DIALS = {
    "df": Dial({"Spline"}, (2,), (0.5,)),
    "n_knots": Dial({"SplineTransformer"}, (2,), (0.5,), least=2),
    "alpha": Dial(_LINEAR | _PENALISED | {"sklearn.naive_bayes"}, (0.1, 0.01), (10, 100), False, 0),
    "C": Dial(_LINEAR | {"sklearn.svm"}, (10, 100), (0.1, 0.01), False, 0),
    "bandwidth": Dial({"LocalRegression"}, (0.5, 0.25), (2, 4), False, 0),
    "span": Dial({"LocalRegression"}, (0.5, 0.25), (2, 4), False, 0, 1),
    "n_neighbors": Dial({"KNeighborsRegressor", "KNeighborsClassifier"}, (0.5, 0.2), (4, 12)),
    "max_depth": Dial(_TREES | _BOOSTERS, (1.5, 3), (0.5,)),
    "max_leaf_nodes": Dial(_TREES, (3,), (0.25,), least=2),
    "min_samples_leaf": Dial(_TREES, (0.25,), (5, 20)),
    "learning_rate": Dial(_BOOSTERS, (3,), (0.4,), False, 0, 1),
}
_ROUNDS = Dial(_BOOSTERS, (3,), (0.4,))
_LEAVES = Dial(_BOOSTERS, (3,), (0.25,), least=2)
_DEPTH = Dial(_BOOSTERS, (1.5,), (0.5,), most=16)
_LEAF_ROWS = Dial(_BOOSTERS, (0.25,), (3,))
_LEAF_WEIGHT = Dial(_BOOSTERS, (), (10,), False, 0)
_RATE = _DIALS["learning_rate"]
# Each booster's size of tree, rounds, rate and least leaf: its names, its dial and its default.
_BOOSTING: dict[str, list[tuple[str, Dial, float | None]]] = {
    "LGBMModel": [
        ("num_leaves", _LEAVES, None),
        ("n_estimators num_iterations", _ROUNDS, None),
        ("learning_rate", _RATE, None),
        ("min_child_samples min_data_in_leaf", _LEAF_ROWS, None),
    ],
    "XGBModel": [
        ("max_depth", _DEPTH, 6),
        ("n_estimators", _ROUNDS, 100),
        ("learning_rate eta", _RATE, 0.3),
        ("min_child_weight", _LEAF_WEIGHT, 1),
    ],
    "CatBoost": [
        ("depth max_depth", _DEPTH, 6),
        ("iterations n_estimators num_boost_round num_trees", _ROUNDS, 1000),
        ("learning_rate eta", _RATE, None),  # by default it follows the rounds
        ("l2_leaf_reg reg_lambda", _LEAF_WEIGHT, 3),
    ],
    "BaseHistGradientBoosting": [
        ("max_leaf_nodes", _LEAVES, None),
        ("max_iter", _ROUNDS, None),
        ("learning_rate", _RATE, None),
        ("min_samples_leaf", _LEAF_ROWS, None),
    ],
    "BaseGradientBoosting": [
        ("max_depth", _DEPTH, None),
        ("n_estimators", _ROUNDS, None),
        ("learning_rate", _RATE, None),
        ("min_samples_leaf", _DIALS["min_samples_leaf"], None),
    ],
}


def settings_to_try(owner: Any, flexible: bool, columns: int) -> list[dict[str, Any]]:
    """Return changes to one estimator's own parameters, the likeliest to help first."""
    given, kinds = owner.get_params(deep=False), lineage(owner)
    boosting = next((dials for kind, dials in _BOOSTING.items() if kind in kinds), None)
    if (
        boosting
        and not kinds & {"XGBRFRegressor", "XGBRFClassifier"}
        and given.get("booster") != "gblinear"
    ):
        size, rounds, rate, leaf = (_turned(given, *each, flexible) for each in boosting)
        deeper = _turned(given, "max_depth", _DEPTH, None, True)  # it would hold the leaves back
        if flexible:
            tried = [rounds, size | deeper, leaf, rate]
        else:
            tried = [size | rate, rate or rounds, size, leaf]
        return [each for i, each in enumerate(tried) if each and each not in tried[:i]]
    return [
        {name: new}
        for name, value in given.items()
        for new in dict.fromkeys(_values_to_try(owner, name, value, flexible, columns))
    ]


def _turned(
    given: dict[str, Any], names: str, dial: Dial, default: float | None, flexible: bool
) -> dict[str, Any]:
    """Of a parameter's names, a later one that is set overrides the first."""
    name = next((n for n in names.split()[::-1] if given.get(n) is not None), names.split()[0])
    value = default if given.get(name) is None else given[name]
    values = _scaled(dial, value, flexible) if isinstance(value, Real) else []
    return {name: values[0]} if values else {}


def _values_to_try(owner: Any, name: str, value: Any, flexible: bool, columns: int) -> list[Any]:
    """Return the other values of one estimator's parameter, the likeliest to help first."""
    kinds = lineage(owner)
    if name == "basis" and "LinearModel" in kinds and value is None and flexible:
        products = [biasvar.Polynomial(2)] * (columns <= MOST_SQUARED_COLUMNS)
        return [*products, biasvar.Spline(6), *[biasvar.Polynomial(3)] * (columns <= 4)]
    if isinstance(value, bool) or not isinstance(value, Real):
        return []
    if name == "degree" and kinds & {"Polynomial", "PolynomialFeatures"}:
        return _degrees(int(float(value)), flexible, columns)
    if name == "max_features" and "BaseForest" in kinds:  # a whole 1 is one column, not all
        return [0.33] * (value == 1 and isinstance(value, float) and columns > 2 and not flexible)
    dial = _DIALS.get(name)
    if dial is None or not kinds & dial.owners or _is_idle(owner, name):
        return []
    if name == "alpha" and value == 0:
        return [] if flexible else [1.0, 10.0]
    return _scaled(dial, value, flexible)


def _is_idle(owner: Any, name: str) -> bool:
    """Whether the estimator's other settings take the usual meaning from the parameter."""
    if name == "learning_rate":  # XGBoost's forests have one round, which a rate would only shrink
        return bool(lineage(owner) & {"XGBRFRegressor", "XGBRFClassifier"})
    if name == "alpha" and isinstance(getattr(owner, "C", None), Real):  # the older name overrides
        return True
    return name in ("alpha", "C") and getattr(owner, "penalty", "") is None


def _degrees(degree: int, flexible: bool, columns: int) -> list[int]:
    if flexible:
        return [degree + 1, degree + 2] if columns <= 4 else [degree + 1] * (columns <= 10)
    return [lower for lower in (degree // 2, 1, 2, degree - 1) if 1 <= lower < degree]


def _scaled(dial: Dial, value: Real, flexible: bool) -> list[Any]:
    # Out of its range a value is a code, as -1 is for no limit; and a fraction is no count.
    now = float(value)
    if not (now > 0 and dial.least <= now <= dial.most) or (
        dial.whole and not isinstance(value, Integral)
    ):
        return []
    factors = dial.flexible if flexible else dial.steadier
    scaled = (min(max(now * factor, dial.least), dial.most) for factor in factors)
    rounded = (round(new + 0.01) if dial.whole else float(f"{new:.3g}") for new in scaled)
    return [new for new in rounded if new != now]
