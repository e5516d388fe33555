"""Split a model's error on one table into noise, bias² and variance."""

from typing import Any, Unpack

from biasvar.study.decompose.analysis import Decomposition, analyse
from biasvar.study.decompose.drawn import draw
from biasvar.study.inference.estimate import Estimate
from biasvar.study.losses.loss import Loss
from biasvar.study.noise.floor import check_noise
from biasvar.study.resampling.opening import open_study
from biasvar.study.resampling.setting import Options


def decompose(
    model: Any,
    X: Any,
    y: Any,
    *,
    loss: str | Loss | None = None,
    noise: Estimate | float | None = None,
    **options: Unpack[Options],
) -> Decomposition:
    """Estimate how much of a scikit-learn model's error is noise, bias² and variance.

    Clones of the model are refitted on parts of the table; the arguments are never changed.

    Args:
        loss: For regressors "squared", "absolute", "quantile:0.9", "poisson", "gamma" or
            "tweedie:1.5"; by default the one that the model minimises. For classifiers "brier",
            "log", "zero_one" or "cost:fp=1,fn=5". Or a `Loss`.
        scoring: A scikit-learn scoring name or scorer, to report beside the loss.
        sample_weight: Values or a column's name. They weigh the loss, and go to `fit`.
        fit_params: They go to `fit`. Those with a value for each row are cut with the rows.
        budget: The most fits to make, counted in rows: two fits to half of the table are one.
        tune_once: Run a search once, on all rows, and hold its choice in every refit.
        noise: A known noise level in the loss's units, or a result of `noise_floor`.
        groups: Values or a column's name. Rows of one group are never on both sides of a split.
        time: Values or a column's name. Splits are then blocks of time.
        gap: The timestamps (or a timedelta) left out on each side of a tested block. By default,
            as many as the target stays correlated with itself.
        n_jobs: Workers. By default every core, once the work is long enough to gain from it.
        random_state: The seed. One seed gives the same numbers at any `n_jobs`.
        progress: Whether to show a bar. By default, for long work in a terminal or notebook.
    """
    check_noise(noise)
    drawn = draw(X, y, options)
    opened = open_study([model], drawn.X, drawn.y, loss, options)
    return drawn.restate(analyse(opened.models, opened.setting, noise, bool(drawn.whole))[0]).result
