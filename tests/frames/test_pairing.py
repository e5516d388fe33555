"""A row's values stay together."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import biasvar as bv

REGRESSORS = [bv.LeastSquares, bv.Ridge, bv.Lasso, bv.LocalRegression]


@pytest.fixture
def line():
    rng = np.random.default_rng(0)
    x = rng.normal(size=200)
    return pd.DataFrame({"x": x}), pd.Series(3 * x + rng.normal(size=200), name="sales")


@pytest.mark.parametrize("model", [*REGRESSORS, bv.Logistic, bv.LinearSVM])
def test_a_fit_refuses_rows_whose_indexes_are_in_another_order(line, model):
    X, y = line[0].sort_values("x"), line[1] > 0
    with pytest.raises(bv.InputError, match="X and y have the same rows in another order"):
        model().fit(X, y)
    with pytest.raises(bv.InputError, match="X and sample_weight have the same rows in another"):
        model().fit(X, y.loc[X.index], sample_weight=y + 1.0)


@pytest.mark.parametrize("role", ["y", "groups", "time", "deployed"])
def test_so_does_a_study(line, role):
    X, y = line[0].sort_values("x"), line[1]
    arguments = {"y": y.loc[X.index], role: (X, y) if role == "deployed" else y}
    with pytest.raises(bv.InputError, match="same rows in another order"):
        bv.diagnose(bv.LeastSquares(), X, **arguments)


def test_indexes_of_other_rows_are_paired_by_position(line):
    X, y = line
    slope = np.polyfit(X["x"][:-1], y[1:], 1)[0]
    assert_allclose(bv.LeastSquares().fit(X[:-1], y[1:]).coef_, [slope])


@pytest.mark.parametrize("names", [[0, 1, 2], [5, "a", 1.5], list("abc")])
@pytest.mark.parametrize(
    "model", [bv.LeastSquares(), bv.Ridge(basis=bv.Polynomial(2)), bv.LocalRegression(10.0)]
)
def test_columns_are_matched_by_names_of_any_type(names, model):
    X = pd.DataFrame(np.random.default_rng(1).normal(size=(80, 3)), columns=names)
    y = X.to_numpy() @ [1, -2, 4]
    model.fit(X, y)
    assert_allclose(model.predict(X[names[::-1]]), y, atol=0.01)
    assert_allclose(model.predict(X.to_numpy()), y, atol=0.01)


@pytest.fixture
def long_table():
    rng = np.random.default_rng(2)
    X = rng.normal(size=(60_000, 10))
    return X, X[:, 0] + rng.normal(size=60_000)


def test_editing_y_after_a_fit_changes_no_standard_error(long_table):
    X, y = long_table
    model, Z = bv.LeastSquares().fit(X, y), np.c_[np.ones(len(X)), X]
    weights = np.linalg.pinv(Z)
    left_out = (y - Z @ (weights @ y)) / (1 - np.einsum("ij,ji->i", Z, weights))
    y[[5, 777, 40_001]] += 500
    assert_allclose(model.summary("HC3").std_error, np.sqrt(weights**2 @ left_out**2))


@pytest.mark.parametrize("value", [0.123, np.nan])
def test_editing_one_cell_of_a_borrowed_x_is_noticed(long_table, value):
    X, y = long_table
    model = bv.LeastSquares().fit(X, y)
    X[31_234, 7] = value
    with pytest.raises(bv.InputError, match="changed since the fit"):
        model.summary("HC3")


def test_a_floor_of_another_target_is_refused(line):
    X, y = line
    floor = bv.noise_floor(X, y)
    others = [(X, 3 * y), (X, y.to_numpy()[::-1]), (X[:150], y[:150] + 10)]
    for table in [*others, (X[:150], y[:150].rename("costs"))]:
        with pytest.raises(bv.InputError, match="for another target"):
            bv.decompose(bv.LeastSquares(), *table, noise=floor)


def test_a_floor_of_other_columns_is_measured_anew(line):
    X, y = line
    useless = pd.DataFrame({"x": np.random.default_rng(3).normal(size=200)})
    split = bv.decompose(bv.LeastSquares(), useless, y, noise=bv.noise_floor(X, y))
    assert split.noise.value == pytest.approx(y.var(), rel=0.1)
    assert "other columns" in split.notes[0]
