"""A table gives the same fit and the same study in any container, and under any labels' names."""

import tracemalloc

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import biasvar as bv
from biasvar.cli.shared.specs import build_model

NAMES = st.lists(
    st.text("abAB19 _é-", min_size=1, max_size=3).map("k{}".format) | st.integers(0, 99).map(str),
    min_size=6,
    max_size=6,
    unique=True,
)
PLAIN = list("abcdef")


def table(seed, names, rows=150):
    """y is rounded, since ties are where an order could creep in."""
    rng = np.random.default_rng(seed)
    shop, kind, day = (rng.permutation(rows) % count for count in (6, 2, 40))
    X = pd.DataFrame(
        {
            "size": rng.normal(size=rows),
            "shop": np.array(names)[shop],
            "kind": np.array(names)[kind],
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D"),
        }
    )
    y = X["size"] ** 2 + rng.normal(size=6)[shop] + kind + day / 20 + rng.normal(size=rows)
    return X, y.round(1).rename("y")


def containers(X, y):
    whole = dd.from_pandas(X.assign(y=y), npartitions=3)
    return {
        "numpy": (X.to_numpy(), y.to_numpy()),
        "pandas": (X, y),
        "categories": (X.astype({"shop": "category", "kind": "category"}), y),
        "polars": (pl.from_pandas(X), pl.from_pandas(y)),
        "dask": (whole[list(X)], whole["y"]),
    }


@pytest.mark.parametrize(
    "model",
    [
        bv.LeastSquares(),
        bv.LeastSquares(bv.Formula(".")),
        bv.Ridge(basis=bv.Polynomial(2)),
        bv.Lasso(),
        bv.Logistic(1.0, basis=bv.Spline(3)),
        bv.LocalRegression([2.0, 2.0, 2.0, 30.0]),
    ],
    ids=repr,
)
@settings(max_examples=4)
@given(seed=st.integers(0, 1000), names=NAMES)
def test_the_fit_is_the_same(model, seed, names):
    def fitted(X, y):
        if isinstance(model, bv.Logistic):
            return np.asarray(model.fit(X, y > 2).predict_proba(X))
        return np.asarray(model.fit(X, y).predict(X))

    expected = fitted(*table(seed, PLAIN))
    for form, pair in containers(*table(seed, names)).items():
        if not (form == "dask" and isinstance(model, bv.LocalRegression)):
            assert_allclose(fitted(*pair), expected, atol=1e-6, err_msg=form)


def figures(dx):
    terms = dx.risk, dx.noise, dx.bias2, dx.variance, dx.forecast(1000)
    return [end for term in terms for end in (term.value, term.low, term.high)]


@settings(max_examples=3)
@given(seed=st.integers(0, 1000), names=NAMES)
def test_the_study_is_the_same(seed, names):
    expected = bv.diagnose(bv.Ridge(), *table(seed, PLAIN), remedy_seconds=0)
    for form, pair in containers(*table(seed, names)).items():
        found = bv.diagnose(bv.Ridge(), *pair, remedy_seconds=0)
        assert_allclose(figures(found), figures(expected), atol=1e-6, err_msg=form)
        assert found.verdict == expected.verdict


@settings(max_examples=3)
@given(seed=st.integers(0, 1000), names=NAMES)
def test_the_names_of_groups_and_of_a_trees_labels_change_nothing(seed, names):
    def study(X, y):
        X, y = pl.from_pandas(X), pl.from_pandas(y)
        return bv.decompose(build_model("tree", [X], y), X, y, groups=X["shop"], noise=1).risk

    assert study(*table(seed, names)) == study(*table(seed, PLAIN))


@pytest.mark.parametrize("blocks", [1, 2])
def test_a_large_pandas_frame_is_fitted_without_a_copy(blocks):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300_000, 20))
    frame = pd.DataFrame(X, index=rng.random(len(X))).add_prefix("x")
    if blocks == 2:
        frame["x3"] = X[:, 3] = rng.normal(size=len(X))
    y = X @ np.arange(20.0)
    model = bv.LeastSquares().fit(frame, y)  # the first fit may compile
    tracemalloc.start()
    model.fit(frame, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2
    np.testing.assert_allclose(model.coef_, np.arange(20.0), atol=1e-9)
