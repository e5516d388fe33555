"""Large tables take other roads than small ones, and must arrive at the same fit."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from reference.linear import assert_l1_optimal, cross_entropy_gradient, ridge

import biasvar as bv

pytestmark = pytest.mark.filterwarnings("ignore:The classes are separated")
ROWS = 4000


@pytest.fixture(scope="module")
def shops():
    """Two labels between numbers; one level holds nine tenths of its column."""
    rng = np.random.default_rng(0)
    shop, kind = rng.integers(10, 70, ROWS), rng.choice(3, ROWS, p=[0.05, 0.9, 0.05])
    X = pd.DataFrame({"a": 1e6 + rng.normal(size=ROWS), "shop": shop.astype(str)})
    X = X.assign(b=rng.exponential(size=ROWS), kind=np.array(list("xyz"))[kind])
    score = X["a"] - 1e6 + np.sin(shop) - kind
    return X, (score + 2 * rng.logistic(size=ROWS)).to_numpy(), rng.uniform(0.2, 3, ROWS)


def written_out(X, terms):
    parts = (term.rstrip("]").partition("[") for term in terms)
    return np.column_stack([X[name] == level if level else X[name] for name, _, level in parts])


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("model", "cuts"),
    [
        (bv.LeastSquares(), None),
        (bv.LeastSquares(fit_intercept=False), None),
        (bv.Ridge(), None),
        (bv.Lasso(), None),
        (bv.Logistic(), [-1]),
        (bv.Logistic(), [-3, 1]),
        (bv.Logistic(2.0), [-3, 1]),
        (bv.Logistic(20.0, "l1"), [-1]),
    ],
    ids=str,
)
def test_labels_held_as_codes_fit_as_their_indicators_do(shops, model, cuts, weighted):
    X, y, weights = shops
    y, weights = y if cuts is None else np.searchsorted(cuts, y), weights if weighted else None
    coded = model.fit(X, y, weights)
    A = written_out(X, coded.terms_)
    plain = type(model)(**model.get_params()).fit(A, y, weights)
    assert_allclose(coded.coef_, plain.coef_, rtol=1e-6, atol=1e-7)
    answer = "predict" if cuts is None else "predict_proba"
    assert_allclose(getattr(coded, answer)(X), getattr(plain, answer)(A), atol=1e-7)
    if hasattr(model, "summary"):
        assert_allclose(coded.summary().std_error, plain.summary().std_error, rtol=1e-6)
    if hasattr(model, "predict_interval"):
        assert_allclose(coded.predict_interval(X), plain.predict_interval(A), atol=1e-7)


def test_splines_leave_coded_labels_as_they_are(shops):
    X, y, _ = shops
    coded = bv.LeastSquares(bv.Spline(4)).fit(X, y)
    A = written_out(X, bv.LeastSquares().fit(X, y).terms_)
    plain = bv.LeastSquares(bv.Spline(4)).fit(A, y)
    assert_allclose(coded.coef_, plain.coef_, atol=1e-9)
    assert_allclose(coded.predict(X), plain.predict(A), atol=1e-9)
    assert_allclose(coded.predict(X[:5]), plain.predict(A[:5]), atol=1e-9)


def test_coded_labels_that_are_constant_nested_or_new(shops):
    X, y, weights = shops
    X = X.assign(land="one", chain=X["shop"].str[0])
    model = bv.LeastSquares().fit(X, y, weights)
    assert model.aliased_ == ["land[one]", *(f"chain[{k}]" for k in range(2, 7))]
    assert bv.Ridge(1.0).fit(X, y, weights).coef_[model.terms_.index("land[one]") + 2] == 0
    shares = pd.Series(weights).groupby(X["kind"]).sum() / weights.sum()
    average = sum(share * model.predict(X.assign(kind=kind)) for kind, share in shares.items())
    assert_allclose(model.predict(pl.from_pandas(X.assign(kind="new"))), average, atol=1e-9)
    with pytest.raises(bv.InputError, match=r'"b" has no value.* row 7'):
        model.predict(X.assign(b=X["b"].where(X.index != 7)))


def test_a_coded_label_that_separates_is_named(shops):
    X, y, _ = shops
    model = bv.Logistic().fit(X, (y > -1) | (X["shop"] == "33"))
    assert model.separating_ == ["shop[33]"]


def test_a_baseline_of_one_row_leaves_the_group_means_their_digits():
    rng = np.random.default_rng(1)
    group = np.append(10, rng.integers(11, 60, 200_000))
    y = rng.normal(size=len(group))
    means = pd.Series(y).groupby(group).mean().to_numpy()
    model = bv.LeastSquares().fit(pd.DataFrame({"g": group.astype(str)}), y)
    assert_allclose(model.coef_, means[1:] - means[0], atol=1e-11)


@pytest.mark.parametrize("wrap", [pd.DataFrame, pl.DataFrame])
def test_a_long_frame_is_read_in_place_and_gives_the_arrays_fit(wrap):
    rng = np.random.default_rng(2)
    X = rng.normal(size=(150_001, 7)) + np.arange(7)
    y, frame = (
        X @ np.arange(7) + rng.normal(size=len(X)),
        wrap(dict(zip("abcdefg", X.T.copy(), strict=True))),
    )
    model, truth = bv.LeastSquares().fit(frame, y), ridge(X, y, np.ones(len(y)), 0)
    assert_allclose(model.coef_, truth[1:], atol=1e-9)
    for held in (frame, X, np.asfortranarray(X), X.astype(object)):
        assert_allclose(model.predict(held), truth[0] + X @ truth[1:], atol=1e-8)
    assert_allclose(pickle.loads(pickle.dumps(model)).predict(frame), model.predict(frame))
    assert_allclose(bv.Lasso().fit(frame, y).path_.error, bv.Lasso().fit(X, y).path_.error)
    labels = y + 20 * rng.logistic(size=len(y)) > 90
    assert_allclose(bv.Logistic().fit(frame, labels).coef_, bv.Logistic().fit(X, labels).coef_)
    X[99_999, 3] = np.inf
    with pytest.raises(bv.InputError, match=r'"d" is infinite in row 99,999'):
        model.predict(X)


@pytest.mark.parametrize("copies", [0, 3], ids=["distinct rows", "repeated rows"])
@pytest.mark.parametrize("classes", [2, 3])
def test_wide_logistic_fits_are_optimal(classes, copies):
    rng = np.random.default_rng(3)
    X = rng.normal(size=(90, 600)) * rng.uniform(0.5, 2, 600) + 3
    X[:copies] = X[-1]
    y, weights = X[:, :classes].argmax(axis=1), rng.uniform(0.5, 2, 90)
    for penalty in ("l2", "l1"):
        model = bv.Logistic(0.7, penalty, standardize=False).fit(X, y, weights)
        gradient = cross_entropy_gradient(X, y, weights, model.intercept_, model.coef_)
        assert_allclose(gradient[:, 0], 0, atol=1e-6)
        if penalty == "l2":
            assert_allclose(-gradient[:, 1:], 0.7 * model.coef_, atol=1e-6)
        else:
            assert_l1_optimal(-gradient[:, 1:], model.coef_, 0.7, 1e-6)
