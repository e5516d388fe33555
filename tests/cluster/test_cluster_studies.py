import os
import time
from dataclasses import replace

import dask.array as da
import joblib
import numpy as np
import pytest
from distributed import Client
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

import biasvar as bv
from biasvar.study.decompose import drawn
from biasvar.study.losses.choice import loss_for
from biasvar.study.resampling import sums
from biasvar.study.resampling.levels import try_model
from biasvar.study.resampling.plan import plan_refits
from biasvar.study.resampling.setting import prepare


def table(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 3))
    return X, X[:, 0] + X[:, 1] ** 2 / 2 + rng.normal(size=rows)


def parcels(client):
    return [name for name in client.cluster.scheduler.worker_plugins if "biasvar" in name]


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def dying_once(marker):
    """Return a function that ends the first worker process to call it."""

    def die():
        try:
            marker.touch(exist_ok=False)
        except FileExistsError:
            return
        os._exit(1)

    return die


def test_studies_give_the_numbers_of_one_machine(client, on_cluster, capsys):
    tree, (X, y) = DecisionTreeRegressor(max_features=2), table(120)
    truth = bv.Truth(lambda X: X[:, 0] ** 2, lambda rng, n: rng.uniform(0, 1, (n, 1)), 0.5)

    def studies(**options):
        diagnosis = bv.diagnose(tree, X, y, remedy_seconds=0, **options)
        return diagnosis.to_dict(), bv.simulate(tree, truth, 30, rounds=100, **options).to_dict()

    with on_cluster():
        remote = studies(progress=True)
    assert "Refitting" in capsys.readouterr().err
    assert remote == studies(n_jobs=1)
    wait_until(lambda: not parcels(client))


def test_even_quick_refits_leave_and_the_table_is_sent_once(client, on_cluster, tmp_path):
    def arrive(values):
        with (tmp_path / "arrivals").open("a") as log:
            print(os.getpid(), file=log)
        return values

    class Tracked:
        def __reduce__(self):
            return arrive, (0.0,)

    class Tree(DecisionTreeRegressor):
        def fit(self, X, y):
            (tmp_path / f"fit-{os.getpid()}").touch()
            return super().fit(X[:, :3].astype(float), y)

        def predict(self, X):
            return super().predict(X[:, :3].astype(float))

    X, y = table(600)
    X = np.column_stack([X, np.zeros(len(X))]).astype(object)
    X[0, 3] = Tracked()
    with on_cluster():
        # The budget leaves out the twin, whose rows would hold copies of that cell.
        bv.compare({"a": Tree(max_depth=1), "b": Tree(max_depth=2)}, X, y, noise=1.0, budget=11)
    workers = sorted(client.run(os.getpid).values())
    assert sorted(map(int, (tmp_path / "arrivals").read_text().split())) == workers
    assert sorted(int(path.name[4:]) for path in tmp_path.glob("fit-*")) == workers


def test_a_client_that_leaves_leaves_no_table(client):
    setting = prepare(*table(100), loss_for([bv.Ridge()], None))
    other = Client(client.scheduler.address, set_as_default=False)
    with joblib.parallel_config("dask", client=other):
        setting.refit(DecisionTreeRegressor(), [setting.splitter("any").folds(2)], "Refitting")
    assert parcels(client)
    other.close()
    wait_until(lambda: not parcels(client))


@pytest.mark.parametrize(
    ("model", "loss", "tolerance"),
    [
        (bv.LeastSquares(), "squared", 1e-7),
        (bv.LeastSquares(fit_intercept=False), "squared", 1e-7),
        (bv.Ridge(300.0, standardize=False), "squared", 1e-7),
        (bv.Lasso(0.02, standardize=False), "squared", 1e-7),
        (bv.Logistic(), "brier", 0.05),
        (bv.Logistic(20.0, standardize=False), "log", 0.05),
        (bv.Logistic(threshold=0.3), "zero_one", 0.2),
    ],
    ids=str,
)
def test_trials_on_all_rows_equal_plain_refits(model, loss, tolerance):
    X, y = table(12_000 if loss == "squared" else 50_000)  # the least that a study steps on
    y = y if loss == "squared" else np.digitize(y, [0, 1] if loss == "log" else [0])
    partitioned = da.from_array(X, 5000), da.from_array(y, 5000)
    setting = prepare(X, y, loss_for([model], loss), n_jobs=1)
    ours = sums.trials_on_partitions(model, partitioned, setting, None)

    # Give plain refits the same bundles, and so the same splits.
    dealt = sums.bundles_of(setting.seed, 120, 0, len(y))
    vars(setting.sample)["bundles"] = dealt.astype(np.intp)
    plan = plan_refits(setting if loss == "squared" else _unstratified(X, setting, dealt))
    theirs = try_model(make_pipeline(model), setting, plan)  # a pipeline takes no shortcut
    assert ours.validation_rows == pytest.approx(theirs.validation_rows)
    assert ours.train_error.value == pytest.approx(theirs.train_error.value, rel=1e-9)
    assert ours.validation.value == pytest.approx(theirs.validation.value, rel=tolerance / 100)
    for a, b in zip(ours.levels, theirs.levels, strict=True):
        assert a.risk.value == pytest.approx(b.risk.value, rel=tolerance / 100)
        assert a.variance.value == pytest.approx(
            b.variance.value, rel=tolerance, abs=5e-4 * (loss == "zero_one")
        )


def _unstratified(X, setting, dealt):
    plain = prepare(X, X[:, 0], loss_for([bv.Ridge()], None))
    vars(plain.sample)["bundles"] = dealt.astype(np.intp)
    return replace(setting, sample=plain.sample)


def test_a_linear_model_is_diagnosed_on_all_rows(client, monkeypatch):
    monkeypatch.setattr(drawn, "SAMPLE_ROWS", 6000)
    X, y = table(100_000)
    results = [
        bv.diagnose(bv.LeastSquares(), da.from_array(X, size), da.from_array(y, size), **options)
        for size in (30_000, 70_000)
        for options in [{"noise": 1.0, "remedy_seconds": 0}]
    ]
    found = results[0]
    assert found.rows == 100_000
    assert found.verdict == "bias"
    assert "all 100,000 rows" in found.notes[0]
    assert found.bias2.low < 0.5 < found.bias2.high < 0.53  # the variance of x² / 2
    assert found.variance.value == pytest.approx(8.5 / 100_000, rel=0.6)  # Σ E[x² e²] / rows
    assert found.forecast(100_000).value == pytest.approx(found.risk.value)
    assert results[1].risk.value == pytest.approx(found.risk.value, rel=1e-9)
    assert "100,000" in str(found)


@pytest.mark.parametrize(("model", "target"), [(bv.Logistic(), "sold"), (bv.Ridge(), "price")])
def test_labels_and_timestamps_are_diagnosed_on_all_rows(awkward, cut, monkeypatch, model, target):
    monkeypatch.setattr(drawn, "SAMPLE_ROWS", 5100)
    ours, theirs = (
        bv.decompose(model, t[["stamp", "size", "town"]], t[target], noise=0.1, n_jobs=1)
        for t in (cut(awkward), awkward)
    )
    assert ours.rows == 6000
    assert ours.train_error.value == pytest.approx(theirs.train_error.value, rel=1e-9)
    assert ours.risk.value == pytest.approx(theirs.risk.value, rel=0.005)
    # The two deal different splits, so their variances agree only within their intervals.
    assert theirs.variance.low < ours.variance.value < theirs.variance.high


def test_another_model_is_diagnosed_on_a_stated_sample(monkeypatch):
    monkeypatch.setattr(drawn, "SAMPLE_ROWS", 600)
    X, y = (da.from_array(values, 7000) for values in table(20_000))
    found = bv.diagnose(DecisionTreeRegressor(min_samples_leaf=20), X, y, noise=1, remedy_seconds=0)
    assert found.rows == 600
    assert "600 of the 20,000 rows" in found.notes[0]
    assert str(found.forecast(20_000)) in found.notes[0]


def test_a_small_dask_table_is_studied_whole(awkward, cut):
    ours, theirs = (
        bv.decompose(bv.Ridge(1.0), t[["size", "town"]], t.price, noise=0.9).to_dict()
        for t in (cut(awkward), awkward)
    )
    assert ours == theirs


@pytest.mark.parametrize(("share", "reads"), [(0.3, 1), (0, 3)])
def test_partitions_are_held_only_with_room_and_only_for_the_fit(
    client, tmp_path, monkeypatch, share, reads
):
    def read(block, block_id=None):
        with (tmp_path / str(block_id[0])).open("a") as log:
            log.write("x")
        return block

    monkeypatch.setattr("biasvar.frames.partitions._HELD_SHARE", share)
    X, y = (da.from_array(values, 2000) for values in table(8000))
    # It surveys the table, sums it, and fetches runs of rows to look for serial correlation.
    model = bv.LeastSquares().fit(X.map_blocks(read, meta=np.empty((0, 0))), y)
    assert len((tmp_path / "0").read_text()) == reads
    wait_until(lambda: not client.cluster.scheduler.tasks)
    assert model.summary("HC3").rows == 8000


def test_a_worker_that_dies_changes_no_study(client, on_cluster, tmp_path):
    die = dying_once(tmp_path / "died")

    class Tree(DecisionTreeRegressor):
        def fit(self, X, y):
            if len(y) < 200:  # the small sizes come last, so other refits are lost with it
                die()
            return super().fit(X, y)

    X, y = table(600)
    with on_cluster():
        remote = bv.decompose(Tree(max_features=2), X, y, noise=1.0)
    assert (tmp_path / "died").exists()
    assert remote.to_dict() == bv.decompose(Tree(max_features=2), X, y, noise=1, n_jobs=1).to_dict()
    client.wait_for_workers(2)


def test_a_worker_that_dies_changes_no_fit(client, tmp_path):
    die = dying_once(tmp_path / "died")

    def read(block, block_id=None):
        if block_id[0] == 5:
            die()
        return block

    X, y = table(8000)
    lazy, y = da.from_array(X, 1000), da.from_array(y, 1000)
    ours = bv.LeastSquares().fit(lazy.map_blocks(read, meta=X[:0]), y)
    assert (tmp_path / "died").exists()
    assert np.array_equal(ours.coef_, bv.LeastSquares().fit(lazy, y).coef_)
    client.wait_for_workers(2)
