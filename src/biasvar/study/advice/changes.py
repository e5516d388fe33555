"""Changes worth trying on a model: more flexible ones against bias, steadier against variance."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

import biasvar
from biasvar.frames.table import read_columns
from biasvar.study.advice.dials import MOST_SQUARED_COLUMNS, lineage, values_to_try
from biasvar.study.advice.program import Program
from biasvar.study.data.clones import is_ours, last_step
from biasvar.study.data.sample import column_names

_TREES = 30
_GLANCE = 1000
_BOOSTED = re.compile("boost|gbm", re.IGNORECASE)


@dataclass(frozen=True)
class Change:
    """`code` makes `model` from the user's, which it calls model. `spec` is its `--model`."""

    description: str
    code: str
    model: Any
    spec: str | None = None


def changes_for(model: Any, flexible: bool, classify: bool, X: Any) -> list[Change]:
    """List the changes, the likeliest to help first."""
    columns = len(column_names(X))
    settings = list(_settings(model, flexible, columns))
    path, last = last_step(model)
    # Our models read text and dates themselves, so what replaces one must be given numbers.
    raw = is_ours(last) and any(c.kind != "number" for c in read_columns(X[:_GLANCE]))
    swaps = [
        _change(model, description, path, _encoded(new) if raw else new)
        for description, new in _learners(last, flexible, classify, columns)
    ]
    return settings[:2] + swaps + settings[2:]


def _encoded(model: Any) -> Any:
    ours = is_ours(getattr(model, "estimator", model))
    return model if ours else make_pipeline(biasvar.Polynomial(1), model)


def _change(model: Any, description: str, path: str, value: Any) -> Change:
    """Put `value` at a path among the model's parameters, or with no path in the model's place."""
    last, where = model, "model"
    while isinstance(last, Pipeline):
        last, where = last[-1], f"{where}[-1]"
    source = Program({id(last): where})
    if (basis := getattr(last, "basis", None)) is not None:
        source.known[id(basis)] = f"{where}.basis"
    # The value may hold parts of the user's model, which fitting the remedy must not touch.
    own = clone(value, safe=False)
    if not path:
        return Change(description, source.assign(source.of(value)), own)
    code = f"{source.name(clone)}(model).set_params({source.keywords({path: value})})"
    return Change(description, source.assign(code), clone(model).set_params(**{path: own}))


def _settings(model: Any, flexible: bool, columns: int) -> Iterator[Change]:
    parameters = model.get_params()
    names = [path.rpartition("__")[2] for path in parameters]
    searched = tuple(  # a search sets its estimator's parameters itself
        path.removesuffix(name) + "estimator__"
        for path, name in zip(parameters, names, strict=True)
        if name in ("param_grid", "param_distributions")
    )
    for (path, value), name in zip(parameters.items(), names, strict=True):
        if path.startswith(searched):
            continue
        owner = parameters.get(path.rpartition("__")[0], model)
        for new in dict.fromkeys(values_to_try(owner, name, value, flexible, columns)):
            if name == "basis":
                words = f"the basis {Program().of(new).removeprefix('bv.')}"
            elif name == "degree":
                words = f"degree {new}" if flexible else f"simplify to degree {new}"
            else:
                words = f"{name if names.count(name) == 1 else path}={new}"
            yield _change(model, words, path, new)


def _is_boosted(model: Any) -> bool:
    """Whether the model boosts, or holds one that does, as a search or a calibrator may."""
    parts = [model, *model.get_params().values()]
    return any(_BOOSTED.search(kind) for part in parts for kind in lineage(part))


def _learners(last: Any, flexible: bool, classify: bool, columns: int) -> Iterator[tuple[str, Any]]:
    from sklearn import ensemble  # printing a fit must not wait for it

    def either(name: str, **parameters: Any) -> Any:
        return getattr(ensemble, name + ("Classifier" if classify else "Regressor"))(**parameters)

    kinds = lineage(last)
    theirs_linear = type(last).__module__.startswith("sklearn.linear_model")
    if flexible:
        if theirs_linear and columns <= MOST_SQUARED_COLUMNS:
            squares = PolynomialFeatures(2, include_bias=False)
            squared = make_pipeline(StandardScaler(), squares, last)
            yield "squares and products of the inputs", squared
        if not _is_boosted(last):
            yield "gradient-boosted trees", either("HistGradientBoosting", max_leaf_nodes=15)
    elif "BaseDecisionTree" in kinds:
        yield f"a forest of {_TREES} trees", either("RandomForest", n_estimators=_TREES)
    elif type(last).__name__ in ("LeastSquares", "LinearRegression"):
        basis = getattr(last, "basis", None)
        yield "a ridge penalty", biasvar.Ridge(basis=basis)
        yield "a lasso penalty", biasvar.Lasso(basis=basis)
    elif not (theirs_linear or kinds & {"LinearModel", "sklearn.ensemble"}):
        yield "bagging 10 fits", either("Bagging", estimator=last, max_samples=0.5)
