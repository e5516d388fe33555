"""Changes worth trying on a model: more flexible ones against bias, steadier against variance."""

from collections.abc import Iterator
from dataclasses import dataclass
from inspect import signature
from numbers import Real
from typing import Any

from sklearn import ensemble, linear_model, tree
from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

import biasvar
from biasvar.frames.table import read_columns
from biasvar.models.linear import LinearModel
from biasvar.study.clones import last_step
from biasvar.study.sample import column_names

_MOST_SQUARED_COLUMNS = 30
_TREES = 30
_GLANCE = 1000
# A parameter, and the factors on it that make a model more flexible, and steadier.
_FACTORS: dict[str, tuple[tuple[float, ...], tuple[float, ...]]] = {
    "df": ((2,), (0.5,)),
    "n_knots": ((2,), (0.5,)),
    "alpha": ((0.1, 0.01), (10, 100)),
    "C": ((10, 100), (0.1, 0.01)),
    "bandwidth": ((0.5, 0.25), (2, 4)),
    "span": ((0.5, 0.25), (2, 4)),
    "n_neighbors": ((0.5, 0.2), (4, 12)),
    "max_depth": ((1.5, 3), (0.5,)),
    "max_leaf_nodes": ((3,), (0.25,)),
    "num_leaves": ((3,), (0.25,)),
    "min_samples_leaf": ((0.25,), (5, 20)),
}


@dataclass(frozen=True)
class Change:
    """`code` makes `model` from the user's, which it calls model."""

    description: str
    code: str
    model: Any


def changes_for(model: Any, flexible: bool, classify: bool, X: Any) -> list[Change]:
    """List the changes, the likeliest to help first."""
    columns = len(column_names(X))
    settings = list(_settings(model, flexible, columns))
    last = last_step(model)[1]
    # Our models read text and dates themselves, so what replaces one must be given numbers.
    raw = _is_ours(last) and any(c.kind != "number" for c in read_columns(X[:_GLANCE]))
    swaps = [
        _swapped(model, description, _encoded(new) if raw else new)
        for description, new in _learners(last, flexible, classify, columns)
    ]
    return settings[:2] + swaps + settings[2:]


def _is_ours(value: Any) -> bool:
    return type(value).__module__.startswith("biasvar.")


def _encoded(model: Any) -> Any:
    return (
        model
        if _is_ours(getattr(model, "estimator", model))
        else make_pipeline(biasvar.Polynomial(1), model)
    )


def _code(value: Any) -> str:
    if isinstance(value, Pipeline):
        return f"make_pipeline({', '.join(_code(step) for _, step in value.steps)})"
    if not hasattr(value, "get_params"):
        return repr(value)
    defaults = {name: p.default for name, p in signature(type(value)).parameters.items()}
    given = (
        f"{name}={_code(item)}"
        for name, item in value.get_params(deep=False).items()
        if repr(item) != repr(defaults.get(name)) or name == "degree"
    )
    home = "bv." if _is_ours(value) else ""
    return f"{home}{type(value).__name__}({', '.join(given)})"


def _set(model: Any, description: str, path: str, value: Any) -> Change:
    keyword = f"{path}={_code(value)}" if path.isidentifier() else f"**{{{path!r}: {_code(value)}}}"
    code = f"clone(model).set_params({keyword})"
    return Change(description, code, clone(model).set_params(**{path: value}))


def _swapped(model: Any, description: str, new: Any) -> Change:
    path = last_step(model)[0]
    return _set(model, description, path, new) if path else Change(description, _code(new), new)


def _settings(model: Any, flexible: bool, columns: int) -> Iterator[Change]:
    parameters = model.get_params()
    for path, value in parameters.items():
        owner_path, _, name = path.rpartition("__")
        owner = parameters.get(owner_path, model)
        if (
            hasattr(parameters.get(owner_path.rpartition("__")[0], model), "param_grid")
            and owner_path
        ):
            continue  # a search sets these itself
        for new in dict.fromkeys(_values(owner, name, value, flexible, columns)):
            if new != value:
                if hasattr(new, "get_params"):
                    words = f"the basis {_code(new).removeprefix('bv.')}"
                elif name == "degree" and not flexible:
                    words = f"simplify to degree {new}"
                else:
                    words = f"{name} {new}" if name == "degree" else f"{name}={new}"
                yield _set(model, words, path, new)


def _values(owner: Any, name: str, value: Any, flexible: bool, columns: int) -> list[Any]:
    kind = type(owner).__name__
    if name == "basis" and value is None and flexible:
        products = [biasvar.Polynomial(2)] * (columns <= _MOST_SQUARED_COLUMNS)
        return [*products, biasvar.Spline(6), *[biasvar.Polynomial(3)] * (columns <= 4)]
    if name == "degree" and kind in ("Polynomial", "PolynomialFeatures") and isinstance(value, int):
        if flexible:
            return [value + 1, value + 2] if columns <= 4 else [value + 1] * (columns <= 10)
        return [max(d, 1) for d in (value // 2, 1, 2 if value > 2 else 1, value - 1)]
    if name == "alpha" and value == 0 and not flexible:
        return [1.0, 10.0]
    if name == "max_features" and value == 1.0 and "Forest" in kind and not flexible:
        return [0.33] * (columns > 2)
    if name == "learning_rate" and isinstance(value, float):
        return [float(f"{min(value * (3 if flexible else 0.4), 1):.2g}")]
    if name not in _FACTORS or isinstance(value, bool) or not isinstance(value, Real):
        return []
    if name == "alpha" and "Boosting" in kind:  # there it is a quantile
        return []
    scaled = [float(value) * factor for factor in _FACTORS[name][not flexible] if float(value) > 0]
    if isinstance(value, int) and name not in ("alpha", "C", "bandwidth", "span"):
        return [
            max(round(new + 0.01), 2 if "nodes" in name or "knots" in name else 1) for new in scaled
        ]
    return [float(f"{min(new, 1) if name == 'span' else new:.3g}") for new in scaled]


def _learners(last: Any, flexible: bool, classify: bool, columns: int) -> Iterator[tuple[str, Any]]:
    def either(name: str, **parameters: Any) -> Any:
        return getattr(ensemble, name + ("Classifier" if classify else "Regressor"))(**parameters)

    kind = type(last).__name__
    theirs_linear = type(last).__module__.startswith(linear_model.__name__)
    if flexible:
        if theirs_linear and columns <= _MOST_SQUARED_COLUMNS:
            squares = PolynomialFeatures(2, include_bias=False)
            yield (
                "squares and products of the inputs",
                make_pipeline(StandardScaler(), squares, last),
            )
        if "Boosting" not in kind:
            yield "gradient-boosted trees", either("HistGradientBoosting", max_leaf_nodes=15)
    elif isinstance(last, tree.BaseDecisionTree):
        yield f"a forest of {_TREES} trees", either("RandomForest", n_estimators=_TREES)
    elif kind in ("LeastSquares", "LinearRegression"):
        basis = last.basis if isinstance(last, LinearModel) else None
        yield "a ridge penalty", biasvar.Ridge(basis=basis)
        yield "a lasso penalty", biasvar.Lasso(basis=basis)
    elif not (
        theirs_linear or isinstance(last, LinearModel | ensemble.BaseEnsemble) or "Boost" in kind
    ):
        yield "bagging 10 fits", either("Bagging", estimator=last, max_samples=0.5)
