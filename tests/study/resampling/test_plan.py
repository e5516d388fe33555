import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

import biasvar as bv
from biasvar.study.decompose.analysis import analysis_of
from biasvar.study.decompose.learning_curve import learning_curve_of
from biasvar.study.losses.choice import as_loss
from biasvar.study.noise.floor import floor_for
from biasvar.study.resampling.levels import try_model
from biasvar.study.resampling.plan import plan_refits
from biasvar.study.resampling.setting import prepare

RNG = np.random.default_rng(0)
X = RNG.normal(size=(400, 10))
Y = X[:, 0] + RNG.normal(size=400)


def counted(kind, setting, budget):
    """Return the plan, the trials, and the rows that were fitted as a multiple of the table's."""
    rows = []

    class Counting(kind):
        def fit(self, X, y):
            rows.append(len(y))
            return super().fit(X, y)

    plan = plan_refits(setting, budget)
    trials = try_model(Counting(), setting, plan)
    return plan, trials, sum(rows) / len(setting.sample)


# The fit to all rows costs 1. In a round, k folds and their halves cost k - 1 each, and a size of
# slices costs 1.
@pytest.mark.parametrize(
    ("budget", "cost", "rounds", "folds", "sizes"),
    [
        (np.inf, 61, 3, 10, 5),
        (60, 41, 2, 10, 5),
        (21, 21, 1, 10, 5),
        (12, 11, 1, 5, 5),
        (6, 6, 1, 3, 4),
        (5, 5, 1, 3, 3),
    ],
)
def test_a_plan_cut_to_a_budget_still_splits_the_error(budget, cost, rounds, folds, sizes):
    setting = prepare(X, Y, as_loss("squared"), n_jobs=1)
    plan, trials, fitted = counted(bv.LeastSquares, setting, budget)
    assert fitted == plan.cost() == cost
    assert (len(plan.folds), len(plan.folds[0]), len(plan.sizes)) == (rounds, folds, sizes)
    analysis = analysis_of(bv.LeastSquares(), setting, plan, floor_for(setting, 1.0), trials)
    found, variance = analysis.result, 11 / 389  # σ²p / (n - p), near enough
    assert found.variance.low < variance < found.variance.high < 4 * variance
    assert found.risk.low < 1 + variance < found.risk.high
    assert learning_curve_of(analysis).forecast(4000).value <= found.risk.value


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"groups": np.arange(400) % 7},
        {"time": np.arange(400), "gap": 2},
        {"time": np.arange(400) // 8, "groups": np.arange(400) % 8},
    ],
    ids=["rows", "groups", "time", "panel"],
)
def test_the_cost_is_the_rows_fitted_however_they_are_split(options):
    setting = prepare(X, Y > 0, as_loss("zero_one"), n_jobs=1, **options)
    plan, _, fitted = counted(DecisionTreeClassifier, setting, 12)
    assert fitted == plan.cost() <= 12


def test_finer_folds_at_a_peak_wait_for_room_in_the_budget():
    setting = prepare(RNG.normal(size=(60, 52)), Y[:60], as_loss("squared"), n_jobs=1)
    for budget, cost in [(110, 61 + 49), (109, 61)]:
        _, trials, fitted = counted(bv.LeastSquares, setting, budget)
        assert trials.peaked
        assert fitted == cost


def test_too_small_a_budget_is_refused():
    with pytest.raises(bv.InputError, match=r"4 fits are too few\. Allow 5\."):
        plan_refits(prepare(X, Y, as_loss("squared")), 4)
