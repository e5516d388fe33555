"""A remedy on the command line can be passed back to it, and gains what was promised."""

import json
import shlex
import sys

import numpy as np
import polars as pl
import pytest

from biasvar.cli.shared.remedies import with_specs
from biasvar.cli.shared.specs import build_model
from biasvar.study.advice.changes import changes_for
from biasvar.study.losses.choice import as_loss
from biasvar.study.resampling.setting import prepare

RNG = np.random.default_rng(0)
x, shop = RNG.uniform(0, 4, 120), RNG.integers(3, size=120)
y = pl.Series("y", x**2 + 3 * shop + RNG.normal(size=120))
X = pl.DataFrame({"x": x, "shop": np.array(["a", "b", "c"])[shop]})
GAPS = X.with_columns(pl.col("x").replace(x[0], None))
OWN = """
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

near = KNeighborsRegressor(weights=lambda distances: 1 / (1 + distances))
piped = make_pipeline(FunctionTransformer(lambda X: X[["x"]].fill_null(0).to_numpy()), Ridge())
"""


@pytest.fixture(autouse=True)
def own_module(tmp_path, monkeypatch):
    (tmp_path / "own_models.py").write_text(OWN)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    for name in ("own_models", "remedy"):
        sys.modules.pop(name, None)


def restated(spec, table, target=y):
    model, restate = build_model(spec, [table], target), with_specs(spec, [table], target, None)
    classify = target.dtype != pl.Float64 or spec == "logistic"
    setting = prepare(table, target, as_loss("brier" if classify else "squared"))
    changes = (
        changes_for(model, flexible, setting.loss, setting.sample) for flexible in (True, False)
    )
    return {change.description: restate(change) for each in changes for change in each}


@pytest.mark.parametrize(
    ("spec", "description", "expected"),
    [
        (None, "gradient-boosted trees", "boosting:max_leaf_nodes=15"),
        (None, "the basis Spline(df=6)", "spline:df=6"),
        ("poly:degree=4", "a ridge penalty", "ridge:degree=4"),
        ("poly:degree=4", "degree 5", "poly:degree=5"),
        ("tree", "a forest of 30 trees", "forest:n_estimators=30"),
        ("tree:max_depth=6", "min_samples_leaf=5", "tree:max_depth=6,min_samples_leaf=5"),
        ("knn:k=1", "n_neighbors=4", "knn:n_neighbors=4"),
        ("own_models.piped", "alpha=10.0", "own_models.piped:alpha=10.0"),
        ("knn", "bagging 10 fits", None),
    ],
)
def test_the_spec_of_a_change(spec, description, expected):
    assert restated(spec, GAPS)[description].spec == expected


def test_classes_that_are_numbers_stay_classes():
    change = restated("logistic", X[["x"]], pl.Series("y", shop * 1.0))["gradient-boosted trees"]
    assert change.spec == "sklearn.ensemble.HistGradientBoostingClassifier:max_leaf_nodes=15"


@pytest.mark.parametrize("table", [X, GAPS], ids=["text", "gaps"])
@pytest.mark.parametrize(
    "spec",
    [
        "linear",
        "tree",
        "sklearn.linear_model.Ridge",
        "xgboost.XGBRegressor:n_estimators=2",
        "own_models.near:k=3",
        "own_models.piped",
    ],
)
def test_the_code_stands_alone_and_the_spec_builds_what_was_tried(spec, table):
    for change in restated(spec, table).values():
        exec(change.code, names := {})
        built = build_model(change.spec, [table], y) if change.spec else change.model
        assert repr(names["model"]) == repr(built) == repr(change.model)


@pytest.mark.parametrize("spec", ["tree", "sklearn.linear_model.LinearRegression"])
def test_what_is_printed_runs_and_gains_what_it_says(run, tmp_path, spec):
    GAPS.with_columns(y).write_csv(path := tmp_path / "table.csv")
    command = ["diagnose", path, "--target", "y", "--noise", 0.5, "--jobs", 1]
    before = json.loads(run(*command, "--model", spec, "--json").stdout)
    printed = run(*command, "--model", spec).stdout.partition("\nTo use ")[2]
    typed = printed.partition("\n")[2].partition("\n\n")[0]
    assert typed.startswith("--model" if spec == "tree" else "# Save")
    (tmp_path / "remedy.py").write_text(typed)
    model = shlex.split(typed) if spec == "tree" else ["--model", "remedy.model"]
    after = json.loads(run(*command, *model, "--json", "--remedy-seconds", 0).stdout)
    gain = 1 - after["risk"]["value"] / before["risk"]["value"]
    assert gain == pytest.approx(before["remedies"][0]["share"]["value"], abs=0.06)
