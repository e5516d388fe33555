"""Models that were pickled by any release open, and today's pickles name no file of ours."""

import copy
import json
import pickle
import pickletools
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from storage.stored_models import CASES, fitted, scores, two, y

import biasvar as bv

HERE = Path(__file__).parent
EXPECTED = json.loads((HERE / "released/expected.json").read_text(encoding="utf-8"))


class Halved(bv.Ridge):
    def predict(self, X):
        return super().predict(X) / 2


def again(model):
    return pickle.loads(pickle.dumps(model))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("name", EXPECTED["models"])
def test_released_models_predict_as_they_did(name, frame):
    expected, model = EXPECTED["models"][name], bv.load(HERE / f"released/{name}.pkl")
    X = frame({column: EXPECTED["rows"][column] for column in reversed(expected["columns"])})
    for each in (model, again(model)):
        assert each.predict(X).tolist() == pytest.approx(expected["predictions"], abs=1e-9)
    assert type(model) is getattr(bv, type(model).__name__)


def test_a_released_model_keeps_the_rows_that_its_pickle_held():
    model = bv.load(HERE / "released/least_squares.pkl")
    assert model.influence().leverage.sum() == pytest.approx(1 + len(model.terms_))


@pytest.mark.parametrize("path", sorted(HERE.glob("samples/*.joblib")), ids=lambda path: path.stem)
def test_every_shape_of_model_opens_from_every_format(path):
    stored = bv.load(path)
    assert stored.keys() == CASES.keys()
    for name, (model, expected) in stored.items():
        X = CASES[name][1]
        for each in (model, again(model)):
            np.testing.assert_allclose(scores(each, X), expected, 1e-10, 1e-12, err_msg=name)
        if isinstance(model, bv.LocalRegression | bv.LeastSquares):
            low, high = model.predict_interval(X)
            assert np.all(low < high), name


@pytest.mark.parametrize("name", CASES)
def test_a_pickle_names_only_public_classes(name):
    model, X = fitted(name), CASES[name][1]
    stored = pickle.dumps(model)
    texts = [text for _, text, _ in pickletools.genops(stored) if isinstance(text, str)]
    assert {"biasvar", type(model).__name__} <= set(texts)
    assert [text for text in texts if text.startswith(("biasvar.", "scipy."))] == []
    np.testing.assert_array_equal(scores(pickle.loads(stored), X), scores(model, X))


@pytest.mark.parametrize(
    "model",
    [
        bv.LeastSquares(bv.Formula("x0 + bs(x1, df=4)")),
        bv.LeastSquares(PolynomialFeatures()),
        bv.Ridge(basis=bv.Spline()),
        bv.Lasso(basis=bv.Polynomial()),
        bv.Logistic(),
        bv.LinearSVM(),
    ],
    ids=repr,
)
def test_a_linear_models_pickle_does_not_grow_with_the_rows(model):
    X = np.random.default_rng(0).normal(size=(5000, 3))
    target, weights = (X[:, 0] + X[:, 2] > 0) * 1.0, np.arange(len(X)) % 5
    few, many = (
        len(pickle.dumps(model.fit(X[:n, :2], target[:n], weights[:n]))) for n in (200, 5000)
    )
    assert many < few + 500


def test_a_wide_ridge_keeps_no_standardised_rows():
    X = CASES["wide ridge"][1]
    cell = (X[3, 7] - X[:, 7].mean()) / X[:, 7].std()
    stored = pickle.dumps(fitted("wide ridge"))
    for offset in range(8):
        numbers = np.frombuffer(stored, count=len(stored) // 8 - 1, offset=offset)
        with np.errstate(all="ignore"):
            assert not np.any(np.abs(numbers - cell) < 1e-12)


@pytest.mark.parametrize(
    ("name", "ask"),
    [
        ("weights", lambda model: model.influence()),
        ("weights", lambda model: model.summary("HC3")),
        ("weights", lambda model: model.smoother_weights(two)),
        ("spline", lambda model: model.path_),
        ("wide lasso", lambda model: model.prior_),
        ("wide ridge", lambda model: model.predict_interval(CASES["wide ridge"][1])),
    ],
)
def test_what_needs_the_rows_says_so_after_loading_but_not_after_copying(name, ask):
    model = fitted(name)
    with pytest.raises(bv.InputError, match="needs the training rows"):
        ask(again(model))
    assert ask(copy.deepcopy(model)) is not None
    assert ask(again(model).fit(*CASES[name][1:])) is not None


@pytest.mark.parametrize("name", ["types", "softmax", "separated"])
def test_the_summary_survives(name):
    loaded = again(model := fitted(name))
    assert loaded.summary().to_dict() == model.summary().to_dict()


@pytest.mark.parametrize("name", ["weights", "spline", "softmax", "wide ridge", "wide lasso"])
def test_a_loaded_model_has_a_page(name):
    loaded = again(fitted(name))
    assert "Intercept" in bv.to_html(loaded)
    assert "predict" in dir(loaded)
    assert type(loaded).__name__ in loaded._repr_html_()


@pytest.mark.parametrize("compress", [0, 3, "xz"])
def test_joblib_files_with_pipelines_and_subclasses(tmp_path, compress):
    model = make_pipeline(StandardScaler(), bv.Polynomial(), Halved()).fit(two, y)
    joblib.dump(model, tmp_path / "model", compress=compress)
    np.testing.assert_array_equal(bv.load(tmp_path / "model").predict(two), model.predict(two))


def test_what_a_user_attaches_is_pickled_as_it_is():
    model = bv.Ridge()
    model.error = bv.Estimate(2, 1, 3)
    assert b"biasvar part" not in pickle.dumps(model)
    assert again(model).error == model.error


def test_an_unfitted_model_and_a_later_format():
    assert again(bv.Logistic(2.0, basis=bv.Spline(3))).get_params()["basis__df"] == 3
    with pytest.raises(bv.InputError, match=r"format 99.*Upgrade"):
        bv.Ridge().__setstate__({"_format": 99})


def test_a_pickle_named_json_is_not_run(tmp_path):
    (tmp_path / "result.JSON").write_bytes(pickle.dumps(bv.Ridge()))
    with pytest.raises(bv.InputError, match="Cannot open"):
        bv.load(tmp_path / "result.JSON")


@pytest.mark.parametrize("content", [b"", b"a,b\n1,2\n", pickle.dumps(bv.Ridge())[:40], None])
def test_other_files_are_refused(tmp_path, content):
    if content is not None:
        (tmp_path / "model.pkl").write_bytes(content)
    with pytest.raises(bv.InputError, match=r"Cannot open .*model\.pkl"):
        bv.load(tmp_path / "model.pkl")
