from dataclasses import replace

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

import biasvar as bv
from biasvar.study.decompose.analysis import analysis_of
from biasvar.study.decompose.learning_curve import learning_curve_of
from biasvar.study.decompose.twin import Twin
from biasvar.study.losses.choice import as_loss
from biasvar.study.noise.floor import floor_for
from biasvar.study.resampling.levels import try_model
from biasvar.study.resampling.plan import plan_refits
from biasvar.study.resampling.setting import prepare

RNG = np.random.default_rng(0)
X = RNG.normal(size=(400, 10))
Y = X[:, 0] + RNG.normal(size=400)


def counted(kind, setting, budget):
    """Return the analysis, its curve, and the rows fitted as a multiple of the table's."""
    rows = []

    class Counting(kind):
        def fit(self, X, y):
            rows.append(len(y))
            return super().fit(X, y)

    model, plan = Counting(), plan_refits(setting := replace(setting, budget=budget))
    trials, floor = try_model(model, setting, plan), floor_for(setting, 1.0)
    analysis = analysis_of(model, setting, plan, floor, Twin(setting, None), trials)
    curve = learning_curve_of(analysis)
    return analysis, curve, sum(rows) / len(setting.sample)


# The fit to all rows costs 1. In a round, k folds and their halves cost k - 1 each, a size of
# slices costs 1, and the twin 3 × (1 + 1.5 (k - 1) / k). Its larger sizes cost G + √G.
# Under 9, thirds of the table stand for the halves, and cost 1.
@pytest.mark.parametrize(
    ("budget", "cost", "rounds", "folds", "sizes"),
    [
        (np.inf, 41 + 14.1 + 8 + 8**0.5, 2, 10, 5),
        (60, 21 + 7.05 + 8 + 8**0.5, 1, 10, 5),
        (24, 11 + 6.6 + 4 + 2, 1, 5, 5),
        (18, 11 + 6.6, 1, 5, 5),
        (12, 11, 1, 5, 5),
        (9, 9, 1, 4, 5),
        (6, 6, 1, 4, 4),
        (5, 5, 1, 4, 3),
    ],
)
def test_a_plan_cut_to_a_budget_still_splits_the_error(budget, cost, rounds, folds, sizes):
    setting = prepare(X, Y, as_loss("squared"), n_jobs=1)
    analysis, curve, fitted = counted(bv.LeastSquares, setting, budget)
    plan, found, variance = analysis.plan, analysis.result, 11 / 389  # σ²p / (n - p), near enough
    assert [fitted, plan.cost()] == pytest.approx([cost, cost], abs=0.01)
    assert (len(plan.folds), len(plan.folds[0]), len(plan.sizes)) == (rounds, folds, sizes)
    assert found.variance.low < variance < found.variance.high < 4 * variance
    assert found.risk.low < 1 + variance < found.risk.high
    assert curve.forecast(4000).value <= found.risk.value


@pytest.mark.parametrize("rows", [501, 1000, 4000, 12_000])
def test_past_500_rows_a_study_costs_at_most_30_fits(rows):
    x = np.random.default_rng(0).normal(size=rows)
    assert plan_refits(prepare(x, x + np.arange(rows) % 2, as_loss("squared"))).cost() <= 30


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
    analysis, _, fitted = counted(DecisionTreeClassifier, setting, 20)
    assert fitted == pytest.approx(analysis.plan.cost(), rel=0.02)
    assert fitted <= analysis.plan.cost() + 0.01 <= 20


def test_finer_folds_at_a_peak_wait_for_room_in_the_budget():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(60, 52)), rng.normal(size=60), as_loss("squared")
    usual = plan_refits(prepare(*table)).cost()
    for budget, validated in [(usual + 50, 58.5), (usual + 48, 54)]:
        analysis, _, fitted = counted(bv.LeastSquares, prepare(*table, n_jobs=1), budget)
        assert analysis.trials.validation_rows == pytest.approx(validated, abs=0.5)
        assert fitted <= budget


def test_too_small_a_budget_is_refused():
    with pytest.raises(bv.InputError, match=r"budget=4 is too few fits\. Allow 5\."):
        plan_refits(prepare(X, Y, as_loss("squared"), budget=4))
