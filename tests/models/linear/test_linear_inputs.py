import datetime
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import biasvar as bv

MODELS = [bv.LeastSquares, bv.Ridge, bv.Lasso, bv.Logistic, bv.LinearSVM]
BASES = [None, bv.Polynomial(2), bv.Spline(3), bv.Formula(".")]
pytestmark = pytest.mark.filterwarnings("ignore:The classes are separated")


@pytest.fixture
def cells():
    rng = np.random.default_rng(0)
    return {
        "day": [datetime.date(2024, 1, 1) + datetime.timedelta(days=k) for k in range(50)],
        "town": rng.choice(["Pune", "Agra", "Goa"], 50).tolist(),
        "open": (rng.random(50) < 0.5).tolist(),
        "size": rng.integers(9, size=50).tolist(),
    }


FORMS = {
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "nullable": lambda cells: pd.DataFrame(cells).convert_dtypes(),
    "arrow": lambda cells: pl.DataFrame(cells).to_pandas(use_pyarrow_extension_array=True),
    "objects": lambda cells: pd.DataFrame(cells).to_numpy(),
    "dates as text": lambda cells: pd.DataFrame(cells).astype({"day": str, "town": "category"}),
    "zoned": lambda cells: pd.DataFrame(
        cells | {"day": pd.to_datetime(cells["day"]).tz_localize("Asia/Kolkata")}
    ),
    "polars types": lambda cells: pl.DataFrame(
        cells | {"size": list(map(decimal.Decimal, cells["size"]))}
    ).cast({"town": pl.Categorical}),
}


@pytest.mark.parametrize("form", FORMS)
def test_dates_text_and_truth_values_just_work(cells, form):
    effect = {"Agra": 0, "Goa": 2, "Pune": -1}
    y = 0.5 * np.arange(50) + [effect[town] for town in cells["town"]] + 3 * np.array(cells["open"])
    X = FORMS[form](cells)
    model = bv.LeastSquares().fit(X, y)
    assert_allclose(model.coef_, [0.5, 2, -1, 3, 0], atol=1e-12)
    assert_allclose(model.predict(X[:1]), y[:1], atol=1e-11)
    assert form == "objects" or model.terms_ == ["day", "town[Goa]", "town[Pune]", "open", "size"]


def test_declared_categories_keep_their_order_and_numbers_can_be_labels():
    y = [1, 2, 4, 1, 2, 4]
    pandas = pd.DataFrame({"k": pd.Categorical([8, 4, 6] * 2, categories=[8, 7, 6, 4])})
    polars = pl.DataFrame({"k": list("846846")}, schema={"k": pl.Enum(list("8764"))})
    for X in (pandas, polars):
        model = bv.LeastSquares().fit(X, y)
        assert model.terms_ == ["k[6]", "k[4]"]
        assert_allclose(model.predict(pd.DataFrame({"k": [4.0, 8.0]})), [2, 1])


@pytest.mark.parametrize("basis", BASES)
def test_an_unseen_category_gets_the_average_of_the_known_ones(cells, basis):
    X = pd.DataFrame(cells)
    model = bv.LeastSquares(basis).fit(X, np.sin(np.arange(50)))
    shares = X["town"].value_counts(normalize=True)
    average = sum(share * model.predict(X.assign(town=town)) for town, share in shares.items())
    assert_allclose(model.predict(X.assign(town="Leh")), average, atol=1e-9)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("basis", BASES)
def test_a_refit_on_a_few_rows_predicts_them_all(cells, model, basis):
    X, y = pl.DataFrame(cells), np.arange(50) % 2
    for start, count in [(0, 2), (4, 3), (9, 7)]:
        fitted = model(basis=basis).fit(X[start : start + count], y[start : start + count])
        assert np.isfinite(getattr(fitted, "decision_function", fitted.predict)(X)).all()


def test_columns_are_found_by_name(cells):
    X = pd.DataFrame(cells)
    model = bv.Ridge().fit(X, np.arange(50))
    assert_allclose(
        model.predict(pl.DataFrame(cells | {"more": 0}).select(reversed([*cells, "more"]))),
        model.predict(X),
    )
    with pytest.raises(bv.InputError, match='no column "town"'):
        model.predict(X.drop(columns="town"))
    with pytest.raises(bv.InputError, match='"size" held numbers in training'):
        model.predict(X.assign(size="big"))


@pytest.mark.parametrize("model", MODELS)
def test_a_missing_target_is_named_by_its_row(model):
    y = 1 + 2 * np.arange(20.0)
    y[7] = np.nan
    with pytest.raises(bv.InputError, match=r"y has no value \(NaN\) in row 7"):
        model().fit(np.arange(20)[:, None], y, sample_weight=np.arange(20))


@pytest.mark.parametrize("basis", BASES)
@pytest.mark.parametrize("column", ["day", "town", "open", "size"])
@pytest.mark.parametrize("wrap", [pd.DataFrame, pl.DataFrame])
def test_a_missing_cell_is_named_by_its_column_and_row(cells, basis, column, wrap):
    model = bv.LeastSquares(basis).fit(wrap(cells), np.arange(50))
    cells[column][12] = None
    with pytest.raises(bv.InputError, match=f'"{column}" has no value.* row 12'):
        model.predict(wrap(cells))
    with pytest.raises(bv.InputError, match=f'"{column}" has no value.* row 12'):
        model.fit(wrap(cells), np.arange(50))


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_bad_cell_that_no_sample_holds_is_found(model, value):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(70_000, 2))
    X[54_321, 1] = value
    with pytest.raises(bv.InputError, match=r'"x1" .* row 54,321'):
        model().fit(X, rng.integers(2, size=70_000))


@pytest.mark.parametrize("model", MODELS)
def test_dtype_and_layout_change_nothing(model):
    rng = np.random.default_rng(2)
    X, y = rng.integers(100, size=(5000, 6)), rng.integers(2, size=5000)
    truth = model().fit(X.astype(float), y).coef_
    views = [np.repeat(X, 2, axis=1).astype(float)[:, ::2], np.c_[X, X].astype(float)[:, :6]]
    for same in [X.astype(np.uint8), X.astype(np.float32), np.asfortranarray(X, float), *views]:
        assert_allclose(model().fit(same, y).coef_, truth, rtol=1e-6, atol=1e-12)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (bv.Ridge(-1), "alpha must be"),
        (bv.Lasso("best"), '"auto" or a number'),
        (bv.Logistic(penalty="l3"), "no penalty"),
        (bv.Logistic(threshold=2), "between 0 and 1"),
        (bv.Logistic(threshold=0.3), "needs two classes"),
        (bv.LinearSVM(0), "above 0"),
        (bv.LeastSquares("x**2"), "must be a transformer"),
        (bv.LeastSquares(bv.Polynomial(2.5)), "degree must be"),
        (bv.LeastSquares(bv.Spline(0)), "df must be"),
    ],
)
def test_a_bad_option_is_explained(model, message):
    with pytest.raises(bv.InputError, match=message):
        model.fit(np.arange(9)[:, None], np.arange(9) % 3)
