"""Every refit is a new fit, and depends on its seed alone."""

import numpy as np
import pytest
from scipy.stats import uniform
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import KMeans
from sklearn.ensemble import StackingClassifier, StackingRegressor, VotingClassifier
from sklearn.feature_selection import SelectFromModel, SelectKBest, mutual_info_regression
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeCV
from sklearn.model_selection import GridSearchCV, KFold, RandomizedSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import ExtraTreeRegressor

import biasvar as bv
from biasvar.study.data.clones import Clones
from biasvar.study.data.parts import frozen_predictor

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(60, 3)), RNG.normal(size=60)
FITTED = LogisticRegression().fit(X, Y > 0)
FROZEN = FrozenEstimator(FITTED)
SLOT = Pipeline([("scale", StandardScaler()), ("last", LinearRegression())])


@pytest.mark.parametrize(
    "model",
    [
        GridSearchCV(SLOT, {"last": [ExtraTreeRegressor()]}, cv=2),
        GridSearchCV(SLOT, [{"last": (make_pipeline(ExtraTreeRegressor()),)}], cv=2),
        GridSearchCV(SLOT, {"last": np.array([ExtraTreeRegressor()])}, cv=2),
        GridSearchCV(RidgeCV(np.geomspace(1, 99, 9)), {"cv": [KFold(2, shuffle=True)]}, cv=2),
        RandomizedSearchCV(
            SLOT,
            {"last": [ExtraTreeRegressor()], "last__ccp_alpha": uniform(0, 0.01)},
            n_iter=1,
            cv=2,
        ),
        make_pipeline(SelectKBest(mutual_info_regression, k=1), LinearRegression()),
    ],
)
def test_a_seed_reaches_all_that_is_random(model):
    inputs, y = X.round(), (X.sum(axis=1) + Y).round()
    before = repr(model)

    def fits():
        clones = Clones(model)
        return np.array([clones(seed).fit(inputs, y).predict(X) for seed in range(5)])

    assert np.array_equal(first := fits(), fits())
    assert np.ptp(first, axis=0).max() > 0
    assert repr(model) == before


@pytest.mark.parametrize(
    "model",
    [
        FROZEN,
        CalibratedClassifierCV(FROZEN),
        make_pipeline(StandardScaler(), FROZEN),
        VotingClassifier([("old", make_pipeline(FROZEN)), ("new", LogisticRegression())]),
        StackingClassifier([("old", FITTED)], cv="prefit"),
        GridSearchCV(make_pipeline(LogisticRegression()), {"logisticregression": [FROZEN]}),
    ],
)
def test_a_frozen_predictor_is_refused(model):
    truth = bv.Truth(None, lambda rng, n: rng.random((n, 3)), None, lambda X: X[:, 0])
    for study in (
        lambda: bv.diagnose(model, X, Y > 0),
        lambda: bv.compare({"new": LogisticRegression(), "old": model}, X, Y > 0),
        lambda: bv.simulate(model, truth, 20),
    ):
        with pytest.raises(bv.InputError, match="cannot be refitted"):
            study()


def test_frozen_preprocessing_is_not():
    model = make_pipeline(FrozenEstimator(StandardScaler().fit(X)), LinearRegression())
    scaled, plain = (bv.decompose(m, X, Y, noise=0.5) for m in (model, LinearRegression()))
    assert scaled.variance.value == pytest.approx(plain.variance.value)
    steps = [SelectFromModel(FROZEN), FrozenEstimator(KMeans(2).fit(X))]
    assert frozen_predictor(make_pipeline(*steps, LinearRegression())) is None
    assert frozen_predictor(GridSearchCV(SLOT, {"scale": steps})) is None


def test_a_stack_with_its_default_last_step_is_a_model(parabola):
    stack = StackingRegressor([("line", LinearRegression())], cv=2)
    assert bv.simulate(stack, parabola, 200, rounds=20).bias2.value == pytest.approx(16 / 45, 0.05)
