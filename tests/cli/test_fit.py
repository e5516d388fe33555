import json

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose


@pytest.fixture
def houses(tmp_path):
    """Price is 10 + 2·area + 0.5·area², and 7 more in Goa; one row lacks it."""
    rows = [(k, "Goa" if k % 3 else "Agra") for k in range(20)]
    lines = [f"{k},{town},{10 + 2 * k + k**2 / 2 + 7 * (town == 'Goa')}" for k, town in rows]
    lines[7] = "7,Goa,"
    (tmp_path / "houses.csv").write_text("\n".join(["area,town,price", *lines]))
    return tmp_path / "houses.csv"


@pytest.mark.parametrize("formula", ["area + I(area**2) + town", "price ~ area + I(area**2) + ."])
def test_a_formula_gives_its_coefficients_and_the_gap_is_told(run, houses, formula):
    result = run("fit", houses, "--target", "price", "--formula", formula, "--json")
    facts = json.loads(result.stdout)
    assert facts["rows"] == 19
    assert list(facts["coefficients"]) == ["Intercept", "area", "I(area ** 2)", "town[Goa]"]
    assert_allclose(list(facts["coefficients"].values()), [10, 2, 0.5, 7])
    assert '"price"' in result.stderr


def test_predictions_line_up_with_the_rows_given(run, houses, tmp_path):
    new, out = tmp_path / "new.csv", tmp_path / "out.csv"
    new.write_text("note,town,area\n=1+1,Goa,30\nb,Agra,\nc,Leh,0\n")
    words = ["--model", "poly:degree=2", "--predict", new, "--out", out]
    result = run("fit", houses, "--target", "price", *words)
    written = pl.read_csv(out)
    assert written.columns == ["note", "town", "area", "prediction", "low", "high"]
    assert written["note"][0] == "'=1+1"
    assert_allclose(written["prediction"], [527, np.nan, 10 + 7 * 12 / 19])
    assert '"Leh"' in result.stderr
    assert "area*town[Goa]" in result.stdout


@pytest.mark.parametrize("model", ["linear", "spline", "ridge", "lasso:alpha=0.1"])
def test_each_regressor_prints_its_table(run, demo_data, model):
    words = ["fit", demo_data / "penguins.csv", "--target", "body_mass_g", "--model", model]
    facts, text = json.loads(run(*words, "--json").stdout), run(*words).stdout
    assert facts["rows"] == 333
    assert all(
        f"{term} " in text and f"{value:.6g}" in text
        for term, value in facts["coefficients"].items()
    )


@pytest.mark.parametrize("model", ["logistic", "svm", "tree"])
def test_a_classifier_writes_labels(run, demo_data, tmp_path, model):
    file, out = demo_data / "penguins.csv", tmp_path / "out.csv"
    words = ["--features", "bill_length_mm,body_mass_g", "--model", model, "--predict", file]
    result = run("fit", file, "--target", "species", *words, "--out", out, "--json")
    written = pl.read_csv(out)
    assert (written["prediction"] == written["species"]).mean() > 0.9
    assert ("p(Gentoo)" in written) == (model != "svm")
    coefficients = json.loads(result.stdout)["coefficients"]
    assert "Gentoo" in coefficients["body_mass_g"] if model != "tree" else not coefficients


def test_separation_and_robust_errors_are_stated(run, houses):
    assert "HC3 standard errors" in run("fit", houses, "--target", "price", "--cov", "HC3").stdout
    result = run("fit", houses, "--target", "town", "--formula", "I(area % 3)")
    assert "separated by I(area % 3)" in result.stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--formula", "log(area)"], '"log(area)" is infinite in row 2.'),
        (["--formula", "aera"], 'Did you mean "area"'),
        (["--formula", "area ~ town"], "--target is"),
        (["--formula", "log(price) ~ area"], "only the right"),
        (["--formula", "area + price"], "is the target"),
        (["--formula", "area", "--model", "poly"], "only one"),
        (["--formula", "area", "--features", "area"], "Leave out --features"),
        (["--model", "forest"], "no terms or coefficients"),
        (["--model", "ridge", "--cov", "HC3"], "only to least squares"),
        (["--predict", "new.csv"], "go together"),
    ],
)
def test_bad_input_gets_one_message(run, houses, words, message):
    result = run("fit", houses, "--target", "price", *words)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.parametrize("order", ["oldest first", "newest first", "shuffled"])
def test_one_trending_level_on_another_is_told_as_dependent(run, tmp_path, order):
    rng, file = np.random.default_rng(0), tmp_path / "levels.csv"
    x, y = (0.1 + rng.normal(size=(2, 500))).cumsum(axis=1)
    table = pl.DataFrame({"date": np.datetime64("2020-01-01") + np.arange(500), "x": x, "y": y})
    rows = {"newest first": np.arange(500)[::-1], "shuffled": rng.permutation(500)}
    table[rows.get(order, np.arange(500))].write_csv(file)
    words = ["fit", file, "--target", "y"]
    assert "The errors are dependent" in run(*words).stdout
    assert json.loads(run(*words, "--json").stdout)["p_value"][2] > 0.05
    assert json.loads(run(*words, "--json", "--cov", "classical").stdout)["p_value"][2] < 1e-4


def test_a_wrong_cov_writes_no_predictions(run, houses, tmp_path):
    out = tmp_path / "out.csv"
    result = run(
        "fit", houses, "--target", "price", "--cov", "HC9", "--predict", houses, "--out", out
    )
    assert result.exit_code == 2
    assert not out.exists()
