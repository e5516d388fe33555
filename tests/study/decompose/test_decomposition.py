import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.compose import ColumnTransformer
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeRegressor

import biasvar as bv

TERMS = ("noise", "bias2", "variance")


def covers(estimate, truth):
    return estimate.low <= truth <= estimate.high


def test_a_line_on_a_parabola_has_the_textbook_terms(table, floor):
    d = bv.decompose(bv.LeastSquares(), *table, noise=floor)
    assert covers(d.bias2, 16 / 45)
    assert covers(d.noise, 0.25)
    assert d.variance.value < 0.01
    assert d.bias2.high - d.bias2.low < 0.25


def test_one_neighbour_has_the_noise_as_its_variance(table, floor):
    d = bv.decompose(KNeighborsRegressor(1), *table, noise=floor)
    assert d.variance.value == pytest.approx(0.25, rel=0.25)
    assert d.train_error.value == 0


def test_least_squares_variance_is_noise_times_p_over_n():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((300, 30))
    d = bv.decompose(bv.LeastSquares(), X, X[:, 0] + rng.standard_normal(300), noise=1)
    assert covers(d.variance, 31 / (300 - 32))


def test_a_model_that_blows_up_on_half_the_rows_is_still_judged_on_all():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, 88))
    d = bv.decompose(bv.LeastSquares(), X, X[:, 0] + rng.standard_normal(200), noise=1)
    assert covers(d.variance, 89 / (200 - 90))
    assert d.variance.value == pytest.approx(89 / (200 - 90), rel=0.5)


@pytest.mark.parametrize("shape", [np.asarray, pd.DataFrame, pl.DataFrame, list])
def test_the_right_model_has_no_bias_however_y_is_held(shape):
    rng = np.random.default_rng(24)
    x = rng.standard_normal(200)
    y = 3 * x + rng.standard_normal(200)
    d = bv.decompose(LinearRegression(), x[:, None], shape(y))
    assert d.bias2.value < 0.08
    assert covers(d.noise, 1)


def test_warm_start_leaks_nothing_and_the_model_is_untouched(table):
    X, y = (part[:100] for part in table)
    warm = RandomForestRegressor(3, warm_start=True)
    d = bv.decompose(warm, X, y, noise=0.1)
    assert d.variance == bv.decompose(RandomForestRegressor(3), X, y, noise=0.1).variance
    assert d.variance.value > 0.05
    assert not hasattr(warm, "estimators_")
    assert warm.random_state is None


def test_no_copies_reach_a_models_inner_cross_validation():
    rng = np.random.default_rng(28)
    X, y = rng.standard_normal((400, 2)), rng.standard_normal(400)
    search = GridSearchCV(KNeighborsRegressor(), {"n_neighbors": [1, 25]}, cv=3)
    assert bv.decompose(search, X, y, noise=1).variance.value < 0.1


@settings(max_examples=12)
@given(
    seed=st.integers(0, 99),
    rows=st.integers(30, 80),
    noise=st.floats(0, 5),
    model=st.sampled_from(
        [bv.LeastSquares(bv.Polynomial(6)), DecisionTreeRegressor(), DummyRegressor()]
    ),
)
def test_terms_add_up_and_none_is_negative(seed, rows, noise, model):
    rng = np.random.default_rng(seed)
    X = rng.standard_t(3, (rows, 1))
    d = bv.decompose(model, X, np.sin(X[:, 0]) + rng.standard_t(2, rows), noise=noise)
    assert sum(getattr(d, term).value for term in TERMS) == pytest.approx(d.risk.value)
    for term in (*TERMS, "risk", "train_error"):
        estimate = getattr(d, term)
        assert 0 <= estimate.low <= estimate.value <= estimate.high


def test_a_seed_gives_the_same_numbers_at_any_n_jobs(table):
    X, y = (part[:120] for part in table)
    model = DecisionTreeRegressor(splitter="random")
    one, two = (bv.diagnose(model, X, y, n_jobs=jobs, random_state=3) for jobs in (1, 2))
    assert one.to_dict() == two.to_dict()
    assert bv.decompose(model, X, y, noise=0.1, random_state=4).variance != one.variance


def test_the_split_does_not_depend_on_units_origin_or_row_order(table):
    X, y = (part[:150] for part in table)
    order = np.random.default_rng(0).permutation(150)
    plain = bv.decompose(bv.LeastSquares(), X, y)
    moved = bv.decompose(bv.LeastSquares(), 1e3 * X[order] + 1e6, 1e-6 * y[order] + 1)
    assert moved.variance.value == pytest.approx(1e-12 * plain.variance.value, rel=1e-5, abs=0)
    assert moved.noise.value == pytest.approx(1e-12 * plain.noise.value, rel=0.05, abs=0)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_reach_a_pipeline_as_frames(frame):
    rng = np.random.default_rng(0)
    shop = rng.choice(["a", "b", "c"], 150)
    X = frame({"shop": shop, "x": rng.uniform(size=150)})
    by_name = ColumnTransformer([("shop", OneHotEncoder(handle_unknown="ignore"), ["shop"])])
    y = 3.0 * (shop == "b") + rng.standard_normal(150)
    d = bv.decompose(make_pipeline(by_name, LinearRegression()), X, y, noise=1)
    assert d.risk.value < 1.4
    assert d.features == ("shop", "x")


def test_copied_rows_do_not_flatter_a_model_that_recalls(table):
    X, y = (np.concatenate([part[:200]] * 2) for part in table)
    assert covers(bv.decompose(KNeighborsRegressor(1), X, y, noise=0.25).risk, 0.5)


def test_natural_repeats_are_not_copies():
    rng = np.random.default_rng(0)
    x = rng.integers(4, size=400)
    y = rng.poisson(1 + x)
    d = bv.decompose(DecisionTreeRegressor(), x[:, None], y)
    assert covers(d.noise, 2.5)
    assert d.variance.value < 0.1


def test_a_noise_that_the_model_beats_is_lowered_and_said_to_be(table):
    d = bv.decompose(bv.LeastSquares(bv.Polynomial(2)), *table, noise=5.0)
    assert covers(d.risk, 0.25)
    assert "lowered" in d.notes[0]


def test_an_exact_model_has_no_error():
    X = np.random.default_rng(0).uniform(size=(80, 2))
    dx = bv.diagnose(bv.LeastSquares(), X, X @ [1, 2])
    assert dx.risk.high < 1e-20
    assert dx.verdict == "noise"


def test_results_are_plain_data(table, floor):
    dx = bv.diagnose(bv.LeastSquares(), *table, noise=floor)
    content = json.loads(json.dumps(dx.to_dict(), allow_nan=False))
    assert (content["format"], content["rows"], content["verdict"]) == (1, 600, "bias")
    assert content["bias2"] == dx.bias2.to_dict()
    assert pickle.loads(pickle.dumps(dx)).forecast(5000) == dx.forecast(5000)


@pytest.mark.parametrize(("rows", "columns"), [(50, 45), (200, 130), (200, 175)])
def test_overfitting_past_the_interpolation_peak_is_variance(rows, columns):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, columns))
    y = X[:, 0] + rng.standard_normal(rows)
    dx = bv.diagnose(LinearRegression(), X, y, noise=1, remedy_seconds=0)
    assert dx.verdict in ("variance", "unclear")
    assert dx.variance.value > 3 * dx.bias2.value
    assert covers(dx.risk, (rows - 1) / (rows - columns - 2))
    assert dx.forecast(10 * rows).value < 0.6 * dx.risk.value


def test_copies_are_found_among_rounded_inputs_and_counts():
    rng = np.random.default_rng(0)
    X, y = rng.integers(50, size=(200, 6)), rng.poisson(2, 200)
    d = bv.decompose(DecisionTreeRegressor(), np.vstack([X, X]), np.append(y, y), noise=2)
    assert covers(d.risk, 4)
    assert not d.notes


def test_a_lookup_table_that_repeats_by_chance_is_learnt():
    rng = np.random.default_rng(0)
    X, values = rng.integers(8, size=(1500, 2)), rng.normal(size=(8, 8))
    assert bv.decompose(DecisionTreeRegressor(), X, values[tuple(X.T)], noise=0).risk.value < 0.01


def test_a_panels_interval_allows_for_its_groups():
    rng = np.random.default_rng(0)
    group, time = np.divmod(np.arange(1200), 40)
    x = rng.normal(size=1200)
    y = x + rng.normal(size=30)[group] + 0.5 * rng.normal(size=1200)
    both = bv.decompose(bv.LeastSquares(), x, y, groups=group, time=time, noise=0).risk
    grouped = bv.decompose(bv.LeastSquares(), x, y, groups=group, noise=0).risk
    assert both.high - both.low > 0.9 * (grouped.high - grouped.low)


def test_one_dominant_group_is_not_judged_as_if_trained_on_all():
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.normal(size=(1000, 20)))
    y, X[20] = X[0] + rng.normal(size=1000), np.maximum(np.arange(1000) // 10 - 89, 0)
    assert covers(bv.decompose(bv.LeastSquares(), X, y, groups=20, noise=1).risk, 1.02)
