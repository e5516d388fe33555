"""`biasvar simulate`: the split under a truth that the user writes down."""

import math
from typing import Annotated, Any

import typer

from biasvar.cli.shared import options
from biasvar.errors import InputError

_MOST_CELLS = 10**8


def simulate(
    *,
    truth: Annotated[
        str, options.option("FORMULA", "The true mean of y, in x; or in x0, x1, ... for several.")
    ],
    ends: Annotated[
        tuple[float, float],
        typer.Option("--range", metavar="LOW HIGH", help="Each input is uniform between these."),
    ] = (0, 1),
    noise_sd: Annotated[
        str | None, options.option("SD", "The noise's standard deviation: a number or a formula.")
    ] = None,
    noise: Annotated[
        str, options.option("SHAPE", "gaussian (the default), laplace, t:5, gamma or poisson.")
    ] = "gaussian",
    classes: Annotated[
        bool, typer.Option("--classes", help="y is 0 or 1, and --truth is the chance of a 1.")
    ] = False,
    n: Annotated[
        int, typer.Option("--n", metavar="N", help="Rows in each training set.", min=2)
    ] = 100,
    model: options.Models = None,
    sweep: options.Sweep = None,
    loss: options.LossName = None,
    rounds: Annotated[
        int | None, options.option("N", "Training sets to draw. Default: 100 to 4,000, by cost.")
    ] = None,
    running: options.Running,
) -> options.Answer:
    """Split a model's error under a known truth, from many training sets.

    \b
    Examples:
      biasvar simulate --truth "0.5*x**2 - x" --range 0 4 --noise-sd 0.5 --n 20 --model poly
      biasvar simulate --truth "sin(6*x)" --noise-sd 0.3 --model poly --sweep degree=1..9
      biasvar simulate --truth "x0*x1" --range -1 1 --noise-sd 0.1 --model linear --model knn
      biasvar simulate --truth "sigmoid(3*x)" --range -2 2 --classes --report classes.html
    """
    from biasvar.cli.shared.expression import Expression

    if not 0 < ends[1] - ends[0] < math.inf:
        raise InputError("--range needs two finite numbers, the lower first, as in --range 0 4.")
    if classes == (noise_sd is not None or noise.lower() == "poisson"):
        raise InputError(
            "Give either --noise-sd (it may be 0), or --classes if --truth is the chance of a 1."
        )
    mean = Expression.read(truth, "--truth")
    sd = None if noise_sd is None else Expression.read(noise_sd, "--noise-sd")
    used = mean.columns | (sd.columns if sd else set()) or {0}
    if 0 not in used:
        raise InputError("The inputs are counted from x0. Write x0 and x1 for the first two.")

    import polars as pl
    from sklearn.base import is_classifier

    import biasvar
    from biasvar.cli.shared.contest import read_contest
    from biasvar.study.simulation.simulate import MOST_ROWS

    columns = max(used) + 1
    if n > (most := min(MOST_ROWS, _MOST_CELLS // columns)):
        raise InputError(
            f"A training set may have {MOST_ROWS:,} rows and {_MOST_CELLS:,} cells at most. "
            f"Lower --n to {most:,} or less."
        )

    like_y = pl.Series("y", [0, 1] if classes else [0.5])
    models, run = read_contest(model, sweep, [], like_y, loss)
    if any(is_classifier(each) != classes for each in models):
        raise InputError("A classifier needs --classes, and any other model --noise-sd.")

    def inputs(rng: Any, rows: int) -> Any:
        return rng.uniform(*ends, (rows, columns))

    known = biasvar.Truth(None if classes else mean, inputs, sd, mean if classes else None, noise)
    keywords = {"n": n, "loss": loss, "rounds": rounds, **running.keywords}
    if sweep is None and len(models) == 1:
        return biasvar.simulate(models[0], known, **keywords), []
    return run(known, **keywords), []
