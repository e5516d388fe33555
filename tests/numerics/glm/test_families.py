"""A family is all that a new likelihood needs: the penalties and the solver come with it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference.linear import assert_l1_optimal
from scipy.optimize import approx_fprime
from scipy.special import logsumexp
from sklearn.linear_model import PoissonRegressor

from biasvar.numerics.glm.likelihood import Likelihood
from biasvar.numerics.glm.multinomial import cross_entropy
from biasvar.numerics.glm.newton import FINE, minimise
from biasvar.numerics.glm.penalties import Penalty, Quadratic
from biasvar.numerics.sums.rows import Rows


class Poisson:
    def loss_and_gradient(self, scores, y):
        mean = np.exp(scores)
        return (mean - y * scores)[0], mean - y

    def curvature(self, scores, y):
        return np.exp(scores)


def counts(level):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 4))
    return X, rng.poisson(level * np.exp(X @ [0.5, -0.3, 0, 0])), rng.uniform(0.5, 2, 400)


def fit_poisson(X, y, weights, penalty):
    cost = penalty.on(np.ones(4), 1) if penalty else Quadratic()
    likelihood = Likelihood(Rows(X, y, weights), Poisson())
    best = minimise(likelihood, cost, np.zeros(5), weights.sum(), FINE)
    assert best.status == "converged"
    return best.theta


@pytest.mark.parametrize("level", [2, 5000], ids=["small counts", "the first step overflows"])
@pytest.mark.parametrize("alpha", [0, 300])
def test_a_poisson_family_gets_scikit_learns_coefficients(alpha, level):
    X, y, weights = counts(level)
    theta = fit_poisson(X, y, weights, Penalty(alpha, np.ones(4)) if alpha else None)
    peer = PoissonRegressor(alpha=alpha / weights.sum(), solver="newton-cholesky", tol=1e-10)
    peer.fit(X, y, weights)
    assert_allclose(theta, [peer.intercept_, *peer.coef_], atol=1e-8)


def test_a_poisson_family_takes_the_lasso_penalty():
    X, y, weights = counts(2)
    theta = fit_poisson(X, y, weights, Penalty(100, np.ones(4), absolute=True))
    residuals = weights * (y - np.exp(theta[0] + X @ theta[1:]))
    assert_allclose(residuals.sum(), 0, atol=1e-6)
    assert_l1_optimal(residuals @ X, theta[1:], 100, 1e-6)
    assert np.flatnonzero(theta[1:]).tolist() == [0, 1]


@pytest.mark.parametrize("size", [0.5, 1000], ids=["unsure", "past where exp overflows"])
@pytest.mark.parametrize("classes", [2, 4])
def test_the_cross_entropy_and_its_derivatives(classes, size):
    rng = np.random.default_rng(1)
    X, y, weights = rng.normal(size=(50, 2)), rng.integers(classes, size=50), rng.random(50)
    contrast, theta = rng.normal(size=(classes - 1, classes)), size * rng.normal(size=3 * classes)

    def plain(theta):
        scores = np.c_[np.zeros(50), np.c_[np.ones(50), X] @ (contrast @ theta.reshape(-1, 3)).T]
        return weights @ (logsumexp(scores, axis=1) - scores[np.arange(50), y])

    likelihood = cross_entropy(Rows(X, y, weights), contrast)
    loss, gradient, hessian = likelihood.expand(theta)
    assert_allclose(loss, plain(theta), rtol=1e-13)
    assert_allclose(gradient, approx_fprime(theta, plain, 1e-6), atol=1e-4)
    slopes = approx_fprime(theta, lambda at: likelihood.evaluate(at)[1], 1e-6)
    assert_allclose(hessian, slopes, atol=1e-4)
