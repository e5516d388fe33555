"""Changes worth trying on a model: more flexible ones against bias, steadier against variance."""

import re
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

import biasvar
from biasvar.frames.table import read_columns
from biasvar.models.learner import Learner
from biasvar.study.advice.dials import MOST_SQUARED_COLUMNS, settings_to_try
from biasvar.study.advice.program import Program
from biasvar.study.data.clones import can_be_cloned, unfitted
from biasvar.study.data.parts import (
    is_estimator,
    is_ours,
    is_search,
    joined,
    last_step,
    learner_of,
    lineage,
)
from biasvar.study.data.sample import Sample
from biasvar.study.losses.loss import Loss
from biasvar.study.losses.objectives import objective_of, parameters_for

_TREES = 30
_BAGS = 10
_GLANCE = 1000
_BOOSTED = re.compile("boost|gbm", re.IGNORECASE)


@dataclass(frozen=True)
class Change:
    """`code` makes `model` from the user's, which it calls model. `spec` is its `--model`.

    One fit of it costs so many `fits`. If it has the `same_learner`, it takes the same arguments.
    """

    description: str
    code: str
    model: Any
    spec: str | None = None
    fits: float = 1.0
    same_learner: bool = True


def changes_for(model: Any, flexible: bool, loss: Loss, sample: Sample) -> list[Change]:
    """List the changes, the likeliest to help first."""
    columns, last = len(sample.feature_names), last_step(model)[1]
    settings = list(_settings(model, flexible, columns))
    # Our models read text and dates themselves, so what replaces one must be given numbers.
    raw = is_ours(last) and any(c.kind != "number" for c in read_columns(sample.X[:_GLANCE]))
    swaps = []
    for description, new in _learners(
        last, flexible, loss, columns, sample.wordy or bool(sample.sparse)
    ):
        change = change_last_step(model, description, _encoded(new) if raw else new)
        swaps.append(
            replace(change, fits=_BAGS / 2 if "bagging" in description else 1, same_learner=False)
        )
    return settings[:1] + swaps + settings[1:]


def _encoded(model: Any) -> Any:
    ours = is_ours(getattr(model, "estimator", model))
    return model if ours else make_pipeline(biasvar.Polynomial(1), model)


def _program(model: Any) -> tuple[Program, str]:
    """Return a program that knows the model's last step, and that step's expression."""
    last, where = model, "model"
    while isinstance(last, Pipeline):
        last, where = last[-1], f"{where}[-1]"
    source = Program({id(last): where})
    if (basis := getattr(last, "basis", None)) is not None:
        source.known[id(basis)] = f"{where}.basis"
    return source, where


def change_last_step(model: Any, description: str, new: Any) -> Change:
    if path := last_step(model)[0]:
        return change_parameters(model, description, {path: new})
    source = _program(model)[0]
    # It may hold parts of the user's model, which fitting the remedy must not touch.
    return Change(description, source.assign(source.of(new)), unfitted(new))


def change_parameters(model: Any, description: str, values: dict[str, Any]) -> Change:
    source = _program(model)[0]
    code = f"{_copy_of(model, 'model', source)}.set_params({source.keywords(values)})"
    own = {path: unfitted(value) for path, value in values.items()}
    return Change(description, source.assign(code), unfitted(model).set_params(**own))


def _copy_of(model: Any, name: str, source: Program) -> str:
    if can_be_cloned(model):
        return f"{source.name(clone)}({name})"
    if isinstance(model, Pipeline):
        return f"{source.name(deepcopy)}({name})"
    return f"type({name})(**{name}.get_params())"


def code_to_open(given: Any, studied: Any, held: dict[str, Any]) -> Iterator[str]:
    """Yield the programs that turn the user's model into the one that was studied."""
    path, learner = learner_of(given)
    if (
        isinstance(learner, Learner)
        and learner.classify is None
        and learner_of(studied)[1].classify
    ):
        yield change_parameters(given, "", {joined(path, "classify"): True}).code
    if held:
        yield _code_to_hold(given, held)


def _code_to_hold(model: Any, chosen: dict[str, Any]) -> str:
    """Return the program that puts a search's choice in the search's place."""
    (source, where), (path, search) = _program(model), last_step(model)
    learner = _copy_of(search.estimator, f"{where}.estimator", source)
    code = f"{learner}.set_params({source.keywords(chosen)})"
    if path:
        source.known[id(search)] = code
        code = f"{_copy_of(model, 'model', source)}.set_params({source.keywords({path: search})})"
    return source.assign(code)


def _settings(model: Any, flexible: bool, columns: int) -> Iterator[Change]:
    parameters = model.get_params()
    parts = {"": model} | {path: part for path, part in parameters.items() if is_estimator(part)}
    # A search sets its estimator's parameters itself.
    searched = tuple(joined(path, "estimator") for path, part in parts.items() if is_search(part))
    names = [path.rpartition("__")[2] for path in parameters]
    for path, part in parts.items():
        for settings in (
            [] if path.startswith(searched) else settings_to_try(part, flexible, columns)
        ):
            words = (
                _words(joined(path, k) if names.count(k) > 1 else k, v, flexible)
                for k, v in settings.items()
            )
            values = {joined(path, name): value for name, value in settings.items()}
            yield change_parameters(model, " with ".join(words), values)


def _words(name: str, value: Any, flexible: bool) -> str:
    if name.endswith("basis"):
        return f"the basis {Program().of(value).removeprefix('bv.')}"
    if name.endswith("degree"):
        return f"degree {value}" if flexible else f"simplify to degree {value}"
    return f"{name}={value}"


def _is_boosted(model: Any) -> bool:
    """Whether the model boosts, or holds one that does, as a search or a calibrator may."""
    parts = [model, *model.get_params().values()]
    return any(_BOOSTED.search(kind) for part in parts for kind in lineage(part))


def _learners(
    last: Any, flexible: bool, loss: Loss, columns: int, sparse: bool
) -> Iterator[tuple[str, Any]]:
    from sklearn import ensemble  # printing a fit must not wait for it

    def either(name: str, **parameters: Any) -> Any:
        return getattr(ensemble, name + ("Classifier" if loss.classify else "Regressor"))(
            **parameters
        )

    kinds = lineage(last)
    theirs_linear = type(last).__module__.startswith("sklearn.linear_model")
    if flexible and not sparse:
        if not _is_boosted(last):
            boosting = either("HistGradientBoosting", max_leaf_nodes=15)
            if aim := loss.objective:  # it has no Tweedie loss, and Poisson's is the nearest
                boosting.set_params(
                    **parameters_for(boosting, ("poisson", None) if aim[0] == "tweedie" else aim)
                )
            yield "gradient-boosted trees", boosting
        if theirs_linear and columns <= MOST_SQUARED_COLUMNS:
            squares = PolynomialFeatures(2, include_bias=False)
            squared = make_pipeline(StandardScaler(), squares, last)
            yield "squares and products of the inputs", squared
    elif flexible or not can_be_cloned(last):
        return
    elif "BaseDecisionTree" in kinds:
        forest = either("RandomForest", n_estimators=_TREES)
        aimed = parameters_for(forest, aim) if (aim := objective_of(last)) else {}
        yield f"a forest of {_TREES} trees", forest.set_params(**aimed)
    elif type(last).__name__ in ("LeastSquares", "LinearRegression") and not sparse:
        basis = getattr(last, "basis", None)
        yield "a ridge penalty", biasvar.Ridge(basis=basis)
        yield "a lasso penalty", biasvar.Lasso(basis=basis)
    elif not (theirs_linear or kinds & {"LinearModel", "sklearn.ensemble"} or _is_boosted(last)):
        yield f"bagging {_BAGS} fits", either("Bagging", estimator=last, max_samples=0.5)
