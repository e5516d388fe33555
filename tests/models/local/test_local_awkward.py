"""Answers that must not depend on units or order, and neighbourhoods that are too thin."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from biasvar import LocalRegression

SETTINGS = [{}, {"span": 0.3}, {"robust": True}, {"degree": 2}]


def sample(columns=1, rows=200):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 500, (rows, columns))
    return x, np.sin(x[:, 0] / 80) + 0.2 * rng.normal(size=rows)


@pytest.mark.parametrize(
    ("columns", "setting"),
    [*((n, s) for n in (1, 3) for s in SETTINGS), (1, {"bandwidth": "adaptive"})],
    ids=str,
)
def test_units_origin_dtype_and_row_order_change_nothing(columns, setting):
    x, y = sample(columns)
    at = np.vstack([x[:20], x[:5] + 300])
    model = LocalRegression(**setting).fit(x, y)
    expected = np.array([model.predict(at), *model.predict_interval(at)])
    units = np.array([6e4, 1e-9, 3.0])[:columns]
    for move, order, size, level in [
        (lambda x: x * units, slice(None), 1e-12, 0),
        (lambda x: x + 1.7e12, slice(None), 1e3, 1e8),
        (lambda x: x.astype(np.int32) * 10**6, slice(None, None, -1), 1, 0),
        (lambda x: x.astype(np.float32), np.argsort(y), 1, 0),
    ]:
        model = LocalRegression(**setting).fit(move(x[order]), level + size * y[order])
        found = np.array([model.predict(move(at)), *model.predict_interval(move(at))])
        assert_allclose((found - level) / size, expected, rtol=1e-6, atol=1e-7)


def test_a_line_on_a_huge_scale():
    u = np.linspace(0, 1, 100)
    model = LocalRegression(1e8).fit(1e9 * u[:, None], 100 + u)
    assert model.predict([[5e8]]) == pytest.approx(100.5, rel=1e-14)


def test_a_wide_bandwidth_gives_least_squares_in_awkward_units():
    rng = np.random.default_rng(1)
    a, b = rng.uniform(0, 1e6, 200), rng.uniform(0, 0.1, 200)
    x, y = np.column_stack([a, b]), 1e-6 * a + 50 * b + 0.1 * rng.normal(size=200)
    assert LocalRegression(np.inf).fit(x, y).gradient(x)[0, 1] == pytest.approx(49.8037, abs=1e-4)

    years = np.arange(1980, 2025)[:, None]
    u = (years[:, 0] - 2002) / 22
    y = u**3 - u + 0.05 * np.random.default_rng(2).normal(size=45)
    residual = y - LocalRegression(np.inf, degree=3).fit(years, y).predict(years)
    assert np.sqrt(np.mean(residual**2)) == pytest.approx(0.04726, abs=1e-5)

    i = np.arange(100)
    x, y = 1.7e12 + 6e4 * i[:, None], 5 + 0.1 * i + 0.1 * np.random.default_rng(3).normal(size=100)
    assert_allclose(LocalRegression(np.inf).fit(x, y).gradient(x), 1.66549e-6, rtol=1e-5)


@pytest.mark.parametrize("setting", [{}, {"bandwidth": 40}, {"bandwidth": "adaptive"}], ids=str)
def test_weights_equal_repeats_at_any_scale(setting):
    x, y = sample()
    x, weight = x + np.linspace(0, 0.5, 200)[:, None], np.arange(200) % 4
    repeated = LocalRegression(**setting).fit(x.repeat(weight, axis=0), y.repeat(weight))
    for scale in (1, 1e-7, 1e9):
        model = LocalRegression(**setting).fit(x, y, scale * weight)
        assert_allclose(model.predict(x), repeated.predict(x), atol=1e-9)


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)])
def test_a_span_filled_by_ties_gives_their_mean(order):
    x = np.repeat(np.arange(1.0, 6), 40)
    y = x + np.random.default_rng(14).normal(size=200)
    model = LocalRegression(span=0.15).fit(x[order, None], y[order])
    assert model.predict([[5]]) == pytest.approx(4.99469, abs=1e-5)
    assert model.widened([[5]]).all()


@pytest.mark.parametrize("span", [0.2, 0.05, 0.001])
def test_midpoints_of_a_lattice(span):
    x = np.arange(40.0)[:, None]
    model = LocalRegression(span=span).fit(x, 2 * x[:, 0] + 1)
    assert_allclose(model.predict(x + 0.5), 2 * x[:, 0] + 2, rtol=1e-12)


@pytest.mark.parametrize("bandwidth", [0.1, 1e-12])
def test_a_gap_is_bridged_and_marked(bandwidth):
    x = np.append(np.linspace(0, 1, 50), np.linspace(3, 4, 50))
    model = LocalRegression(bandwidth).fit(x[:, None], 100 + x)
    at = np.array([[0.5], [2], [-7], [1e6]])
    assert_allclose(model.predict(at), 100 + at[:, 0], rtol=1e-10)
    assert model.widened(at).tolist() == [bandwidth < 0.01, True, True, True]


@pytest.mark.parametrize("bandwidth", ["auto", "adaptive"])
def test_a_long_tail_gets_a_sensible_fit(bandwidth):
    rng = np.random.default_rng(23)
    x = np.exp(1.5 * rng.normal(size=200))
    model = LocalRegression(bandwidth).fit(x[:, None], np.log1p(x) + 0.1 * rng.normal(size=200))
    at = np.linspace(x.min(), x.max(), 500)
    assert np.abs(model.predict(at[:, None]) - np.log1p(at)).max() < 0.4
    assert np.std(model.predict(x[:, None]) - np.log1p(x)) < 0.05


@pytest.mark.parametrize("bandwidth", ["auto", "adaptive"])
def test_the_trough_of_mcycle(outside_data, bandwidth):
    mcycle = pd.read_csv(outside_data / "real" / "mcycle.csv")
    model = LocalRegression(bandwidth).fit(mcycle[["times"]], mcycle["accel"])
    assert model.predict(mcycle[["times"]]).min() == pytest.approx(-118, abs=12)


def test_rare_events_keep_their_rate():
    rng = np.random.default_rng(0)
    x, y = rng.random((5000, 1)), rng.random(5000) < 0.026
    assert LocalRegression().fit(x, y).predict(x).mean() == pytest.approx(y.mean(), rel=0.05)


def test_constant_and_repeated_columns_change_nothing():
    x, y = sample()
    expected = LocalRegression(50).fit(x, y).predict(x)
    wider = np.column_stack([x, np.full(200, 0.1), 2 * x])
    model = LocalRegression([50, 1, np.inf]).fit(wider, y)
    assert_allclose(model.predict(wider), expected, atol=1e-10)
    assert not model.widened(wider).any()


@pytest.mark.parametrize("setting", [*SETTINGS, {"bandwidth": "adaptive"}], ids=str)
def test_a_constant_y(setting):
    x, _ = sample()
    model = LocalRegression(**setting).fit(x, np.full(200, 0.1))
    assert_allclose([model.predict(x), *model.predict_interval(x)], 0.1, rtol=1e-12)
