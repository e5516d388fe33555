"""Known truths and learners for the losses that are not squared error or a classifier's own.

The true terms are by brute force, with scikit-learn's losses on fresh outcomes.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from class_truths import CLASS_TRUTHS, CLASSIFIERS
from lightgbm import LGBMRegressor
from scipy import stats
from sklearn.linear_model import QuantileRegressor, TweedieRegressor
from sklearn.metrics import mean_absolute_error, mean_pinball_loss, mean_tweedie_deviance
from truths import normal, uniform
from yardsticks import cached, generator

COST = "cost:fp=1,fn=5"
POWERS = {"poisson": 1, "gamma": 2, "tweedie:1.5": 1.5}
QUANTILES = {"absolute": 0.5, "quantile:0.9": 0.9}
OBJECTIVES = {
    "absolute": {"objective": "l1"},
    "quantile:0.9": {"objective": "quantile", "alpha": 0.9},
    "poisson": {"objective": "poisson"},
    "gamma": {"objective": "gamma"},
    "tweedie:1.5": {"objective": "tweedie"},
}
FITS, POINTS, OUTCOMES = 40, 10_000, 20


@dataclass(frozen=True)
class Signal:
    inputs: Callable
    of: Callable  # the columns of X
    held_aside: bool = False


SIGNALS = {
    "plane": Signal(normal(6, 0.4), lambda x: 0.5 * x[0] - 0.4 * x[2] + 0.2 * x[3]),
    "wave": Signal(uniform(4, -1, 1), lambda x: np.sin(3 * x[0]) + x[1] * x[2]),
    "ledge": Signal(uniform(5), lambda x: (x[0] > 0.6) - 1.2 * x[1] ** 2 + 0.6 * (x[2] < 0.3)),
    "hill": Signal(normal(8), lambda x: np.exp(-(x[0] ** 2)) - 0.3 * np.abs(x[1]), held_aside=True),
}


def truths_for(loss):
    if loss != COST:
        return SIGNALS
    return {name: law for name, law in CLASS_TRUTHS.items() if len(law.logits(np.zeros(20))) == 1}


def learners_for(loss):
    if loss == COST:
        return {name: CLASSIFIERS[name]() for name in ("logistic", "boosting", "10-NN", "forest")}
    if loss in POWERS:
        line = TweedieRegressor(power=POWERS[loss], alpha=0)
    else:
        line = QuantileRegressor(quantile=QUANTILES[loss], alpha=0, solver="highs-ipm")
    common = OBJECTIVES[loss] | {"n_jobs": 1, "verbose": -1}
    return {
        "linear": line,
        "stumps": LGBMRegressor(n_estimators=30, num_leaves=2, **common),
        "lightgbm": LGBMRegressor(**common),
    }


def outcomes(loss, signal, rng, count):
    """Return draws × rows of y, and the best prediction at each row."""
    size, mean = (count, len(signal)), np.exp(signal)
    if loss == "absolute":
        return 2 * signal + rng.laplace(size=size) * 0.6, 2 * signal
    if loss in QUANTILES:  # skewed, and wider where it is higher
        law = stats.gamma(3, signal, 0.3 * np.sqrt(mean))
        return law.rvs(size, rng), law.ppf(QUANTILES[loss])
    if loss == "poisson":
        return rng.poisson(mean, size).astype(float), mean
    if loss == "gamma":
        return rng.gamma(3, mean / 3, size), mean
    return rng.gamma(rng.poisson(np.sqrt(mean), size), np.sqrt(mean)), mean  # a sum of claims


def sample(loss, truth, rng, n):
    if loss == COST:
        return CLASS_TRUTHS[truth].sample(rng, n)
    X = SIGNALS[truth].inputs(rng, n)
    return X, outcomes(loss, SIGNALS[truth].of(X.T), rng, 1)[0][0]


@cached
def true_loss_terms(loss, truth, learner, n):
    rng, law = generator("brute force", loss, truth, n), truths_for(loss)[truth]
    np.random.seed(0)  # noqa: NPY002
    points, model = law.inputs(rng, POINTS), learners_for(loss)[learner]
    count = FITS if loss != COST else 101
    fits = np.array([model.fit(*sample(loss, truth, rng, n)).predict(points) for _ in range(count)])
    if loss == COST:
        chance = law.probabilities(points)[:, 1]
        centre, best = fits.mean(axis=0) > 0.5, chance > 1 / 6

        def risk(said):
            return np.where(said, 1 - chance, 5 * chance).mean()

    else:
        (y, best), power = outcomes(loss, law.of(points.T), rng, OUTCOMES), POWERS.get(loss, 0)
        centre = stats.pmean(fits, 1 - power) if power else fits.mean(axis=0)

        def risk(made):
            pair = y.ravel(), np.tile(made, OUTCOMES)
            if power:
                return mean_tweedie_deviance(*pair, power=power)
            if loss == "absolute":
                return mean_absolute_error(*pair)
            return mean_pinball_loss(*pair, alpha=QUANTILES[loss])

    whole, noise = np.mean([risk(fit) for fit in fits]), risk(best)
    variance = (whole - risk(centre)) * count / (count - 1)
    return {
        "bias2": max(whole - noise - variance, 0),
        "variance": variance,
        "noise": noise,
        "risk": whole,
    }
