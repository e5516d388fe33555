import json

import numpy as np
import pytest
from catboost import CatBoostRegressor
from hypothesis import given
from hypothesis import strategies as st
from lightgbm import LGBMRegressor
from scipy import stats
from scipy.special import digamma, expit
from sklearn import ensemble, linear_model, metrics
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBRegressor

import biasvar as bv
from biasvar.study.losses.choice import as_loss, loss_for
from biasvar.study.losses.objectives import objective_of, parameters_for

SCIKIT = {
    "absolute": metrics.mean_absolute_error,
    "quantile:0.9": lambda y, p: metrics.mean_pinball_loss(y, p, alpha=0.9),
    "poisson": metrics.mean_poisson_deviance,
    "gamma": metrics.mean_gamma_deviance,
    "tweedie:1.5": lambda y, p: metrics.mean_tweedie_deviance(y, p, power=1.5),
    "tweedie:2.5": lambda y, p: metrics.mean_tweedie_deviance(y, p, power=2.5),
}


def uniform(rng, n):
    return rng.uniform(-1, 1, (n, 1))


@given(name=st.sampled_from(list(SCIKIT)), seed=st.integers(0, 999))
def test_values_are_scikit_learns(name, seed):
    y, predicted = np.random.default_rng(seed).lognormal(0, 2, (2, 50))
    y[:5] *= name in ("gamma", "tweedie:2.5")
    found = as_loss(name).value(y, predicted[:, None]).mean()
    assert found == pytest.approx(SCIKIT[name](y, predicted))


@given(power=st.sampled_from([1, 1.3, 2, 3]), seed=st.integers(0, 999))
def test_a_deviance_splits_exactly_whatever_y_is(power, seed):
    rng, loss = np.random.default_rng(seed), as_loss(f"tweedie:{power}")
    fits, y = rng.lognormal(size=(5, 8, 1)), rng.lognormal(size=8)
    centre = loss.mean_prediction(fits)
    spread = loss.value(centre[:, 0], fits).mean(axis=0)
    assert loss.value(y, fits).mean(axis=0) == pytest.approx(loss.value(y, centre) + spread)


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (linear_model.QuantileRegressor(quantile=0.8), "quantile:0.8"),
        (linear_model.PoissonRegressor(), "poisson"),
        (linear_model.GammaRegressor(), "gamma"),
        (linear_model.TweedieRegressor(power=1.2), "tweedie:1.2"),
        (linear_model.TweedieRegressor(power=0), "squared"),
        (ensemble.GradientBoostingRegressor(loss="quantile"), "quantile:0.9"),
        (ensemble.GradientBoostingRegressor(loss="huber"), "squared"),
        (ensemble.HistGradientBoostingRegressor(loss="quantile", quantile=0.1), "quantile:0.1"),
        (ensemble.HistGradientBoostingRegressor(loss="gamma"), "gamma"),
        (ensemble.ExtraTreesRegressor(criterion="poisson"), "poisson"),
        (DecisionTreeRegressor(criterion="absolute_error"), "absolute"),
        (LGBMRegressor(objective="quantile"), "quantile:0.9"),
        (LGBMRegressor(objective="mae"), "absolute"),
        (LGBMRegressor(objective="tweedie", tweedie_variance_power=1.1), "tweedie:1.1"),
        (XGBRegressor(objective="reg:quantileerror", quantile_alpha=0.7), "quantile:0.7"),
        (XGBRegressor(objective="count:poisson"), "poisson"),
        (XGBRegressor(), "squared"),
        (XGBRegressor(objective="reg:quantileerror", quantile_alpha=[0.7]), "quantile:0.7"),
        (TransformedTargetRegressor(LGBMRegressor(objective="quantile")), "quantile:0.9"),
        (TransformedTargetRegressor(linear_model.PoissonRegressor()), "squared"),
        (CatBoostRegressor(loss_function="Quantile:alpha=0.95"), "quantile:0.95"),
        (CatBoostRegressor(objective="Tweedie:variance_power=1.4"), "tweedie:1.4"),
        (CatBoostRegressor(loss_function="MAE"), "absolute"),
    ],
)
def test_the_default_is_what_the_model_minimises(model, name):
    piped = make_pipeline(StandardScaler(), model)
    for each in (model, piped, GridSearchCV(piped, {}), make_pipeline(GridSearchCV(model, {}))):
        assert loss_for([each], None).name == name
    assert loss_for([model, bv.LeastSquares()], None).name == "squared"


@pytest.mark.parametrize("name", ["absolute", "quantile:0.8", "poisson", "gamma", "tweedie:1.3"])
def test_a_model_is_aimed_at_a_loss_in_its_own_librarys_words(name):
    X, aim = np.arange(40.0)[:, None], as_loss(name).objective
    for model in (
        LGBMRegressor(n_estimators=2, verbose=-1),
        XGBRegressor(n_estimators=2),
        CatBoostRegressor(2, silent=True, allow_writing_files=False),
        ensemble.HistGradientBoostingRegressor(max_iter=2),
    ):
        if parameters := parameters_for(model, aim):
            assert objective_of(model.set_params(**parameters)) == aim
            assert model.fit(X, 1 + X[:, 0]).predict(X).min() > 0


@pytest.mark.parametrize(
    ("loss", "y", "message"),
    [
        ("quantile", 1, "quantile:0.9"),
        ("quantile:90", 1, "between 0 and 1"),
        ("tweedie:0.5", 1, "from 1 to 3"),
        ("cost:fp=1", 1, "fp=1,fn=5"),
        ("poison", 1, "poisson"),
        ("poisson", -1, "target from 0, but it is -1 in 1 row"),
        ("gamma", 0, "target above 0"),
    ],
)
def test_a_loss_that_cannot_be_used_is_refused(loss, y, message):
    with pytest.raises(bv.InputError, match=message):
        bv.decompose(DummyRegressor(), np.arange(40), np.r_[y, 1:40], loss=loss, noise=0)


def test_a_prediction_below_zero_is_named_under_a_deviance():
    x = np.linspace(0, 5, 100)
    with pytest.raises(bv.InputError, match="predicted 0 or less"):
        bv.decompose(bv.LeastSquares(), x, np.exp(x), loss="poisson", noise=0)


@pytest.mark.parametrize(
    ("noise", "sd", "loss", "known"),
    [
        ("laplace", 1, "absolute", 0.5**0.5),
        ("t:5", 1, "absolute", stats.t(5).expect(abs) * 0.6**0.5),
        ("gamma", 1.5, "gamma", 2 * (np.log(4) - digamma(4))),
        ("poisson", None, "poisson", 2 * stats.poisson(3).expect(lambda y: y * np.log(y / 3), 1)),
        ("poisson", None, "absolute", stats.poisson(3).expect(lambda y: np.abs(y - 3))),
    ],
)
def test_simulated_noise_of_each_shape(noise, sd, loss, known):
    truth = bv.Truth(lambda X: 3 + 0 * X[:, 0], np.eye(50), sd, noise=noise)
    y = np.concatenate([truth.sample(50, seed)[1] for seed in range(200)])
    assert [y.mean(), y.std()] == pytest.approx([3, sd or 3**0.5], rel=0.04)
    found = bv.simulate(DummyRegressor(), truth, loss=loss, rounds=400)
    assert found.noise.value == pytest.approx(known, rel=3e-3)
    if loss == "poisson":  # one parameter adds a deviance of 1 over the rows
        assert found.variance.value == pytest.approx(1 / 50, rel=0.2)


def test_a_quantile_model_is_judged_and_advised_as_one(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (700, 2))
    y = 3 * X[:, 0] + rng.normal(size=700)
    model = LGBMRegressor(objective="quantile", n_estimators=60, num_leaves=4, verbose=-1)
    dx = bv.diagnose(model, X, y)
    assert dx.loss == "quantile:0.9"
    assert dx.noise.low < stats.norm.pdf(stats.norm.ppf(0.9)) < dx.noise.high
    assert "Too simple" not in str(dx)
    assert all(loss_for([remedy.model], None).name == dx.loss for remedy in dx.remedies)
    (tmp_path / "dx.json").write_text(json.dumps(dx.to_dict()))
    assert str(bv.load(tmp_path / "dx.json")) == str(dx)


def test_a_model_that_aims_elsewhere_is_told_to_train_for_the_loss():
    X, y = bv.Truth(lambda X: X[:, 0], uniform, 1.0).sample(600)
    model = LGBMRegressor(n_estimators=40, num_leaves=3, verbose=-1)
    first = bv.diagnose(model, X, y, loss="quantile:0.9", noise=0.1755).remedies[0]
    assert first.model.get_params().items() >= {("objective", "quantile"), ("alpha", 0.9)}
    assert first.share.low < 1 - 0.1755 / 0.399 < first.share.high


def test_a_cost_moves_the_threshold_to_where_theory_puts_it():
    X, y = bv.Truth(probabilities=lambda X: expit(4 * X[:, 0] - 1), inputs=uniform).sample(2000)
    dx = bv.diagnose(bv.Logistic(), X, np.array(["no", "yes"])[y], loss="cost: FN=5, fp=1")
    chance = expit(4 * X[:, 0] - 1)
    now, least = (np.where(chance > cut, 1 - chance, 5 * chance).mean() for cut in (1 / 2, 1 / 6))
    assert dx.risk.low < now < dx.risk.high
    assert dx.noise.low < least < dx.noise.high
    assert dx.miscalibration.low < now - least < dx.miscalibration.high
    assert dx.remedies[0].model.threshold == pytest.approx(1 / 6, abs=0.07)
    assert str(dx).startswith("Decides at the wrong threshold")


def test_boosting_that_overfits_rare_claims_is_steadied():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 3))
    y = rng.gamma(rng.poisson(0.3 * np.exp(X[:, 0] / 2)), 3)
    dx = bv.diagnose(LGBMRegressor(objective="tweedie", n_estimators=30, verbose=-1), X, y)
    assert "Too simple" not in str(dx)
    assert dx.remedies[0].share.low > 0
