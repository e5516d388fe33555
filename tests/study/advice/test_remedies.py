"""A remedy shows what it gained, its code runs, and it turns only what it understands."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn import ensemble, feature_selection, impute, linear_model, preprocessing, svm
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBRegressor, XGBRFRegressor

import biasvar as bv
from biasvar.study.advice.changes import changes_for
from biasvar.study.losses.choice import as_loss
from biasvar.study.resampling.setting import prepare

X = np.random.default_rng(0).normal(size=(80, 3))
SETTING = prepare(X, X[:, 0], as_loss("squared"))


def descriptions(model):
    both = (
        changes_for(model, flexible, SETTING.loss, SETTING.sample) for flexible in (True, False)
    )
    return [change.description for changes in both for change in changes]


def test_each_remedy_shows_its_own_gain_and_only_the_first_owes_any_to_luck():
    rng, lucks = np.random.default_rng(3), []
    model = bv.LeastSquares()  # a ridge and a lasso gain about the same
    for _ in range(4):
        x, y, groups = rng.normal(size=(100, 30)), rng.normal(size=100), np.arange(100) % 10
        dx = bv.diagnose(model, x, y, groups=groups, noise=1, n_jobs=1)

        def error(learner, x=x, y=y, groups=groups):  # ten groups make the ten folds
            fits = ((clone(learner).fit(x[groups != g], y[groups != g]), g) for g in range(10))
            return np.mean([(f.predict(x[groups == g]) - y[groups == g]) ** 2 for f, g in fits])

        for remedy in dx.remedies:
            assert remedy.share.value == pytest.approx(1 - error(remedy.model) / error(model))
        first, *others = dx.remedies
        assert not any(remedy.luck for remedy in others)
        lucks.append(first.luck)
    assert min(lucks) >= 0
    assert max(lucks) > 1e-9  # more than rounding


def test_remedies_for_a_volatility_index(outside_data):
    market = pd.read_csv(outside_data / "market" / "nifty_vix.csv").dropna()
    y = market.pop("vix_close")
    dx = bv.diagnose(bv.LeastSquares(), market, y, time="date", n_jobs=1)
    assert [round(100 * remedy.share.value) for remedy in dx.remedies] == [4, 1, 0, 0, -46]
    assert "None of the changes tried" in str(dx)


@pytest.mark.parametrize("flexible", [True, False])
@pytest.mark.parametrize(
    "model",
    [
        bv.LeastSquares(bv.Polynomial(4)),
        bv.Ridge(3.0),
        bv.LocalRegression(2.0),
        DecisionTreeRegressor(max_depth=np.int64(3)),
        ensemble.RandomForestRegressor(2),
        ensemble.GradientBoostingRegressor(n_estimators=3),
        KNeighborsRegressor(weights=lambda distances: 1 / (1 + distances)),
        LGBMRegressor(n_estimators=2, num_leaves=4, verbose=-1),
        XGBRegressor(n_estimators=2),
        make_pipeline(preprocessing.StandardScaler(), linear_model.LinearRegression()),
        Pipeline([("a b", make_pipeline(preprocessing.StandardScaler(), KNeighborsRegressor()))]),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_remedys_code_makes_its_model_from_the_users_alone(model, flexible):
    changes = changes_for(model, flexible, SETTING.loss, SETTING.sample)
    assert changes
    for change in changes:
        exec(change.code, names := {"model": model})
        assert repr(names["model"]) == repr(change.model) != repr(model)
        change.model.fit(X, X[:, 0])
    last = model[-1] if isinstance(model, Pipeline) else model
    assert "n_features_in_" not in vars(last)


class Smoother(RegressorMixin, BaseEstimator):
    def __init__(self, alpha=0.3, C=1.0, degree=2, span=12, df=4, learning_rate=0.1, basis=None):
        vars(self).update({name: value for name, value in locals().items() if name != "self"})


@pytest.mark.parametrize(
    ("model", "untouched"),
    [
        (LGBMRegressor(objective="quantile", alpha=0.9), "alpha"),
        (LGBMRegressor(objective="huber", alpha=2.0), "alpha"),
        (XGBRegressor(objective="reg:quantileerror", quantile_alpha=0.9), "alpha"),
        (XGBRFRegressor(), "learning_rate"),
        (ensemble.GradientBoostingRegressor(loss="quantile"), "alpha"),
        (make_pipeline(feature_selection.SelectFpr(), bv.LeastSquares()), "alpha"),
        (make_pipeline(impute.KNNImputer(), bv.LeastSquares()), "n_neighbors"),
        (linear_model.SGDRegressor(penalty=None), "alpha"),
        (ensemble.RandomForestRegressor(max_features=1), "max_features"),
        (svm.SVR(), "degree"),
        (bv.LeastSquares(bv.Polynomial(0)), "simplify"),
        (GridSearchCV(make_pipeline(linear_model.Ridge()), {"ridge__alpha": [1]}), "alpha"),
        (RandomizedSearchCV(svm.SVR(), {"C": [1]}), "C="),
        (Smoother(), "="),
    ],
)
def test_a_parameter_that_means_something_else_is_left_alone(model, untouched):
    assert not [text for text in descriptions(model) if untouched in text]


@pytest.mark.parametrize(
    ("model", "tried"),
    [
        (linear_model.QuantileRegressor(), {"alpha=0.1", "alpha=10.0"}),
        (svm.SVR(), {"C=10.0", "C=0.1"}),
        (LGBMRegressor(num_leaves=4), {"num_leaves=12", "num_leaves=2"}),
        (XGBRegressor(), {"max_depth=9", "max_depth=3"}),
    ],
)
def test_a_parameter_with_the_usual_meaning_is_turned_both_ways(model, tried):
    assert tried <= set(descriptions(model))


@pytest.mark.parametrize(
    "model",
    [
        LGBMRegressor(),
        XGBRegressor(),
        ensemble.AdaBoostRegressor(),
        make_pipeline(impute.SimpleImputer(), ensemble.HistGradientBoostingRegressor()),
        TransformedTargetRegressor(LGBMRegressor()),
        GridSearchCV(XGBRegressor(), {"max_depth": [2]}),
    ],
)
def test_a_boosted_model_is_not_told_to_boost(model):
    assert "gradient-boosted trees" not in descriptions(model)


def test_where_no_change_gains_one_goes_the_other_way():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, 40))
    # The noise given is too low, so the split says bias.
    dx = bv.diagnose(linear_model.Ridge(10), x, rng.normal(size=600), noise=0.5)
    assert [remedy.against for remedy in dx.remedies] == ["variance", "bias", "bias", "bias"]
