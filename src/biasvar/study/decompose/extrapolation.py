"""The risk and the variance at all the rows, from the smaller sizes at which they were measured.

A twin's refits give the way from those sizes to the table's own. Where there is no twin, power
laws through the measured sizes stand in for it.
"""

from dataclasses import dataclass

import numpy as np

from biasvar.study.decompose.twin import Point
from biasvar.study.inference.measured import Measured
from biasvar.study.resampling.setting import Setting
from biasvar.study.resampling.trials import Level, Trials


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


def sizes_needed(trials: Trials, rows: int) -> list[float]:
    """Where the variance was measured, where the risk was, and all the rows."""
    return [trials.levels[0].rows, trials.validation_rows, float(rows)]


def extrapolate(
    trials: Trials, twinned: list[Point] | None, noise: float, setting: Setting
) -> Extrapolated:
    """`twinned` are the twin's points at the `sizes_needed`.

    Each correction here adds half of itself to the standard error, so the interval allows for none.
    """
    level, validation, rows = trials.levels[0], trials.validation, len(setting.sample)
    smaller = point_of(trials.levels[min(1, len(trials.levels) - 1)])
    points = twinned or by_power_laws(smaller, point_of(level), noise, sizes_needed(trials, rows))
    if min(validation.value, level.risk.value, *(point.risk for point in points)) <= 0:
        return Extrapolated(validation, validation * 0, 0.0)
    step = points[2].risk / points[1].risk
    risk = (validation * step).with_error(validation.value * abs(step - 1) / 2)
    share, error = (_share_by_twin if twinned else _share_by_laws)(trials, points, setting)
    share = float(np.clip(share, -1 if setting.loss.signed else 0, 1))
    return Extrapolated(risk, (risk * share).with_error(error * risk.value), error * risk.value)


def _measured_share(level: Level) -> tuple[float, float]:
    """The variance as a share of the risk, and its standard error."""
    share = level.variance.share_of(level.risk)
    return share.value, float(np.hypot(share.error, level.spread / level.risk.value))


def _share_by_twin(trials: Trials, points: list[Point], setting: Setting) -> tuple[float, float]:
    """Take the twin's share, less its error at the size where the real one was measured."""
    (earlier, _, share), (real, blur) = (p.share for p in points), _measured_share(trials.levels[0])
    kept = float(np.clip(share / earlier, 0, 1)) if earlier > 0 else 1.0
    stray = real - earlier
    # A twin's rows are always independent, and weigh alike.
    allowed = blur if setting.sample.independent and setting.sample.weights is None else 0
    share += kept * np.sign(stray) * max(abs(stray) - allowed, 0)
    # Error that the twin lacks, as from a wild fit far from the rows, splits as the real one did.
    risk = trials.validation.value
    moved = max(1 - points[1].risk / risk, 0) * (np.clip(real, 0, 1) - share)
    # Bias² seldom grows with the rows, so what is above the smaller size's may all be variance.
    left = 1 - max(trials.levels[0].systematic.value, 0) / risk * points[1].risk / points[2].risk
    corrections = np.array([kept * stray, moved, max(left - share - moved, 0)])
    # Fits with this share have about share × rows degrees of freedom, and three are compared.
    chance = np.sqrt(min(max(abs(share), kept * abs(real)), 1) / points[2].rows)
    unlike = setting.calibration.variance_error * np.sqrt(abs(share)) * (1 - min(share, 1))
    errors = unlike, kept * blur, chance, *corrections / 2
    return share + moved, float(np.linalg.norm(errors))


def _share_by_laws(trials: Trials, points: list[Point], setting: Setting) -> tuple[float, float]:
    """Weigh the power law against what cross-validation's risk leaves above noise + bias²."""
    level, risk, (half, validated, whole) = trials.levels[0], trials.validation, points
    law = validated.share  # where the real risk falls faster than the law's, so does the variance
    blur = _measured_share(level)[1] * level.risk.value / validated.risk
    kept = validated.variance / half.variance if half.variance else 1.0
    law_error = np.hypot(setting.calibration.untwinned_variance_error * law, kept * blur)
    left = 1 - validated.systematic / risk.value
    # Training rows add about as much chance to this difference as the tested rows show.
    chance = np.sqrt(2) * (risk - level.systematic).error
    left_error = np.hypot(chance, half.systematic - validated.systematic) / risk.value
    precisions = np.maximum([law_error, left_error], 1e-12) ** -2
    share = float(np.average([law, left], weights=precisions))
    error = np.hypot(precisions.sum() ** -0.5, (share - law) / 2)
    return share * (whole.share / validated.share if validated.share else 1), float(error)


def point_of(level: Level) -> Point:
    return Point(level.rows, level.risk.value, level.variance.value)


def by_power_laws(before: Point, last: Point, noise: float, sizes: list[float]) -> list[Point]:
    """Continue the variance, and bias², each at the rate at which it last fell."""
    growth, noise = last.rows / before.rows, min(noise, last.systematic)
    variance_decay = _decay(before.variance, last.variance, growth)
    bias_decay = _decay(before.systematic - noise, last.systematic - noise, growth)
    points = []
    for rows in sizes:
        variance = last.variance * (rows / last.rows) ** -variance_decay
        bias2 = (last.systematic - noise) * (rows / last.rows) ** -bias_decay
        points.append(Point(rows, noise + bias2 + variance, variance))
    return points


def _decay(before: float, after: float, growth: float) -> float:
    """The exponent of a power law that falls so, from 0 up to a parametric model's 1."""
    if min(before, after) <= 0 or growth < 1.1:
        return 0.5
    return float(np.clip(np.log(before / after) / np.log(growth), 0, 1))
