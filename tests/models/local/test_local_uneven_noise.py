"""Chosen bandwidths where the noise is uneven, against the best fixed ones in hindsight."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

from biasvar import LocalRegression

# Name: (the true mean, and a draw of y about it).
CASES = {
    "growing noise": (lambda x: x, lambda rng, x, mean: rng.normal(mean, np.exp(x))),
    "counts": (lambda x: np.exp(1.5 * x - 2), lambda rng, x, mean: rng.poisson(mean)),
    "yes or no": (lambda x: expit(2.5 * x - 5), lambda rng, x, mean: rng.binomial(1, mean)),
}


def samples(case, rounds, rows, columns=1):
    rng, (mean, draw) = np.random.default_rng(0), CASES[case]
    for _ in range(rounds):
        x = rng.normal(size=(rows, columns))
        yield x, draw(rng, x[:, 0], mean(x[:, 0])), mean(x[:, 0])


def error(bandwidth, x, y, truth, weight=None):
    return np.mean((LocalRegression(bandwidth).fit(x, y, weight).predict(x) - truth) ** 2)


@pytest.mark.parametrize("case", CASES)
def test_one_column_is_near_the_best_fixed_bandwidth(case):
    ratios = []
    for rows in samples(case, 30, 2000):
        best = min(error(h, *rows) for h in np.geomspace(0.2, 30, 16))
        ratios.append([error(h, *rows) / best for h in ("auto", "adaptive")])
    assert np.median(ratios, axis=0).max() < 1.5
    assert np.quantile(ratios, 0.9, axis=0).max() < 5


def test_adaptive_does_not_follow_the_noisiest_rows_of_a_long_table():
    for rows in samples("growing noise", 5, 100_000):
        assert error("adaptive", *rows) < 3 * error("auto", *rows)


def test_adaptive_keeps_its_gain_on_a_peak_beside_a_noisy_tail():
    rng, ratios = np.random.default_rng(0), []
    for _ in range(9):
        x = rng.normal(size=1000)
        truth = x + 3 * np.exp(-((10 * x + 5) ** 2))
        rows = x[:, None], rng.normal(truth, 0.5 * np.exp(x)), truth
        best = min(error(h, *rows) for h in np.geomspace(0.05, 5, 12))
        ratios.append(error("adaptive", *rows) / best)
    assert np.median(ratios) < 0.6


@pytest.mark.parametrize("case", CASES)
def test_two_columns_are_near_the_best_fixed_bandwidths(case):
    ratios = [
        error("auto", *rows) / min(error([h, 1000], *rows) for h in (0.5, 0.8, 1.2, 2, 4, 1000))
        for rows in samples(case, 11, 600, columns=2)
    ]
    assert np.median(ratios) < 1.5


@pytest.mark.parametrize("precision", [True, False], ids=["precision", "sampling"])
def test_either_meaning_of_weights_is_near_the_best_fixed_bandwidth(precision):
    rng, ratios = np.random.default_rng(0), []
    for _ in range(15):
        x, weight = rng.random((500, 1)), rng.lognormal(size=500)
        truth = np.sin(6 * x[:, 0])
        rows = x, rng.normal(truth, 0.3 * weight ** (-precision / 2)), truth, weight
        ratios.append(
            error("auto", *rows) / min(error(h, *rows) for h in np.geomspace(0.04, 0.3, 9))
        )
    assert np.median(ratios) < 1.2


@pytest.mark.parametrize("case", ["counts", "yes or no"])
def test_bands_cover_over_a_run_of_zeros(case):
    shares = []
    for x, y, truth in samples(case, 15, 500):
        low, high = LocalRegression().fit(x, y).predict_interval(x)
        shares.append(np.mean((low <= truth) & (truth <= high)))
    assert np.mean(shares) > 0.92


def test_a_few_doses_with_many_rows_keep_the_one_that_differs():
    dose = np.repeat(np.arange(5.0), 200)[:, None]
    truth = 0.6 * (dose[:, 0] == 2)
    y = np.random.default_rng(0).normal(truth)
    assert error("auto", dose, y, truth) < 0.015  # the doses' means give 0.005, and a line 0.058


def test_default_on_balance_is_a_smooth_curve(outside_data):
    table = pl.read_csv(outside_data / "real" / "Default.csv")
    x, y = table.select("balance").to_numpy(), (table["default"] == "Yes").to_numpy() * 1.0
    assert 6 < LocalRegression().fit(x, y).degrees_of_freedom_ < 13
    held = np.arange(len(y)) % 5 == np.arange(5)[:, None]
    errors = [LocalRegression().fit(x[~out], y[~out]).predict(x[out]) - y[out] for out in held]
    assert np.mean(np.square(errors)) == pytest.approx(0.022, abs=0.0005)


def test_the_band_covers_where_the_noise_is_least():
    """The noisy tails ask for a bandwidth that flattens the quiet middle."""
    rng, covered = np.random.default_rng(0), []
    for _ in range(25):
        x = rng.standard_t(3, (400, 1))
        mean = np.arctan(2 * x[:, 0])
        y = rng.normal(mean, 0.1 + np.abs(x[:, 0]))
        low, high = LocalRegression().fit(x, y).predict_interval(x)
        covered.append((low <= mean) & (mean <= high))
    assert 0.9 < np.mean(covered) < 0.99
