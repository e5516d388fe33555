"""Model specs, and the steps that let each model take an untidy table."""

import sys
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone, is_classifier
from sklearn.pipeline import Pipeline

from biasvar import InputError
from biasvar.cli.shared.specs import build_model, parameter_name, parse_spec
from biasvar.models.prepare import Encode, Fill

CLEAN = pl.DataFrame({"x": [1.0, 2.0, 4.0], "n": [3, 1, 2]})
GAPS = pl.DataFrame({"x": [1.0, None, 4.0]})
NUMBERS = pl.Series("y", [0.5, 1.5, 2.5])
WORDS = pl.Series("y", ["no", "yes", "no"])


@pytest.fixture(scope="module")
def untidy():
    """y follows x and kind. Only the last rows have the kind "new" and a missing day."""
    rng = np.random.default_rng(0)
    x, kind = rng.uniform(0, 1, 400), rng.integers(0, 2, 400)
    X = pl.DataFrame(
        {
            "x [mm]": pl.Series(1000 * x).scatter(range(0, 400, 40), None),
            "kind": pl.Series(np.array(["a", "b"])[kind]).scatter([5, 6, 398], [None, None, "new"]),
            "day": pl.Series([date(2024, 1, 1) + timedelta(i % 50) for i in range(399)] + [None]),
            "flag": pl.Series(np.arange(400) % 2 == 0).scatter(7, None),
        }
    )
    return X, pl.Series("y", 2 * x + 2 * kind + 0.1 * rng.normal(size=400))


ANY_TARGET = ["poly", "spline", "tree", "knn", "forest:n_estimators=5", "boosting:max_iter=30"]


@pytest.mark.parametrize(
    "spec", [None, "ridge", "lasso", "local", *ANY_TARGET, "sklearn.linear_model.BayesianRidge"]
)
def test_regressors_take_text_dates_gaps_and_new_labels(untidy, spec):
    X, y = untidy
    model = clone(build_model(spec, [X], y)).fit(X[:300], y[:300].to_numpy())
    assert np.median((model.predict(X[300:]) - y[300:].to_numpy()) ** 2) < 0.1 * y.var()
    assert np.isfinite(model.predict(X)).all()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("spec", [None, "svm", *ANY_TARGET])
def test_classifiers_do_too(untidy, spec):
    X, y = untidy
    y = pl.Series("y", np.where(y > 2, "high", "low"))
    model = clone(build_model(spec, [X], y)).fit(X[:300], y[:300].to_numpy())
    assert is_classifier(model)
    assert np.mean(model.predict(X[300:]) == y[300:].to_numpy()) > 0.8


@pytest.mark.parametrize(
    ("spec", "y", "loss", "name"),
    [
        (None, NUMBERS, None, "LeastSquares"),
        (None, WORDS, None, "Logistic"),
        (None, pl.Series([0, 1, 1]), None, "Logistic"),
        (None, pl.Series([0, 1, 1]), "squared", "LeastSquares"),
        ("linear", pl.Series([0, 1, 1]), None, "LeastSquares"),
        ("Tree", pl.Series([0, 1, 2]), None, "DecisionTreeRegressor"),
        ("tree", pl.Series([0, 1, 2]), "log", "DecisionTreeClassifier"),
    ],
)
def test_the_target_chooses_the_model_and_a_clean_table_needs_no_step(spec, y, loss, name):
    assert type(build_model(spec, [CLEAN], y, loss)).__name__ == name


def test_keys_reach_the_estimator():
    assert parse_spec("a.B:sizes=(5,2), on=TRUE,cut=none,kind=rbf,C=1e3") == (
        "a.B",
        {"sizes": (5, 2), "on": True, "cut": None, "kind": "rbf", "C": 1000.0},
    )
    assert build_model("tree", [CLEAN], NUMBERS).max_depth is None
    assert build_model("tree:max_depth=4", [CLEAN], NUMBERS).max_depth == 4
    assert build_model("knn:k=2", [CLEAN], NUMBERS)[-1].n_neighbors == 2
    model = build_model("poly:degree=3", [CLEAN, GAPS], NUMBERS)
    assert isinstance(model, Pipeline)
    assert model.get_params()[parameter_name(model, "degree")] == 3
    swept = build_model("linear", [CLEAN], NUMBERS, swept=["degree"])
    assert parameter_name(swept, "degree") == "basis__degree"


@pytest.mark.parametrize(
    ("spec", "y", "message"),
    [
        ("forrest", NUMBERS, 'Did you mean "forest"'),
        ("poly:degre=3", NUMBERS, 'Did you mean "degree"'),
        ("tree:depth=3", NUMBERS, 'Did you mean "max_depth"'),
        ("poly:3", NUMBERS, "key=value"),
        ("linear", WORDS, "holds text.*logistic"),
        ("logistic", NUMBERS, "not classes"),
        ("sklearn.svm.SVRR", NUMBERS, 'Did you mean "SVR"'),
        ("absent_package.Model", NUMBERS, "Cannot import"),
        ("os.getcwd", NUMBERS, "not a scikit-learn estimator"),
        ("sklearn.ensemble.StackingRegressor", NUMBERS, "Cannot make"),
        ("./model.pkl", NUMBERS, "not an import path"),
    ],
)
def test_bad_specs(spec, y, message):
    with pytest.raises(InputError, match=message):
        build_model(spec, [CLEAN], y)


def test_a_pipeline_in_the_users_own_module_gets_the_table_as_it_is(tmp_path, monkeypatch):
    (tmp_path / "my_models.py").write_text(
        "from sklearn import impute, pipeline, svm\n"
        "best = pipeline.make_pipeline(impute.SimpleImputer(), svm.SVR())\n"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    model = build_model("my_models.best:C=7", [GAPS], NUMBERS)
    assert (list(model[-1].named_steps), model[-1][-1].C) == (["simpleimputer", "svr"], 7)
    np.testing.assert_array_equal(model[0].fit_transform(GAPS)["x"], [1, np.nan, 4])


def test_steps_learn_from_the_training_rows_alone():
    train = pl.DataFrame({"x": [1, 3, None, 8], "kind": ["b", "b", "a", None]})
    new = pl.DataFrame({"x": [None, 100], "kind": ["c", None]})
    assert Fill().fit(train).transform(new).rows() == [(3, "c", True), (100, "(missing)", False)]
    assert Encode().fit(train).transform(new).tolist() == [[3, 1, 0, 0, 0], [100, 0, 0, 0, 1]]
    assert np.isnan(Encode(fill=False).fit(train).transform(new)[0, 0])


def test_neighbours_do_not_depend_on_units(untidy):
    X, y = untidy
    predictions = [
        build_model("knn", [table], y).fit(table[:300], y[:300]).predict(table[300:])
        for table in (X, X.with_columns(pl.col("x [mm]") / 1024))
    ]
    np.testing.assert_allclose(*predictions)
