import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

import biasvar as bv


def kinds(dx):
    return {finding.kind for finding in dx.findings}


def test_a_line_on_a_parabola_is_bias_and_is_told_what_helps(table, floor):
    dx = bv.diagnose(bv.LeastSquares(), *table, noise=floor)
    assert dx.verdict == "bias"
    assert dx.shift is None
    assert dx.remedies[0].gain.low < 16 / 45 < dx.remedies[0].gain.high
    assert dx.forecast(6000).value > 0.97 * dx.risk.value
    assert dx.rows_for(0.3) is None
    assert not kinds(dx)
    # The line misses by (x − 2)²/2 − 2/3, which is most at the ends.
    along = [region.bias2 for region in dx.profiles[0].regions]
    assert min(along[0], along[-1]) > max(along[1:-1])


def test_the_right_model_on_a_weak_signal_is_noise():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((500, 3))
    dx = bv.diagnose(LinearRegression(), X, 0.1 * X[:, 0] + rng.standard_normal(500))
    assert dx.verdict == "noise"
    assert kinds(dx) == {"constant"}
    assert not dx.remedies


def test_a_forest_near_the_floor_is_not_called_overfit_for_its_training_error(table, floor):
    forest = ensemble.RandomForestRegressor(8, min_samples_leaf=12)
    assert bv.diagnose(forest, *table, noise=floor, remedy_seconds=0).verdict == "noise"


def test_one_neighbour_is_variance_that_more_rows_do_not_cure(table, floor):
    dx = bv.diagnose(KNeighborsRegressor(1), *table, noise=floor)
    assert dx.verdict == "variance"
    assert dx.remedies[0].share.low > 0.2
    assert dx.forecast(6000).low < 0.5 < dx.forecast(6000).high


def test_the_forecast_follows_least_squares_formula():
    rng = np.random.default_rng(1)
    X = rng.standard_normal((400, 60))
    curve = bv.learning_curve(bv.LeastSquares(), X, X[:, 0] + rng.standard_normal(400), noise=1)
    change = curve.change(1600)
    assert change.low < (1 + 61 / 1538) / (1 + 61 / 338) - 1 < change.high < -0.04
    assert curve.forecast(400) == curve.risks[-1]
    assert curve.forecast(curve.rows_for(1.12)).value == pytest.approx(1.12, abs=1e-3)


def test_remedies_work_on_text_columns(demo_data):
    X = pd.read_csv(demo_data / "penguins.csv").dropna()
    dx = bv.diagnose(bv.LeastSquares(), X[["island", "sex"]], X["body_mass_g"], noise=0)
    assert "gradient-boosted trees" in [remedy.description for remedy in dx.remedies]


def test_findings_name_a_leak_copies_and_order():
    rng = np.random.default_rng(2)
    y = np.cumsum(rng.standard_normal(300))
    X = pd.DataFrame({"a": rng.normal(size=300), "receipt": np.exp(y / 9)})
    leaky = bv.diagnose(bv.LeastSquares(), X, y, noise=0, remedy_seconds=0)
    assert '"receipt"' in next(f.text for f in leaky.findings if f.kind == "giveaway")
    assert "ordered" in kinds(leaky)
    rows = rng.permutation(np.append(np.arange(300), np.arange(50)))
    copied = bv.diagnose(bv.LeastSquares(), X[["a"]].iloc[rows], y[rows], noise=0, remedy_seconds=0)
    assert kinds(copied) == {"copies", "constant"}


@pytest.fixture(scope="module")
def concrete(demo_data):
    X = pd.read_csv(demo_data / "concrete.csv")
    y = X.pop("compressive_strength")
    return X, y, bv.noise_floor(X, y)


@pytest.mark.parametrize(
    ("model", "verdict"), [(bv.LeastSquares(), "bias"), (DecisionTreeRegressor(), "variance")]
)
def test_concrete(concrete, model, verdict):
    X, y, floor = concrete
    assert bv.diagnose(model, X, y, noise=floor, remedy_seconds=0).verdict == verdict


def test_the_complexity_curve_finds_the_degree(table, floor):
    model = bv.LeastSquares(bv.Polynomial())
    curve = bv.complexity_curve(model, *table, "basis__degree", [5, 3, 2, 1], noise=floor)
    assert curve.simplest == 2
    assert curve.differences[-1].low < 16 / 45 < curve.differences[-1].high
    with pytest.raises(bv.InputError, match='Did you mean "basis__degree"'):
        bv.complexity_curve(model, *table, "basis_degree", [1])


def test_paired_differences_are_sharper_than_either_risk(table, floor):
    models = {degree: bv.LeastSquares(bv.Polynomial(degree)) for degree in (2, 3)}
    contest = bv.compare(models, *table, noise=floor)
    gap, risk = max(contest.differences.values(), key=float), contest["2"].risk
    assert gap.high - gap.low < (risk.high - risk.low) / 4
    assert contest[contest.best] == bv.decompose(models[int(contest.best)], *table, noise=floor)
