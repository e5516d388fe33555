"""LocalRegression as a scikit-learn estimator: its contract, its inputs and its refusals."""

import datetime
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import parametrize_with_checks

from biasvar import InputError, LocalRegression

X = np.linspace(0, 1, 50)[:, None]
Y = np.sin(5 * X[:, 0]) + 0.1 * np.random.default_rng(0).normal(size=50)


@parametrize_with_checks([LocalRegression()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("setting", [{}, {"bandwidth": "adaptive"}, {"span": 0.4, "robust": True}])
def test_a_pickle_gives_the_same_band(setting):
    model = LocalRegression(**setting).fit(X, Y)
    band = model.predict_interval(X)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict_interval(X), band)


def test_later_changes_to_the_arrays_do_not_reach_the_model():
    x, y = X.copy(), Y.copy()
    model = LocalRegression(0.2).fit(x, y)
    before = model.predict(X)
    x[:], y[:] = x[::-1], 0
    assert_array_equal(model.predict(X), before)
    assert_array_equal(model.predict(x), before[::-1])


@pytest.mark.parametrize("library", [pd, pl])
def test_frames_and_series_equal_arrays(library):
    expected = LocalRegression().fit(X, Y).predict(X)
    frame = library.DataFrame({"x": X[:, 0], "y": Y})
    for x, y in ((frame[["x"]], frame["y"]), (frame["x"], frame[["y"]])):
        assert_array_equal(LocalRegression().fit(x, y).predict(x), expected)


@pytest.mark.parametrize("bandwidth", [7, datetime.timedelta(days=7), np.timedelta64(1, "W")])
@pytest.mark.parametrize("wrap", [np.asarray, pd.DataFrame, lambda x: pl.Series(x[:, 0])])
def test_dates_are_counted_in_days(bandwidth, wrap):
    days = np.arange(50)[:, None]
    dates = wrap(np.datetime64("2024-01-01") + days)
    model, plain = LocalRegression(bandwidth).fit(dates, Y), LocalRegression(7).fit(days, Y)
    assert model.bandwidth_ == 7
    assert_allclose(model.predict(dates), plain.predict(days), atol=1e-12)
    assert_allclose(model.gradient(dates), plain.gradient(days), atol=1e-12)


def test_a_narrow_bandwidth_on_labels_fits_each_label_apart():
    frame = pd.DataFrame({"x": X[:, 0], "side": ["left", "right"] * 25})
    y = Y * np.tile([1, -1], 25)
    model = LocalRegression([0.3, 0.9]).fit(frame, y)
    alone = LocalRegression(0.3).fit(X[1::2], y[1::2])
    assert_allclose(model.predict(frame[1::2]), alone.predict(X[1::2]), atol=1e-10)
    assert np.isnan(model.gradient(frame)[:, 1]).all()
    # A new label lies between the known ones, whose curves here cancel.
    assert np.abs(model.predict(frame.assign(side="up"))).max() < 0.2


@pytest.mark.parametrize("rows", [1, 2, 3, 5, 12])
@pytest.mark.parametrize("columns", [1, 2, 30])
@pytest.mark.parametrize(
    "setting",
    [{}, {"degree": 0}, {"span": 0.1, "robust": True}, {"bandwidth": 1e-3, "degree": 2}],
    ids=str,
)
def test_tiny_tables_give_finite_fits(rows, columns, setting):
    rng = np.random.default_rng(rows)
    x, new = np.round(rng.normal(size=(2, rows, columns)), rows % 2)
    model = LocalRegression(**setting).fit(x, rng.normal(size=rows))
    assert np.isfinite(model.predict(np.vstack([x, new]))).all()
    assert np.isfinite(model.gradient(new)).all()


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"bandwidth": 0}, "bandwidth is 0"),
        ({"bandwidth": np.nan}, "bandwidth is nan"),
        ({"bandwidth": "automatic"}, '"auto" or "adaptive"'),
        ({"bandwidth": [1, 2]}, "2 values for 1 columns"),
        ({"bandwidth": 1, "span": 0.5}, "Give one of them"),
        ({"span": 30}, "share of the rows"),
        ({"degree": 4}, "from 0 to 3"),
        ({"degree": 1.5}, "whole number"),
        ({"robust": "yes"}, "True or False"),
        ({"kernel": "tricubic"}, 'Did you mean "tricube"'),
        ({"kernel": lambda u: np.exp(-(u**2))}, "zero where"),
        ({"kernel": lambda u: (np.abs(u) < 1) * (2 + u)}, "even"),
        ({"kernel": lambda u: np.abs(u) < 0.5}, "positive where"),
        ({"kernel": lambda u: np.sqrt(1 - u**2)}, "finite"),
    ],
)
def test_a_bad_setting_is_refused_with_a_remedy(setting, message):
    with pytest.raises(InputError, match=message):
        LocalRegression(**setting).fit(X, Y)


def test_bad_data_is_refused_by_column_and_row():
    holed = np.where(np.arange(50) == 7, np.nan, Y)
    model = LocalRegression().fit(pd.DataFrame({"age": X[:, 0]}), Y)
    for call, message in [
        (lambda: LocalRegression().fit(X, holed), "y has no value .* row 7"),
        (lambda: model.predict(pd.DataFrame({"age": holed})), '"age" has no value .* row 7'),
        (lambda: model.predict(pd.DataFrame({"age": ["old"]})), "held numbers"),
        (lambda: model.predict(pd.DataFrame({"size": Y})), "size"),
        (lambda: LocalRegression().fit(X, Y, -np.arange(50)), "negative in row 1"),
        (lambda: LocalRegression().fit(X, ["a"] * 50), "y must hold numbers"),
        (lambda: LocalRegression().fit(X[:, 0], Y), r"reshape\(-1, 1\)"),
        (lambda: LocalRegression("adaptive").fit(np.hstack([X, X]), Y), "one column"),
        (lambda: LocalRegression(degree=2).fit(np.ones((50, 31)), Y), "limit is 500"),
        (lambda: model.predict_interval(X, level=95), "between 0 and 1"),
        (lambda: model.predict_interval(X, kind="means"), 'Did you mean "mean"'),
    ]:
        with pytest.raises(InputError, match=message):
            call()
