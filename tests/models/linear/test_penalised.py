import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from reference import linear as plain
from scipy import stats
from sklearn import linear_model

import biasvar as bv
from biasvar.numerics.linear.folds import deal_folds
from biasvar.numerics.sums.rows import Rows

SHAPES = [(60, 5), (20, 45)]


def draw(seed, rows, columns):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 1))
    y = 5 + X[:, 0] - 2 * X[:, 1] + rng.normal(size=rows)
    return X * np.geomspace(0.3, 3, columns) + 1, y, rng.uniform(0.5, 2, rows)


def variances(X, weights):
    return np.cov(X.T, aweights=weights, ddof=0).diagonal()


@pytest.mark.parametrize("shape", SHAPES)
def test_unstandardised_fits_are_scikit_learns(shape):
    X, y, weights = draw(0, *shape)
    peers = {
        bv.Ridge: linear_model.Ridge(0.1, solver="svd"),
        bv.Lasso: linear_model.Lasso(0.1, tol=1e-14, max_iter=10**6),
    }
    for model, peer in peers.items():
        ours = model(0.1, standardize=False).fit(X, y, weights)
        assert_allclose(ours.coef_, peer.fit(X, y, weights).coef_, atol=1e-9)
        assert ours.intercept_ == pytest.approx(peer.intercept_, rel=1e-9)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_ridge_path_is_refits_with_each_row_left_out(shape):
    X, y, weights = draw(1, *shape)
    model = bv.Ridge().fit(X, y, weights)
    path = model.path_
    for k in range(0, len(path.alphas), 8):
        penalty = path.alphas[k] * variances(X, weights)
        fit = plain.ridge(X, y, weights, penalty)
        assert_allclose([path.intercept[k], *path.coef[k]], fit, rtol=1e-5, atol=1e-8)
        squares = plain.left_out_residuals(X, y, weights, penalty) ** 2
        assert path.error[k] == pytest.approx(np.average(squares, weights=weights), rel=1e-6)
    assert model.alpha_ == path.alphas[path.error.argmin()]
    assert_allclose(model.coef_, path.coef[path.error.argmin()], rtol=1e-8)
    assert_allclose(bv.Ridge(3.0).fit(X, y, weights).path_.error, path.error)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_lasso_path_is_refits_on_its_folds(shape):
    X, y, weights = draw(2, *shape)
    model = bv.Lasso().fit(X, y, weights)
    path = model.path_
    assert np.abs(path.coef[0]).max() < 1e-12
    for k in [5, 30, 70]:
        total = 0
        for held, _ in deal_folds(Rows(X, y, weights), 10):
            rest = weights * ~np.isin(np.arange(len(y)), held)
            fit = bv.Lasso(path.alphas[k]).fit(X, y, rest)
            total += weights[held] @ (y - fit.predict(X))[held] ** 2
        assert path.error[k] == pytest.approx(total / weights.sum(), rel=1e-8)
    assert_allclose(model.coef_, bv.Lasso(model.alpha_).fit(X, y, weights).coef_, atol=1e-10)
    assert "best" in str(path)


@given(
    st.integers(0, 10**6), st.integers(3, 30), st.integers(4, 30), st.floats(-6, 0), st.booleans()
)
def test_the_lasso_is_optimal_among_copied_and_tied_columns(seed, rows, columns, power, discrete):
    X, y, _ = draw(seed, rows, columns)
    X = np.sign(X - 1) if discrete else X
    X[:, 2], X[:, 3] = X[:, 0], X[:, 0] - X[:, 1]
    model = bv.Lasso(10**power, standardize=False).fit(X, y)
    pull = (y - model.predict(X)) @ X / rows
    plain.assert_l1_optimal(pull, model.coef_, 10**power, 1e-9)


@pytest.mark.parametrize("shape", SHAPES)
def test_ridge_intervals_are_the_posterior_of_its_prior(shape):
    X, y, _ = draw(3, *shape)
    model, new = bv.Ridge(4.0).fit(X, y), plain.with_ones(X[:5] + 0.5)
    A, prior = plain.with_ones(X), model.prior_
    precision = A.T @ A / prior.noise_sd**2 + np.diag(np.append(0, prior.scale**-2.0))
    covariance = np.linalg.inv(precision)
    hat = A @ covariance @ A.T / prior.noise_sd**2
    freedom = len(y) - (np.trace(hat) if len(y) > X.shape[1] else 1)
    mean = new @ covariance @ A.T @ y / prior.noise_sd**2
    truth = stats.t.interval(0.9, freedom, mean, np.sqrt(np.diag(new @ covariance @ new.T)))
    assert_allclose(model.predict_interval(new[:, 1:], 0.9), truth, rtol=1e-8)
    assert_allclose(model.smoother_weights(X), hat, atol=1e-10)
    assert_allclose(model.coefficient_weights() @ y, [model.intercept_, *model.coef_], atol=1e-10)


def test_the_lasso_is_the_mode_under_its_prior():
    X, y, _ = draw(4, 60, 5)
    model = bv.Lasso(0.1).fit(X, y)
    pull = (y - model.predict(X)) @ X / model.prior_.noise_sd**2
    plain.assert_l1_optimal(pull, model.coef_, 1 / model.prior_.scale, 1e-9)


@pytest.mark.parametrize("model", [bv.Ridge, bv.Lasso])
@pytest.mark.parametrize("basis", [None, bv.Polynomial(3)])
@pytest.mark.parametrize("tied", [False, True])
def test_an_automatic_fit_ignores_units_origin_and_row_order(model, basis, tied):
    X, y, _ = draw(5, 80, 3)
    y = np.round(y) if tied else y
    moved, order = X * [1e6, 1e-4, 1] + [1.7e9, 0, 2000], np.random.default_rng(0).permutation(80)
    other = model(basis=basis).fit(moved[order], 100 * y[order] + 7)
    assert_allclose(
        (other.predict(moved) - 7) / 100, model(basis=basis).fit(X, y).predict(X), atol=1e-8
    )


@pytest.mark.parametrize("model", [bv.Ridge, bv.Lasso])
def test_a_penalty_does_not_depend_on_which_label_sorts_first(model):
    X, y, _ = draw(6, 60, 2)
    frame = pd.DataFrame({"x": X[:, 0], "g": pd.cut(X[:, 1], 3, labels=list("abc")).astype(str)})
    renamed = frame.replace({"g": {"a": "z"}})
    assert_allclose(
        model(0.1).fit(frame, y).predict(frame), model(0.1).fit(renamed, y).predict(renamed)
    )


@pytest.mark.parametrize("model", [bv.Ridge, bv.Lasso])
@pytest.mark.parametrize("rows", [1, 2, 3, 30])
def test_nothing_to_learn_gives_the_mean(model, rows):
    X, y, _ = draw(7, rows, 2)
    assert_allclose(model().fit(X, 0 * y + 0.1).predict(X + 1), 0.1)
    assert_allclose(model().fit(0 * X + 0.1, y).predict(X), y.mean())
    assert np.isfinite(model().fit(X, y).predict(X)).all()


@pytest.mark.parametrize("model", [bv.Ridge, bv.Lasso])
def test_no_penalty_is_least_squares(model):
    X, y, _ = draw(8, 30, 4)
    assert_allclose(model(0).fit(X, y).coef_, plain.ridge(X, y, np.ones(30), 0)[1:], rtol=1e-10)


def test_an_unstandardised_polynomial_is_penalised_in_plain_powers():
    x, y = np.linspace(0, 2, 30)[:, None], np.cos(np.linspace(0, 5, 30))
    model = bv.Ridge(0.5, bv.Polynomial(4), standardize=False).fit(x, y)
    assert_allclose(model.coef_, plain.ridge(x ** np.arange(1, 5), y, np.ones(30), 0.5)[1:])


def test_a_wide_posterior_keeps_small_columns_beside_a_large_one():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(9, 12)), rng.normal(size=6)
    # In units this large the column has no penalty, which the plain formula can state directly.
    Z, prior = X - X[:6].mean(axis=0), np.diag(np.append(1e-14, np.ones(11)))
    truth = 1 / 6 + np.diag(Z[6:] @ np.linalg.solve(Z[:6].T @ Z[:6] + prior, Z[6:].T))
    X[:, 0] *= 1e7
    assert_allclose(
        bv.Ridge(1.0, standardize=False).fit(X[:6], y).leverage(X[6:]), truth, rtol=1e-6
    )
