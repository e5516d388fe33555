"""`biasvar fit`: a model's coefficient table, and its predictions for another file."""

from pathlib import Path
from typing import Annotated

from biasvar.cli.shared import options
from biasvar.cli.shared.paths import open_folder
from biasvar.errors import InputError


def fit(
    file: options.File,
    *,
    target: options.TargetColumn,
    features: options.FeatureColumns = None,
    model: options.Model = None,
    formula: Annotated[
        str | None, options.option("TERMS", 'The terms, such as "area + I(area**2) + log(age)".')
    ] = None,
    cov: Annotated[
        str | None,
        options.option("KIND", "Errors: classical, serial, HC3 or HAC. Default: chosen."),
    ] = None,
    predict: Annotated[Path | None, options.option("FILE", "Rows to predict; needs --out.")] = None,
    out: Annotated[
        Path | None, options.option("FILE", "Where to write those rows with their predictions.")
    ] = None,
    scheduler: options.Scheduler = None,
    reading: options.Reading,
) -> options.Answer:
    """Fit a model and print its coefficients. Rows with a missing cell are left out.

    FILE may be a folder of Parquet files, of any size; a linear model is then fitted by Dask.

    \b
    Examples:
      biasvar fit houses.csv --target price --features area,age
      biasvar fit houses.csv --target price --formula "area + I(area**2) + town" --cov HC3
      biasvar fit houses.csv --target price --model lasso --predict new.csv --out prices.csv
      biasvar fit visits.xlsx --target relapse --json
    """
    if (predict is None) != (out is None):
        raise InputError("--predict FILE and --out FILE go together. Give both.")
    if formula is not None and features is not None:
        raise InputError("--formula names its own columns. Leave out --features.")
    from biasvar.cli.shared.dataset import load_dataset, load_new_rows
    from biasvar.tables.write import write_table

    if (folder := open_folder(file, reading)) is None and scheduler is not None:
        raise InputError("A single file is fitted in memory. Give a folder, or no --scheduler.")
    table = folder.table if folder else reading.open(file)
    table.find(target)  # a slip is told without waiting for the models to load
    from biasvar.cli.shared import fitting
    from biasvar.cli.shared.predictions import with_predictions

    columns: str | list[str] | None = features
    if formula is not None:
        formula, columns = fitting.read_formula(formula, table, target)
    if folder:
        data, fitted = folder.fit(model, formula, target, columns, cov)
    else:
        data = load_dataset(table, target, columns, complete=True)
        fitted = fitting.fit_file(model, formula, data, cov, must_explain=predict is None)
    _ = fitted.summary  # a wrong --cov is refused before any file is written
    notes = list(data.notes)
    if predict is not None and out is not None:
        new_table, X_new, _, more = load_new_rows(reading, predict, data, with_target=False)
        notes += more
        written = with_predictions(fitted.model, data, new_table, X_new, notes)
        write_table(written, out)
        notes.append(f"Wrote {written.height:,} rows to {out}.")
    return fitted, notes
