import json
import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import biasvar as bv
from biasvar.models.linear.model import Training


def series(rng, rows, rho):
    return lfilter([1], [1, -rho], rng.normal(size=rows + 300))[300:]


def summary(x, y, cov=None):
    return bv.LeastSquares().fit(np.reshape(x, (len(y), -1)), y).summary(cov)


@pytest.mark.parametrize(
    ("rows", "rho", "drift"), [(300, 0.8, 0), (100, 0.95, 0), (200, 1, 0), (200, 1, 0.5)]
)
def test_unrelated_series_seldom_look_related(rows, rho, drift):
    rng, trend = np.random.default_rng(0), drift * np.arange(rows)
    found = [summary(*(series(rng, rows, rho) + trend for _ in "xy")) for _ in range(200)]
    assert 1 <= sum(each.p_value[1] < 0.05 for each in found) <= 18


@pytest.mark.parametrize("weighted", [False, True])
def test_the_errors_of_a_long_series_are_those_of_its_true_covariance(weighted):
    rng, rows, rho = np.random.default_rng(1), 20_000, 0.8
    x, weights = series(rng, rows, 0.9), rng.uniform(0.5, 2, rows) if weighted else None
    model = bv.LeastSquares().fit(x[:, None], 2 * x + series(rng, rows, rho), weights)
    # Each shock reaches a coefficient through its own row and all later ones.
    reach = lfilter([1], [1, -rho], model.coefficient_weights()[:, ::-1])
    truth, found = np.linalg.norm(reach, axis=1), model.summary()
    assert found.std_error[1] == pytest.approx(truth[1], rel=0.15)
    assert found.std_error[0] == pytest.approx(truth[0], rel=0.6)
    assert found.p_value[1] < 1e-20


def test_newest_first_a_date_column_and_a_monotone_level_are_series_too():
    rng = np.random.default_rng(2)
    x, y = series(rng, 256, 1), series(rng, 256, 1)
    assert_allclose(summary(x[::-1], y[::-1]).std_error, summary(x, y).std_error)
    dated = pd.DataFrame({"day": pd.bdate_range("2020", periods=256), "x": x})
    totals = rng.exponential(size=(2, 256)).cumsum(axis=1)
    for found in bv.LeastSquares().fit(dated, y).summary(), summary(*totals):
        assert found.cov == "serial"
        assert "errors are dependent" in str(found)


def test_a_named_covariance_is_obeyed_and_the_default_needs_no_rows():
    rng = np.random.default_rng(3)
    x, y = series(rng, 300, 1), series(rng, 300, 1)
    model = bv.LeastSquares().fit(x[:, None], y)
    classical = model.summary("classical")
    assert classical.std_error[1] ** 2 == pytest.approx(np.polyfit(x, y, 1, cov=True)[1][0, 0])
    assert not classical.notes
    expected, model._training = model.summary().to_dict(), Training(None, None, None)
    assert pickle.loads(pickle.dumps(model)).summary().to_dict() == expected
    assert expected["std_error"][0] is None  # a random walk has no level
    json.dumps(expected, allow_nan=False)


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_units_change_no_p_value(unit):
    x, y = np.random.default_rng(8).normal(size=(2, 700)).cumsum(axis=1)
    assert_allclose(summary(x, unit * y).p_value, summary(x, y).p_value)


def test_a_dask_series_is_told_too():
    rng = np.random.default_rng(4)
    x, y = series(rng, 5000, 0.9), series(rng, 5000, 0.9)
    lazy = bv.LeastSquares().fit(da.from_array(x[:, None], 1300), da.from_array(y, 1300))
    assert_allclose(lazy.summary().std_error, summary(x, y).std_error, rtol=0.1)


@pytest.mark.parametrize("rows", [60, 5000])
@pytest.mark.parametrize("keys", [["y"], ["x"], ["shop", "y"], ["score", "x"], ["shop", "x"]])
@pytest.mark.parametrize("ascending", [True, False])
def test_independent_rows_that_are_only_sorted_stay_classical(rows, keys, ascending):
    rng = np.random.default_rng(5)
    table = pd.DataFrame({"x": rng.normal(size=rows), "shop": rng.integers(3, size=rows)})
    table["y"] = table.x + table.x**2 / 3 + table.shop + rng.exponential(size=rows)
    table["score"] = np.digitize(table.y, [1, 3])
    table = table.sort_values(keys, ascending=ascending)
    given = table[["x", "shop"]], table["score" if "score" in keys else "y"]
    assert str(summary(*given)) == str(summary(*given, "classical"))


@pytest.mark.parametrize("case", ["exact", "aliased", "one row", "no intercept", "labels", "tiny"])
def test_awkward_designs_have_serial_errors_or_none(case):
    rng = np.random.default_rng(6)
    rows = 3 if case == "tiny" else 3000
    X, y = pd.DataFrame({"x": series(rng, rows, 0.9)}), series(rng, rows, 0.9)
    more = {"aliased": 2 * X.x, "one row": X.index == 9, "labels": [f"s{k}" for k in X.index // 30]}
    X = X.assign(more=more[case]) if case in more else X
    model = bv.LeastSquares(fit_intercept=case != "no intercept")
    found = model.fit(X, 1 + X.x if case == "exact" else y).summary("serial")
    slope = found.terms.index("x")
    assert np.isnan(found.p_value[slope]) if case == "exact" else found.p_value[slope] > 0.01


def test_logistic_regression_says_when_its_errors_are_too_small():
    rng = np.random.default_rng(7)
    x, y = series(rng, 1000, 0.95)[:, None], series(rng, 1000, 0.95) > 0
    assert "assume independent rows" in bv.Logistic().fit(x, y).summary().notes[0]
    for order in rng.permutation(1000), np.argsort(y, kind="stable"), np.argsort(x[:, 0]):
        assert not bv.Logistic().fit(x[order], y[order]).summary().notes


@pytest.mark.parametrize(
    ("name", "x", "y"), [("Auto", "horsepower", "mpg"), ("diamonds", "carat", "price")]
)
def test_tables_in_batches_keep_classical_errors_with_a_note(outside_data, name, x, y):
    table = pd.read_csv(outside_data / f"real/{name}.csv")
    found = bv.LeastSquares().fit(table[[x]], table[y]).summary()
    assert (found.cov, "set cov to serial" in found.notes[0]) == ("classical", True)


def test_a_moderate_correlation_gets_a_note_whose_advice_works():
    rng = np.random.default_rng(0)
    tables = [(series(rng, 100, 0.5), series(rng, 100, 0.5)) for _ in range(200)]
    assert sum(bool(summary(*table).notes) for table in tables) > 170
    assert 1 <= sum(summary(*table, "serial").p_value[1] < 0.05 for table in tables) <= 18
