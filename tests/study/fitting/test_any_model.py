import numpy as np
import pandas as pd
import polars as pl
import pytest
from catboost import CatBoostClassifier
from scipy import sparse
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline

import biasvar as bv

RNG = np.random.default_rng(0)
X = RNG.normal(size=(600, 3))
Y = X[:, 0] + RNG.normal(size=600)


def test_a_function_is_split_as_the_estimator_that_it_imitates():
    def line(X, y):
        coef = np.linalg.lstsq(np.c_[np.ones(len(X)), X], y)[0]
        return lambda rows: coef[0] + rows @ coef[1:]

    found, known = (bv.decompose(m, X, Y, noise=1) for m in (bv.Learner(line), bv.LeastSquares()))
    assert [found.risk.value, found.variance.value] == pytest.approx(
        [known.risk.value, known.variance.value]
    )
    with pytest.raises(bv.InputError, match=r"biasvar\.Learner"):
        bv.decompose(line, X, Y)
    with pytest.raises(bv.InputError, match="must return a function"):
        bv.decompose(bv.Learner(lambda X, y: Ridge().fit(X, y)), X, Y)


@pytest.mark.parametrize(
    ("read", "loss"),
    [
        (lambda model, X: model.predict_proba(X), None),
        (lambda model, X: model.predict_proba(X)[:, 1], "log"),
        (lambda model, X: model.predict(X), "zero_one"),
    ],
)
def test_a_function_may_predict_chances_or_classes(read, loss):
    def fit(X, y):
        model = bv.Logistic().fit(X, y)
        return lambda rows: read(model, rows)

    y, options = np.where(Y > 0, "up", "down"), {"loss": loss, "noise": 0.1, "budget": 6}
    found, known = (bv.decompose(m, X, y, **options) for m in (bv.Learner(fit), bv.Logistic()))
    assert (found.loss, found.risk.value) == (known.loss, pytest.approx(known.risk.value))


def test_catboost_takes_its_labels_and_its_remedies_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame({"shop": RNG.choice(list("abcdef"), 600), "x": X[:, 0]})
    y = Y + 2 * (table["shop"] < "c") > 1
    model = CatBoostClassifier(5, 0.05, 2, cat_features=["shop"])
    dx = bv.diagnose(model, table, y, budget=14, n_jobs=1)
    assert dx.verdict == "bias"
    exec(dx.remedies[0].code, names := {"model": model})
    assert names["model"].get_params() == dx.remedies[0].model.get_params() != model.get_params()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csc_array, sparse.coo_matrix])
def test_a_narrow_sparse_matrix_gives_the_dense_ones_figures(kind):
    class OnlySparse(Ridge):
        def fit(self, X, y):
            return super().fit(X.toarray(), y)

    found = bv.decompose(OnlySparse(), kind(X[:40]), Y[:40], noise=0.5, n_jobs=1)
    known = bv.decompose(Ridge(), X[:40], Y[:40], noise=0.5)
    assert found.variance.value == pytest.approx(known.variance.value)
    assert not found.notes


@pytest.fixture(scope="module")
def reviews():
    rng = np.random.default_rng(0)
    often = 1 / np.arange(10, 910)
    words, moods = rng.choice(900, (1000, 15), p=often / often.sum()), rng.normal(size=900)
    chance = expit(2 * (moods - moods @ often / often.sum())[words].sum(axis=1))
    return [" ".join(f"w{word}" for word in row) for row in words], rng.random(1000) < chance


@pytest.mark.parametrize("form", ["list", "pandas", "polars", "frame", "sparse"])
def test_the_references_read_words(reviews, form):
    (texts, y), steps = reviews, [TfidfVectorizer()]
    X = {"list": texts, "pandas": pd.Series(texts), "polars": pl.Series(texts)}.get(form)
    if form == "frame":
        X = pd.DataFrame({"text": texts, "stars": np.arange(1000) % 5})
        steps = [make_column_transformer((steps[0], "text"))]
    elif form == "sparse":
        X = steps.pop().fit_transform(texts)
    model = make_pipeline(*steps, LogisticRegression())
    dx = bv.diagnose(model, X, y, deployed=X if form == "sparse" else None, budget=14)
    assert dx.verdict == "bias"
    assert dx.remedies[0].description == "alpha=0.1"
    assert dx.noise.value < (1 - dx.remedies[0].share.value) * dx.risk.value
    assert not [note for note in dx.notes if "failed" in note or "Could not" in note]


@pytest.mark.parametrize("weights", [{"auto_class_weights": "Balanced"}, {"class_weights": [1, 9]}])
def test_catboost_loses_its_class_weights(weights):
    model = CatBoostClassifier(10, 0.5, 2, **weights)
    (remedy,) = bv.diagnose(model, X, 1 * (Y > 1.8), budget=9, noise=0.05, n_jobs=1).remedies
    assert remedy.description == "no class weights"
    assert remedy.share.low > 0


def test_a_remedy_for_a_function_that_classifies_can_be_fitted():
    def fit(X, y):
        return bv.Logistic().fit(X, y).predict_proba

    dx = bv.diagnose(bv.Learner(fit), X, Y > 1.8, loss="cost:fp=1,fn=9", budget=6, noise=0.3)
    exec(dx.remedies[0].code, names := {"model": bv.Learner(fit)})
    assert names["model"].fit(X, Y > 1.8).predict(X).mean() > 0.2
