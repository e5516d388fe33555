"""What more rows would buy: a power law through the twin's risks at larger sizes."""

from dataclasses import dataclass
from numbers import Real

import numpy as np
from scipy.optimize import brentq

from biasvar.errors import InputError
from biasvar.numerics.arrays import FloatArray
from biasvar.study.decompose.extrapolation import by_power_laws, point_of
from biasvar.study.decompose.terms import Terms
from biasvar.study.decompose.twin import Point
from biasvar.study.inference.calibration import Calibration
from biasvar.study.inference.estimate import Estimate
from biasvar.study.resampling.setting import Setting
from biasvar.study.resampling.trials import Trials

MOST_ROWS = 1e12
_UNTWINNED_GROWTHS = (3.0, 9.0)
_MOST_MISFIT = 0.5  # in the log of a risk: about the most that the calibration has seen


def interpolate(rows: float, sizes: tuple[float, ...], known: tuple[Estimate, ...]) -> Estimate:
    """Read off a curve that is straight in 1 / rows between its `known` points."""
    ends = np.array([[point.value, point.low, point.high] for point in known]).T
    return Estimate(*(np.interp(-1 / rows, -1 / np.array(sizes), end) for end in ends))


@dataclass(frozen=True)
class TwinCurve:
    """A model in the twin: at cross-validation's size, at the table's, and at larger ones.

    `unlearnt` is that of the twin's `ReferenceBlend`.
    """

    validated: Point
    now: Point
    later: list[Point]
    unlearnt: float


@dataclass(frozen=True)
class Forecaster:
    """`sizes` and `risks` are the measured curve, ascending and ending at the table's own size.

    At g times the rows, the risk falls by the share `drop` (1 − g^−`decay`), but at most by `room`.
    The standard error of its logarithm has a part that is `relative` to that fall, and one that is
    `error` at four times the rows.
    """

    sizes: tuple[float, ...]
    risks: tuple[Estimate, ...]
    drop: float
    decay: float
    room: float
    relative: float
    error: float

    def change(self, rows: float) -> Estimate:
        """Return risk(rows) / risk(now) − 1, for more rows than now."""
        growth = rows / self.sizes[-1]
        fall = -np.log1p(-min(self.drop * (1 - growth**-self.decay), self.room))
        # What the twin lacks is learnt slowly, if at all: at the rate of a mean's standard error.
        reach = 1.96 * np.hypot(self.relative * fall, self.error * 2 * (1 - growth**-0.5))
        rise = 1.96 * self.error * (1 - 1 / growth)  # no learner is expected to lose by more rows
        return Estimate(*np.expm1([-fall, -fall - reach, min(reach - fall, rise)]))

    def risk(self, rows: float) -> Estimate:
        if not isinstance(rows, Real) or not self.sizes[0] <= rows <= MOST_ROWS:
            raise InputError(
                f"rows must be a number from {np.ceil(self.sizes[0]):,.0f}, the smallest size "
                f"that was tried, to {MOST_ROWS:.0e}, not {rows!r}."
            )
        if rows <= self.sizes[-1]:
            return interpolate(rows, self.sizes, self.risks)
        now, change = self.risks[-1], self.change(rows)
        ratio = Estimate(1 + change.value, 1 + change.low, 1 + change.high)
        value = now.value * ratio.value
        down = np.hypot(ratio.value * (now.value - now.low), now.value * (ratio.value - ratio.low))
        up = np.hypot(ratio.value * (now.high - now.value), now.value * (ratio.high - ratio.value))
        return Estimate(value, float(value - down), float(value + up)).within(0)

    def rows_for(self, error: float) -> int | None:
        """Return the fewest rows that are forecast to reach `error`, or None if no amount does."""

        def excess(log_rows: float) -> float:
            return (
                self.risk(float(np.clip(np.exp(log_rows), self.sizes[0], MOST_ROWS))).value - error
            )

        if excess(np.log(MOST_ROWS)) > 0:
            return None
        if excess(np.log(self.sizes[0])) <= 0:
            return int(np.ceil(self.sizes[0]))
        return int(np.ceil(np.exp(brentq(excess, np.log(self.sizes[0]), np.log(MOST_ROWS)))))


def forecaster(
    trials: Trials, twin: TwinCurve | None, terms: Terms, setting: Setting
) -> Forecaster:
    rows, fitted = len(setting.sample), setting.calibration
    measured = {level.rows: level.risk for level in trials.levels}
    measured |= {trials.validation_rows: trials.validation, float(rows): terms.risk}
    sizes = tuple(sorted(measured))
    risks = tuple(measured[size].estimate().within(0) for size in sizes)
    if terms.risk.value <= terms.rounding:
        return Forecaster(sizes, risks, 0.0, 1.0, 0.0, 0.0, 0.0)
    if twin:
        growths, falls, error = _from_twin(twin, trials, terms, fitted)
    else:
        growths, falls, error = _from_laws(trials, terms, rows, fitted)
    decays = np.linspace(fitted.slowest_decay, 1, 41)
    shapes = 1 - growths ** -decays[:, None]
    drops = np.maximum(shapes @ falls / np.sum(shapes**2, axis=1), 0)
    best = np.argmin(np.sum((drops[:, None] * shapes - falls) ** 2, axis=1))
    # Where the twin's error rises on the way, as near interpolation, no power law follows it.
    astray = np.log1p(-np.minimum([falls, drops[best] * shapes[best]], 0.999))
    error = float(np.hypot(error, np.abs(astray[0] - astray[1]).max()))
    # The twin may go below the noise's value, within its interval. Beyond the twin, nothing does.
    noise = terms.estimates()["noise"]
    likely, most = (1 - end / terms.risk.value for end in (noise.value, noise.low))
    room = float(np.clip(np.clip(falls[-1], likely, most), 0, 0.999))
    relative, error = fitted.forecast_relative_error, float(np.hypot(fitted.forecast_error, error))
    return Forecaster(sizes, risks, drops[best], decays[best], room, relative, error)


def _from_laws(
    trials: Trials, terms: Terms, rows: int, fitted: Calibration
) -> tuple[FloatArray, FloatArray, float]:
    growths, now = np.array(_UNTWINNED_GROWTHS), Point(rows, terms.risk.value, terms.variance.value)
    later = by_power_laws(point_of(trials.levels[0]), now, terms.noise.value, list(rows * growths))
    falls = np.array([1 - point.risk / now.risk for point in later])
    return growths, falls, fitted.untwinned_forecast_error * abs(now.share)


def _from_twin(
    twin: TwinCurve, trials: Trials, terms: Terms, fitted: Calibration
) -> tuple[FloatArray, FloatArray, float]:
    """Return the growths of the rows, the shares by which the risk falls, and their own error."""
    growths = np.array([point.rows for point in twin.later]) / twin.now.rows
    validated, now, *later = (max(p.risk, 1e-300) for p in (twin.validated, twin.now, *twin.later))
    risk = trials.validation.value
    # A model that does better in the twin than on real rows also learns faster there.
    misfit = float(np.clip(np.log(risk / validated), -_MOST_MISFIT, _MOST_MISFIT))
    logs = (
        np.log(np.array(later) / now)
        * fitted.forecast_scale
        * np.exp(-fitted.misfit_power * misfit)
    )
    # A flexible model goes on to find patterns that the references had not, so the twin lacks.
    unseen = max(1 - trials.train_error.value / risk, 0) * twin.unlearnt
    logs -= fitted.unlearnt_gain * unseen * np.log(growths) / np.log(4)
    # Variance that the twin lacks, as that between groups, falls too: at the rate of the root.
    lacking = max(terms.variance.value / terms.risk.value - twin.now.variance / now, 0)
    falls = 1 - np.exp(logs) * (1 - lacking * (1 - growths**-0.5))
    errors = twin.now.error / now, fitted.unlearnt_error * unseen, lacking / 2
    return growths, falls, float(np.linalg.norm(errors))
