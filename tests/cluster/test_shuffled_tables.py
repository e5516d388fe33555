import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import biasvar as bv
from biasvar.frames.partitions import Partitions
from biasvar.models.linear import partitioned_rows
from biasvar.numerics.linear import copies
from biasvar.study.decompose import drawn

ROWS = 3000
rng = np.random.default_rng(0)
LEFT = pd.DataFrame(
    {"key": np.arange(ROWS), "x": rng.normal(size=ROWS), "shop": rng.integers(40, size=ROWS)}
)
RIGHT = pd.DataFrame(
    {"key": LEFT.key, "y": 3 * LEFT.x + rng.normal(size=ROWS), "w": rng.uniform(0.1, 3, ROWS)}
).sample(frac=1, random_state=0)
WHOLE = LEFT.merge(RIGHT)
SHUFFLES = {
    "merge": lambda: lazy(LEFT).merge(lazy(RIGHT)),
    "shuffle": lambda: lazy(WHOLE).shuffle("shop", shuffle_method="disk"),
    "set_index": lambda: lazy(WHOLE).set_index("shop"),
    "sort_values": lambda: lazy(WHOLE).sort_values("shop"),
    "merge and set_index": lambda: lazy(LEFT).merge(lazy(RIGHT)).set_index("shop"),
}


def lazy(frame):
    return dd.from_pandas(frame, 4, sort=False)


@pytest.fixture(autouse=True)
def racing_threads():
    with dask.config.set(num_workers=4):
        yield


def assert_right(X, y, weights):
    slope, level = np.polyfit(WHOLE.x, WHOLE.y, 1, w=np.sqrt(WHOLE.w))
    model = bv.LeastSquares().fit(X, y, weights)
    assert_allclose([model.coef_[0], model.intercept_], [slope, level], rtol=1e-9)


@pytest.mark.parametrize("how", SHUFFLES)
def test_a_shuffled_frame_keeps_its_rows_together(how):
    table = SHUFFLES[how]()
    assert_right(table[["x"]], table.y, table.w)


@pytest.mark.parametrize("how", ["merge", "merge and set_index"])
def test_so_it_does_on_a_cluster(client, how):
    table = SHUFFLES[how]()
    assert_right(table[["x"]], table.y, table.w)


@pytest.mark.parametrize(("how", "lengths"), [("merge", True), ("sort_values", None)])
def test_so_do_arrays_made_from_it(how, lengths):
    table = SHUFFLES[how]()
    assert_right(*(table[columns].to_dask_array(lengths) for columns in (["x"], "y", "w")))


def test_arrays_that_were_sorted_into_other_chunks_are_refused():
    X = lazy(WHOLE).sort_values("shop", npartitions=3)[["x"]].to_dask_array(True)
    y = lazy(WHOLE).sort_values("shop").y.to_dask_array(True)
    with pytest.raises(bv.InputError, match="one Dask table"):
        bv.LeastSquares().fit(X, y)


def test_every_pass_sees_the_rows_in_the_order_that_a_cluster_gives():
    table = SHUFFLES["merge"]()
    truth = lazy(LEFT).merge(lazy(RIGHT), shuffle_method="tasks").y.compute()
    partitions = Partitions(table[["x"]], table.y)
    for _ in range(3):
        assert_array_equal(partitions.sum(lambda part: part.y, np.append), truth)


def test_lasso_deals_the_folds_that_memory_would(monkeypatch):
    monkeypatch.setattr(copies, "_MOST_FETCHED", 0)
    monkeypatch.setattr(partitioned_rows, "_MOST_FETCHED", 0)
    ours, theirs = (bv.Lasso().fit(t[["x"]], t.y, t.w) for t in (SHUFFLES["merge"](), WHOLE))
    assert_allclose(ours.path_.error, theirs.path_.error, rtol=1e-9)


def test_a_study_of_a_merged_table_finds_its_noise(monkeypatch):
    monkeypatch.setattr(drawn, "SAMPLE_ROWS", 1000)
    table = SHUFFLES["merge"]()
    first, again = (bv.decompose(bv.LeastSquares(), table[["x"]], table.y, noise=1) for _ in "ab")
    assert first.risk.value == pytest.approx(1, abs=0.15)
    assert first.risk == again.risk


def test_a_target_whose_index_is_in_another_order_is_refused():
    X, y = lazy(WHOLE[["x"]].sort_values("x")), lazy(WHOLE.y)
    with pytest.raises(bv.InputError, match="another order"):
        bv.LeastSquares().fit(X, y)
    with pytest.raises(bv.InputError, match="another order"):
        bv.decompose(bv.LeastSquares(), X, y, noise=1)


@pytest.mark.parametrize("how", ["merge", "shuffle", "set_index", "sort_values"])
def test_predictions_that_could_not_be_matched_are_refused_with_a_way_that_works(how):
    model, table = bv.LeastSquares().fit(WHOLE[["x"]], 3 * WHOLE.x), SHUFFLES[how]()
    with pytest.raises(bv.InputError, match="persist"):
        model.predict(table[["x"]]).compute()
    both = table.map_partitions(lambda part: part.assign(prediction=model.predict(part))).compute()
    assert_allclose(both.prediction, 3 * both.x)
    kept = table.persist()
    assert_allclose(model.predict(kept[["x"]]).compute(), 3 * kept.x.compute())


def test_a_sort_without_ties_is_predicted_in_its_order():
    model = bv.LeastSquares().fit(WHOLE[["x"]], 3 * WHOLE.x)
    by_key, by_x = lazy(WHOLE).set_index("w"), lazy(WHOLE).sort_values("x")
    assert_allclose(model.predict(by_key[["x"]]).compute(), 3 * WHOLE.sort_values("w").x)
    assert_allclose(model.predict(by_x[["x"]]).compute(), 3 * np.sort(WHOLE.x))
