"""Carry the risk and the variance from the sizes at which they were measured to all the rows.

Three routes lead to the variance at the size of cross-validation, and each counts by its precision.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from biasvar.study.data.sample import LARGE
from biasvar.study.inference.measured import Measured
from biasvar.study.resampling.trials import Level, Trials

# These were set on the scorecard's tuning truths. The result is flat in each, within a factor of 2.
_LAW_DOUBT = 0.14  # how far a power law strays over one doubling of the rows
_EARLIER_SLOPE = 0.25  # the say of the slope before the last
_GAP_ERROR = 1.5  # training rows add this much to the standard error that test rows show
_OWN_LUCK = 0.6  # how much of that error is cross-validation's own


@dataclass(frozen=True)
class Extrapolated:
    """The terms at all the rows.

    `split_error` is the standard error of the line between the variance and the rest of the risk.
    """

    risk: Measured
    variance: Measured
    split_error: float

    @property
    def systematic(self) -> Measured:
        return self.risk - self.variance


def extrapolate(trials: Trials, rows: int, signed: bool) -> Extrapolated:
    half, validation = trials.levels[0], trials.validation
    if validation.value == 0:
        return Extrapolated(validation, validation, 0.0)
    variance, error, luck = _at_validation(trials, signed)
    if rows > LARGE:  # five folds give only a rough spread: Student's quantile, not the normal's
        error *= 1.4
    decay = slope(half.variance.value, variance, trials.validation_rows / half.rows)
    decay = float(np.clip(decay, 0, 3))
    kept = (rows / trials.validation_rows) ** -decay
    gained = _systematic_fall(trials, rows) - _systematic_fall(trials, trials.validation_rows)
    fall = variance * (1 - kept) + min(gained, 0.5 * (validation.value - variance))
    doubt = 0.5 * fall + 0.3 * variance * trials.peaked
    risk = (validation * max(1 - (fall + luck) / validation.value, 0.1)).with_error(doubt)
    # Variance grows with the residuals of the training rows, so it shares the risk's influence.
    extrapolated = (risk * min(variance * kept / risk.value, 1)).with_error(error * kept)
    return Extrapolated(risk, extrapolated, error * kept)


def _at_validation(trials: Trials, signed: bool) -> tuple[float, float, float]:
    """Return the variance, its standard error, and by how much luck raised cross-validation."""
    half, risk, train = trials.levels[0], trials.validation.value, trials.train_error.value
    if half.variance.value == 0 and half.spread == 0:
        return 0.0, 0.0, 0.0
    routes = np.array([_by_power_law(trials), _by_subtraction(trials), _by_training_error(trials)])
    if signed:  # an effect on the error depends on the test rows' labels, however small it is
        routes[0, 1] = np.hypot(routes[0, 1], half.variance.error)
    values = np.clip(routes[:, 0], -risk if signed else 0, risk)
    precisions = (routes[:, 1] / risk + 1e-9) ** -2
    # Noise + bias² does not grow by much with the rows, so what a risk has beyond it is variance.
    steady = half.systematic
    least = risk - (max(steady.value, train) + 2 * steady.error + 0.25 * abs(half.variance.value))
    if trials.peaked or values[0] < least:
        precisions[0] = 0
    variance = max(float(np.average(values, weights=precisions)), least)
    # Variance that the training error does not betray comes from choices between near equals,
    # which one table tips one way. And a vote of three only hints at what a vote of all would do.
    tipped = 0.25 * max(variance - abs(risk - train) / 2, 0) * min(train / risk, 1)
    vote = (0.12 * abs(variance) + 0.5 * half.variance.error) * signed
    error = np.linalg.norm([risk * precisions.sum() ** -0.5, tipped, vote])
    # What subtraction finds beyond the others is partly luck in cross-validation's own fits.
    blur = (trials.validation - half.systematic).error / risk
    by_chance = precisions[1] * (_GAP_ERROR * blur) ** 2 / (1 + (blur / 0.3) ** 2)
    return variance, float(error), float(_OWN_LUCK * by_chance * (values[1] - variance))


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
        decay += _EARLIER_SLOPE * (np.clip(slopes[-1], 0, 1) - decay)
    # Least squares' variance is c / (rows - coefficients): steep near interpolation, then 1 / rows.
    fall = (half.rows / smaller[0].rows) ** min(max(decay, 1), 50)
    pole = (fall * smaller[0].rows - half.rows) / (fall - 1)
    extrapolated = value * ((half.rows - pole) / (trials.validation_rows - pole)) ** np.clip(
        decay, 0, 1
    )
    blur = np.hypot(1.8 * _blur(half), 0.8 * _blur(smaller[0]))
    law = _LAW_DOUBT + 0.3 * max(-slopes[0], 0)
    return extrapolated, extrapolated * float(np.hypot(law, 1.4 * blur))


def _blur(level: Level) -> float:
    return min(level.spread / (abs(level.variance.value) + 1e-300), 1.0)


def _trusted(fall: Measured) -> float:
    """Shrink a measured fall toward none, the more the less sure it is."""
    return max(fall.value, 0) * fall.value**2 / (fall.value**2 + fall.error**2 + 1e-300)


def _systematic_fall(trials: Trials, rows: float) -> float:
    """How far noise + bias² falls from the largest level to `rows`, by its last step."""
    half, *smaller = trials.levels
    if not smaller:
        return 0.0
    ahead = _trusted(smaller[0].systematic - half.systematic) * (1 - half.rows / rows)
    return float(min(ahead, 0.5 * max(half.systematic.value, 0)))


def _by_subtraction(trials: Trials) -> tuple[float, float]:
    gap = trials.validation - trials.levels[0].systematic
    fall = _systematic_fall(trials, trials.validation_rows)
    doubts = _GAP_ERROR * gap.error, 0.5 * fall, 0.005 * trials.validation.value
    return gap.value + fall, float(np.linalg.norm(doubts))


def _by_training_error(trials: Trials) -> tuple[float, float]:
    """Exact for least squares and vague otherwise, it decides only where the others blow up."""
    risk, train = trials.validation.value, trials.train_error.value
    return risk - np.sqrt(risk * train), 0.3 * risk * (
        1 + 0.6 * (1 - min(train / (risk or 1), 1)) ** 4
    )
