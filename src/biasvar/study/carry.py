"""Carry the risk and the variance from the sizes at which they were measured to all the rows."""

from dataclasses import dataclass

import numpy as np

from biasvar.study.measured import Measured
from biasvar.study.trials import Level, Trials

P = dict(a0=0.1, a1=1.0, g=0.5, b=0.5, d=1.7, c=0.3, old=0.25, table=1.0, base=0.05, b0=0.005)


@dataclass(frozen=True)
class Carried:
    """The terms at all the rows. Near there, variance falls as rows to the power of -`decay`."""

    risk: Measured
    variance: Measured
    decay: float

    @property
    def systematic(self) -> Measured:
        return self.risk - self.variance


def carry(trials: Trials, rows: int, signed: bool) -> Carried:
    half, validation = trials.levels[0], trials.validation
    routes = np.array([_by_power_law(trials), _by_subtraction(trials), _by_training_error(trials)])
    values = np.clip(routes[:, 0], -validation.value if signed else 0, validation.value)
    weights = (routes[:, 1] + 1e-9 * validation.value + 1e-100) ** -2
    error, weights = weights.sum() ** -0.5, weights / weights.sum()
    variance = float(weights @ values)
    if half.variance.value == 0:
        variance = error = 0.0
    decay = float(
        np.clip(slope(half.variance.value, variance, trials.validation_rows / half.rows), 0, 3)
    )
    step = rows / trials.validation_rows
    saved = variance * (1 - step**-decay)
    gained = min(
        _systematic_fall(trials, rows) - _systematic_fall(trials, trials.validation_rows),
        0.5 * (validation.value - variance),
    )
    risk = (validation * (1 - (saved + gained) / (validation.value or 1))).doubted(
        0.5 * (saved + gained)
    )
    share = (variance - saved) / (risk.value or 1)
    # Variance grows with the residuals of the training rows, so it shares the risk's pulls.
    carried = (risk * share).doubted(error * step**-decay)
    return Carried(risk, carried, decay)


def slope(before: float, after: float, ratio: float) -> float:
    if min(before, after) <= 0 or ratio < 1.1:
        return 0.5
    return float(np.log(before / after) / np.log(ratio))


def _by_power_law(trials: Trials) -> tuple[float, float]:
    half, *smaller = trials.levels
    value, ratio = half.variance.value, trials.validation_rows / half.rows
    if not smaller or value <= 0:
        return value * ratio**-0.5, float(np.hypot(0.4 * value, half.spread))
    slopes = [
        slope(b.variance.value, a.variance.value, a.rows / b.rows)
        for a, b in zip(trials.levels, smaller, strict=False)
    ]
    decay = slopes[0]
    if decay < 1:
        decay += P["old"] * (np.clip(slopes[-1], 0, 1) - decay)
    # Least squares' variance is c / (rows - coefficients): steep near interpolation, then 1 / rows.
    fall = (half.rows / smaller[0].rows) ** max(decay, 1)
    pole = (fall * smaller[0].rows - half.rows) / (fall - 1)
    carried = value * ((half.rows - pole) / (trials.validation_rows - pole)) ** np.clip(decay, 0, 1)
    blur = np.hypot(1.8 * half.spread / value, 0.8 * _relative_spread(smaller[0]))
    return carried, carried * float(np.hypot(P["a0"] + 0.3 * max(-slopes[0], 0), P["a1"] * blur))


def _relative_spread(level: Level) -> float:
    return min(level.spread / (abs(level.variance.value) + 1e-300), 1.0)


def _systematic_fall(trials: Trials, rows: float) -> float:
    half, *smaller = trials.levels
    if not smaller:
        return 0.0
    fall = smaller[0].systematic - half.systematic
    trusted = max(fall.value, 0) ** 3 / (fall.value**2 + fall.error**2 + 1e-300)
    ahead = trusted * P["g"] * 2 * (1 - half.rows / rows)
    return float(min(ahead, 0.5 * max(half.systematic.value, 0)))


def _by_subtraction(trials: Trials) -> tuple[float, float]:
    gap, fall = (
        trials.validation - trials.levels[0].systematic,
        _systematic_fall(trials, trials.validation_rows),
    )
    return gap.value + fall, float(
        np.linalg.norm([P["d"] * gap.error, P["b"] * fall, P["b0"] * trials.validation.value])
    )


def _by_training_error(trials: Trials) -> tuple[float, float]:
    risk = trials.validation.value
    return risk - np.sqrt(risk * trials.train_error.value), P["c"] * risk
