"""A model from its SPEC, `NAME[:key=value,...]`, made ready for the user's table."""

import ast
import inspect
import re
import sys
from collections.abc import Iterable, Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import polars as pl
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.utils import InputTags, get_tags

import biasvar
from biasvar.checks import parameters_taken
from biasvar.errors import InputError, unknown_name
from biasvar.models.prepare import AsPandas, Encode, Fill, unprepared
from biasvar.study.data.clones import unfitted
from biasvar.study.data.parts import estimator_type, is_ours, is_search
from biasvar.study.losses.choice import as_loss
from biasvar.tables.labels import is_labels

# Each name's regressor and classifier.
_NAMED: dict[str, tuple[str | None, str | None]] = {
    "linear": ("biasvar.LeastSquares", None),
    "poly": ("biasvar.LeastSquares", "biasvar.Logistic"),
    "spline": ("biasvar.LeastSquares", "biasvar.Logistic"),
    "ridge": ("biasvar.Ridge", None),
    "lasso": ("biasvar.Lasso", None),
    "local": ("biasvar.LocalRegression", None),
    "logistic": (None, "biasvar.Logistic"),
    "svm": (None, "biasvar.LinearSVM"),
    "tree": ("sklearn.tree.DecisionTreeRegressor", "sklearn.tree.DecisionTreeClassifier"),
    "knn": ("sklearn.neighbors.KNeighborsRegressor", "sklearn.neighbors.KNeighborsClassifier"),
    "forest": ("sklearn.ensemble.RandomForestRegressor", "sklearn.ensemble.RandomForestClassifier"),
    "boosting": (
        "sklearn.ensemble.HistGradientBoostingRegressor",
        "sklearn.ensemble.HistGradientBoostingClassifier",
    ),
}
_WORDS = {"true": True, "false": False, "none": None}
_MOST_DENSE_LABELS = 1000  # a tree finds the same splits in a sparse matrix, and far sooner
_SHORT_KEYS = {"k": "n_neighbors"}


def build_model(
    spec: str | None,
    tables: Sequence[pl.DataFrame],
    y: pl.Series,
    loss: str | None = None,
    swept: Iterable[str] = (),
) -> Any:
    """Build the estimator, behind a step that prepares `tables` if any of them needs one.

    `tables` are the frames of features that the model will meet. `swept` are keys to be set
    later, as `parameter_name` spells them. Where there is a Pipeline, the estimator is last.
    """
    if y.dtype.is_temporal():
        raise InputError(f'The target "{y.name}" holds dates. Choose numbers or categories.')
    classify = as_loss(loss).classify if loss else holds_classes(y)
    name, settings = parse_spec(spec or ("logistic" if classify else "linear"))
    path = name if "." in name else _path_of(name, classify, y)
    model = _estimator(path, settings)
    if path.startswith("biasvar.") and "basis" in model.get_params():
        keys = {*settings, *swept}
        if name == "poly" or (name != "spline" and "degree" in keys):
            model.set_params(basis=biasvar.Polynomial())
        elif name == "spline" or "df" in keys:
            model.set_params(basis=biasvar.Spline())
    model.set_params(**{parameter_name(model, key): value for key, value in settings.items()})
    return prepared(model, tables, standardize=name == "knn")


def prepared(model: Any, tables: Sequence[pl.DataFrame], *, standardize: bool = False) -> Any:
    """Put the step that the model needs for these tables before it, or return it as it is."""
    columns = [column for table in tables for column in table]
    gaps = any(column.has_nulls() for column in columns)
    if not tables:  # a simulation's inputs are an array of numbers, all on one scale
        return model
    if unprepared(model) is not model:  # saved from a remedy's code
        return model
    parts = [model, *model.get_params().values()]
    by_name = any(name.endswith("cat_features") for name in model.get_params())  # CatBoost's
    if by_name or any(isinstance(part, Pipeline | ColumnTransformer) for part in parts):
        step: Any = AsPandas(flat=len(tables[0].columns) == 1 and _reads_texts(model))
    elif is_ours(model):
        if not gaps:
            return model
        # A flag would be one more dimension for a local fit's neighbourhoods.
        step = Fill(flag="bandwidth" not in model.get_params())
    else:
        # Other libraries refuse some characters in names: LightGBM a comma, XGBoost a bracket.
        plain = type(model).__module__.startswith("sklearn.")
        if plain and not (standardize or gaps) and all(c.dtype.is_numeric() for c in columns):
            return model
        step = _encoding(model, tables[0], standardize)
    return Pipeline([("prepare", step), ("model", model)])


def _reads_texts(model: Any) -> bool:
    """Whether its first step takes a flat list of texts."""
    if is_search(model) or isinstance(model, Pipeline):
        return _reads_texts(model.estimator if is_search(model) else model[0])
    return hasattr(model, "__sklearn_tags__") and not get_tags(model).input_tags.two_d_array


def _encoding(model: Any, table: pl.DataFrame, standardize: bool) -> Encode:
    takes = get_tags(model).input_tags if hasattr(model, "__sklearn_tags__") else InputTags()
    labels = sum(c.n_unique() for c in table if is_labels(c))
    is_tree = hasattr(type(model), "feature_importances_")
    dense = not (labels > _MOST_DENSE_LABELS and is_tree and takes.sparse)
    return Encode(standardize or not (takes.allow_nan and dense), standardize, dense)


def parameter_name(model: Any, key: str) -> str:
    """The estimator's full name for a key: "degree" may be "model__basis__degree"."""
    names: list[str] = [name for name in model.get_params() if not name.startswith("prepare")]
    if unprepared(model) is not model and key not in names:
        return f"model__{parameter_name(model[-1], key)}"
    by_ending = {name.rpartition("__")[2]: name for name in sorted(names, key=len, reverse=True)}
    known = by_ending | {name: name for name in names}
    if found := known.get(key) or known.get(_SHORT_KEYS.get(key, key)):
        return found
    raise unknown_name(f"{type(model).__name__} parameter", key, sorted(by_ending))


def holds_classes(y: pl.Series) -> bool:
    """Text, true and false, or two whole numbers such as 0 and 1."""
    if not y.dtype.is_numeric():
        return True
    return y.n_unique() == 2 and (y.cast(pl.Float64) % 1 == 0).all()


def parse_spec(spec: str) -> tuple[str, dict[str, Any]]:
    name, _, rest = (part.strip() for part in spec.partition(":"))
    settings = {}
    for setting in split_at_commas(rest):
        key, equals, value = (part.strip() for part in setting.partition("="))
        if not (key and equals and value) and setting.strip():
            raise InputError(f'In "{spec}", "{setting}" should be key=value, as in poly:degree=3.')
        if key:
            settings[key] = parse_value(value)
    return name if "." in name else name.lower(), settings


def split_at_commas(text: str) -> list[str]:
    """Leave whole what is in brackets, such as a tuple."""
    return re.split(r",(?![^(\[{]*[)\]}])", text)


def parse_value(text: str) -> Any:
    """A number, truth value, None or tuple, or else the text itself. Nothing is evaluated."""
    try:
        return _WORDS[text.lower()] if text.lower() in _WORDS else ast.literal_eval(text)
    except ValueError, SyntaxError, TypeError, RecursionError, MemoryError:  # deep nesting
        return text


def _path_of(name: str, classify: bool, y: pl.Series) -> str:
    if name not in _NAMED:
        raise unknown_name("model", name, _NAMED)
    regressor, classifier = _NAMED[name]
    if classifier and (classify or not regressor):
        if y.dtype.is_float() and (y % 1 != 0).any():
            raise InputError(
                f'"{y.name}" holds measurements, not classes. Use --model linear and squared loss.'
            )
        return classifier
    if is_labels(y) or regressor is None:
        raise InputError(
            f'The target "{y.name}" holds text, such as "{y[0]}", but {name} with squared loss '
            "predicts numbers. Use --model logistic, or another classifier."
        )
    return regressor


def _estimator(path: str, settings: dict[str, Any]) -> Any:
    """Make the class at an import path, taking its keys out of `settings`; copy an object."""
    found = _imported(path)
    if not all(hasattr(found, method) for method in ("fit", "get_params")) or not (
        hasattr(found, "predict") or estimator_type(found)  # a stack has it only once fitted
    ):
        raise InputError(f"{path} is not a scikit-learn estimator with fit and predict.")
    if not inspect.isclass(found):
        return unfitted(found)
    accepted = parameters_taken(found)
    any_key = any(p.kind == p.VAR_KEYWORD for p in accepted.values())
    own = {key: settings.pop(key) for key in list(settings) if any_key or key in accepted}
    try:
        return found(**own)
    except TypeError as error:
        raise InputError(f"Cannot make {path}: {error}. Add :key=value to the model.") from error


def _imported(path: str) -> Any:
    home, _, name = path.rpartition(".")
    if not all(part.isidentifier() for part in path.split(".")):
        raise InputError(f'"{path}" is not an import path, such as sklearn.svm.SVR.')
    if find_spec(home.partition(".")[0]) is None:
        sys.path.append(str(Path.cwd()))  # the user's own module, beside their data
    try:
        module = import_module(home)
    except ImportError as error:
        raise InputError(
            f"Cannot import {home}: {error}. Check the name, or install it."
        ) from error
    if not hasattr(module, name):
        raise unknown_name(f"model in {home} called", name, (n for n in dir(module) if n[0] != "_"))
    return getattr(module, name)
