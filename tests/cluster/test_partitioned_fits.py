import pickle

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

import biasvar as bv
from biasvar.models.linear import partitioned_rows

FEATURES = ["stamp", "born", "size", "rooms", "town"]


def assert_same_fit(ours, theirs):
    assert ours.terms_ == theirs.terms_
    assert_allclose(ours.coef_, theirs.coef_, rtol=1e-9)
    assert_allclose(ours.intercept_, theirs.intercept_, rtol=1e-9)


@pytest.mark.parametrize(
    ("model", "target", "weighted"),
    [
        (bv.LeastSquares(), "price", False),
        (bv.LeastSquares(fit_intercept=False), "price", True),
        (bv.LeastSquares(bv.Spline(3)), "price", False),
        (bv.Ridge(), "price", True),
        (bv.Lasso(), "price", False),
        (bv.Lasso(), "price", True),
        (bv.Lasso(0.01), "price", False),
        (bv.Logistic(), "sold", False),
        (bv.Logistic(2.0), "grade", True),
        (bv.Logistic(2.0, "l1"), "sold", False),
    ],
    ids=str,
)
def test_a_frame_is_fitted_as_in_memory(request, awkward, cut, model, target, weighted):
    if weighted and isinstance(model, bv.Lasso | bv.LeastSquares):  # the rest on Dask's threads
        request.getfixturevalue("client")

    def fit(table):
        return clone(model).fit(table[FEATURES], table[target], table.weight if weighted else None)

    ours, theirs = fit(cut(awkward)), fit(awkward)
    assert_same_fit(ours, theirs)
    new = awkward[FEATURES][:5].assign(town="unseen")  # this takes the towns' shares of all rows
    score = "predict_proba" if target != "price" else "predict"
    assert_allclose(getattr(ours, score)(new), getattr(theirs, score)(new), rtol=1e-9)
    if hasattr(ours, "summary"):
        assert_allclose(ours.summary().std_error, theirs.summary().std_error, rtol=1e-8)
        assert_allclose(ours.summary().log_likelihood, theirs.summary().log_likelihood, rtol=1e-9)
    if isinstance(model, bv.Ridge | bv.Lasso):
        assert_allclose(ours.path_.error, theirs.path_.error, rtol=1e-9)
        assert_allclose(ours.prior_.noise_sd, theirs.prior_.noise_sd, rtol=1e-9)


@pytest.mark.parametrize(
    "basis", [bv.Polynomial(2), bv.Formula("size * town + C(rooms) + I(size**2)")], ids=str
)
def test_a_basis_shaped_on_few_rows_still_sees_every_label(awkward, cut, monkeypatch, basis):
    monkeypatch.setattr(partitioned_rows, "_SHAPING_ROWS", 20)
    monkeypatch.setattr(partitioned_rows, "_MOST_CELLS", 20_000)
    frame = awkward.assign(rooms=np.where(awkward.index.isin([777, 778]), 9, awkward.rooms))
    ours, theirs = (
        bv.LeastSquares(basis).fit(t[["size", "rooms", "town"]], t.price)
        for t in (cut(frame), frame)
    )
    assert_same_fit(ours, theirs)
    assert_allclose(ours.summary("HC3").std_error, theirs.summary("HC3").std_error, rtol=1e-8)


@pytest.mark.parametrize("shape", [(3000, 4), (12, 30)])
@pytest.mark.parametrize("model", [bv.Ridge(), bv.Lasso(), bv.Logistic(1.0)], ids=str)
def test_arrays_of_any_chunks_with_sorted_classes(model, shape):
    rng = np.random.default_rng(1)
    X = rng.normal(size=shape)
    y = X[:, 0] + rng.normal(size=len(X))
    X, y = X[np.argsort(y)], np.sort(y > 0 if isinstance(model, bv.Logistic) else y)
    lazy = da.from_array(X, (len(X) // 3, 3))
    ours = clone(model).fit(lazy, da.from_array(y, len(X) // 2))
    assert_same_fit(ours, clone(model).fit(X, y))
    assert isinstance(ours.predict(lazy), da.Array)
    assert_allclose(ours.predict(lazy).compute(), ours.predict(X))


def test_aliased_columns_and_declared_categories(awkward, cut):
    towns = pd.Categorical(awkward.town, ["south", "west", "north", "east"])
    frame = awkward.assign(twice=2 * awkward["size"], town=towns)
    ours, theirs = (
        bv.LeastSquares().fit(t[["size", "twice", "town"]], t.price) for t in (cut(frame), frame)
    )
    assert ours.aliased_ == ["twice"]
    assert_same_fit(ours, theirs)
    lazy = ours.predict_interval(cut(frame))[0]
    assert_allclose(lazy.compute(), theirs.predict_interval(frame)[0])


def test_lasso_folds_dealt_in_each_partition_measure_the_same_error(awkward, cut, monkeypatch):
    monkeypatch.setattr(partitioned_rows, "_MOST_DEALT_TOGETHER", 100)
    ours, theirs = (bv.Lasso().fit(t[FEATURES], t.price) for t in (cut(awkward), awkward))
    assert_allclose(ours.path_.coef, theirs.path_.coef, rtol=1e-8, atol=1e-15)
    assert_allclose(ours.path_.error, theirs.path_.error, rtol=0.005)


def test_a_narrow_target_still_pairs_with_parquet_partitions(awkward, tmp_path):
    dd.from_pandas(awkward, 12).to_parquet(tmp_path, write_index=False)
    table = dd.read_parquet(tmp_path)
    ours, theirs = (bv.LeastSquares().fit(t[FEATURES], t.price) for t in (table, awkward))
    assert_same_fit(ours, theirs)
    assert_same_fit(pickle.loads(pickle.dumps(ours)), theirs)
    assert len(pickle.dumps(ours)) < 20_000
    with pytest.raises(bv.InputError, match="Dask table"):
        ours.summary("HAC")


@pytest.mark.parametrize(
    ("column", "value"), [("size", np.nan), ("size", np.inf), ("town", None), ("price", np.nan)]
)
def test_a_bad_cell_is_named(awkward, cut, column, value):
    frame = awkward.copy()
    frame.loc[2345, column] = value
    table = cut(frame)
    with pytest.raises(bv.InputError, match="row 345 of partition 4"):
        bv.LeastSquares().fit(table[FEATURES], table.price)


def test_tables_that_cannot_be_fitted_are_refused(awkward, cut):
    table = cut(awkward.assign(name=[f"n{k}" for k in range(len(awkward))]))
    nothing = table[table.rooms > 99]
    for X, y, message in [
        (table[FEATURES], awkward.price, "must be one too"),
        (table[FEATURES], table.price.repartition(npartitions=2), "has 2"),
        (table[FEATURES], table.price[table.rooms > 2], "differ in length"),
        (nothing[FEATURES], nothing.price, "no rows"),
        (table[["size", "name"]], table.price, '"name" has over 2,000'),
    ]:
        with pytest.raises(bv.InputError, match=message):
            bv.LeastSquares().fit(X, y)
    with pytest.raises(bv.InputError, match="in memory"):
        bv.LinearSVM().fit(table[FEATURES], table.sold)
