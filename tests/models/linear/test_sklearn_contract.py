import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import biasvar as bv

pytestmark = pytest.mark.filterwarnings("ignore:The classes are separated")
MODELS = [bv.LeastSquares, bv.Ridge, bv.Lasso, bv.Logistic, bv.LinearSVM]


@parametrize_with_checks(
    [
        *(model() for model in MODELS),
        bv.Ridge(alpha=1.0, standardize=False),
        bv.Lasso(alpha=0.01),
        bv.Logistic(alpha=0.5, penalty="l1"),
        bv.Polynomial(2),
        bv.Spline(3),
        bv.Formula("x0 + I(x0**2)"),
    ]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("model", MODELS)
def test_a_grid_search_in_a_pipeline_finds_the_curve(model):
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (150, 1))
    y = X[:, 0] ** 2 + 0.3 * rng.normal(size=150)
    y = y > 1.3 if model in (bv.Logistic, bv.LinearSVM) else y
    pipeline = make_pipeline(StandardScaler(), model(basis=bv.Polynomial()))
    search = GridSearchCV(pipeline, {f"{model.__name__.lower()}__basis__degree": [1, 2]}, cv=3)
    assert list(search.fit(X, y).best_params_.values()) == [2]
    assert search.best_score_ > 0.85


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("basis", [bv.Polynomial(2), bv.Spline(3), bv.Formula("bs(x, df=4) + g")])
def test_a_pickle_predicts_the_same(model, basis):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=90), "g": rng.choice(list("abc"), 90)})
    fitted = model(basis=basis).fit(X, rng.integers(2, size=90))
    copy = pickle.loads(pickle.dumps(fitted))
    assert_array_equal(copy.predict(X), fitted.predict(X))
    assert not hasattr(basis, "terms_")
    if hasattr(copy, "summary"):
        assert_allclose(copy.summary().std_error, fitted.summary().std_error)
