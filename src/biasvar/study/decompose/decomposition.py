"""Split a model's error on one table into noise, bias² and variance."""

from typing import Any, Unpack

from biasvar.study.decompose.analysis import Decomposition, analyse
from biasvar.study.decompose.drawn import draw
from biasvar.study.inference.estimate import Estimate
from biasvar.study.losses.choice import loss_for
from biasvar.study.losses.loss import Loss
from biasvar.study.noise.floor import check_noise
from biasvar.study.resampling.setting import Options, prepare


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
        loss: "squared" for regressors; "brier", "log" or "zero_one" for classifiers; or a `Loss`.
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
    chosen = loss_for([model], loss)
    drawn = draw(X, y, options)
    setting = prepare(drawn.X, drawn.y, chosen, **options)
    return drawn.restate(model, analyse([model], setting, noise)[0]).result
