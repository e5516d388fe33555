import json
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reference import linear as plain
from scipy import stats
from threadpoolctl import threadpool_limits

import biasvar as bv


def draw(seed, rows=40, columns=3):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 1))
    return X, 1 + X @ np.arange(1, columns + 1) + rng.normal(size=rows), rng.uniform(0.5, 2, rows)


def test_money_beside_a_rate():
    rng = np.random.default_rng(1)
    a, b = rng.uniform(0, 1e6, 200), rng.uniform(0, 0.1, 200)
    y = 1e-6 * a + 50 * b + 0.1 * rng.normal(size=200)
    assert bv.LeastSquares().fit(np.c_[a, b], y).coef_[1] == pytest.approx(49.8037, abs=5e-5)


@pytest.mark.parametrize("basis", [bv.Polynomial(3), bv.Formula("x + I(x**2) + I(x**3)")])
def test_a_cubic_in_years(basis):
    x = np.arange(1980, 2025)[:, None]
    u = (x[:, 0] - 2002) / 22
    y = u**3 - u + 0.05 * np.random.default_rng(2).normal(size=45)
    residuals = y - bv.LeastSquares(basis).fit(x, y).predict(x)
    assert np.sqrt(np.mean(residuals**2)) == pytest.approx(0.04726, abs=5e-6)


def test_a_slope_in_milliseconds():
    i = np.arange(100)
    y = 5 + 0.1 * i + 0.1 * np.random.default_rng(3).normal(size=100)
    model = bv.LeastSquares().fit(1.7e12 + 6e4 * i[:, None], y)
    assert model.coef_[0] == pytest.approx(1.66549e-6, rel=5e-6)


@pytest.mark.parametrize("basis", [bv.Polynomial(2), bv.Formula("x + I(x**2)")])
def test_the_square_of_an_int32_does_not_overflow(basis):
    x = 1000 * np.arange(100, dtype=np.int32)
    y = (x / 1e5) ** 2 + 0.01 * np.random.default_rng(5).normal(size=100)
    model = bv.LeastSquares(basis).fit(pd.DataFrame({"x": x}), y)
    assert model.coef_[1] == pytest.approx(9.9127e-11, rel=1e-5)


@pytest.mark.parametrize("rows", [3000, 90_000])
def test_all_three_dummies_give_the_group_means(rows):
    g = np.arange(rows) % 3
    y = g + 0.1 * np.random.default_rng(7).normal(size=rows)
    model = bv.LeastSquares().fit(np.eye(3)[g], y)
    assert model.aliased_ == ["x2"]
    assert_allclose(model.predict(np.eye(3)), [y[g == k].mean() for k in range(3)], atol=1e-13)
    assert np.isnan(model.summary().p_value).tolist() == [False, False, False, True]
    assert "x2" in str(model.summary()).splitlines()[-1]
    low, high = model.predict_interval([[0, 1, 0], [1, 1, 0]])
    assert np.isfinite(high - low).tolist() == [True, False]


def test_a_nearly_aliased_column_is_kept():
    X, _, _ = draw(0, 5000)
    X[:, 2] = X[:, 0] + X[:, 1] + 1e-9 * X[:, 2]
    model = bv.LeastSquares().fit(X, X[:, 2] - X[:, 0])
    assert model.aliased_ == []
    assert_allclose(model.coef_, [-1, 0, 1], atol=1e-7)


@given(st.integers(0, 10**6), st.integers(-8, 8), st.floats(-1e6, 1e6), st.booleans())
def test_units_origin_and_aliased_columns_change_nothing(seed, power, origin, aliased):
    X, y, weights = draw(seed)
    moved = (X + origin) * 10.0 ** (power * np.array([1, 0, -1]))
    if aliased:
        moved = np.c_[moved[:, :2], moved[:, 0] / 3 - moved[:, 1], np.full(40, 0.1), moved[:, 2]]
    model = bv.LeastSquares().fit(moved[::-1], y[::-1], weights[::-1])
    assert model.aliased_ == ["x2", "x3"] * aliased
    truth = plain.with_ones(X) @ plain.ridge(X, y, weights, 0)
    assert_allclose(model.predict(moved), truth, atol=1e-8)


@pytest.mark.parametrize(
    "wrap", [np.ascontiguousarray, np.asfortranarray, pd.DataFrame, pl.DataFrame]
)
def test_a_large_table_is_fitted_without_a_copy(wrap):
    X, y, weights = draw(0, 150_000, 20)
    table = wrap(X)
    bv.LeastSquares().fit(table[:50], y[:50])
    tracemalloc.start()
    with threadpool_limits(1):
        model = bv.LeastSquares().fit(table, y, weights)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.25 * X.nbytes
    assert_allclose([model.intercept_, *model.coef_], plain.ridge(X, y, weights, 0), rtol=1e-11)


def test_weighted_inference_follows_its_definitions():
    X, y, weights = draw(1)
    model, A = bv.LeastSquares().fit(X, y, weights), plain.with_ones(X)
    residuals, bread = y - model.predict(X), np.linalg.inv(A.T @ (A * weights[:, None]))
    variance, summary = weights @ residuals**2 / 36, model.summary()
    assert_allclose(summary.covariance, variance * bread)
    assert_allclose(summary.p_value, 2 * stats.t.sf(abs(summary.coef) / summary.std_error, 36))
    likelihood = stats.norm.logpdf(residuals, scale=np.sqrt(variance * 36 / 40 / weights)).sum()
    assert_allclose([summary.log_likelihood, summary.aic], [likelihood, 10 - 2 * likelihood])
    assert summary.r2 == pytest.approx(model.score(X, y, weights))
    left_out = plain.left_out_residuals(X, y, weights)
    assert_allclose(model.summary("HC3").covariance, plain.newey_west(X, left_out, weights, 0))
    assert_allclose(model.summary("HAC").covariance, plain.newey_west(X, residuals, weights, 3))
    leverage, t = np.diag(A @ bread @ A.T), stats.t.ppf(0.95, 36)
    reaches = {"mean": t**2 * leverage, "new": t**2 * (1 + leverage)}
    reaches["simultaneous"] = 4 * stats.f.ppf(0.9, 4, 36) * leverage
    for kind, reach in reaches.items():
        low, high = model.predict_interval(X, 0.9, kind)
        assert_allclose(
            [y - residuals - low, high - y + residuals], [np.sqrt(variance * reach)] * 2
        )


def test_hac_joins_its_blocks(monkeypatch):
    monkeypatch.setattr("biasvar.numerics.linear.sandwich._BLOCK_ROWS", 7)
    X, y, weights = draw(2)
    model = bv.LeastSquares().fit(X, y, weights)
    for lags in (0, 5, 20):
        truth = plain.newey_west(X, y - model.predict(X), weights, lags)
        assert_allclose(model.summary("HAC", lags).covariance, truth)


def test_influence_is_what_refits_show():
    X, y, weights = draw(3)
    model = bv.LeastSquares().fit(X, y, weights)
    influence, sigma = model.influence(), model.summary().sigma
    assert_allclose(influence.loo_residuals, plain.left_out_residuals(X, y, weights))
    assert influence.leverage.sum() == pytest.approx(4)
    without = bv.LeastSquares().fit(X[1:], y[1:], weights[1:])
    moved = weights @ (without.predict(X) - influence.fitted) ** 2
    assert influence.cooks_distance[0] == pytest.approx(moved / (4 * sigma**2))
    spread = without.summary().sigma * np.sqrt(1 / weights[0] + without.leverage(X[:1])[0])
    assert influence.studentized[0] == pytest.approx(influence.loo_residuals[0] / spread)
    assert "Cook's distance" in str(influence)


@pytest.mark.parametrize("intercept", [True, False])
def test_the_fit_is_linear_in_y(intercept):
    X, y, weights = draw(4)
    model = bv.LeastSquares(bv.Polynomial(2), intercept).fit(X, y, weights)
    other = bv.LeastSquares(bv.Polynomial(2), intercept).fit(X, np.sin(y), weights)
    assert_allclose(model.smoother_weights(X + 1) @ np.sin(y), other.predict(X + 1))
    assert_allclose(model.coefficient_weights() @ np.sin(y), [other.intercept_, *other.coef_])


@pytest.mark.parametrize("cov", ["classical", "HC3", "HAC"])
def test_rows_of_zero_weight_do_not_count(cov):
    X, y, _ = draw(5)
    X[0], y[1] = np.nan, 1e9
    model = bv.LeastSquares().fit(X, y, np.arange(40) >= 25)
    assert (
        model.summary(cov).to_dict()
        == bv.LeastSquares().fit(X[25:], y[25:], [1] * 15).summary(cov).to_dict()
    )
    assert_array_equal(model.influence().row, np.arange(25, 40))


@pytest.mark.parametrize("cov", ["classical", "HC3", "HAC"])
@pytest.mark.parametrize("case", ["wide", "one row", "constant y", "exact"])
def test_no_noise_to_measure_gives_no_p_values(case, cov):
    X, y, _ = draw(6, *{"wide": (8, 20), "one row": (1, 2)}.get(case, (30, 2)))
    y = {"constant y": 0 * y + 0.1, "exact": 1 + 2 * X[:, 0]}.get(case, y)
    model = bv.LeastSquares().fit(X, y)
    summary = model.summary(cov)
    assert_allclose(model.predict(X), y)
    assert np.isnan(summary.p_value).all()
    assert summary.notes[0][:30] in str(summary)
    assert np.isnan(model.influence().cooks_distance).all()
    json.dumps(summary.to_dict(), allow_nan=False)
    if case == "wide":
        assert len(model.aliased_) == 13
        assert np.isinf(model.predict_interval(X)).all()


@pytest.mark.parametrize("cov", ["HC3", "HAC"])
def test_a_term_that_rests_on_one_row_has_no_robust_error(cov):
    X, y, _ = draw(7)
    X[:, 1] = np.arange(40) == 9
    summary = bv.LeastSquares().fit(X, y).summary(cov)
    assert np.isnan(summary.std_error).tolist() == [False, False, True, False]


def test_changing_the_data_after_the_fit_never_gives_a_wrong_number():
    X, y, _ = draw(8)
    model = bv.LeastSquares().fit(X, y)
    before = model.summary("HC3").std_error
    X *= 2
    assert_array_equal(model.summary("HC3").std_error, before)
    X, y, _ = draw(8, 200_000)
    model.fit(X, y)
    stored = pickle.dumps(model)
    assert len(stored) < 10_000
    assert_array_equal(pickle.loads(stored).summary().std_error, model.summary().std_error)
    with pytest.raises(bv.InputError, match="a pickled model does not hold"):
        pickle.loads(stored).influence()
    X *= 2
    with pytest.raises(bv.InputError, match="has changed"):
        model.summary("HC3")


def test_a_name_cannot_steer_the_terminal():
    X, y, _ = draw(9, columns=1)
    assert "\x1b" not in str(
        bv.LeastSquares().fit(pd.DataFrame({"a\x1b[2J": X[:, 0]}), y).summary()
    )


def test_a_row_of_zero_weight_keeps_its_place_in_the_weight_matrices():
    X, y = np.arange(8.0)[:, None], np.sin(np.arange(8))
    model = bv.LeastSquares().fit(X, y, [1, 0, 2, 1, 1, 1, 1, 0])
    assert_allclose(model.smoother_weights(X) @ y, model.predict(X))
    assert_allclose(model.prediction_moments(X, y, 1)[0], model.predict(X))
