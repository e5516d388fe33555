"""Linear models against NIST's certified values and R's results."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import biasvar as bv

NIST = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley"]
NIST += [f"Wampler{k}" for k in range(1, 6)]


@pytest.fixture(scope="module")
def reference(outside_data):
    return json.loads((outside_data / "reference.json").read_text())


def nist(outside_data, name):
    truth = json.loads((outside_data / "nist" / "certified.json").read_text())[name]
    table = pd.read_csv(outside_data / "nist" / f"{name}.csv")
    basis = bv.Polynomial(truth["degree"]) if truth["degree"] else None
    model = bv.LeastSquares(basis, fit_intercept=truth["intercept"])
    return model, table.drop(columns="y"), table["y"], truth


@pytest.mark.parametrize("name", NIST)
def test_nist_coefficients_have_13_digits(outside_data, name):
    model, X, y, truth = nist(outside_data, name)
    summary = model.fit(X, y).summary()
    assert_allclose(summary.coef, np.array(truth["coef"], float), rtol=1e-13)
    assert_allclose(summary.std_error, np.array(truth["std_error"], float), rtol=1e-11, atol=1e-12)
    assert summary.sigma == pytest.approx(float(truth["residual_sd"]), rel=1e-12, abs=1e-13)


@pytest.mark.parametrize(("name", "digits"), [("Wampler1", 13), ("Wampler5", 13), ("Filip", 7)])
def test_nist_from_powers_that_the_user_formed(outside_data, name, digits):
    _, X, y, truth = nist(outside_data, name)
    powers = X.to_numpy(float) ** np.arange(1, truth["degree"] + 1)
    summary = bv.LeastSquares().fit(powers, y).summary()
    assert_allclose(summary.coef, np.array(truth["coef"], float), rtol=10.0**-digits)


def test_lm(outside_data, reference):
    table, r = pd.read_csv(outside_data / "real/Auto.csv"), reference["lm_auto"]["values"]
    X = table[["horsepower", "weight"]]
    model = bv.LeastSquares().fit(X, table["mpg"])
    summary = model.summary()
    assert_allclose(summary.coef, r["coef"], rtol=1e-12)
    assert_allclose(summary.std_error, r["se"], rtol=1e-12)
    assert_allclose(model.summary(cov="HC3").std_error, r["se_hc3"], rtol=1e-12)
    assert_allclose([summary.sigma, summary.r2], [r["sigma"], r["r2"]], rtol=1e-12)
    assert_allclose(model.leverage(X)[:5], r["hat_first5"], rtol=1e-12)


@pytest.mark.parametrize(
    ("entry", "target"),
    [("glm_default", "default"), ("glm_saheart", "chd"), ("glm_saheart_esl", "chd")],
)
def test_glm(outside_data, reference, entry, target):
    table, r = pd.read_csv(outside_data / reference[entry]["data"]), reference[entry]["values"]
    columns = [term.removesuffix("Yes").removesuffix("Present") for term in r["terms"][1:]]
    summary = bv.Logistic().fit(table[columns], table[target]).summary()
    assert_allclose(summary.coef, r["coef"], rtol=1e-10)
    assert_allclose(summary.std_error, r["se_at_optimum"], rtol=1e-10)
    deviances = [summary.deviance, summary.null_deviance]
    assert_allclose(deviances, [r["deviance"], r["null_deviance"]], rtol=1e-12)


@pytest.mark.parametrize("entry", ["multinom_penguins", "multinom_penguins_all_complete"])
def test_multinomial(outside_data, reference, entry):
    columns, r = ["bill_length_mm", "body_mass_g"], reference[entry]["newton"]
    table = pd.read_csv(outside_data / "real/penguins.csv")
    table = table.dropna(subset=None if entry.endswith("complete") else columns)
    model = bv.Logistic().fit(table[columns], table["species"])
    assert not model.separated_
    assert_allclose(model.summary().coef, r["coef"], rtol=1e-10)
    assert_allclose(model.predict_proba(table[columns][:5]), r["prob_first5"], rtol=1e-9)
    assert model.summary().deviance == pytest.approx(r["deviance"], rel=1e-12)
