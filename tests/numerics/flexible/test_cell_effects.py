import numpy as np
import pytest

from biasvar.numerics.flexible.cell_effects import CellEffects


def fitted(effect_sd, seed):
    """Return the fitted and the true effects of 20 × 20 cells of about four rows."""
    rng = np.random.default_rng(seed)
    X, effects = rng.integers(20, size=(1600, 4)), effect_sd * rng.normal(size=(20, 20))
    true = effects[X[:, 1], X[:, 3]]
    y = true + rng.normal(size=len(X))
    cells = CellEffects(X.astype(float), (y - y.mean())[:, None], np.arange(4), 2)
    return cells, X.astype(float), true


def test_cells_are_shrunk_as_the_best_linear_predictor_would():
    cells, X, true = fitted(1, 0)
    sizes = np.unique(X[:, [1, 3]], axis=0, return_counts=True)[1]
    least = np.average(1 / (1 + sizes), weights=sizes)  # the posterior variance
    assert np.mean((cells.predict(X)[:, 0] - true) ** 2) == pytest.approx(least, rel=0.15)
    assert not cells.predict(np.full((1, 4), 99.0)).any()


def test_pure_noise_rarely_gets_an_effect():
    found = [cells.predict(X).any() for cells, X, _ in (fitted(0, seed) for seed in range(40))]
    assert np.mean(found) <= 0.15
