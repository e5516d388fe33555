"""Losses from outside the package, written by the manual's recipe, against known truths."""

import json
from dataclasses import dataclass

import numpy as np
import pytest
from joblib import parallel_config
from scipy.special import expit, xlogy
from scipy.stats import norm
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import PoissonRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import biasvar as bv


class Absolute(bv.Loss):
    name = "absolute"

    def value(self, y, predictions):
        return np.abs(y - predictions[..., 0])


class AroundTheMedian(Absolute):
    def mean_prediction(self, fits):
        return np.median(fits, axis=0)


@dataclass(frozen=True)
class Pinball(bv.Loss):
    quantile: float = 0.9
    name = "pinball"

    def value(self, y, predictions):
        miss = y - predictions[..., 0]
        return np.maximum(self.quantile * miss, (self.quantile - 1) * miss)


class Poisson(bv.Loss):
    name = "Poisson"

    def value(self, y, predictions):
        mean = predictions[..., 0]
        return 2 * (xlogy(y, y) - y * np.log(mean) - y + mean)


class Cost(bv.Loss):
    name = "cost"
    classify = True

    def value(self, y, predictions):
        return np.array([[0, 1], [5, 0]])[y, predictions.argmax(axis=-1)]


def own(value, **members):
    members |= {"name": "own", "value": lambda _, y, predictions: value(y, predictions)}
    return type("Own", (bv.Loss,), members)()


@pytest.fixture(autouse=True)
def _in_this_process():
    with parallel_config(n_jobs=1):  # a worker could not import this file's classes
        yield


def uniform(rng, n):
    return rng.uniform(-1, 1, (n, 1))


LINE = bv.Truth(lambda X: 2 * X[:, 0], uniform, 0.5)
MEAN_MISS = np.sqrt(2 / np.pi)  # of a standard normal number


@pytest.mark.parametrize("loss", [Absolute(), AroundTheMedian()])
def test_a_loss_by_the_recipe_gets_its_known_noise(loss):
    known = 0.5 * MEAN_MISS
    simulated = bv.simulate(bv.LeastSquares(), LINE, 30, loss=loss, rounds=20)
    assert simulated.noise.value == pytest.approx(known, rel=1e-3)
    floor = bv.noise_floor(*LINE.sample(1000), loss=loss)
    assert floor.low < known < floor.high
    assert floor.value == pytest.approx(known, rel=0.06)


def test_simulated_terms_under_pinball_loss():
    def risk(sd):  # of a miss that is normal around 0
        return sd * MEAN_MISS / 2

    flat = bv.Truth(lambda X: 0 * X[:, 0], np.arange(4.0)[:, None], 1.0)
    found = bv.simulate(DummyRegressor(), flat, loss=Pinball(), rounds=2000)
    noise = norm.pdf(norm.ppf(0.9))
    assert found.noise.value == pytest.approx(noise, rel=1e-3)
    assert found.points.truth == pytest.approx(norm.ppf(0.9), abs=0.01)
    assert found.bias2.value == pytest.approx(risk(1) - noise, rel=0.05)
    assert found.variance.value == pytest.approx(risk(np.sqrt(1.25)) - risk(1), rel=0.1)


def test_a_linear_fit_takes_no_shortcut_of_squared_error():
    design = bv.Truth(lambda X: X[:, 0], np.tile([-1.0, 1.0], 50)[:, None], 1.0)
    found = bv.simulate(bv.LeastSquares(), design, loss=Absolute(), rounds=400)
    assert found.variance.value == pytest.approx(MEAN_MISS * (np.sqrt(1.02) - 1), rel=0.15)
    large = bv.decompose(bv.LeastSquares(), *LINE.sample(6000), loss=Absolute(), noise=0.39)
    assert large.risk.value == pytest.approx(0.5 * MEAN_MISS, rel=0.03)


def test_the_floor_aims_at_the_quantile_of_skewed_and_uneven_noise():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (1000, 2))
    centre, spread = np.sin(2 * X[:, 0]), np.exp(X[:, 1])
    y = centre + spread * rng.exponential(size=1000)
    known = Pinball().value(y, (centre + spread * np.log(10))[:, None]).mean()
    floor = bv.noise_floor(X, y, loss=Pinball())
    assert floor.value == pytest.approx(known, rel=0.06)
    other = bv.decompose(bv.LeastSquares(), X, y, loss=Pinball(0.1), noise=floor)
    assert "another loss of the same name" in other.notes[0]
    known = Pinball(0.1).value(y, (centre - spread * np.log(0.9))[:, None]).mean()
    assert other.noise.low < known < other.noise.high


def test_a_full_tree_is_all_variance_under_absolute_loss():
    noise = 0.5 * MEAN_MISS
    found = bv.decompose(DecisionTreeRegressor(), *LINE.sample(3000), loss=Absolute(), noise=noise)
    assert found.variance.value == pytest.approx((np.sqrt(2) - 1) * noise, rel=0.12)


def test_a_diagnosis_of_counts(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (600, 1))
    mean = np.exp(2 * X)
    y = rng.poisson(mean[:, 0])
    dx = bv.diagnose(PoissonRegressor(), X, y, loss=Poisson())
    assert dx.noise.value == pytest.approx(Poisson().value(y, mean).mean(), rel=0.06)
    assert dx.constant_risk.value == pytest.approx(Poisson().value(y, 0 * X + y.mean()).mean())
    assert (dx.loss, dx.verdict) == ("Poisson", "bias")
    assert json.loads(json.dumps(dx.to_dict()))["loss_words"]["label"] == "Poisson loss"
    page = bv.report(dx, tmp_path / "report.html").read_text(encoding="utf-8")
    for text in (str(dx), page):
        assert "Poisson loss" in text
        assert not any(words in text for words in ("mean squared", "typically misses", "bias²"))
    with pytest.raises(bv.InputError, match=r"Poisson loss is nan .* prediction is -"):
        bv.decompose(bv.LeastSquares(), X, y, loss=Poisson())


def test_counts_so_rare_that_some_training_sets_have_none():
    X, y = uniform(np.random.default_rng(0), 150), np.repeat([1, 0], [3, 147])
    floor = bv.noise_floor(X, y, loss=Poisson())
    assert floor.low < Poisson().value(y, np.full((150, 1), 0.02)).mean() < floor.high


def test_a_refit_that_cannot_predict_a_row_is_not_scored_there():
    rng = np.random.default_rng(0)
    X = rng.permutation(np.repeat([0, 1, 2], [96, 96, 8]))[:, None]
    y = 1 + rng.poisson(4, len(X))
    model = make_pipeline(OneHotEncoder(), PoissonRegressor())  # it refuses a label that is new
    result = bv.decompose(model, X, y, loss=Poisson(), noise=0, n_jobs=1)
    assert any("failed" in note for note in result.notes)
    constant = Poisson().value(y, np.full((len(y), 1), y.mean())).mean()
    assert result.risk.value == pytest.approx(constant, rel=0.05)


def test_workers_give_the_same_numbers():
    loss = own(lambda y, predictions: np.abs(y - predictions[..., 0]))
    model, line = DecisionTreeRegressor(), bv.Truth(lambda X: X[:, 0], np.eye(9), 1.0)
    one, two = (bv.simulate(model, line, loss=loss, rounds=20, n_jobs=n) for n in (1, 2))
    assert one == two


@pytest.mark.parametrize("first", ["no", "yes"])
def test_classes_are_numbered_by_their_labels_whichever_comes_first(first):
    truth = bv.Truth(probabilities=lambda X: expit(4 * X[:, 0] - 1), inputs=uniform)
    X, y = truth.sample(1000)
    labels = np.array(["no", "yes"])[y]
    rows = np.roll(np.arange(1000), -np.argmax(labels == first))
    found = bv.decompose(bv.Logistic(), X[rows], labels[rows], loss=Cost())
    chance = expit(4 * X[:, 0] - 1)
    for term, cut in ((found.noise, 1 / 6), (found.risk, 1 / 2)):
        known = np.mean(np.where(chance > cut, 1 - y, 5 * y))
        assert term.value == pytest.approx(known, rel=0.12)


def test_simulated_terms_under_a_cost():
    coin = bv.Truth(probabilities=lambda X: np.full(len(X), 0.3), inputs=uniform)
    found = bv.simulate(DecisionTreeClassifier(), coin, 100, loss=Cost(), rounds=220)
    # Saying yes costs 0.7, and no 1.5. A tree says yes three times in ten, so the majority says no.
    assert found.noise.value == pytest.approx(0.7)
    assert found.bias2.value == pytest.approx(0.8, rel=0.02)
    assert found.variance.value == pytest.approx(-0.3 * 0.8, rel=0.1)


def test_the_best_probabilities_under_a_weighted_score():
    weights = np.array([1.0, 2.0, 5.0])
    loss = own(lambda y, p: weights[y] * ((p - np.eye(3)[y]) ** 2).sum(axis=1), classify=True)
    chances = np.random.default_rng(0).dirichlet(np.ones(3), 20)
    best = chances * weights / (chances @ weights)[:, None]
    assert loss.best_prediction(chances) == pytest.approx(best, abs=0.01)


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        (Absolute, "not its class"),
        (np.abs, "a name or a biasvar.Loss"),
        (bv.Loss(), "needs a name"),
        (own(lambda y, p: np.abs(y - p)), "one loss a row"),
        (own(lambda y, p: np.exp(-np.abs(y - p[:, 0]))), "Lower must be better"),
        (own(lambda y, p: np.abs(y - p[:, 0]) - 1), "finite and from 0"),
        (own(lambda y, p: np.abs(y - p[:, 0]) > 0.3), "too abruptly"),
        (own(Cost().value), "classify = True"),
        (own(Absolute().value, quadratic=True), "Leave quadratic out"),
        (own(Absolute().value, mean_prediction=lambda _, fits: fits.max(axis=0)), "midway"),
        (Poisson(), "inside its domain"),
    ],
)
def test_what_cannot_be_split_is_refused(loss, message):
    with pytest.raises(bv.InputError, match=message):
        bv.simulate(bv.LeastSquares(), LINE, 30, loss=loss, rounds=20)
