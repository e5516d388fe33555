import numpy as np
import pytest
from sklearn.dummy import DummyRegressor

import biasvar as bv


def test_a_line_could_reach_the_parabolas_noise(table, floor):
    dx = bv.diagnose(bv.LeastSquares(), *table, noise=floor, remedy_seconds=0)
    assert dx.reachable.low < 0.25 < dx.reachable.high < 0.32
    assert dx.reachable_gain.low < (16 / 45) / (16 / 45 + 0.25) < dx.reachable_gain.high
    text = " ".join(str(dx).split())
    for said in ("A better model would gain", "More rows", "What may be noise"):
        assert said in text


def test_the_right_model_is_the_best_found(table, floor):
    dx = bv.diagnose(bv.LeastSquares(bv.Polynomial(2)), *table, noise=floor)
    assert dx.reachable.value == pytest.approx(dx.risk.value, rel=0.02)
    assert dx.reachable_gain.low == 0
    assert str(dx).startswith("Close to the best found with these rows")


@pytest.mark.parametrize("seed", range(3))
def test_it_lies_between_the_noise_and_the_risk(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(60, 2))
    dx = bv.diagnose(DummyRegressor(), X, seed * X[:, 0] + rng.standard_t(3, 60))
    assert dx.noise.value <= dx.reachable.value <= dx.risk.value


def test_a_given_noise_that_a_reference_beats_is_lowered(table):
    dx = bv.diagnose(bv.LeastSquares(), *table, noise=0.5, remedy_seconds=0)
    assert dx.noise.value == dx.reachable.value < 0.3
    assert "lowered" in dx.notes[-1]
