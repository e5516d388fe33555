"""Hand a fit its weights, its parameters, its groups and the rows on which it stops early."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn import get_config
from sklearn.pipeline import Pipeline

from biasvar.checks import parameters_taken
from biasvar.models.prepare import unprepared
from biasvar.numerics.arrays import BoolArray, IntArray
from biasvar.study.data.copies import renumbered
from biasvar.study.data.extras import Extras
from biasvar.study.data.parts import (
    is_estimator,
    is_search,
    joined,
    last_step,
    learner_of,
    leaves,
    lineage,
)
from biasvar.study.data.sample import Sample

_STOPPING_PART = 5  # a fifth of each training set
_BOOSTERS = {"LGBMModel", "XGBModel", "CatBoost"}
_PATIENCE = "early_stopping_rounds early_stopping_round early_stopping n_iter_no_change od_wait"
_STOPPING_WEIGHTS = {"LGBMModel": "eval_sample_weight", "XGBModel": "sample_weight_eval_set"}
_OWN_VALIDATION = ("eval_set", "eval_X", "eval_y", "eval_names", *_STOPPING_WEIGHTS.values())


def weight_keyword(model: Any) -> str | None:
    """Return the keyword under which `fit` takes weights, or None if it takes none."""
    (path, last), routed = last_step(model), get_config()["enable_metadata_routing"]
    inner = last.estimator if is_search(last) else getattr(last, "regressor", None)
    if inner is not None:
        keyword = weight_keyword(inner)
    else:
        taken = parameters_taken(last.fit).values()
        takes = any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in taken)
        # An ensemble hands its weights to each member under that one name.
        members = (part for part in leaves(getattr(last, "estimators", ())) if is_estimator(part))
        takes &= routed or all(weight_keyword(part) == "sample_weight" for part in members)
        keyword = "sample_weight" if getattr(last, "takes_weights", takes) else None
    return keyword and ("sample_weight" if routed else joined(path, keyword))


def stops_early(model: Any, extras: Extras) -> bool:
    """Whether it is another library's boosting, which needs to be given rows to stop on."""
    learner = learner_of(model)[1]
    if not lineage(learner) & _BOOSTERS:
        return False
    given = learner.get_params() | {k.rpartition("__")[2]: v for k, v in extras.whole.items()}
    callbacks = [type(each).__name__ for each in given.get("callbacks") or ()]
    patient = any((given.get(name) or 0) > 0 for name in _PATIENCE.split())
    return patient or any("EarlyStopping" in name for name in callbacks)


def group_splitters(model: Any) -> Iterator[Any]:
    """Yield each part that meets all of a fit's rows, and splits them by groups."""
    if isinstance(model, Pipeline):
        for _, step in model.steps:
            yield from group_splitters(step)
    elif (inner := getattr(model, "regressor", None)) is not None:  # under a transformed target
        yield from group_splitters(inner)
    elif hasattr(splitter := getattr(model, "cv", None), "split") and not isinstance(splitter, str):
        foreign = not type(splitter).__module__.startswith("sklearn.")
        if foreign or any("Group" in kind for kind in lineage(splitter)):
            yield model


@dataclass(frozen=True)
class Arguments:
    """What the fits of one model to one sample need."""

    sample: Sample
    weight_keyword: str | None
    stops_early: bool

    @staticmethod
    def of(model: Any, sample: Sample) -> Arguments:
        keyword = None if sample.weights is None else weight_keyword(model)
        return Arguments(sample, keyword, stops_early(model, sample.extras))

    def fit(self, model: Any, y: Any, rows: IntArray) -> None:
        """Fit to these rows of the sample, whose target is given as y."""
        held = self._stopping_rows(rows) if self.stops_early else None
        learnt, y_learnt = (rows, y) if held is None else (rows[~held], y[~held])
        X, extras = self.sample.fed(learnt), self.sample.extras.take(learnt)
        # The command line's own step before a model is no concern of the user's.
        before = "" if unprepared(model) is model else model.steps[-1][0]
        keywords = {joined(before, k): v for k, v in {**extras.whole, **extras.by_row}.items()}
        if self.weight_keyword:
            keywords[self.weight_keyword] = extras.weights
        if (groups := self.sample.groups_to_split) is not None:
            for part in group_splitters(model):
                part.cv = list(part.cv.split(X, y_learnt, groups[learnt]))
        if held is None:
            model.fit(X, y, **keywords)
            return
        weights = self.sample.extras.take(rows[held]).weights
        _fit_stopping(model, X, y_learnt, keywords, self.sample.fed(rows[held]), y[held], weights)

    def _stopping_rows(self, rows: IntArray) -> BoolArray:
        """The latest units, or else every fifth, evenly by class. Units are in order of y."""
        sample, units = self.sample, renumbered(self.sample.units[rows])
        if sample.timeline is not None:
            clock = sample.timeline.clock[rows]
            return np.asarray(clock > np.quantile(clock, 1 - 1 / _STOPPING_PART))
        if sample.target.classes and sample.independent:
            classes = sample.target.values[rows]
            for code in np.unique(classes):
                units[classes == code] = rankdata(units[classes == code], "dense") - 1
        if units.max() < _STOPPING_PART // 2:
            units = np.arange(len(rows))
        return np.asarray(units % _STOPPING_PART == _STOPPING_PART // 2)


def _fit_stopping(model: Any, X: Any, y: Any, keywords: dict[str, Any], *held: Any) -> None:
    """`held` are X, y and the weights of the rows to stop on, which pass through any pipeline."""
    X_held, y_held, weights = held
    if isinstance(model, Pipeline):
        (name, last), head = model.steps[-1], model[:-1]
        own = {k: v for k, v in keywords.items() if k.startswith(f"{name}__")}
        if head.steps:
            X = head.fit_transform(X, y, **{k: keywords[k] for k in keywords.keys() - own.keys()})
            model.steps[:-1], X_held = head.steps, head.transform(X_held)
        own = {key.removeprefix(f"{name}__"): value for key, value in own.items()}
        _fit_stopping(last, X, y, own, X_held, y_held, weights)
        return
    inner, learner = last_step(model.estimator if is_search(model) else model)
    if inner:
        raise ValueError(
            "the rows to stop on cannot pass through a pipeline inside a search. Put the search "
            "inside the pipeline, as its last step"
        )
    kinds = lineage(learner)
    # The user's own validation rows may be among those that are tested.
    keywords = {key: value for key, value in keywords.items() if key not in _OWN_VALIDATION}
    # LightGBM prefers eval_y, but does not number the classes in it.
    warnings.filterwarnings("ignore", ".*eval_set")
    keywords["eval_set"] = [(X_held, y_held)]
    if weights is not None:
        keywords |= {_STOPPING_WEIGHTS[kind]: [weights] for kind in kinds & {*_STOPPING_WEIGHTS}}
    model.fit(X, y, **({"verbose": False} if "XGBModel" in kinds else {}) | keywords)
