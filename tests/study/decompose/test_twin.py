import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

import biasvar as bv
from biasvar.frames.features import make_features
from biasvar.frames.table import read_columns
from biasvar.study.data.sample import column_names
from biasvar.study.decompose.mixing import Mixer


def mixed(X, count=4000):
    features = make_features(read_columns(X), column_names(X))
    return Mixer(X, features).draw(count, np.random.default_rng(0))


def wavy(rng, rows):
    X = rng.uniform(-2, 2, (rows, 4))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] + rng.normal(size=rows)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_new_rows_keep_their_types_and_only_measurements_take_new_values(frame):
    rng = np.random.default_rng(0)
    X = frame(
        {
            "size": np.where(rng.random(300) < 0.1, np.nan, rng.normal(size=300)).astype("f4"),
            "code": rng.integers(1000, size=300).astype(float),
            "count": rng.poisson(3, 300),
            "shop": rng.choice(list("abcdef"), 300),
            "open": rng.random(300) < 0.3,
            "day": np.datetime64("2020-01-01", "us") + rng.integers(10**13, size=300),
        }
    )
    new = mixed(X).X
    assert type(new) is type(X)
    assert list(new.dtypes) == list(X.dtypes)
    for name in ("code", "count", "shop", "open", "day"):
        assert set(new[name]) <= set(X[name])
    sizes = new["size"].to_numpy()
    assert np.isin(sizes, X["size"].to_numpy()).mean() < 0.2
    assert np.isnan(sizes).mean() == pytest.approx(np.isnan(X["size"].to_numpy()).mean(), abs=0.02)


@settings(max_examples=8)
@given(seed=st.integers(0, 99), rows=st.integers(30, 1500), columns=st.integers(1, 12))
def test_every_row_is_a_parent_equally_often_and_no_value_leaves_the_range(seed, rows, columns):
    X = np.random.default_rng(seed).lognormal(size=(rows, columns))
    new = mixed(X, 200 * rows)
    assert np.bincount(new.parents.ravel()) / 400 == pytest.approx(1, abs=0.4)
    assert np.all((X.min(axis=0) <= new.X) & (X.max(axis=0) >= new.X))


class Awakening(RegressorMixin, BaseEstimator):
    """A constant up to 1,500 rows, and then a plane. No smaller size shows that coming."""

    def fit(self, X, y):
        self.model_ = bv.LeastSquares().fit(X, y if len(y) > 1500 else np.full(len(y), y.mean()))
        return self

    def predict(self, X):
        return self.model_.predict(X)


def test_the_forecast_sees_a_habit_that_begins_past_the_tables_size():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 2))
    change = bv.learning_curve(Awakening(), X, X[:, 0] + rng.normal(size=600)).change(4800)
    assert change.low < -0.5 < change.high < -0.15


def test_boosting_that_stops_early_from_10000_rows_gets_its_true_variance():
    rng, model = np.random.default_rng(0), HistGradientBoostingRegressor(learning_rate=0.3)
    points = wavy(rng, 3000)[0]
    fits = [
        model.set_params(random_state=i).fit(*wavy(rng, 12_000)).predict(points) for i in range(8)
    ]
    true = np.var(fits, axis=0, ddof=1).mean()
    found = bv.decompose(model.set_params(random_state=None), *wavy(rng, 12_000), noise=1).variance
    assert found.low < true < found.high
    assert found.value == pytest.approx(true, rel=0.35)


def test_a_model_that_refuses_simulated_rows_is_extrapolated_and_said_to_be():
    X, y = wavy(np.random.default_rng(0), 600)

    class Picky(KNeighborsRegressor):
        def fit(self, rows, y):
            if not np.isin(rows, X).all():
                raise KeyError("no such row")
            return super().fit(rows, y)

    curve = bv.learning_curve(Picky(), X, y, noise=1)
    assert "extrapolated" in curve.notes[0]
    assert -0.25 < curve.change(2400).value < 0


def test_a_kernel_model_is_not_fitted_to_more_rows_than_it_can_afford():
    sizes = []

    class Counting(KernelRidge):
        def fit(self, X, y):
            sizes.append(len(y))
            return super().fit(X[:100], y[:100])

    bv.learning_curve(Counting(kernel="rbf"), *wavy(np.random.default_rng(0), 1000), n_jobs=1)
    assert max(sizes) == 4000


def test_intervals_cover_and_are_narrow_over_many_tables():
    models = [bv.LeastSquares(), DecisionTreeRegressor(max_depth=6), KNeighborsRegressor(4)]
    rng, rows = np.random.default_rng(0), 520
    points = wavy(rng, 4000)[0]
    mean = np.sin(2 * points[:, 0]) + points[:, 1]

    def true_terms(model):
        now, later = (
            np.array([model.fit(*wavy(rng, n)).predict(points) for _ in range(30)])
            for n in (rows, 4 * rows)
        )
        risk, variance = 1 + np.mean((now - mean) ** 2), now.var(axis=0, ddof=1).mean()
        change = (1 + np.mean((later - mean) ** 2)) / risk - 1
        return risk, variance, risk - variance - 1, 1, change

    truths, covered, widths = [true_terms(model) for model in models], [], []
    for seed in range(10):
        X, y = wavy(rng, rows)
        floor = bv.noise_floor(X, y, random_state=seed)
        for model, true in zip(models, truths, strict=True):
            dx = bv.diagnose(model, X, y, noise=floor, remedy_seconds=0, random_state=seed)
            found = dx.risk, dx.variance, dx.bias2, dx.noise, dx.curve.change(4 * rows)
            covered.append([f.low <= t <= f.high for f, t in zip(found, true, strict=True)])
            widths.append(np.array([f.high - f.low for f in found]) / [*[true[0]] * 4, 1])
    assert np.all(np.mean(covered, axis=0) >= 0.9)
    assert np.all(np.median(widths, axis=0) < [0.4, 0.2, 0.35, 0.35, 0.2])


def test_a_table_with_next_to_no_noise_gets_no_outliers():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 20))
    curve = bv.learning_curve(LinearRegression(), X, X.sum(axis=1) + 0.01 * rng.normal(size=600))
    assert curve.risks[-1].low < 1.036e-4 < curve.risks[-1].high
    assert curve.change(6000).value == pytest.approx(-0.031, abs=0.04)


def test_no_tested_row_has_an_identifier_that_was_trained_on():
    X = pd.DataFrame({"id": [f"row{i}" for i in range(200)], "x": np.sqrt(np.arange(200))})
    mixer, rng = Mixer(X, make_features(read_columns(X), list(X))), np.random.default_rng(0)
    assert not {*mixer.draw(999, rng).X["id"]} & {*mixer.draw(999, rng, tested=True).X["id"]}


def test_a_peak_ahead_is_told():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 165))  # least squares blows up at about 2.8 times the rows
    y = X[:, 0] + rng.normal(size=60)
    curve = bv.learning_curve(LinearRegression(), X, y, noise=1)
    assert "peak" in curve.notes[-1]
    assert curve.change(170).high > 0.5
