"""Models that are compared on one table stand above one noise."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import biasvar as bv

TOO_HIGH = bv.Estimate(0.5, 0.48, 0.52)  # the truth is 0.25, and a parabola shows it


def assert_one_noise(results):
    assert len({result.noise for result in results}) == 1
    for result in results:
        total = result.noise.value + result.bias2.value + result.variance.value
        assert total == pytest.approx(result.risk.value)
        assert 0 <= result.bias2.low <= result.bias2.value <= result.bias2.high


@pytest.mark.parametrize("noise", [TOO_HIGH, 0.5])
def test_a_model_that_beats_the_floor_lowers_it_for_all(table, noise):
    models = {d: bv.LeastSquares(bv.Polynomial(d)) for d in (1, 2)} | {3: DecisionTreeRegressor()}
    contest = bv.compare(models, *table, noise=noise, n_jobs=1)
    assert_one_noise(contest.results.values())
    line, alone = contest["1"], bv.decompose(models[1], *table, noise=noise, n_jobs=1)
    assert line.noise.value == pytest.approx(0.25, rel=0.15)
    assert line.bias2.low < 16 / 45 < line.bias2.high
    assert (line.risk, line.variance) == (alone.risk, alone.variance)


def test_along_a_parameter(table):
    model = bv.LeastSquares(bv.Polynomial())
    curve = bv.complexity_curve(model, *table, "basis__degree", [1, 2, 9], noise=TOO_HIGH, n_jobs=1)
    assert_one_noise(curve.results)


def test_under_the_error_rate(table):
    X, y = table[0], table[1] > np.median(table[1])
    options = {"loss": "zero_one", "noise": TOO_HIGH, "n_jobs": 1}
    curve = bv.complexity_curve(DecisionTreeClassifier(), X, y, "max_depth", [1, 3, 20], **options)
    assert_one_noise(curve.results)


def test_concrete(demo_data):
    table = bv.read_table(demo_data / "concrete.csv")
    models = {"line": bv.LeastSquares(), "spline": bv.LeastSquares(bv.Spline())}
    X, y = table.drop("compressive_strength"), table["compressive_strength"]
    assert_one_noise(bv.compare(models, X, y, noise=bv.Estimate(60, 58, 62)).results.values())
