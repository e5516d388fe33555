import numpy as np
import pandas as pd
import polars as pl
import pytest

import biasvar as bv


def friedman(rng, n):
    X = rng.uniform(size=(n, 10))
    x = X.T
    return X, 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]


def test_the_floor_is_found_among_ten_columns():
    rng = np.random.default_rng(0)
    X, mean = friedman(rng, 1000)
    errors = rng.standard_normal(1000)
    assert bv.noise_floor(X, mean + errors).value == pytest.approx(np.mean(errors**2), rel=0.1)


def test_where_bias_and_noise_cannot_be_told_apart_intervals_and_words_say_so():
    rng = np.random.default_rng(1)
    X = rng.uniform(-1, 1, (150, 3))
    y = np.sin(4 * X[:, 0]) * np.cos(4 * X[:, 1]) + X[:, 2] + 0.05 * rng.standard_normal(150)
    d = bv.decompose(bv.LeastSquares(), X, y)
    assert d.noise.low <= 0.05**2
    assert d.noise_is_bound
    assert "some of the noise may be bias" in " ".join(str(d).split())


@pytest.mark.parametrize("convert", [lambda frame: frame, pl.from_pandas])
def test_text_dates_and_missing_cells_carry_signal(convert):
    rng = np.random.default_rng(2)
    day = pd.Series(pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(400, size=500), "D"))
    shop, size = rng.integers(8, size=500), rng.uniform(size=500)
    missing = rng.random(500) < 0.2
    X = pd.DataFrame(
        {"day": day, "shop": [f"s{i}" for i in shop], "size": np.where(missing, np.nan, size)}
    )
    y = 3 * (day.dt.day_of_week >= 5) + 2 * (shop % 3) + np.where(missing, -3, size)
    errors = 0.5 * rng.standard_normal(500)
    floor = bv.noise_floor(convert(X), y.to_numpy() + errors)
    assert floor.value == pytest.approx(np.mean(errors**2), rel=0.1)


def test_rows_with_equal_inputs_measure_noise_that_no_learner_could():
    rng = np.random.default_rng(3)
    X, mean = np.repeat(rng.uniform(size=(150, 5)), 2, axis=0), np.repeat(rng.normal(size=150), 2)
    floor = bv.noise_floor(X, mean + 0.3 * rng.standard_normal(300))
    assert floor.low <= 0.09 <= floor.high < 0.25


def test_a_floor_that_is_passed_gives_what_the_default_does(table, floor):
    model = bv.LeastSquares()
    assert bv.decompose(model, *table, noise=floor) == bv.decompose(model, *table)


def test_a_floor_from_other_rows_keeps_its_doubt(parabola, floor):
    d = bv.decompose(bv.LeastSquares(), *parabola.sample(200, 5), noise=floor)
    assert d.noise.value == floor.value
    assert d.noise.high == pytest.approx(floor.high, rel=0.01)


def test_a_table_with_more_columns_than_rows_has_a_floor():
    rng = np.random.default_rng(4)
    X = rng.standard_normal((100, 150))
    floor = bv.noise_floor(X, 3 * X[:, 70] + rng.standard_normal(100))
    assert floor.low <= 1 <= floor.high < 3


def test_constant_inputs_leave_all_of_the_variance():
    y = np.random.default_rng(5).standard_normal(60)
    assert bv.noise_floor(np.ones((60, 2)), y).value == pytest.approx(y.var(), rel=0.15)
