"""A study answers wherever cross-validation does, though some of its smaller refits fail."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from xgboost import XGBClassifier

import biasvar as bv
from biasvar.study.data.target import read_target
from biasvar.study.losses.brier import Brier
from biasvar.study.resampling.fitting import fit_predictor

QUICK = {"noise": 0, "n_jobs": 1}


def classes(*counts):
    rng = np.random.default_rng(0)
    y = rng.permutation(np.repeat(np.arange(len(counts)), counts))
    return rng.normal(size=(len(y), 1)) + y[:, None], y


def same_terms(first, second):
    for term in "risk", "bias2", "variance":
        assert getattr(first, term).value == pytest.approx(getattr(second, term).value, abs=1e-9)


class Shares(ClassifierMixin, BaseEstimator):
    """DummyClassifier's predictions, from a learner that wants classes 0, 1 and so on."""

    def fit(self, X, y):
        self.classes_, counts = np.unique(y, return_counts=True)
        if len(counts) < 2 or list(self.classes_) != list(range(len(counts))):
            raise ValueError("bad classes")
        self.shares_ = counts / len(y)
        return self

    def predict_proba(self, X):
        return np.tile(self.shares_, (len(X), 1))

    def predict(self, X):
        return np.full(len(X), self.shares_.argmax())


class LabelMeans(RegressorMixin, BaseEstimator):
    """Fails, as an encoder does, on a label in the first column that it never saw."""

    def fit(self, X, y):
        self.means_ = {label: y[X[:, 0] == label].mean() for label in set(X[:, 0])}
        return self

    def predict(self, X):
        return np.array([self.means_[label] for label in X[:, 0]])


class Explosive(LinearRegression):
    """Predicts 1e200 beyond the largest input that it was trained on."""

    def fit(self, X, y):
        self.most_ = X.max()
        return super().fit(X, y)

    def predict(self, X):
        return np.where(X[:, 0] > self.most_, 1e200, super().predict(X))


@pytest.mark.parametrize("counts", [(30, 2, 28), (1, 30, 29), (56, 4)])
@pytest.mark.parametrize("loss", ["brier", "log", "zero_one"])
def test_a_missing_class_changes_nothing_for_a_learner_that_numbers_them(counts, loss):
    table = classes(*counts)
    same_terms(
        *(bv.decompose(m, *table, loss=loss, **QUICK) for m in (Shares(), DummyClassifier()))
    )


@pytest.mark.parametrize("chances", [[0.5, 0.02, 0.48], [0.97, 0.03]])
def test_nor_does_it_in_a_simulation(chances):
    truth = bv.Truth(None, lambda rng, n: rng.random((n, 1)), None, lambda X: [chances] * len(X))
    ours, plain = (bv.simulate(m, truth, 20, rounds=60) for m in (Shares(), DummyClassifier()))
    same_terms(ours, plain)
    assert ours.rounds == 60
    assert ("held one class" in "".join(ours.notes)) == (len(chances) == 2)


def test_xgboost_with_a_class_of_two_rows():
    X, y = classes(200, 2, 198)
    d = bv.decompose(XGBClassifier(n_estimators=12, max_depth=1), X + 20 * y[:, None], y, **QUICK)
    # The classes lie far apart, so only the two rare rows can be wrong, each by 2 at most.
    assert 0 < d.risk.value < 2 * 2 / 400 + 0.002
    assert not d.notes


def predicted(model, X, target):
    read = Brier().predict
    return fit_predictor(lambda: model, lambda m, y: m.fit(X, y), target, read, lambda: X)[1](
        X, read
    )


def test_lightgbm_on_a_part_with_one_class_predicts_it():
    target = read_target(["yes", "no", "no", "no"], classify=True).take(np.arange(1, 4))
    X = np.zeros((3, 1))
    assert predicted(LGBMClassifier(verbose=-1), X, target).tolist() == [[0, 1]] * 3


def test_a_missing_class_never_passes_its_weight_to_another():
    X, y = classes(20, 2, 20)
    rows = np.flatnonzero(y != 1)
    target, model = read_target(y, classify=True), LogisticRegression(class_weight={1: 50})
    with pytest.raises(ValueError, match="class_weight"):
        predicted(model, X[rows], target.take(rows))


@pytest.mark.parametrize("k", [35, 48])
def test_more_neighbours_than_a_part_has_rows(k):
    rng = np.random.default_rng(k)
    tables = [(rng.normal(size=(60, 1)), rng.normal(size=60)) for _ in range(8)]
    found = [bv.decompose(KNeighborsRegressor(k), *t, noise=1, n_jobs=1) for t in tables]
    # A mean of k values of pure noise has variance 1 / k.
    assert np.mean([d.variance.value for d in found]) == pytest.approx(1 / k, rel=0.35)
    assert "share rows" in found[0].notes[0]


def test_an_inner_cross_validation_that_needs_three_of_a_class_of_four():
    X, y = classes(36, 4)
    d = bv.decompose(CalibratedClassifierCV(GaussianNB(), cv=3), X[::-1], y, **QUICK)
    assert d.risk.value == pytest.approx(0.1 * 0.9, rel=0.2)  # the inputs say nothing


@pytest.mark.parametrize("seed", range(6))
def test_labels_of_two_rows_at_every_seed(seed):
    rng = np.random.default_rng(0)
    label = np.repeat(np.arange(6), [96, 96, 2, 2, 2, 2])
    noise = rng.normal(size=200)
    X, y = np.column_stack([label, rng.random(200)]), 100 * label + noise
    d = bv.decompose(LabelMeans(), X, y, random_state=seed, **QUICK)
    # Any stand-in for a missing prediction would be out by a hundred.
    assert d.risk.value == pytest.approx(noise.var() * (1 + 6 / 200), rel=0.05)
    assert 0.3 * 2 / 200 < d.variance.value < 2 * 6 / 200


def test_a_label_that_no_other_row_has_is_an_error_as_in_cross_validation():
    X = pd.DataFrame({"shop": ["a", "b"] * 20 + ["new"]})
    model = make_pipeline(OneHotEncoder(), LinearRegression())
    with pytest.raises(bv.InputError, match=r"unknown categories \['new'\]"):
        bv.decompose(model, X, np.arange(41.0), **QUICK)


def test_a_label_that_starts_late_is_left_out_of_the_shift():
    rng = np.random.default_rng(0)
    label = np.where((np.arange(300) > 250) & (np.arange(300) % 10 == 0), 2, np.arange(300) % 2)
    X, y = np.column_stack([label, rng.random(300)]), 100 * label + rng.normal(size=300)
    dx = bv.diagnose(LabelMeans(), X, y, time=np.arange(300), gap=0, remedy_seconds=0, **QUICK)
    assert dx.shift.low < 0 < dx.shift.high < 1
    assert "The shift leaves out 1 of the" in dx.notes[-1]


def test_a_simulation_draws_again_where_a_whole_batch_failed():
    truth = bv.Truth(lambda X: X[:, 0], lambda rng, n: 1.0 * (rng.random((n, 1)) < 0.08), 1)
    found = bv.simulate(LabelMeans(), truth, 20, rounds=20)
    assert found.rounds == 20
    assert "fits that succeeded" in found.notes[0]
    assert found.bias2.low == 0


def test_fits_with_different_terms_have_no_average_coefficients():
    truth = bv.Truth(lambda X: X[:, 0], lambda rng, n: 1.0 * (rng.random((n, 1)) < 0.05), 1)
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LinearRegression())
    assert bv.simulate(model, truth, 20, rounds=40).coefficients is None


def test_a_prediction_of_1e200_is_named(parabola):
    X, y = parabola.sample(60)
    with pytest.raises(bv.InputError, match=r"predicted 1e\+200"):
        bv.diagnose(Explosive(), X, y, **QUICK)
    with pytest.raises(bv.InputError, match=r"predicted 1e\+200"):
        bv.simulate(Explosive(), parabola, 60, rounds=20)
