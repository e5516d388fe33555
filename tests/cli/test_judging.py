"""A user's own loss, score, weights, budget and model, from the command line."""

import json
import sys

import numpy as np
import polars as pl
import pytest
from scipy.stats import norm

MODULE = """
from catboost import CatBoostRegressor
from sklearn import ensemble, linear_model, model_selection, naive_bayes, pipeline
from sklearn.feature_extraction.text import TfidfVectorizer
import biasvar as bv

cats = CatBoostRegressor(20, 0.5, 2, cat_features=["shop"])
stack = ensemble.StackingClassifier([("bayes", naive_bayes.GaussianNB())], cv=2)
words = pipeline.make_pipeline(TfidfVectorizer(), linear_model.LogisticRegression())
search = model_selection.GridSearchCV(linear_model.Ridge(), {"alpha": [1, 1e6]}, cv=2)
rows = []

def first_column(X, y):
    rows.append(len(y))
    return lambda X: X[:, 0]

function = bv.Learner(first_column)
"""
RNG = np.random.default_rng(0)
x, shop, miss = RNG.normal(size=600), RNG.integers(3, size=600), RNG.normal(size=600)
TABLE = pl.DataFrame(
    {
        "x": x,
        "shop": np.array(["a", "b", "c"])[shop],
        "y": x + miss,
        "sale": x + 3 * shop + miss,
        "rare": np.where(x + miss > 1.8, "yes", "no"),
        "weight": 1 + 4.0 * (np.abs(miss) > 1),
        "review": [
            f"{'good' if v > 1.8 else 'poor'} w{i % 23} w{i % 7}" for i, v in enumerate(x + miss)
        ],
    }
)


@pytest.fixture
def diagnose(run, tmp_path, monkeypatch):
    (tmp_path / "judged.py").write_text(MODULE)
    TABLE.write_csv(tmp_path / "t.csv")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)

    def found(options, target="y", features="x", budget=6):
        columns = "--target", target, "--features", features, "--budget", budget, "--jobs", 1
        result = run("diagnose", "t.csv", *columns, *options.split(), "--json")
        assert result.exit_code == 0, result.stderr
        return json.loads(result.stdout)

    yield found
    sys.modules.pop("judged", None)


def holds(estimate, truth):
    return estimate["low"] < truth < estimate["high"]


def test_a_quantile_model_keeps_its_loss_in_its_remedies(diagnose):
    model = "lightgbm.LGBMRegressor:objective=quantile,n_estimators=3,verbose=-1"
    dx = diagnose(f"--model {model} --noise 0.1755", budget=10)
    assert dx["loss"] == "quantile:0.9"
    assert "objective=quantile" in dx["remedies"][0]["spec"]
    assert dx["reachable"]["low"] < norm.pdf(norm.ppf(0.9)) < dx["reachable"]["high"]


def test_class_weights_are_dropped_and_the_score_is_kept(diagnose):
    model = "--model sklearn.linear_model.LogisticRegression:class_weight=balanced"
    dx = diagnose(f"{model} --scoring neg_brier_score --noise 0.05", "rare", budget=10)
    assert dx["remedies"][0]["spec"] == "sklearn.linear_model.LogisticRegression"
    assert dx["remedies"][0]["score_gain"]["low"] > 0
    assert dx["mistakes"][1]["rows"] == (TABLE["rare"] == "yes").sum()


def test_a_function_stays_within_the_budget_and_its_rows_are_weighed(diagnose):
    dx = diagnose("--model judged.function --sample-weight weight --noise 1")
    assert sum(sys.modules["judged"].rows) <= 6 * 600
    assert dx["train_error"]["value"] == pytest.approx(np.average(miss**2, weights=TABLE["weight"]))


def test_catboost_gets_its_labels_by_name(diagnose):
    assert holds(diagnose("--model judged.cats --noise 1", "sale", "x,shop")["risk"], 1.1)


def test_a_default_stack(diagnose):
    assert diagnose("--model judged.stack --noise 0.05", "rare")["loss"] == "brier"


def test_a_column_of_text_goes_to_a_vectoriser(diagnose):
    dx = diagnose("--model judged.words --noise 0", "rare", "review")
    assert dx["auc"]["value"] == 1


def test_a_search_is_held(diagnose):
    assert (
        diagnose("--model judged.search --tune-once --noise 1")["options"]["tune_once"] == "alpha=1"
    )


def test_fit_parameters_pass_the_step_that_prepares_the_table(diagnose):
    model = "--model xgboost.XGBRegressor:early_stopping_rounds=1 --fit-params verbose=false"
    (note,) = diagnose(f"{model} --noise 1 --remedy-seconds 0", "sale", "x,shop")["notes"]
    assert "stopped early" in note


def test_counts_are_simulated(run):
    options = ["--noise", "poisson", "--loss", "poisson", "--rounds", "20", "--json", "--model"]
    result = run("simulate", "--truth", "50+0*x", *options, "sklearn.dummy.DummyRegressor")
    assert json.loads(result.stdout)["noise"]["value"] == pytest.approx(1 + 1 / 300, abs=1e-3)
