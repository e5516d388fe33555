"""The fitting behind `biasvar fit`, apart from the command so that `--help` need not load it."""

import re
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from typing import Any

import polars as pl

import biasvar
from biasvar.cli.shared.dataset import Dataset
from biasvar.cli.shared.specs import build_model
from biasvar.errors import InputError
from biasvar.frames.table import CellError
from biasvar.models.linear.least_squares import LeastSquares
from biasvar.models.linear.logistic import SeparationWarning
from biasvar.models.linear.model import LinearModel
from biasvar.present.fit_table import FitTable
from biasvar.tables.labels import quoted
from biasvar.tables.table import FileTable


def read_formula(formula: str, table: FileTable, target: str) -> tuple[str, list[str]]:
    """Return a formula's right side, and the file's columns that it uses."""
    from biasvar.models.bases.formula import check_syntax, columns_named

    target = table.find(target)
    if sides := re.fullmatch(r"\s*`?([^~(`]*?)`?\s*~(.*)", formula, re.DOTALL):
        if sides[1] and table.find(sides[1]) != target:
            raise InputError(
                f"The formula predicts {quoted(sides[1])}, but --target is {quoted(target)}."
            )
        formula = sides[2].strip()
    check_syntax(formula)
    return formula, columns_named(formula, table.names, but=target)


def fit_file(
    spec: str | None, formula: str | None, data: Dataset, cov: str | None, must_explain: bool
) -> FitTable:
    model = model_to_fit(spec, formula, cov, data.y)
    if not isinstance(model, LinearModel):
        if must_explain or formula is not None:
            raise InputError(
                f"{spec} has no terms or coefficients. Use a linear model, or fit this one "
                "with --predict and --out and no --formula."
            )
        model = build_model(spec, [data.X], data.y)
    else:
        data = _by_date(data)
    with in_file(data.rows), quiet_separation():
        model.fit(data.X, data.y.to_numpy())
    return FitTable(model, data.y.name, cov, data.rows.to_numpy(), rows=len(data.y))


def _by_date(data: Dataset) -> Dataset:
    """Errors that depend on one another in time show only if the rows are in order of it."""
    for column in data.X.select(pl.selectors.date() | pl.selectors.datetime()):
        if column.is_unique().all():
            order = column.arg_sort()
            return replace(data, X=data.X[order], y=data.y[order], rows=data.rows[order])
    return data


def model_to_fit(spec: str | None, formula: str | None, cov: str | None, y: pl.Series) -> Any:
    model = build_model(spec, [], y)
    if cov is not None and not isinstance(model, LeastSquares):
        raise InputError("--cov applies only to least squares. Leave it out.")
    if formula is not None and isinstance(model, LinearModel):
        if model.basis is not None:
            raise InputError(f"--model {spec} and --formula both choose the terms. Give only one.")
        model.set_params(basis=biasvar.Formula(formula))
    return model


def quiet_separation() -> AbstractContextManager[None]:
    """The summary tells of separation, so a warning would tell it twice."""
    return warnings.catch_warnings(action="ignore", category=SeparationWarning)


@contextmanager
def in_file(rows: pl.Series) -> Iterator[None]:
    """Name a bad cell by its row in the file, and pass on what another library refuses."""
    try:
        yield
    except CellError as error:
        raise InputError(error.at(f"row {rows[int(error.row)]:,}")) from error
    except ValueError as error:
        raise InputError(str(error)) from error
