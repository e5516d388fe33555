"""Other people's models get the whole table, in the form that they expect."""

import json
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone

import biasvar as bv
from biasvar.cli.shared.specs import build_model

MODULE = """
from sklearn import compose, impute, linear_model, model_selection, pipeline, preprocessing
pick = compose.make_column_selector
columns = compose.make_column_transformer(
    (impute.SimpleImputer(), pick(dtype_include="number")),
    (preprocessing.OneHotEncoder(handle_unknown="ignore"), pick(dtype_exclude="number")),
)
best = pipeline.make_pipeline(columns, linear_model.Ridge())
search = model_selection.GridSearchCV(best, {"ridge__alpha": [1.0]}, cv=2)
"""


def shops(count, rows):
    rng = np.random.default_rng(0)
    shop, x = rng.permutation(rows) % count, rng.normal(size=rows)
    y = 3 * rng.normal(size=count)[shop] + x + rng.normal(size=rows)
    return pl.DataFrame({"shop": [f"s{k}" for k in shop], "x": x, "y": y})


def test_every_label_gets_an_effect(run, tmp_path):
    shops(300, 3000).write_csv(tmp_path / "shops.csv")
    model = "--model", "sklearn.linear_model.LinearRegression"
    options = "--noise", 1, "--remedy-seconds", 0, "--json"
    result = run("diagnose", tmp_path / "shops.csv", "--target", "y", *model, *options)
    # Each shop's effect is a mean of ten rows, which adds a tenth to the noise.
    assert json.loads(result.stdout)["risk"]["value"] == pytest.approx(1.1, abs=0.1)


def test_a_tree_takes_very_many_labels_as_a_sparse_matrix():
    table = shops(1200, 2400)
    X, y = table.select("shop"), table["y"]
    model = build_model("tree", [X], y).fit(X, y)
    assert model[0].transform(X).nnz == 2400
    np.testing.assert_allclose(model.predict(X), table.select(pl.mean("y").over("shop"))["y"])


@pytest.mark.parametrize("name", ["best", "search"])
def test_a_pipeline_that_selects_by_type_runs_as_from_python(run, tmp_path, monkeypatch, name):
    (tmp_path / "chosen.py").write_text(MODULE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    table = shops(4, 60)
    table.with_columns(table["x"].scatter(3, None)).write_csv("shops.csv")
    options = "--noise", 1, "--remedy-seconds", 0, "--json"
    result = run("diagnose", "shops.csv", "--target", "y", "--model", f"chosen.{name}", *options)
    frame, model = pd.read_csv("shops.csv"), clone(sys.modules["chosen"].best)
    expected = bv.decompose(model, frame[["shop", "x"]], frame["y"], noise=1)
    assert json.loads(result.stdout)["risk"]["value"] == pytest.approx(expected.risk.value)


def test_a_value_nested_past_the_parser_is_refused_in_a_message(run, tmp_path):
    shops(4, 60).write_csv(tmp_path / "shops.csv")
    spec = f"ridge:alpha={'-' * 5000}1"
    result = run("fit", tmp_path / "shops.csv", "--target", "y", "--model", spec)
    assert (result.exit_code, "alpha must be" in result.stderr) == (2, True)
