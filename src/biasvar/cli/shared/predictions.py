"""The file that `biasvar fit --predict` writes."""

from typing import Any

import polars as pl

from biasvar.cli.shared.dataset import Dataset
from biasvar.cli.shared.fitting import in_file
from biasvar.errors import InputError
from biasvar.frames.names import unused
from biasvar.tables.labels import is_labels, quoted
from biasvar.tables.table import FileTable


def with_predictions(
    model: Any, data: Dataset, table: FileTable, X: pl.DataFrame, notes: list[str]
) -> pl.DataFrame:
    """Return a file's own cells, then the predictions; those of incomplete rows are left empty."""
    complete = X.select(pl.all_horizontal(pl.all().is_not_null())).to_series()
    if not complete.any():
        raise InputError("Every row to predict lacks a feature. Fill them, or use fewer features.")
    if skipped := len(complete) - int(complete.sum()):
        notes.append(f"Left the prediction empty in {skipped:,} of the rows: a feature is missing.")
    X = X.filter(complete)
    for column in (column.cast(pl.String) for column in X if is_labels(column)):
        if len(new := column.filter(~column.is_in(data.X[column.name].unique().to_list()))):
            notes.append(
                f"{quoted(column.name)} has labels that the fit never saw, such as "
                f"{quoted(new[0])}, in {len(new):,} of the rows to predict."
            )
    with in_file(table.rows.filter(complete)):
        columns = _predictions(model, X)
    places = pl.select(pl.when(complete).then(complete.cum_sum().cast(pl.Int64) - 1)).to_series()
    result = table.cells if table.written is None else table.written
    for name, values in columns.items():
        series = pl.Series(unused(name, result.columns), values.tolist())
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
