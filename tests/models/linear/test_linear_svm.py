import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import biasvar as bv


def test_two_rows_put_the_margins_through_themselves():
    model = bv.LinearSVM(0.01).fit([[2000.0], [2010.0]], ["a", "b"])
    assert_allclose(model.decision_function([[2000], [2005], [2010]]), [-1, 0, 1], atol=1e-5)
    assert_allclose(model.coef_, [[0.2]], rtol=1e-5)


@pytest.mark.parametrize("rows", [300, 4000])
def test_no_search_from_the_fit_finds_a_lower_objective(rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 2))
    y = np.sign(X @ [1, -1] + 1 + rng.normal(size=rows))
    X = (X - X.mean(axis=0)) / X.std(axis=0)

    def objective(b):
        return np.maximum(1 - y * (b[0] + X @ b[1:]), 0).sum() + 2.0 * b[1:] @ b[1:] / 2

    model = bv.LinearSVM(2.0).fit(X * [1e6, 1e-3] + 5, y)
    best = minimize(objective, np.zeros(3), method="Nelder-Mead", options={"fatol": 1e-9})
    scores = model.decision_function(np.array([[0, 0], [1e6, 0], [0, 1e-3]]) + 5)
    assert objective(np.append(scores[0], scores[1:] - scores[0])) <= best.fun * (1 + 1e-4)


@pytest.mark.parametrize("shape", [(200, 3), (40, 90)])
@pytest.mark.parametrize("alpha", [0.05, 1.0, 300.0])
def test_the_objective_is_no_higher_than_libsvms(shape, alpha):
    rng = np.random.default_rng(1)
    X, weights = rng.exponential(size=shape), rng.integers(1, 4, shape[0])
    y = np.sign(X[:, 0] - X[:, 1] + 1 + 0.5 * rng.normal(size=len(X)))
    X = StandardScaler().fit(X, sample_weight=weights).transform(X)

    def objective(model):
        hinge = np.maximum(1 - y * model.fit(X, y, weights).decision_function(X), 0)
        return weights @ hinge + alpha * np.sum(model.coef_**2) / 2

    theirs = objective(SVC(kernel="linear", C=1 / alpha, tol=1e-9))
    assert objective(bv.LinearSVM(alpha)) <= theirs * (1 + 1e-9)


@pytest.mark.parametrize(
    ("cut", "blur", "alpha"), [(4, 0.3, 1), (0, 0, 1e-6), (0, 2, 1), (9, 3, 1)]
)
def test_a_long_table_reaches_the_optimum(cut, blur, alpha):
    rng = np.random.default_rng(1)
    X = StandardScaler().fit_transform(rng.normal(size=(200_000, 2)))
    y = np.sign(X.sum(axis=1) + blur * rng.normal(size=len(X)) - cut)

    def objective(b):
        return np.maximum(1 - y * (b[0] + X @ b[1:]), 0).sum() + alpha * b[1:] @ b[1:] / 2

    model = bv.LinearSVM(alpha).fit(X, y)
    ours = np.append(model.intercept_, model.coef_)
    best = minimize(objective, ours, method="Nelder-Mead", options={"maxfev": 300})
    assert objective(ours) <= best.fun * (1 + 1e-8)


def test_dependent_columns_under_next_to_no_penalty():
    X = np.random.default_rng(1).normal(size=(1500, 4))
    y = X[:, 0] + X[:, 1] > 0
    assert bv.LinearSVM(1e-6).fit(np.c_[X, X], y, np.full(1500, 1e8)).score(np.c_[X, X], y) == 1
