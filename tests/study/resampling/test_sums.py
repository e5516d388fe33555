import numpy as np
import pandas as pd
import pytest

import biasvar as bv
from biasvar.study.losses.choice import as_loss
from biasvar.study.resampling.levels import try_model
from biasvar.study.resampling.plan import plan_refits
from biasvar.study.resampling.setting import prepare
from biasvar.study.resampling.sums import trials_in_memory

RNG = np.random.default_rng(0)
X = RNG.standard_normal((6000, 2)) * [1e-3, 1e3] + [0, 1.7e9]
Y = np.sin(1e3 * X[:, 0]) + RNG.standard_normal(6000)
FRAME = pd.DataFrame({"x": X[:, 0], "shop": RNG.choice(list("abc"), 6000)})


def planned(inputs):
    setting = prepare(inputs, Y, as_loss("squared"), n_jobs=1)
    return setting, plan_refits(setting)


@pytest.mark.parametrize(
    ("model", "inputs"),
    [
        (bv.LeastSquares(), X),
        (bv.LeastSquares(), FRAME),
        (bv.LeastSquares(bv.Polynomial(5)), X),
        (bv.LeastSquares(bv.Polynomial(2)), FRAME),
        (bv.Ridge(300.0), X),
        (bv.Ridge(300.0), FRAME),
        (bv.Ridge(0.01, standardize=False), X),
    ],
)
def test_the_shortcut_equals_plain_refits_on_the_same_splits(model, inputs):
    setting, plan = planned(inputs)
    fast = trials_in_memory([model, bv.LeastSquares(bv.Polynomial(7))], setting, plan)[0]
    plain = try_model(model, setting, plan)

    def numbers(trials):
        measures = [trials.validation, trials.train_error]
        measures += [m for level in trials.levels for m in (level.risk, level.variance)]
        others = [[level.rows, level.spread] for level in trials.levels]
        return np.ravel([[m.value, m.error] for m in measures] + others)

    np.testing.assert_allclose(numbers(fast), numbers(plain), rtol=1e-6)
    for name, values in vars(plain.by_row()).items():
        values = values[:1] if name == "smaller" else values  # sums keep only the largest
        np.testing.assert_allclose(getattr(fast.by_row(), name), values, atol=1e-7)


@pytest.mark.parametrize(
    ("model", "inputs"),
    [
        (bv.Ridge(), X),
        (bv.LeastSquares(bv.Spline(5)), X),
        (bv.LeastSquares(), X[:, [0, 0]]),
        (bv.LeastSquares(), FRAME.assign(shop=["rare"] + ["a"] * 5999)),
    ],
)
def test_whatever_is_fitted_from_the_rows_or_aliased_is_really_refitted(model, inputs):
    setting, plan = planned(inputs)
    assert trials_in_memory([model], setting, plan) == [None]
