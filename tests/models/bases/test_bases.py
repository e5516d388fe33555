import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reference import linear as plain
from sklearn.compose import make_column_transformer
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, PolynomialFeatures

import biasvar as bv


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"vix": rng.uniform(10, 30, 60), "open interest": rng.uniform(1, 9, 60)})
    return frame.assign(g=rng.choice(list("abc"), 60), k=rng.integers(3, size=60))


@pytest.mark.parametrize("kind", ["uniform", "skewed", "years"])
def test_degree_15_equals_rational_arithmetic(kind):
    rng = np.random.default_rng(1)
    x = {"uniform": rng.uniform(0, 4, 20), "skewed": np.exp(1.5 * rng.normal(size=60))}
    x = np.round(x.get(kind, np.arange(1980.0, 2025)) * 2**10) / 2**10
    y = rng.normal(size=len(x))
    model = bv.LeastSquares(bv.Polynomial(15)).fit(x[:, None], y)
    coef, fitted = plain.exact_polynomial(x, y, 15)
    assert_allclose([model.intercept_, *model.coef_], coef, rtol=1e-13)
    assert_allclose(model.predict(x[:, None]), fitted, atol=1e-12)


def test_a_long_column_keeps_a_high_degree():
    x = np.random.default_rng(2).uniform(-1, 1, (50_000, 1))
    y = np.polynomial.chebyshev.chebval(x[:, 0], np.ones(31))
    assert_allclose(bv.LeastSquares(bv.Polynomial(30)).fit(x, y).predict(x), y, atol=1e-10)


@pytest.mark.parametrize("intercept", [True, False])
def test_interactions_are_reported_as_plain_products(intercept):
    rng = np.random.default_rng(3)
    X, y = rng.normal(1, size=(90, 3)), rng.normal(size=90)
    products = PolynomialFeatures(3, include_bias=False)
    ours = bv.LeastSquares(bv.Polynomial(3), intercept).fit(X, y)
    theirs = bv.LeastSquares(products, intercept).fit(X, y)
    assert ours.terms_ == [term.replace(" ", "*") for term in theirs.terms_]
    assert_allclose(ours.summary().coef, theirs.summary().coef, rtol=1e-9)
    assert_allclose(ours.summary("HC3").std_error, theirs.summary("HC3").std_error, rtol=1e-8)


def test_labels_have_no_powers_and_few_values_alias_high_ones(frame):
    model = bv.LeastSquares(bv.Polynomial(2)).fit(frame[["vix", "g"]], frame["k"])
    assert model.terms_ == ["vix", "g[b]", "g[c]", "vix^2", "vix*g[b]", "vix*g[c]"]
    model = bv.LeastSquares(bv.Polynomial(4)).fit(frame[["k"]], frame["k"] ** 2)
    assert model.aliased_ == ["k^3", "k^4"]
    assert_allclose(model.coef_, [0, 1, 0, 0], atol=1e-14)


@pytest.mark.parametrize("model", [bv.LeastSquares, bv.Ridge, bv.Lasso, bv.Logistic])
def test_degree_0_is_the_mean(frame, model):
    fitted = model(basis=bv.Polynomial(0)).fit(frame, frame["k"] == 0)
    predictions = (
        fitted.predict_proba(frame)[:, 1] if model is bv.Logistic else fitted.predict(frame)
    )
    assert_allclose(predictions, np.mean(frame["k"] == 0))


def test_the_transform_is_orthonormal(frame):
    Z = plain.with_ones(bv.Polynomial(20).fit_transform(frame[["vix"]]))
    assert_allclose(Z.T @ Z / 60, np.eye(21), atol=1e-13)


@pytest.mark.parametrize(
    ("basis", "message"),
    [
        (bv.Polynomial(10), r"20,000 rows × 46,897,636,623,980 columns.* GB.*Lower the degree"),
        (bv.Formula("C(x0):C(x1)"), r"400,000,001 columns.* GB.*Drop an interaction"),
        (PolynomialFeatures(4), r"4,598,126 columns.* GB.*smaller basis"),
    ],
)
def test_a_basis_too_large_for_memory_is_refused(basis, message):
    X = np.broadcast_to(np.arange(20_000.0)[:, None], (20_000, 100))
    with pytest.raises(bv.InputError, match=message):
        bv.LeastSquares(basis).fit(X, X[:, 0])


def test_a_spline_is_the_natural_spline_on_quantile_knots(frame):
    x, y = frame["vix"].to_numpy(), np.sin(frame["vix"].to_numpy() / 3)
    knots, new = np.quantile(x, np.linspace(0, 1, 6)), np.linspace(-40, 90, 50)

    def truncated_powers(x):
        cubes = np.maximum(x[:, None] - knots, 0) ** 3
        d = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
        return np.c_[x, d[:, :-1] - d[:, -1:]]

    truth = plain.with_ones(truncated_powers(new)) @ plain.ridge(
        truncated_powers(x), y, 0 * y + 1, 0
    )
    model = bv.LeastSquares(bv.Spline(5)).fit(x[:, None], y)
    assert_allclose(model.predict(new[:, None]), truth, atol=1e-8)
    assert_allclose(model.intercept_ + model.coef_, model.predict(knots[1:, None]))


def test_a_spline_spends_no_more_than_a_column_has(frame):
    terms = bv.Spline(4).fit(frame[["g", "k"]]).get_feature_names_out()
    assert terms.tolist() == ["g[b]", "g[c]", "s(k)[1]", "s(k)[2]"]


def test_a_formula_gives_its_terms_and_ignores_other_columns(frame):
    y = 1 + frame["vix"] ** 2 - 3 * np.log(frame["open interest"]) + 2 * (frame["g"] == "c")
    model = bv.LeastSquares(bv.Formula("vix + I(vix**2) + log(`open interest`) + g"))
    model.fit(frame.assign(k=np.nan), y)
    assert model.terms_ == ["vix", "I(vix ** 2)", "log(`open interest`)", "g[b]", "g[c]"]
    assert_allclose(model.coef_, [0, 1, -3, 0, 2], atol=1e-11)
    assert_allclose(model.predict(frame.drop(columns="k")[:1]), y[:1])


@pytest.mark.parametrize(
    ("formula", "count"),
    [(".", 5), ("(vix + k)**2", 3), ("C(k) + sqrt(vix)", 3), ("scale(vix) + I(g == 'a')", 2),
     ("poly(vix, 3):g", 9), ("bs(vix, df=5)", 5), ("np.sin(2 * pi * vix) + {k**2}", 2),
     ("C(g, contr.sum)", 2)],
)  # fmt: skip
def test_a_formula_treats_new_rows_as_it_did_in_training(frame, formula, count):
    basis = bv.Formula(formula).fit(frame)
    assert basis.transform(frame).shape == (60, count)
    assert_allclose(basis.transform(frame[7:8]), basis.transform(frame)[7:8])
    assert np.isfinite(basis.transform(frame.assign(vix=99.0, g="new", k=7))).all()


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("vix + vix^2", r"I\(x\*\*2\)"),
        ("log(vix)**2", r"I\(x\*\*2\)"),
        ("I(vix^2)", r"I\(x\*\*2\)"),
        ("vixx", 'Did you mean "vix"'),
        ("k ~ vix", "only the right"),
        ("vix - 1", "fit_intercept=False"),
        ("vix +* k", "Cannot use the formula"),
        ("log(k)", r'"log\(k\)" is infinite in row \d'),
        ("1", "uses no column"),
    ],
)
def test_a_formula_that_would_mislead_is_refused(frame, formula, message):
    with pytest.raises(bv.InputError, match=message):
        bv.LeastSquares(bv.Formula(formula)).fit(frame, frame["vix"])


@pytest.mark.parametrize(
    "basis",
    [
        FunctionTransformer(lambda X: X[["g"]]),
        make_column_transformer((OneHotEncoder(), ["g"]), sparse_threshold=1),
        bv.Formula("0 + g"),
    ],
)
def test_any_transformer_is_a_basis(frame, basis):
    model = bv.LeastSquares(basis, fit_intercept=False).fit(frame, frame["vix"])
    assert_allclose(model.coef_, frame.groupby("g")["vix"].mean())
    assert_allclose(model.predict(frame), frame.groupby("g")["vix"].transform("mean"))
