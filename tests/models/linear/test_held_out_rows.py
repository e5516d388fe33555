import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import biasvar as bv

pytestmark = pytest.mark.parametrize("model", [bv.Ridge, bv.Lasso])


def survey(seed, binary=False):
    """80 rows of 60 columns, of which 4 matter; noise 1."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(80, 60))
    X = np.sign(X) if binary else X
    y = X[:, :4].sum(axis=1) / 2 + rng.normal(size=80)
    return X, y.round() if binary else y, rng.integers(50, 400, 80)


@pytest.mark.parametrize("binary", [False, True])
def test_whole_weights_choose_as_their_shares_do(model, binary):
    X, y, weights = survey(0, binary)
    fitted = model().fit(X, y, weights)
    assert_allclose(fitted.coef_, model().fit(X, y, weights / weights.mean()).coef_, atol=1e-9)
    assert 1 + np.sum((fitted.coef_ - (np.arange(60) < 4) / 2) ** 2) < 2.1


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("times", [2, 200])
def test_copies_of_the_rows_change_nothing(model, binary, times):
    X, y, _ = survey(1, binary)
    copied = model().fit(X.repeat(times, axis=0), y.repeat(times))
    assert_allclose(copied.coef_, model().fit(X, y).coef_, atol=1e-8)


def test_copies_are_found_among_labels(model):
    X, y, _ = survey(2)
    frame = pd.DataFrame({"x": X[:, 0], "shop": [f"s{k % 50}" for k in range(80)]})
    copied = model().fit(pd.concat([frame] * 300), np.tile(y, 300))
    assert_allclose(copied.coef_, model().fit(frame, y).coef_, atol=1e-8)


@pytest.mark.parametrize("chances", [(0.1, 0.9), (0.0, 0.5), (0.2, 0.5, 0.7), (0.0, 1.0, 1.0)])
def test_rows_that_are_equal_by_chance_test_one_another(model, chances):
    rng = np.random.default_rng(3)
    group = rng.integers(len(chances), size=3000)
    frame = pd.DataFrame({"group": group.astype(str).astype(object) + "g"})
    y = 1.0 * (rng.random(3000) < np.take(chances, group))
    assert_allclose(model().fit(frame, y).predict(frame), np.take(chances, group), atol=0.04)


def test_a_table_of_counts_is_fitted_as_the_rows_that_it_counts(model):
    X, y, counts = np.array([[0], [0], [1], [1]]), np.array([0, 1, 0, 1]), [90, 10, 30, 70]
    fitted = model().fit(X, y, counts)
    assert_allclose(fitted.predict([[0], [1]]), [0.1, 0.7], atol=0.01)
    assert_allclose(fitted.coef_, model().fit(X.repeat(counts, axis=0), y.repeat(counts)).coef_)
