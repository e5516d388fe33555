"""What the scorecard holds biasvar against: the true terms by brute force, and mlxtend.

Neither depends on biasvar, so both are cached. Delete .cache after changing a truth.
"""

import zlib
from pathlib import Path

import numpy as np
from class_truths import CLASS_TRUTHS, CLASSIFIERS
from joblib import Memory
from scipy.optimize import nnls
from scipy.special import softmax
from sklearn.base import clone
from sklearn.model_selection import learning_curve
from truths import TRUTHS, build_learner

cached = Memory(Path(__file__).parent / ".cache", verbose=0).cache

FITS_A_BATCH = 4
POINTS_A_BATCH = 4000
MLXTEND_ROUNDS = 40
CLASS_FITS = 101
GROWTH_FITS = 32


def generator(*key):
    return np.random.default_rng(zlib.crc32(repr(key).encode()))


def table(truth, n, run):
    return (TRUTHS | CLASS_TRUTHS)[truth].sample(generator("table", truth, n, run), n)


@cached
def true_terms(truth, learner, n):
    """Fit on fresh tables; each batch of fits gives unbiased terms on its own fresh points."""
    law, rng = TRUTHS[truth], generator("brute force", truth, n)
    np.random.seed(0)  # noqa: NPY002 (unseeded learners draw from the global state)
    model = build_learner(learner, law.inputs(rng, 1000))
    batches = []
    for _ in range(50 if n < 1000 else 30 if n < 5000 else 10):
        points = law.inputs(rng, POINTS_A_BATCH)
        fits = np.array(
            [clone(model).fit(*law.sample(rng, n)).predict(points) for _ in range(FITS_A_BATCH)]
        )
        variance = fits.var(axis=0, ddof=1).mean()
        offset = np.mean((fits.mean(axis=0) - np.asarray(law.mean(points))) ** 2)
        batches.append((offset - variance / FITS_A_BATCH, variance, np.mean(law.sd(points) ** 2)))
    bias2, variance, noise = np.mean(batches, axis=0)
    bias2 = max(bias2, 0.0)
    return {"bias2": bias2, "variance": variance, "noise": noise, "risk": bias2 + variance + noise}


@cached
def mlxtend_terms(truth, learner, n, run):
    """mlxtend's answer on a 70/30 split of the same table."""
    from mlxtend.evaluate import bias_variance_decomp

    X, y = table(truth, n, run)
    np.random.seed(run)  # noqa: NPY002
    model, X, cut = build_learner(learner, X), np.asarray(X), int(0.7 * n)
    _, bias2, variance = bias_variance_decomp(
        model, X[:cut], y[:cut], X[cut:], y[cut:], "mse", MLXTEND_ROUNDS, random_seed=run
    )
    return {"bias2": bias2, "variance": variance}


@cached
def true_class_terms(truth, learner, n):
    """The terms under each loss, from many fits on fresh tables and the true probabilities."""
    law, rng = CLASS_TRUTHS[truth], generator("brute force", truth, n)
    np.random.seed(0)  # noqa: NPY002
    points = law.inputs(rng, 2 * POINTS_A_BATCH)
    p = law.probabilities(points)
    classes = np.eye(p.shape[1])
    models = (CLASSIFIERS[learner]().fit(*law.sample(rng, n)) for _ in range(CLASS_FITS))
    fits = np.array(
        [
            m.predict_proba(points) if hasattr(m, "predict_proba") else classes[m.predict(points)]
            for m in models
        ]
    )
    votes, logs = classes[fits.argmax(axis=2)], np.log(np.maximum(fits, 1e-16))
    half = 0.5 if len(classes) == 2 else 1
    expected = {  # the loss of predictions q, and the mean prediction
        "brier": (lambda q: half * np.sum(p * (1 - p) + (q - p) ** 2, -1), fits, fits.mean(0)),
        "log": (lambda q: -np.sum(p * np.log(q), -1), np.exp(logs), softmax(logs.mean(0), 1)),
        "zero_one": (
            lambda q: 1 - np.sum(p * classes[q.argmax(-1)], -1),
            votes,
            votes.mean(0),
        ),
    }
    terms = {}
    for name, (loss, predictions, mean) in expected.items():
        risk, noise = loss(predictions).mean(), loss(p).mean()
        variance = (risk - loss(mean).mean()) * CLASS_FITS / (CLASS_FITS - 1)
        bias2 = max(risk - noise - variance, 0.0)
        terms[name] = {"bias2": bias2, "variance": variance, "noise": noise, "risk": risk}
    return terms


@cached
def true_growth(truth, learner, n):
    """risk(4n) / risk(n), judging both sizes at the same points so that their luck cancels."""
    law, rng = TRUTHS[truth], generator("growth", truth, n)
    np.random.seed(0)  # noqa: NPY002
    model, risks = build_learner(learner, law.inputs(rng, 1000)), np.zeros(2)
    for _ in range(GROWTH_FITS):
        points, (X, y) = law.inputs(rng, POINTS_A_BATCH), law.sample(rng, 4 * n)
        for i, rows in enumerate([n, 4 * n]):
            fit = clone(model).fit(X[:rows], y[:rows]).predict(points)
            risks[i] += np.mean((fit - np.asarray(law.mean(points))) ** 2 + law.sd(points) ** 2)
    return risks[1] / risks[0]


@cached
def power_law_forecast(truth, learner, n, run):
    """The same ratio, from a + b n^-c fitted to scikit-learn's learning curve."""
    X, y = table(truth, n, run)
    np.random.seed(run)  # noqa: NPY002
    sizes, _, scores = learning_curve(
        build_learner(learner, X), X, y, scoring="neg_mean_squared_error"
    )
    risks = -scores.mean(axis=1)
    fits = []
    for c in np.geomspace(0.05, 3, 100):
        (a, b), misfit = nnls(np.column_stack([np.ones(len(sizes)), (sizes / n) ** -c]), risks)
        fits.append((misfit, (a + b * 4**-c) / (a + b)))
    return min(fits)[1]
