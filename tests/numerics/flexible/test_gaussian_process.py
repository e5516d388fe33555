import numpy as np
import pytest

from biasvar.numerics.flexible.gaussian_process import fit_gaussian_process


@pytest.mark.parametrize("seed", range(3))
def test_tied_rows_far_from_the_origin_still_give_a_fit(seed):
    """There the similarities round to an indefinite matrix. Noise has nothing to be learnt."""
    rng = np.random.default_rng(seed)
    X, y = 1e4 + rng.integers(0, 9, (600, 3)) / 7, rng.normal(size=(600, 1))
    fitted = fit_gaussian_process(X, y, np.ones(3)).predict(X)
    assert fitted.std() < 0.5
