"""Chosen bandwidths, robust fits and bands, against curves whose truth is known."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from biasvar import InputError, LocalRegression


def wave(x):
    return np.sin(2 * np.pi * x[:, 0])


def step(x):
    return 1.0 * (x[:, 0] > 0.5)


def samples(truth, rounds, rows=400, columns=1, spread=lambda x: 0.3):
    rng = np.random.default_rng(0)
    for _ in range(rounds):
        x = rng.random((rows, columns))
        yield x, truth(x) + spread(x) * rng.normal(size=rows)


def error(model, x, y, truth):
    return np.mean((model.fit(x, y).predict(x) - truth(x)) ** 2)


def test_auto_is_near_the_best_bandwidth_in_hindsight():
    drawn, grid = list(samples(wave, 15)), np.geomspace(0.04, 0.3, 10)
    best = sum(min(error(LocalRegression(h), x, y, wave) for h in grid) for x, y in drawn)
    assert sum(error(LocalRegression(), x, y, wave) for x, y in drawn) < 1.2 * best


@pytest.mark.parametrize("cycles", [1, 40, 1500])
def test_a_binned_search_finds_the_theoretical_bandwidth(cycles):
    ((x, y),) = samples(lambda x: wave(cycles * x), 1, rows=60_000)
    curvature = (2 * np.pi * cycles) ** 4 / 2
    optimum = (15 * 0.3**2 / (curvature * len(y))) ** 0.2  # for Epanechnikov's kernel
    model = LocalRegression().fit(x, y)
    assert model.bandwidth_ == pytest.approx(optimum, rel=0.3)
    (search,) = model.search_
    assert search.bandwidths[search.scores.argmin()] == pytest.approx(search.chosen, rel=0.3)


@pytest.mark.parametrize(("truth", "most"), [(step, 0.6), (wave, 1.15)])
def test_adaptive_gains_on_a_step_and_does_not_lose_on_a_wave(truth, most):
    auto, adaptive = (
        sum(error(LocalRegression(h), x, y, truth) for x, y in samples(truth, 10))
        for h in ("auto", "adaptive")
    )
    assert adaptive < most * auto


def test_adaptive_is_narrowest_at_the_step():
    ((x, y),) = samples(step, 1)
    bandwidths = LocalRegression("adaptive").fit(x, y).bandwidth_
    assert x[bandwidths.argmin(), 0] == pytest.approx(0.5, abs=0.03)
    assert bandwidths.min() < np.median(bandwidths) / 3


@pytest.mark.parametrize("columns", [2, 12])
def test_irrelevant_columns_are_smoothed_away(columns):
    ((x, y),) = samples(wave, 1, columns=columns)
    model = LocalRegression().fit(x[:, ::-1], y)
    assert model.bandwidth_[-1] < 0.3
    assert model.bandwidth_[:-1].min() > 10
    assert [search.chosen for search in model.search_] == model.bandwidth_.tolist()


@pytest.mark.parametrize("setting", [{}, {"span": 0.2}, {"bandwidth": "adaptive"}], ids=str)
def test_robust_ignores_gross_outliers(setting):
    model, errors = LocalRegression(**setting, robust=True), []
    for x, y in samples(wave, 6):
        dirty = y + 50 * (np.arange(400) % 20 == 0)
        errors.append([error(LocalRegression(**setting), x, y, wave), error(model, x, dirty, wave)])
    clean, robust = np.mean(errors, axis=0)
    assert robust < 2 * clean
    assert not model.robustness_weights_[::20].any()
    low, high = model.predict_interval(x)
    assert np.mean((low < wave(x)) & (wave(x) < high)) > 0.85
    assert np.mean(high - low) < 0.4


def test_robust_recovers_an_exact_line():
    x = np.arange(100.0)[:, None]
    y = 2 * x[:, 0] + 500 * (x[:, 0] == 50)
    assert_allclose(LocalRegression(5, robust=True).fit(x, y).predict(x), 2 * x[:, 0], atol=1e-9)


@pytest.mark.parametrize(
    ("truth", "spread"),
    [(wave, lambda x: 0.3), (wave, lambda x: 0.05 + 0.6 * x[:, 0]), (step, lambda x: 0.2)],
    ids=["even noise", "uneven noise", "step"],
)
def test_bands_cover_on_each_half(truth, spread):
    rng, covered = np.random.default_rng(1), []
    for x, y in samples(truth, 60, spread=spread):
        model, mean, left = LocalRegression().fit(x, y), truth(x), x[:, 0] < 0.5
        new, inside = mean + spread(x) * rng.normal(size=len(y)), []
        for kind, target in (("mean", mean), ("new", new), ("simultaneous", mean)):
            low, high = model.predict_interval(x, kind=kind)
            inside.append((low < target) & (target < high))
        halves = [each[half].mean() for each in inside[:2] for half in (left, ~left)]
        covered.append([*halves, inside[2].all()])
    *pointwise, whole = np.mean(covered, axis=0)
    assert_allclose(pointwise, 0.95, atol=0.03)
    assert whole >= 0.9


def test_bands_cover_in_two_columns_with_noise_along_the_other():
    shares = []
    for x, y in samples(wave, 30, columns=2, spread=lambda x: 0.05 + 0.5 * x[:, 1]):
        low, high = LocalRegression([0.15, 1.0]).fit(x, y).predict_interval(x)
        inside = (low < wave(x)) & (wave(x) < high)
        shares.append([inside[x[:, 1] < 0.5].mean(), inside[x[:, 1] > 0.5].mean()])
    assert_allclose(np.mean(shares, axis=0), 0.95, atol=0.03)


@pytest.mark.parametrize("precision", [True, False], ids=["precision", "sampling"])
def test_bands_cover_with_either_meaning_of_weights(precision):
    rng, shares = np.random.default_rng(2), []
    for x, y in samples(wave, 60):
        weight = rng.lognormal(size=len(y))
        y = wave(x) + (y - wave(x)) / np.sqrt(weight) if precision else y
        low, high = LocalRegression(0.1).fit(x, y, weight).predict_interval(x)
        shares.append(np.mean((low < wave(x)) & (wave(x) < high)))
    assert np.mean(shares) == pytest.approx(0.95, abs=0.03)


def test_bands_hold_the_fit_and_nest():
    ((x, y),) = samples(step, 1)
    model, at = LocalRegression().fit(x, y), np.linspace(-1, 2, 200)[:, None]
    inner = model.predict(at), model.predict(at)
    for options in ({"level": 0.5}, {}, {"kind": "simultaneous"}):
        outer = model.predict_interval(at, **options)
        assert (outer[0] <= inner[0]).all()
        assert (outer[1] >= inner[1]).all()
        inner = outer


def test_a_fit_through_every_row_has_no_band():
    with pytest.raises(InputError, match="noise cannot be measured"):
        LocalRegression().fit([[0], [1]], [3, 5]).predict_interval([[0.5]])


def test_the_band_of_a_span_that_is_too_wide_still_covers():
    rng, at, covered = np.random.default_rng(0), np.linspace(0, 3, 40)[:, None], []
    for _ in range(15):
        x = rng.uniform(0, 3, (1000, 1))
        y = np.sin(2 * x[:, 0]) + 0.3 * rng.standard_normal(1000)
        low, high = LocalRegression(span=0.75).fit(x, y).predict_interval(at)
        covered.append((low <= np.sin(2 * at[:, 0])) & (np.sin(2 * at[:, 0]) <= high))
    assert np.mean(covered) > 0.92
