"""What the scorecard holds biasvar against: the true terms by brute force, and mlxtend.

Neither depends on biasvar, so both are cached. Delete benchmarks/.cache after changing a truth.
"""

import zlib
from pathlib import Path

import numpy as np
from joblib import Memory
from sklearn.base import clone
from truths import TRUTHS, build_learner

cached = Memory(Path(__file__).parent / ".cache", verbose=0).cache

FITS_A_BATCH = 4
POINTS_A_BATCH = 4000
MLXTEND_ROUNDS = 40


def generator(*key):
    return np.random.default_rng(zlib.crc32(repr(key).encode()))


def table(truth, n, run):
    return TRUTHS[truth].sample(generator("table", truth, n, run), n)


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
