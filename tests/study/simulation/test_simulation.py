import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, PoissonRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import biasvar as bv
from biasvar.study.losses.choice import as_loss
from biasvar.study.simulation.points import choose_points
from biasvar.study.simulation.replicates import Replicates

DESIGN = np.random.default_rng(0).standard_normal((40, 3))
BETA = np.array([1.0, -2.0, 0.5])
FIXED = bv.Truth(mean=lambda X: 3 + X @ BETA, inputs=DESIGN, noise_sd=2.0)


def poly(degree):
    return bv.LeastSquares(bv.Polynomial(degree))


@pytest.mark.parametrize(("degree", "bias2", "variance"), [(1, 0.356, 0.084), (2, 0, 0.047)])
def test_the_textbook_example(parabola, degree, bias2, variance):
    s = bv.simulate(poly(degree), parabola, n=20)
    assert s.bias2.value == pytest.approx(bias2, abs=0.005)
    assert s.variance.value == pytest.approx(variance, rel=0.05)
    assert s.noise.value == pytest.approx(0.25)
    assert not s.heavy_tailed
    assert s.points.weights @ s.points.variance == pytest.approx(s.variance.value)


def test_degree_15_has_no_stable_mean(parabola):
    s = bv.simulate(poly(15), parabola, n=20)
    assert s.heavy_tailed
    assert s.risk.high == np.inf
    assert 1e5 < s.risk_quantiles[0.5] < 2e6
    json.dumps(s.to_dict(), allow_nan=False)


def test_least_squares_on_a_fixed_design_has_variance_sigma2_p_over_n():
    s = bv.simulate(bv.LeastSquares(), FIXED)
    assert s.variance.value == pytest.approx(4 * 4 / 40, abs=1e-10)
    assert s.bias2.high < 1e-10


def test_ridge_coefficients_follow_their_formulas():
    centred = DESIGN - DESIGN.mean(axis=0)
    gram = centred.T @ centred
    inverse = np.linalg.inv(gram + 7 * np.eye(3))
    coef = bv.simulate(bv.Ridge(7.0, standardize=False), FIXED).coefficients
    assert_allclose(coef.truth, [3, *BETA], atol=1e-10)
    assert_allclose(coef.bias[1:], -7 * inverse @ BETA, atol=1e-10)
    assert_allclose(coef.variance[1:], 4 * np.diag(inverse @ gram @ inverse), atol=1e-10)
    assert coef.total_mse == pytest.approx(coef.total_bias2 + coef.total_variance)


def test_local_linear_bias_grows_as_h2_and_variance_falls_as_1_over_nh():
    def at_middle(n, h):
        truth = bv.Truth(lambda X: X[:, 0] ** 2, np.linspace(0, 1, n)[:, None], 1.0)
        points = bv.simulate(bv.LocalRegression(h), truth, rounds=20).points
        return np.sqrt(points.bias2[n // 2]), points.variance[n // 2]

    for n, h in [(401, 0.1), (401, 0.2), (801, 0.2)]:
        bias, variance = at_middle(n, h)
        assert bias == pytest.approx(h**2 / 5, rel=0.01)  # Epanechnikov's moments: 1/5 and 3/5
        assert variance == pytest.approx(0.6 / (n * h), rel=0.01)


@pytest.mark.parametrize("model", [poly(2), bv.Ridge(5.0), bv.LocalRegression(2.0)])
def test_closed_forms_agree_with_plain_refits(parabola, model):
    truth = bv.Truth(parabola.mean, parabola.inputs, lambda X: 0.2 + X[:, 0] / 4)
    fast = bv.simulate(model, truth, n=40, rounds=200)
    plain = bv.simulate(make_pipeline(model), truth, n=40, rounds=600)
    for term in ("bias2", "variance", "train_error"):
        ours, theirs = getattr(fast, term), getattr(plain, term)
        assert ours.low <= theirs.high + 1e-12
        assert theirs.low <= ours.high + 1e-12


def test_neighbours_have_variance_sigma2_over_k():
    truth = bv.Truth(lambda X: 0 * X[:, 0], lambda rng, n: rng.normal(size=(n, 2)), 1.0)
    s = bv.simulate(KNeighborsRegressor(4), truth, n=50, rounds=100)
    assert s.variance.low < 0.25 < s.variance.high


def test_a_guess_of_the_prior_under_each_loss():
    truth = bv.Truth(
        probabilities=lambda X: np.where(X[:, 0] > 0, 0.9, 0.3),
        inputs=np.resize([-1.0, 1], (100, 1)),
    )
    brier = bv.simulate(DummyClassifier(), truth, rounds=400)
    assert brier.noise.value == pytest.approx(0.15)
    assert brier.bias2.value == pytest.approx(0.09, abs=1e-3)
    assert brier.variance.low < 0.15 / 100 < brier.variance.high
    errors = bv.simulate(DummyClassifier(), truth, loss="zero_one", rounds=100)
    assert (errors.noise.value, errors.bias2.value) == pytest.approx((0.2, 0.2))
    log = bv.simulate(DummyClassifier(), truth, loss="log", rounds=100)
    assert log.risk.value == pytest.approx(-0.6 * np.log(0.6) - 0.4 * np.log(0.4), abs=0.01)


def test_logistic_coefficients_aim_at_the_true_ones():
    truth = bv.Truth(
        probabilities=lambda X: expit(1 + 2 * X[:, 0]),
        inputs=lambda rng, n: rng.normal(size=(n, 1)),
    )
    coef = bv.simulate(bv.Logistic(), truth, n=200, rounds=60).coefficients
    assert_allclose(coef.truth, [1, 2], atol=1e-6)
    assert_allclose(coef.mean, [1, 2], atol=0.2)


def test_curves_and_comparisons_take_a_truth(parabola):
    curve = bv.complexity_curve(poly(1), parabola, "basis__degree", range(1, 5), n=20, rounds=400)
    assert curve.best == curve.simplest == 2
    contest = bv.compare({"line": poly(1), "parabola": poly(2)}, parabola, n=20)
    assert contest.differences["line"].value == pytest.approx(0.356 + 0.084 - 0.047, abs=0.01)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: bv.simulate(poly(1), t), "n must be"),
        (lambda t: bv.simulate(poly(1), FIXED, n=5), "40 rows"),
        (lambda t: bv.simulate(bv.Logistic(), t, n=20), "probabilities"),
        (
            lambda t: bv.simulate(KNeighborsRegressor(30), t, n=20, rounds=20),
            "20 of 20 fits failed",
        ),
        (lambda t: bv.simulate(poly(1), bv.Truth(lambda X: X[:3], t.inputs, 1), n=20), "one a row"),
        (lambda t: bv.Truth(inputs=t.inputs), "needs one function"),
    ],
)
def test_errors_name_the_cause(parabola, call, message):
    with pytest.raises(bv.InputError, match=message):
        call(parabola)


def test_a_narrow_error_in_one_column_is_not_missed():
    truth = bv.Truth(
        probabilities=lambda X: X[:, 0] > 0, inputs=lambda rng, n: rng.normal(size=(n, 1))
    )
    s = bv.simulate(DecisionTreeClassifier(), truth, n=500, rounds=100)
    assert s.risk.low < 1 / (2 * 500) < s.risk.high  # the cut misses by half a spacing


def test_coefficients_under_another_link_are_not_judged():
    truth = bv.Truth(lambda X: np.exp(3 + X[:, 0] / 2), DESIGN, 0.1)
    assert bv.simulate(PoissonRegressor(alpha=0), truth, rounds=20).coefficients is None
    assert bv.simulate(LinearRegression(), FIXED, rounds=20).coefficients.truth[0] == pytest.approx(
        3
    )


@pytest.mark.parametrize(
    "inputs",
    [
        lambda rng, n: rng.uniform(0, 4, (n, 1)),
        lambda rng, n: 1e6 + rng.normal(size=(n, 1)),
        lambda rng, n: rng.integers(0, 6, (n, 1)),
        lambda rng, n: rng.standard_cauchy((n, 1)),
        lambda rng, n: rng.choice([0.0, 1.0, 5.0], (n, 1), p=[0.94, 0.03, 0.03]),
    ],
    ids=["even", "far from zero", "tied", "long-tailed", "nearly constant"],
)
@pytest.mark.parametrize(
    "setting",
    [
        {"bandwidth": 1.0},
        {"bandwidth": 0.1, "degree": 2, "kernel": "tricube"},
        {"bandwidth": 1e9},
        {"span": 0.3},
        {"span": 0.01, "degree": 0},
    ],
    ids=str,
)
def test_designs_laid_end_to_end_fit_as_they_do_alone(inputs, setting):
    truth = bv.Truth(lambda X: np.sin(X[:, 0]), inputs, lambda X: 1 + np.cos(X[:, 0]) / 2)
    points = choose_points(truth, False, True, np.random.default_rng(0))

    class Alone(bv.LocalRegression):
        def refit_shortcut(self):
            return bv.Shortcut(linear_in_y=True)

    together, alone = (
        Replicates(kind(**setting), truth, 30, as_loss("squared"), points, 5).run(1)
        for kind in (bv.LocalRegression, Alone)
    )
    for name in ("mean_prediction", "risk_at", "train_error", "risks", "fit"):
        assert_allclose(getattr(together, name), getattr(alone, name), rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize(
    ("model", "columns"),
    [
        (poly(2), 2),
        (bv.Ridge(3.0), 80),
        (bv.LocalRegression(0.7), 1),
        (bv.LocalRegression(robust=True), 1),
        (bv.LocalRegression(span=0.5), 2),
    ],
)
def test_prediction_moments_are_those_of_the_smoother_weights(model, columns):
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(60, columns)).round(1), rng.normal(size=(9, columns))
    mean, variance = rng.normal(size=60), rng.random(60)
    L = model.fit(X, mean + X[:, 0], rng.uniform(0.5, 2, 60)).smoother_weights(new)
    assert_allclose(model.prediction_moments(new, mean, variance), [L @ mean, L**2 @ variance])
    assert_allclose(model.prediction_moments(new, 5, 1)[0], 5)
    with pytest.raises(bv.InputError, match="60 training rows"):
        model.prediction_moments(new, mean[:9], 1)


@pytest.mark.parametrize("model", [bv.LeastSquares(), bv.LocalRegression(0.1)])
def test_a_long_fixed_design_needs_no_square_matrix(model):
    truth = bv.Truth(lambda X: X[:, 0], np.linspace(0, 1, 30_000)[:, None], 1.0)
    freedom = 2 if isinstance(model, bv.LeastSquares) else 0.6 / 0.1
    variance = bv.simulate(model, truth, rounds=20).points.variance
    assert np.median(variance) * 30_000 == pytest.approx(freedom, rel=0.15)
