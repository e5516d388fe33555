"""Carry the risk and the variance from the sizes at which they were measured to all the rows.

Three routes lead to the variance at the size of cross-validation, and each counts by its precision.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from biasvar.study.measured import Measured
from biasvar.study.trials import Level, Trials

P = dict(
    a0=0.14,
    a1=1.4,
    g=1.0,
    b=0.5,
    d=1.5,
    c=0.3,
    old=0.25,
    b0=0.005,
    k=0.6,
    t=0.15,
    wob=1.0,
    w0=0.05,
    tr=1.0,
)


@dataclass(frozen=True)
class Carried:
    """The terms at all the rows. Near there, variance falls as rows to the power of -`decay`.

    `split_error` is the standard error of the line between the variance and the rest of the risk.
    """

    risk: Measured
    variance: Measured
    decay: float
    split_error: float

    @property
    def systematic(self) -> Measured:
        return self.risk - self.variance


def carry(trials: Trials, rows: int, signed: bool) -> Carried:
    half, validation = trials.levels[0], trials.validation
    routes = np.array([_by_power_law(trials), _by_subtraction(trials), _by_training_error(trials)])
    values = np.clip(routes[:, 0], -validation.value if signed else 0, validation.value)
    precisions = (routes[:, 1] + 1e-9 * validation.value + 1e-100) ** -2
    error, variance = precisions.sum() ** -0.5, float(np.average(values, weights=precisions))
    if half.variance.value == 0:
        variance = error = 0.0
    # Variance that the training error does not betray comes from choices between near equals,
    # which one table tips one way.
    unstable = max(variance - abs(validation.value - trials.train_error.value) / 2, 0)
    error = float(
        np.hypot(
            error,
            P["wob"] * 0.25 * unstable * min(trials.train_error.value / (validation.value or 1), 1),
        )
    )
    # What subtraction finds beyond the others is partly luck in cross-validation's own fits.
    gap = validation - half.systematic
    luck = (
        P["k"]
        * (values[1] - variance)
        * precisions[1]
        * (P["d"] * gap.error) ** 2
        / (1 + (gap.error / (0.3 * validation.value + 1e-100)) ** 2)
    )
    decay = slope(half.variance.value, variance, trials.validation_rows / half.rows)
    decay = float(np.clip(decay, 0, 3))
    kept = (rows / trials.validation_rows) ** -decay
    gained = _systematic_fall(trials, rows) - _systematic_fall(trials, trials.validation_rows)
    fall = variance * (1 - kept) + min(gained, 0.5 * (validation.value - variance))
    risk = (validation * (1 - (fall + luck) / (validation.value or 1))).doubted(0.5 * fall)
    # Variance grows with the residuals of the training rows, so it shares the risk's pulls.
    carried = (risk * (variance * kept / (risk.value or 1))).doubted(error * kept)
    return Carried(risk, carried, decay, error * kept)


def slope(before: float, after: float, ratio: float) -> float:
    """Return the exponent of a power law that falls so while the rows grow by `ratio`."""
    if min(before, after) <= 0 or ratio < 1.1:
        return 0.5
    return float(np.log(before / after) / np.log(ratio))


def _by_power_law(trials: Trials) -> tuple[float, float]:
    half, *smaller = trials.levels
    value, ratio = half.variance.value, trials.validation_rows / half.rows
    if not smaller or value <= 0 or half.rows < 1.1 * smaller[0].rows:
        return value * ratio**-0.5, float(np.hypot(0.4 * value, half.spread))
    slopes = [
        slope(b.variance.value, a.variance.value, a.rows / b.rows)
        for a, b in pairwise(trials.levels)
    ]
    decay = slopes[0]
    if decay < 1:
        decay += P["old"] * (np.clip(slopes[-1], 0, 1) - decay)
    # Least squares' variance is c / (rows - coefficients): steep near interpolation, then 1 / rows.
    fall = (half.rows / smaller[0].rows) ** min(max(decay, 1), 50)
    pole = (fall * smaller[0].rows - half.rows) / (fall - 1)
    carried = value * ((half.rows - pole) / (trials.validation_rows - pole)) ** np.clip(decay, 0, 1)
    blur = np.hypot(1.8 * _blur(half), 0.8 * _blur(smaller[0]))
    law = P["a0"] + 0.3 * max(-slopes[0], 0)
    return carried, carried * float(np.hypot(law, P["a1"] * blur))


def _blur(level: Level) -> float:
    return min(level.spread / (abs(level.variance.value) + 1e-300), 1.0)


def trusted(fall: Measured) -> float:
    """Shrink a measured fall toward none, the more the less sure it is."""
    return max(fall.value, 0) * fall.value**2 / (fall.value**2 + P["tr"] * fall.error**2 + 1e-300)


def _systematic_fall(trials: Trials, rows: float) -> float:
    """How far noise + bias² falls from the largest level to `rows`, by its last step."""
    half, *smaller = trials.levels
    if not smaller:
        return 0.0
    ahead = P["g"] * trusted(smaller[0].systematic - half.systematic) * (1 - half.rows / rows)
    return float(min(ahead, 0.5 * max(half.systematic.value, 0)))


def _by_subtraction(trials: Trials) -> tuple[float, float]:
    gap = trials.validation - trials.levels[0].systematic
    fall = _systematic_fall(trials, trials.validation_rows)
    doubts = P["d"] * gap.error, P["b"] * fall, P["b0"] * trials.validation.value
    return gap.value + fall, float(np.linalg.norm(doubts))


def _by_training_error(trials: Trials) -> tuple[float, float]:
    """Exact for least squares and vague otherwise, it decides only where the others blow up."""
    risk, train = trials.validation.value, trials.train_error.value
    return risk - np.sqrt(risk * train), P["c"] * risk * (
        1 + P["t"] * 4 * (1 - min(train / (risk or 1), 1)) ** 4
    )
