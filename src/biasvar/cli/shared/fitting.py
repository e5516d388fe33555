"""The work behind `biasvar fit`, apart from the command so that `--help` need not load it."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from biasvar.cli.shared.dataset import Dataset
from biasvar.cli.shared.specs import build_model
from biasvar.errors import InputError
from biasvar.models.least_squares import LeastSquares
from biasvar.models.linear import INTERCEPT, LinearModel
from biasvar.models.logistic import SeparationWarning
from biasvar.models.summary import as_text, plain
from biasvar.models.table import CellError
from biasvar.present.text import Parts, line, parts
from biasvar.study.result import FORMAT
from biasvar.tables.table import Table, quoted


@dataclass(frozen=True)
class FitResult:
    """The coefficient table as text, and the same facts as JSON's types."""

    text: str
    facts: dict[str, Any]

    def to_dict(self) -> dict[str, Any]:
        return dict(self.facts)


@parts.register
def _lines(result: FitResult) -> Parts:
    yield from map(line, result.text.splitlines())


def read_formula(formula: str, table: Table, target: str) -> tuple[str, list[str]]:
    """Return a formula's right side, and the file's columns that it uses."""
    from biasvar.models.formula import check_syntax, columns_named

    target = table.find(target)
    if sides := re.fullmatch(r"\s*`?([^~(`]*?)`?\s*~(.*)", formula, re.DOTALL):
        if sides[1] and table.find(sides[1]) != target:
            raise InputError(
                f"The formula predicts {quoted(sides[1])}, but --target is {quoted(target)}."
            )
        formula = sides[2].strip()
    check_syntax(formula)
    return formula, columns_named(formula, table.names, but=target)


def fit_model(spec: str | None, formula: str | None, data: Dataset, must_explain: bool) -> Any:
    model = build_model(spec, [], data.y)
    if not isinstance(model, LinearModel):
        if must_explain or formula is not None:
            raise InputError(
                f"{spec} has no terms or coefficients. Use a linear model, or fit this one "
                "with --predict and --out and no --formula."
            )
        model = build_model(spec, [data.X], data.y)
    elif formula is not None:
        from biasvar.models.formula import Formula

        if model.basis is not None:
            raise InputError(f"--model {spec} and --formula both choose the terms. Give only one.")
        model.set_params(basis=Formula(formula))
    with _in_file(data.rows), warnings.catch_warnings():
        warnings.simplefilter("ignore", SeparationWarning)  # the summary says it
        return model.fit(data.X, data.y.to_numpy())


def describe(model: Any, data: Dataset, cov: str | None) -> FitResult:
    if cov is not None and not isinstance(model, LeastSquares):
        raise InputError("--cov applies only to least squares. Leave it out.")
    name = type(model[-1] if hasattr(model, "steps") else model).__name__
    facts = {
        "format": FORMAT,
        "kind": "fit",
        "model": name,
        "target": data.y.name,
        "rows": len(data.y),
    }
    title = f"{name} of {quoted(data.y.name)} on {len(data.y):,} rows"
    if not isinstance(model, LinearModel):
        return FitResult(f"{title}.", facts | {"coefficients": {}})
    if hasattr(model, "summary"):
        summary = model.summary(cov) if cov else model.summary()
        more = summary.to_dict()
        more.pop("covariance", None)
        by_term = _by_term(summary.terms, summary.coef, getattr(summary, "classes", [])[1:])
        return FitResult(str(summary), facts | {"coefficients": by_term} | more)
    terms, classes = [INTERCEPT, *model.terms_], plain(getattr(model, "classes_", []))
    coef = np.column_stack([model.intercept_, np.atleast_2d(model.coef_)])
    alpha = float(model.alpha_ if model.alpha == "auto" else model.alpha)
    headings = ["coef"] if len(coef) == 1 else [f"coef of {label}" for label in classes]
    text = as_text(
        f"{title}, with alpha {alpha:.6g}" + (" (chosen)" if model.alpha == "auto" else ""),
        {"term": terms, **dict(zip(headings, coef, strict=True))},
        *([f'A positive score predicts "{classes[1]}".'] if len(classes) == 2 else []),
    )
    by_term = _by_term(terms, coef, classes)
    return FitResult(text, facts | {"coefficients": by_term, "alpha": alpha})


def _by_term(terms: list[str], coef: Any, classes: list[Any]) -> dict[str, Any]:
    """Map each term to its value, or with several classes to a value for each."""
    rows = plain(np.atleast_2d(coef).T)
    values = [
        row[0] if len(row) == 1 else dict(zip(map(str, classes), row, strict=True)) for row in rows
    ]
    by_term: dict[str, Any] = {}
    for term, value in zip(terms, values, strict=True):
        by_term[_unused(term, by_term)] = value
    return by_term


def with_predictions(
    model: Any, data: Dataset, table: Table, X: pl.DataFrame, notes: list[str]
) -> pl.DataFrame:
    """Return a file's own cells, then the predictions; those of incomplete rows are left empty."""
    complete = X.select(pl.all_horizontal(pl.all().is_not_null())).to_series()
    if not complete.any():
        raise InputError("Every row to predict lacks a feature. Fill them, or use fewer features.")
    if skipped := len(complete) - int(complete.sum()):
        notes.append(f"Left the prediction empty in {skipped:,} of the rows: a feature is missing.")
    X = X.filter(complete)
    for column in X.select(pl.selectors.string()):
        if len(new := column.filter(~column.is_in(data.X[column.name].unique().to_list()))):
            notes.append(
                f"{quoted(column.name)} has labels that the fit never saw, such as "
                f"{quoted(new[0])}, in {len(new):,} of the rows to predict."
            )
    with _in_file(table.rows.filter(complete)):
        columns = _predictions(model, X)
    places = pl.select(pl.when(complete).then(complete.cum_sum().cast(pl.Int64) - 1)).to_series()
    result = table.cells
    for name, values in columns.items():
        series = pl.Series(_unused(name, result.columns), values.tolist())
        result = result.with_columns(series.gather(places))
    return result


def _predictions(model: Any, X: pl.DataFrame) -> dict[str, Any]:
    columns = {"prediction": model.predict(X)}
    if hasattr(model, "predict_interval"):
        columns["low"], columns["high"] = model.predict_interval(X, kind="new")
    if hasattr(model, "predict_proba"):
        names = [f"p({label})" for label in model.classes_]
        columns |= dict(zip(names, model.predict_proba(X).T, strict=True))
    return columns


def _unused(name: str, taken: Any) -> str:
    while name in taken:
        name += "_"
    return name


@contextmanager
def _in_file(rows: pl.Series) -> Iterator[None]:
    """Name a bad cell by its row in the file, and pass on what another library refuses."""
    try:
        yield
    except CellError as error:
        raise InputError(error.at(f"row {rows[int(error.row)]:,}")) from error
    except ValueError as error:
        raise InputError(str(error)) from error
