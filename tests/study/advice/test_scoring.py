import json
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import norm
from sklearn import metrics
from sklearn.base import clone
from sklearn.ensemble import StackingClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import biasvar as bv
from biasvar.study.data.sample import check_sample
from biasvar.study.inference.scores import AUC, outputs_of


def rare(rows, seed=0):
    """One row in ten is positive, and 1.5 standard deviations up. So the best AUC is known."""
    rng = np.random.default_rng(seed)
    y = (rng.random(rows) < 0.1).astype(int)
    return rng.normal(size=(rows, 3)) + np.outer(y, [1.5, 0, 0]), y


BEST_AUC = norm.cdf(1.5 / np.sqrt(2))


@settings(max_examples=15)
@given(seed=st.integers(0, 999), classes=st.integers(2, 4))
def test_auc_is_scikit_learns_with_ties_and_weights(seed, classes):
    rng = np.random.default_rng(seed)
    y, weights = np.arange(60) % classes, rng.uniform(0.1, 3, 60)
    chances = rng.dirichlet(np.ones(classes), 7)[rng.integers(7, size=60)]
    sample = check_sample(rng.normal(size=60), y, True, {"sample_weight": weights})
    scores = chances[:, 1] if classes == 2 else chances
    known = metrics.roc_auc_score(y, scores, sample_weight=weights, multi_class="ovr")
    assert AUC.of(outputs_of(chances), sample, np.arange(60)) == pytest.approx(known)


def test_class_weights_are_miscalibration_and_are_dropped(tmp_path):
    X, y = rare(1500)
    dx = bv.diagnose(LogisticRegression(class_weight="balanced"), X, y)
    true = expit(1.5 * X[:, 0] - 1.125 + np.log(1 / 9))
    removable = np.mean((expit(1.5 * X[:, 0] - 1.125) - true) ** 2)
    assert dx.miscalibration.low < removable < dx.miscalibration.high
    assert dx.auc.low < BEST_AUC < dx.auc.high
    gains = {remedy.description: remedy.gain for remedy in dx.remedies}
    for tried in ("no class weights", "recalibrating"):
        assert gains[tried].low < removable < gains[tried].high
    assert not dx.remedies[0].harms_ranking
    assert str(dx).startswith("Miscalibrated")
    for remedy in dx.remedies:
        exec(remedy.code, names := {"model": LogisticRegression(class_weight="balanced")})
        assert repr(names["model"]) == repr(remedy.model)
    (tmp_path / "dx.json").write_text(json.dumps(dx.to_dict()))
    assert str(bv.load(tmp_path / "dx.json")) == str(dx)


def test_a_calibrated_model_has_no_miscalibration():
    dx = bv.diagnose(LogisticRegression(), *rare(1000), noise=0.06, remedy_seconds=0)
    assert dx.miscalibration.low == 0
    assert dx.miscalibration.value < 0.02 * dx.risk.value


def test_a_change_that_harms_the_ranking_is_never_recommended():
    class Stump(DecisionTreeClassifier):
        """Its chances are too extreme, but for a stump's, which rank worse."""

        def predict_proba(self, X):
            chance = super().predict_proba(X)[:, 1] if self.max_depth == 1 else expit(9 * X[:, 0])
            return np.column_stack([1 - chance, chance])

    dx = bv.diagnose(Stump(max_depth=2, class_weight=None), *rare(1000), noise=0.06, n_jobs=1)
    assert not dx.remedies[0].harms_ranking
    for remedy in dx.remedies:
        if remedy.harms_ranking:
            assert f"tried: {remedy.description}" not in str(dx)


@pytest.mark.parametrize(
    ("model", "scoring", "method", "score"),
    [
        (GaussianNB(), "average_precision", "predict_proba", metrics.average_precision_score),
        (LinearSVC(), "roc_auc", "decision_function", metrics.roc_auc_score),
        (LinearSVC(), "f1", "predict", metrics.f1_score),
        (GaussianNB(), metrics.make_scorer(metrics.recall_score), "predict", metrics.recall_score),
    ],
)
def test_a_remedys_gain_in_a_score_is_that_of_plain_cross_validation(model, scoring, method, score):
    (X, y), groups = rare(600), np.arange(600) % 5  # which are then the folds
    dx = bv.diagnose(model, X, y, scoring=scoring, groups=groups, noise=0.05)

    def held_out(each, how=method):
        how = how if hasattr(each, how) else "predict_proba"
        made = cross_val_predict(
            clone(each), X, y, groups=groups, cv=LeaveOneGroupOut(), method=how
        )
        return made[:, 1] if made.ndim == 2 else made

    now = score(y, held_out(model))
    assert dx.score.value == pytest.approx(now, abs=0.02)
    gains = [remedy.score_gain.value for remedy in dx.remedies if not remedy.harms_ranking]
    assert gains == sorted(gains, reverse=True)
    assert dx.best_score.value >= dx.score.value
    for remedy in dx.remedies:
        if not re.search("threshold|boosted|bagging", remedy.description):  # these draw at random
            assert remedy.score_gain.value == pytest.approx(score(y, held_out(remedy.model)) - now)
    (_, false_alarms), (missed, _) = metrics.confusion_matrix(y, held_out(model, "predict"))
    assert (dx.mistakes[1].missed, dx.mistakes[1].false_alarms) == (missed, false_alarms)


def test_the_forecast_of_a_score_follows_the_truth():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 100))
    y = 20 + X[:, 0] + rng.normal(size=600)
    curve = bv.learning_curve(bv.LeastSquares(), X, y, scoring="MAPE", noise=1)
    for rows, score in ((600, curve.score), *((o.rows, o.score) for o in curve.outlook)):
        assert score.low < -np.sqrt(2 / np.pi * rows / (rows - 101)) / 19.9 < score.high
    assert curve.outlook[-1].score.value > curve.score.value


def test_a_comparison_shows_each_score():
    models = {"line": LogisticRegression(), "tree": DecisionTreeClassifier()}
    contest = bv.compare(models, *rare(300), scoring="roc_auc", noise=0.06)
    assert "The highest roc_auc is that of line." in str(contest)


@pytest.mark.parametrize(("scoring", "message"), [("roc_aux", "roc_auc"), ("f1", "cannot score")])
def test_a_score_that_does_not_suit_is_refused(scoring, message):
    with pytest.raises(bv.InputError, match=message):
        bv.decompose(Ridge(), np.arange(50), np.sqrt(np.arange(50)), scoring=scoring)


def test_a_default_stack_is_judged_by_its_chances():
    stack = StackingClassifier([("bayes", GaussianNB())])
    assert bv.decompose(stack, *rare(600), noise=0.06, budget=5).loss == "brier"


def test_a_search_is_taken_past_the_edge_of_its_grid():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 2))
    search = GridSearchCV(Ridge(), {"alpha": np.array([1000.0, 10_000.0])}, cv=2)
    dx = bv.diagnose(search, X, 3 * X[:, 0] + rng.normal(size=600), noise=1, budget=12)
    exec(dx.remedies[0].code, names := {"model": search})
    assert names["model"].param_grid == {"alpha": [10, 100, 1000, 10_000]}
    assert dx.remedies[0].share.low > 0.6


def test_a_skewed_target_is_fitted_by_its_logarithm():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 3))
    y = np.exp(X.sum(axis=1) / 2 + 0.1 * rng.normal(size=600))
    first = bv.diagnose(bv.LeastSquares(), X, y, noise=0.04).remedies[0]
    exec(first.code, names := {"model": bv.LeastSquares()})
    assert names["model"].func is np.log
