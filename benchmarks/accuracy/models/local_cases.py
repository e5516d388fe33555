"""Known means with uneven noise. `TUNING` sets the search's constants, and the rest judge them."""

import zlib
from functools import cache

import numpy as np
from scipy.special import expit

from biasvar import LocalRegression


def uniform(rng, shape):
    return rng.random(shape)


def normal(rng, shape):
    return rng.normal(size=shape)


def lognormal(rng, shape):
    return rng.lognormal(size=shape)


def exponential(rng, shape):
    return rng.exponential(size=shape)


def student(rng, shape):
    return rng.standard_t(4, shape)


def rounded(rng, shape):
    return rng.normal(size=shape).round(1)


def counts(rng, mean, x):
    return rng.poisson(mean).astype(float)


def clumped_counts(rng, mean, x):
    return rng.poisson(mean * rng.gamma(2, 0.5, len(mean))).astype(float)


def yes_or_no(rng, mean, x):
    return 1.0 * (rng.random(len(mean)) < mean)


def amounts(rng, mean, x):
    return mean * rng.gamma(2, 0.5, len(mean))


def even(*x):
    return 0.3


def spread(deviation):
    return lambda rng, mean, x: mean + deviation(*x.T) * rng.normal(size=len(mean))


# Name: (the true mean, how y is drawn about it, how x is drawn). A mean takes one value a column.
TUNING = {
    "line, noise exp(x)": (lambda x: x, spread(np.exp), normal),
    "sine, noise exp(x/2)": (lambda x: np.sin(2 * x), spread(lambda x: np.exp(x / 2)), normal),
    "line, noise x": (lambda x: x, spread(lambda x: 0.5 * x), lognormal),
    "logarithm, noise x": (np.log1p, spread(lambda x: 0.2 * x), lognormal),
    "root, even noise": (np.sqrt, spread(lambda x: 0.1), lognormal),
    "rising counts": (lambda x: np.exp(1.5 * x - 2), counts, normal),
    "counts in proportion": (lambda x: 2 * x, counts, lognormal),
    "waving counts": (lambda x: np.exp(2 * np.sin(6 * x)), counts, uniform),
    "rare yes": (lambda x: expit(2.5 * x - 6), yes_or_no, normal),
    "yes, long tail": (lambda x: expit(x - 2), yes_or_no, lognormal),
}
JUDGING = {
    "parabola, noise x²": (lambda x: x**2, spread(lambda x: 0.3 + x**2), normal),
    "flat, noise exp(−x)": (lambda x: 0 * x, spread(lambda x: np.exp(-0.7 * x)), normal),
    "wave, noise x³": (lambda x: np.sin(9 * x), spread(lambda x: 0.05 + 2 * x**3), uniform),
    "tanh, noise |x|": (np.tanh, spread(lambda x: 0.2 + 0.5 * np.abs(x)), student),
    "root, noise √x": (np.sqrt, spread(lambda x: 0.5 * np.sqrt(x)), lognormal),
    "amounts": (lambda x: 1 + x**1.5, amounts, exponential),
    "falling counts": (lambda x: 5 * np.exp(-2 * x), counts, exponential),
    "counts, tied x": (lambda x: np.exp(x), counts, rounded),
    "clumped counts": (lambda x: np.exp(0.8 * x), clumped_counts, normal),
    "even odds": (lambda x: expit(3 * x), yes_or_no, normal),
    "yes in the middle": (lambda x: 0.4 * np.exp(-4 * x**2), yes_or_no, normal),
    "yes in proportion": (lambda x: 0.2 * x / (3 + x), yes_or_no, lognormal),
}
TUNING_COLUMNS = {
    "plane, noise exp(a)": (lambda a, b: a + b, spread(lambda a, b: np.exp(a)), normal),
    "counts in one of two": (lambda a, b: np.exp(1.5 * a - 2), counts, normal),
    "rare yes in two": (lambda a, b: expit(2 * a + b - 5), yes_or_no, normal),
    "sine, noise exp(b)": (lambda a, b: np.sin(2 * a), spread(lambda a, b: np.exp(b) / 2), normal),
    "plane, noise a": (lambda a, b: a - b, spread(lambda a, b: 0.5 * a), lognormal),
    "two sines, even noise": (lambda a, b: np.sin(6 * a) + np.sin(6 * b), spread(even), uniform),
    "weak product, even noise": (lambda a, b: a * b, spread(even), uniform),
}
JUDGING_COLUMNS = {
    "counts in both": (lambda a, b: np.exp(0.7 * a + 0.7 * b), counts, normal),
    "amounts in two": (lambda a, b: 1 + a + np.sqrt(b), amounts, lognormal),
    "yes in a ring": (lambda a, b: expit(a**2 + b**2 - 5), yes_or_no, normal),
    "bowl, noise ab": (lambda a, b: a**2 + b, spread(lambda a, b: 0.3 + 2 * abs(a * b)), normal),
    "counts in one of three": (lambda a, b, c: 3 * np.sqrt(b), counts, exponential),
}
CASES = TUNING | JUDGING | TUNING_COLUMNS | JUDGING_COLUMNS


def uneven_samples(name, rounds, rows):
    """Yield x, y, a second y at the same x, and the true mean."""
    mean, observe, draw = CASES[name]
    rng = np.random.default_rng([zlib.crc32(name.encode()), rows])
    columns = 1 if isinstance(mean, np.ufunc) else mean.__code__.co_argcount
    for _ in range(rounds):
        x = draw(rng, (rows, columns))
        truth = mean(*x.T)
        yield x, observe(rng, truth, x), observe(rng, truth, x), truth


def error(bandwidth, x, y, truth):
    return np.mean((LocalRegression(bandwidth).fit(x, y).predict(x) - truth) ** 2)


def best_error(x, y, truth):
    """The error of the best fixed bandwidths, found from the truth a column at a time."""
    ranges, columns = np.ptp(x, axis=0), x.shape[1]
    grid = [*(np.geomspace(0.002, 4, 50) if columns == 1 else np.geomspace(0.03, 1.5, 10)), 100.0]
    error_at = cache(lambda shares: error(ranges * shares, x, y, truth))
    best = (100.0,) * columns
    for j in [*range(columns)] * 2:
        best = min(((*best[:j], share, *best[j + 1 :]) for share in grid), key=error_at)
    return error_at(best)
