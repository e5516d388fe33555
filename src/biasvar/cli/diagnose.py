"""`biasvar diagnose`: the split of one model's error on one file."""

import math
from pathlib import Path
from typing import Annotated

from biasvar.cli.shared import options
from biasvar.cli.shared.paths import open_folder


def diagnose(
    file: options.File,
    *,
    target: options.TargetColumn,
    features: options.FeatureColumns = None,
    model: options.Model = None,
    loss: options.LossName = None,
    time: options.Time = None,
    gap: options.Gap = None,
    groups: options.Groups = None,
    sample_weight: options.Weights = None,
    deployed: Annotated[
        Path | None, options.option("FILE", "Rows met in use, with or without the target.")
    ] = None,
    noise: options.KnownNoise = None,
    remedy_seconds: Annotated[
        float, options.option("S", "Start no remedy after this long; 0 tries none.", min=0)
    ] = math.inf,
    judging: options.Judging,
    running: options.Running,
    reading: options.Reading,
) -> options.Answer:
    """Split a model's error into noise, bias², variance and shift.

    \b
    Examples:
      biasvar diagnose houses.csv --target price
      biasvar diagnose houses.csv --target price --features area,age --model poly:degree=3
      biasvar diagnose houses.csv --target price --report houses.html
      biasvar diagnose visits.xlsx --target relapse --model forest --groups patient
      biasvar diagnose loans.csv --target default --scoring roc_auc --budget 10
      biasvar diagnose sales.csv --target units --time date --json
      biasvar diagnose train.csv --target price --deployed this_year.csv
      biasvar diagnose parquet_folder/ --target price --scheduler tcp://127.0.0.1:8786
    """
    from biasvar.cli.shared.dataset import load_dataset, load_new_rows

    drawn, roles = None, {"time": time, "groups": groups, "sample_weight": sample_weight}
    if folder := open_folder(file, reading):
        data, drawn = folder.draw(target, features, running.seed, **roles)
    else:
        data = load_dataset(reading.open(file), target, features, complete=False, **roles)
    tables, notes, new_rows = [data.X.select(data.features)], data.notes, None
    if deployed is not None:
        _, X_new, y_new, more = load_new_rows(reading, deployed, data, with_target=True)
        tables, notes, new_rows = [*tables, X_new], notes + more, (X_new, y_new)

    # Only now, so that a slip in a file or a column's name is told without waiting for this.
    from biasvar.cli.shared.remedies import with_specs
    from biasvar.cli.shared.specs import build_model
    from biasvar.study.diagnosis import diagnosis_of

    result = diagnosis_of(
        build_model(model, tables, data.y, loss),
        drawn or data.X,
        data.y,
        with_specs(model, tables, data.y, loss),
        loss=loss,
        gap=gap,
        deployed=new_rows,
        noise=noise,
        remedy_seconds=remedy_seconds,
        **data.roles,
        **judging.keywords(),
        **running.keywords,
    )
    return result, notes
