import numpy as np
import pytest
from numpy.testing import assert_allclose

from biasvar.numerics.flexible.grouped_ridge import _solver


@pytest.mark.parametrize("columns", [5, 70])
def test_coefficients_and_freedom_follow_the_plain_formulas(columns):
    rng = np.random.default_rng(0)
    F, y, penalty = rng.normal(size=(20, columns)), rng.normal(size=20), rng.gamma(1, 5, columns)
    weights = np.linalg.solve(F.T @ F + np.diag(penalty), F.T)
    assert_allclose(_solver(F, y)(penalty), [weights @ y, np.diag(weights @ F)], atol=1e-10)
