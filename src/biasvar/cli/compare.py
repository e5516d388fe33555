"""`biasvar compare`: several models on one file, or one model along a parameter."""

from biasvar.cli.shared import options
from biasvar.errors import InputError


def compare(
    file: options.File,
    *,
    target: options.TargetColumn,
    features: options.FeatureColumns = None,
    model: options.Models = None,
    sweep: options.Sweep = None,
    loss: options.LossName = None,
    time: options.Time = None,
    gap: options.Gap = None,
    groups: options.Groups = None,
    sample_weight: options.Weights = None,
    noise: options.KnownNoise = None,
    judging: options.Judging,
    running: options.Running,
    reading: options.Reading,
) -> options.Answer:
    """Compare models, or the values of one parameter, on the same splits.

    \b
    Examples:
      biasvar compare houses.csv --target price --model linear --model spline --model forest
      biasvar compare crash.csv --target acceleration --model poly --sweep degree=1..15
      biasvar compare visits.csv --target relapse --model knn --sweep k=1,5,25 --report knn.html
    """
    if sweep is None and len(set(model or ())) < 2:
        raise InputError(
            "Give two or more different --model, or one with a --sweep such as degree=1..15."
        )
    from biasvar.cli.shared.dataset import load_dataset

    roles = {"time": time, "groups": groups, "sample_weight": sample_weight}
    data = load_dataset(reading.open(file), target, features, complete=False, **roles)

    # Only now, so that a slip in a file or a column's name is told without waiting for this.
    from biasvar.cli.shared.contest import read_contest

    _, run = read_contest(model, sweep, [data.X.select(data.features)], data.y, loss)
    keywords = {"loss": loss, "gap": gap, "noise": noise, **data.roles, **running.keywords}
    return run(data.X, data.y, **keywords, **judging.keywords()), data.notes
