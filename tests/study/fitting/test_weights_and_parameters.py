import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor, early_stopping
from sklearn.linear_model import LinearRegression, PoissonRegressor, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, TimeSeriesSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBRegressor

import biasvar as bv
from biasvar.study.losses.choice import as_loss

RNG = np.random.default_rng(0)
X = np.column_stack([np.arange(600.0), RNG.normal(size=600)])  # the first column names the row
Y = X[:, 1] ** 2 + RNG.normal(size=600)
LEAN = {"noise": 1, "budget": 6, "n_jobs": 1}


@pytest.mark.parametrize(
    "model",
    [bv.LeastSquares(), make_pipeline(StandardScaler(), LinearRegression())],
    ids=["ours", "pipeline"],
)
def test_whole_weights_give_the_risk_of_repeated_rows(model):
    counts = RNG.integers(3, size=600) * (1 + 2 * (X[:, 1] > 1))
    weighted = bv.diagnose(model, X, Y, sample_weight=counts, remedy_seconds=0)
    repeated = bv.diagnose(model, X.repeat(counts, 0), Y.repeat(counts), remedy_seconds=0)
    assert weighted.train_error.value == pytest.approx(repeated.train_error.value)
    assert weighted.constant_risk.value == pytest.approx(repeated.constant_risk.value)
    assert weighted.risk.value == pytest.approx(repeated.risk.value, rel=0.03)
    assert weighted.noise.low < 1 < weighted.noise.high


def test_claims_by_exposure_get_their_known_noise():
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"age": rng.uniform(-1, 1, 1000), "years": rng.uniform(0.05, 3, 1000)})
    rate = np.exp(table["age"].to_numpy())
    y = rng.poisson(rate * table["years"]) / table["years"]
    dx = bv.diagnose(PoissonRegressor(alpha=0), table, y, sample_weight="years")
    known = np.average(
        as_loss("poisson").value(y.to_numpy(), rate[:, None]), weights=table["years"]
    )
    assert (dx.loss, dx.features, dx.verdict) == ("poisson", ("age",), "noise")
    assert [dx.noise.value, dx.risk.value] == pytest.approx([known, known], rel=0.04)


def test_a_model_without_weights_is_said_to_be():
    found = bv.decompose(KNeighborsRegressor(), X, Y, sample_weight=1 + X[:, 0], **LEAN)
    assert "takes no weights" in found.notes[0]


def test_deployed_rows_are_weighed_by_their_own_column():
    old = pd.DataFrame({"x": X[:, 1], "w": 1.0})
    new = old.assign(w=1.0 * (np.abs(old["x"]) > 1.5))
    dx = bv.diagnose(Ridge(), old, Y, sample_weight="w", deployed=(new, Y), **LEAN)
    misses = Y - Ridge().fit(old[["x"]], Y).predict(old[["x"]])
    assert dx.deployed_error.value == pytest.approx(np.average(misses**2, weights=new["w"]))
    with pytest.raises(bv.InputError, match="deployed rows need weights"):
        bv.diagnose(Ridge(), X, Y, sample_weight=1 + X[:, 0], deployed=(X, Y))


@pytest.mark.parametrize("weights", [-np.ones(600), np.zeros(600), np.ones(5), [np.nan] * 600])
def test_bad_weights_are_refused(weights):
    with pytest.raises(bv.InputError, match="sample_weight"):
        bv.decompose(Ridge(), X, Y, sample_weight=weights)


@pytest.mark.parametrize("options", [{}, {"time": -X[:, 0], "gap": 0}])
def test_fit_parameters_stay_with_their_rows(options):
    class Checking(Ridge):
        def fit(self, X, y, names, flavour, sample_weight):
            assert list(names) == list(X[:, 0]) == list(sample_weight - 1)
            assert flavour == [1, 2]
            return super().fit(X, y)

    given = {"names": pd.Series(X[:, 0]), "flavour": [1, 2]}
    found = bv.decompose(
        Checking(), X, Y, fit_params=given, sample_weight=1 + X[:, 0], **LEAN, **options
    )
    assert not found.notes


@pytest.mark.parametrize(
    ("model", "fit_params"),
    [
        (XGBRegressor(n_estimators=5000, early_stopping_rounds=2, max_depth=2), {}),
        (make_pipeline(StandardScaler(), XGBRegressor(early_stopping_rounds=2)), {}),
        (LGBMRegressor(n_estimators=5000, early_stopping_rounds=2, verbose=-1), {}),
        (
            LGBMRegressor(n_estimators=5000, verbose=-1),
            {"callbacks": [early_stopping(2, verbose=False)]},
        ),
        (CatBoostRegressor(5000, 0.3, 2, early_stopping_rounds=2), {}),
    ],
)
def test_boosting_stops_early(model, fit_params, capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = bv.decompose(model, X, Y, fit_params=fit_params, sample_weight=np.ones(600), **LEAN)
    assert found.train_error.value > 0.5  # thousands of rounds would leave nothing
    assert found.risk.value < 0.7 * Y.var()
    assert len(found.notes) == 1
    assert not capfd.readouterr().out
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("role", ["groups", "time"])
def test_the_rows_to_stop_on_come_from_the_training_set_and_keep_its_structure(role):
    class Spy(XGBRegressor):
        def fit(self, X, y, eval_set, verbose):
            learnt, held = X[:, 0], eval_set[0][0][:, 0]
            assert len(held) < len(learnt)
            assert (
                held.min() > learnt.max() if role == "time" else not {*held // 10} & {*learnt // 10}
            )
            return super().fit(X, y, eval_set=eval_set, verbose=verbose)

    model, options = Spy(n_estimators=2, early_stopping_rounds=1), {role: X[:, 0] // 10}
    found = bv.decompose(model, X, Y, fit_params={"eval_set": [(X, Y)]}, **LEAN, **options)
    assert len(found.notes) == 1


def test_a_rare_class_is_never_only_among_the_rows_to_stop_on():
    y = np.where(np.arange(600) < 8, 2, Y > 1)
    model = LGBMClassifier(n_estimators=3, early_stopping_rounds=1, verbose=-1)
    assert len(bv.decompose(model, X, y, **LEAN | {"noise": 0.1}).notes) == 1


@pytest.mark.parametrize(("cv", "role"), [(GroupKFold(2), "groups"), (TimeSeriesSplit(2), "time")])
def test_groups_and_time_reach_a_searchs_splitter(cv, role):
    class Spy(Ridge):
        def fit(self, X, y):
            self.seen_ = X[:, 0]
            return super().fit(X, y)

        def score(self, X, y):
            apart = not {*X[:, 0] // 10} & {*self.seen_ // 10}
            assert apart if role == "groups" else X[:, 0].min() > self.seen_.max()
            return super().score(X, y)

    search, rows = (
        GridSearchCV(Spy(), {"alpha": [1]}, cv=cv, error_score="raise"),
        RNG.permutation(600),
    )
    values = X[rows, 0] // (10 if role == "groups" else 1)
    assert not bv.decompose(make_pipeline(search), X[rows], Y[rows], **LEAN, **{role: values}).notes


def test_the_labels_of_classes_do_not_change_early_stopping():
    model, y = (
        LGBMClassifier(n_estimators=30, early_stopping_rounds=3, verbose=-1),
        np.digitize(Y, [0, 2]),
    )
    first, *others = (
        bv.decompose(model, X, each, **LEAN | {"noise": 0.1})
        for each in (y, y + 1, np.array(list("abc"))[y])
    )
    assert all(other.risk == first.risk and len(other.notes) == 1 for other in others)


def test_an_offset_is_refused():
    with pytest.raises(bv.InputError, match="init_score would go to the fit"):
        bv.decompose(LGBMRegressor(), X, Y, fit_params={"init_score": X[:, 1]})


def test_under_weights_a_threshold_is_told_and_not_wrapped():
    y, options = np.where(Y > 2, "yes", "no"), {"loss": "cost:fp=1,fn=9", "noise": 0.3}
    dx = bv.diagnose(bv.Logistic(), X, y, sample_weight=1 + X[:, 0], budget=6, **options)
    assert '"yes" counts as the positive class' in dx.notes[0]
    assert any(note.startswith("Deciding by a threshold") for note in dx.notes)
