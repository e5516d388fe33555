"""Changes that something in the study points to, whatever its split."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy.stats import skew

from biasvar.study.advice.changes import Change, change_last_step, change_parameters
from biasvar.study.data.clones import can_be_cloned
from biasvar.study.data.parts import is_search, joined, last_step, learner_of, lineage
from biasvar.study.decompose.analysis import Analysis
from biasvar.study.losses.objectives import SQUARED, objective_of, parameters_for
from biasvar.study.resampling.arguments import group_splitters, stops_early

_UNWEIGHTED = {
    "class_weight": None,
    "auto_class_weights": "None",
    "scale_pos_weight": 1,
    "is_unbalance": False,
}
_CALIBRATION_FOLDS = 3
_FEWEST_FOR_ISOTONIC = 1000  # below this it overfits, by scikit-learn's guide
_SKEWED = 1.0
_USUAL_TREES = 100
_FRACTION = re.compile("ratio$|fraction|subsample$|colsample|learning_rate$")


def targeted_changes(analysis: Analysis, miscalibrated: bool) -> Iterator[Change]:
    model, sample, loss = analysis.model, analysis.setting.sample, analysis.setting.loss
    path, learner = learner_of(model)
    aim = loss.objective if (objective_of(model) or SQUARED) != loss.objective else None
    if aim and (aimed := parameters_for(learner, aim)):
        settings = {joined(path, name): value for name, value in aimed.items()}
        yield change_parameters(model, f"training for the {loss.words.label}", settings)
    if loss.classify:
        yield from _without_class_weights(model)
    if "BaseForest" in lineage(learner) and (trees := learner.n_estimators) < _USUAL_TREES:
        more = {joined(path, "n_estimators"): 3 * trees}
        yield replace(change_parameters(model, f"n_estimators={3 * trees}", more), fits=3)
    yield from _beyond_the_grid(model, analysis.trials.tuned)
    last = last_step(model)[1]
    if not can_be_cloned(last) or stops_early(model, sample.extras):  # it cannot be wrapped
        return
    if loss.classify and miscalibrated and not any(group_splitters(last)):
        from sklearn.calibration import CalibratedClassifierCV

        method = "isotonic" if len(sample) > _FEWEST_FOR_ISOTONIC else "sigmoid"
        wrapped = CalibratedClassifierCV(last, method=method, cv=_CALIBRATION_FOLDS, ensemble=False)
        yield replace(change_last_step(model, "recalibrating", wrapped), fits=_CALIBRATION_FOLDS)
    y, transformed = sample.target.values, "TransformedTargetRegressor" in lineage(last)
    if not (loss.classify or loss.positive or transformed) and y.min() >= 0 and skew(y) > _SKEWED:
        from sklearn.compose import TransformedTargetRegressor

        there, back = (np.log, np.exp) if y.min() > 0 else (np.log1p, np.expm1)
        wrapped = TransformedTargetRegressor(last, func=there, inverse_func=back)
        yield change_last_step(model, "fitting the target's logarithm", wrapped)


def with_threshold(analysis: Analysis, threshold: float) -> Change:
    """Its model is None where scikit-learn's wrapper could not be fitted as the user's is."""
    from sklearn.model_selection import FixedThresholdClassifier

    model, sample, last = analysis.model, analysis.setting.sample, last_step(analysis.model)[1]
    description = f'a threshold of {threshold:g} for "{max(sample.target.classes)}"'
    special = sample.extras or stops_early(model, sample.extras) or any(group_splitters(last))
    if special or not can_be_cloned(last):
        return Change(description, "", None)
    return change_last_step(model, description, FixedThresholdClassifier(last, threshold=threshold))


def _without_class_weights(model: Any) -> Iterator[Change]:
    plain: dict[str, Any] = {
        path: _UNWEIGHTED[name]
        for path, value in model.get_params().items()
        if (name := path.rpartition("__")[2]) in _UNWEIGHTED
        and value is not None
        and str(value) not in (str(_UNWEIGHTED[name]), "1.0")
    }
    for path, value in model.get_params().items():
        if path.rpartition("__")[2] == "class_weights" and value:  # CatBoost's cannot be unset
            plain[path] = dict.fromkeys(value, 1) if isinstance(value, dict) else [1] * len(value)
    if plain:
        yield change_parameters(model, "no class weights", plain)


def _beyond_the_grid(model: Any, tuned: Mapping[str, Any]) -> Iterator[Change]:
    """Go two steps further along each parameter whose best value was at an end of its list."""
    path, search = last_step(model)
    if not is_search(search):
        return
    name = "param_grid" if hasattr(search, "param_grid") else "param_distributions"
    given, reached = getattr(search, name), {}
    grids = [dict(grid) for grid in ([given] if isinstance(given, Mapping) else given)]
    for grid in grids:
        for key, values in grid.items():
            most = 1 if _FRACTION.search(key) else np.inf
            if more := [value for value in _further(values, tuned.get(key)) if value <= most]:
                grid[key] = sorted([*np.asarray(values).tolist(), *more])
                reached[key.rpartition("__")[2]] = more[-1]
    if reached:
        ends = " and ".join(f"{key}={value:g}" for key, value in reached.items())
        wider = {joined(path, name): grids[0] if isinstance(given, Mapping) else grids}
        yield change_parameters(model, f"a search that goes on to {ends}", wider)


def _further(values: Any, best: Any) -> list[Any]:
    listed = [] if hasattr(values, "rvs") else list(values)
    if not all(isinstance(v, Real) and not isinstance(v, bool) and float(v) > 0 for v in listed):
        return []
    ordered = sorted(set(listed))
    if len(ordered) < 2 or best not in (ordered[0], ordered[-1]):
        return []
    factor = best / (ordered[1] if best == ordered[0] else ordered[-2])
    steps = (best * factor**power for power in (1, 2))
    whole = all(isinstance(value, Integral) for value in listed) and (factor > 1 or best > 1)
    rounded = (max(round(step), 1) if whole else float(f"{step:.3g}") for step in steps)
    return [value for value in dict.fromkeys(rounded) if value not in ordered]
