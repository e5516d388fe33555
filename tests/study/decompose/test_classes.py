import numpy as np
import pytest
from scipy.special import expit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import biasvar as bv

LOSSES = ["brier", "log", "zero_one"]


@pytest.mark.parametrize("labels", [("no", "yes"), (-1, 1), ("0", "1"), ("b", "a")])
def test_the_split_is_the_same_for_any_labels(two_classes, labels):
    X, y = two_classes
    plain = bv.decompose(GaussianNB(), X, y, noise=0.2)
    named = bv.decompose(GaussianNB(), X, np.where(y, labels[1], labels[0]), noise=0.2)
    for term in ("risk", "bias2", "variance"):
        assert getattr(named, term).value == pytest.approx(getattr(plain, term).value)


@pytest.mark.parametrize(
    ("loss", "score"),
    [
        ("brier", lambda y, p: metrics.brier_score_loss(y, p[:, 1])),
        ("log", metrics.log_loss),
        ("zero_one", lambda y, p: metrics.zero_one_loss(y, p[:, 1] > 0.5)),
    ],
)
def test_losses_are_scikit_learns(two_classes, loss, score):
    X, y = two_classes
    d = bv.decompose(GaussianNB(), X, y, loss=loss, noise=0.1)
    assert d.train_error.value == pytest.approx(score(y, GaussianNB().fit(X, y).predict_proba(X)))
    assert d.noise.value + d.bias2.value + d.variance.value == pytest.approx(d.risk.value)


@pytest.mark.parametrize("loss", LOSSES)
def test_the_floor_is_that_of_the_true_probabilities(loss):
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (600, 2))
    p = expit(2 - 1.5 * X[:, 0] ** 2)
    y = rng.random(600) < p
    truth = {
        "brier": (y - p) ** 2,
        "log": -np.log(np.where(y, p, 1 - p)),
        "zero_one": y != (p > 0.5),
    }
    dx = bv.diagnose(LogisticRegression(), X, y, loss=loss, remedy_seconds=0)
    assert dx.noise.value == pytest.approx(truth[loss].mean(), rel=0.08)
    assert dx.verdict == "bias"


def test_a_classifier_without_probabilities_gets_the_error_rate(two_classes):
    assert bv.decompose(LinearSVC(), *two_classes, noise=0.3).loss == "zero_one"


def test_zero_probabilities_are_clipped_and_said_to_be(two_classes):
    d = bv.decompose(DecisionTreeClassifier(), *two_classes, loss="log", noise=0.6)
    assert np.isfinite(d.risk.high)
    assert "clipped" in d.notes[0]


def test_sorted_classes_give_a_whole_learning_curve():
    y = np.arange(150) // 50
    X = y[:, None] + np.random.default_rng(27).standard_normal((150, 2))
    curve = bv.learning_curve(GaussianNB(), X, y)
    assert len(curve.risks) == 5
    assert all(curve.noise.low < risk.value < 2 / 3 for risk in curve.risks)


def test_a_class_of_one_row_is_an_error_where_it_is_held_out(two_classes):
    X, y = two_classes
    y = np.where(np.arange(200) == 0, "rare", y.astype(str))
    dx = bv.diagnose(LogisticRegression(), X, y, remedy_seconds=0)
    assert 0.35 < dx.noise.value <= dx.risk.value < 0.55


def test_a_floor_for_another_loss_is_not_trusted(table):
    X, y = table[0][:100], np.digitize(table[1][:100], [0, 2])
    d = bv.decompose(GaussianNB(), X, y, noise=bv.noise_floor(X, y))
    assert d.noise == bv.decompose(GaussianNB(), X, y).noise
    assert "estimated anew" in d.notes[0]


def test_no_errors_seen_is_no_proof_of_none():
    x = np.append(np.linspace(-2, -1, 30), np.linspace(1, 2, 30))
    d = bv.decompose(DecisionTreeClassifier(), x, x > 0, noise=0)
    assert (d.risk.value, d.risk.high) == (0, 3 / 60)
