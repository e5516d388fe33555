"""The parameters that make an estimator more flexible or steadier, and the values to try.

One name means different things to different estimators: `alpha` is a penalty in one and a quantile
in the next. So a parameter is turned only on the estimators that are listed for it.
"""

from dataclasses import dataclass
from math import inf
from numbers import Integral, Real
from typing import Any

import biasvar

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
_BOOSTERS = {"sklearn.ensemble", "LGBMModel", "XGBModel"}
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
    "num_leaves": Dial({"LGBMModel"}, (3,), (0.25,), least=2),
    "min_samples_leaf": Dial(_TREES, (0.25,), (5, 20)),
    "learning_rate": Dial(_BOOSTERS, (3,), (0.4,), False, 0, 1),
}
_XGBOOST_DEFAULTS = {"max_depth": 6, "learning_rate": 0.3}  # its wrappers hold None for these


def lineage(estimator: Any) -> set[str]:
    """The names of an estimator's class and its bases, and of their packages to two levels."""
    classes = type(estimator).__mro__
    return {c.__name__ for c in classes} | {".".join(c.__module__.split(".")[:2]) for c in classes}


def values_to_try(owner: Any, name: str, value: Any, flexible: bool, columns: int) -> list[Any]:
    """Return the other values of one estimator's parameter, the likeliest to help first."""
    kinds = lineage(owner)
    if name == "basis" and "LinearModel" in kinds and value is None and flexible:
        products = [biasvar.Polynomial(2)] * (columns <= MOST_SQUARED_COLUMNS)
        return [*products, biasvar.Spline(6), *[biasvar.Polynomial(3)] * (columns <= 4)]
    if value is None and "XGBModel" in kinds and owner.booster != "gblinear":
        value = _XGBOOST_DEFAULTS.get(name)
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
