"""What more rows would buy.

Two forecasts are blended. One weighs every curve a + b (rows + c)^-d that ends above the noise by
how well it explains the measured falls in the risk. The other carries the variance forward alone.
"""

from dataclasses import dataclass, field
from itertools import pairwise
from numbers import Real

import numpy as np
from scipy.optimize import brentq
from scipy.special import softmax

from biasvar.errors import InputError
from biasvar.numerics.arrays import FloatArray
from biasvar.study.decompose.extrapolation import slope
from biasvar.study.decompose.terms import Terms
from biasvar.study.inference.estimate import Estimate
from biasvar.study.resampling.trials import Trials

MOST_ROWS = 1e12
# The curves: their exponent, their offset, and how much of the reducible error they remove.
_DECAY = np.geomspace(0.08, 2.5, 16)[:, None, None]
_OFFSET = np.array([-0.07, 0, 0.1, 0.3])[None, :, None]
_REMOVED = np.geomspace(0.003, 1, 50)[None, None, :]
# A slow decay is a flexible learner's, and such a learner removes nearly all in the end.
_LOG_PRIOR = (
    8 * np.exp(-2 * _DECAY) * np.log(_REMOVED)
    - 0.5 * (np.log(_DECAY / 0.4) / 0.8) ** 2
    - 2 * (_OFFSET != 0)
)
_MISFITS = (0.03, 0.06, 0.55)  # how far each fall, the latest first, may stray from any curve
# Each forecast alone promises too little, the curves by a fifth, so these add up to more than 1.
_CURVES_WEIGHT, _VARIANCE_WEIGHT = 0.8, 0.45


def _left(growth: float) -> FloatArray:
    """The share of what each curve will remove that is left when the rows grow by this factor."""
    left: FloatArray = (np.maximum(growth + _OFFSET, 1e-3) / (1 + _OFFSET)) ** -_DECAY
    return left


def interpolate(rows: float, sizes: tuple[float, ...], known: tuple[Estimate, ...]) -> Estimate:
    """Read off a curve that is straight in 1 / rows between its `known` points."""
    ends = np.array([[point.value, point.low, point.high] for point in known]).T
    return Estimate(*(np.interp(-1 / rows, -1 / np.array(sizes), end) for end in ends))


@dataclass(frozen=True)
class Forecaster:
    """`sizes` and `risks` are the measured curve, ascending and ending at the table's own size.

    `room` is the share of the risk that rows could remove, and `variance` the part of it that is
    variance, which falls as rows to the power of -`decay`.
    """

    sizes: tuple[float, ...]
    risks: tuple[Estimate, ...]
    room: float
    variance: float
    decay: float
    weights: FloatArray = field(repr=False, compare=False)

    def change(self, rows: float) -> Estimate:
        """Return risk(rows) / risk(now) − 1, for more rows than now."""
        growth = rows / self.sizes[-1]
        falls = (self.room * _REMOVED * (1 - _left(growth))).ravel()
        order = np.argsort(falls)
        least, by_curves, most = np.interp(
            [0.025, 0.5, 0.975], np.cumsum(self.weights[order]), falls[order]
        )
        by_variance = self.variance * (1 - growth**-self.decay)
        blend = _CURVES_WEIGHT * by_curves + _VARIANCE_WEIGHT * by_variance
        # Where the variance falls as least squares' does, neither falls short.
        surest = max(by_curves, by_variance) * (1.25 - 0.25 * self.decay)
        fall = float(min(max(blend, self.decay**2 * by_variance), surest, self.room))
        reach = float(np.hypot((most - least) / 2, 0.25 * fall + 0.01 * (1 - 1 / growth)))
        return Estimate(-fall, max(-fall - reach, -1), min(-fall + reach, 0.01 * (1 - 1 / growth)))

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


def forecaster(trials: Trials, terms: Terms, rows: int) -> Forecaster:
    measured = {level.rows: level.risk for level in trials.levels}
    measured |= {trials.validation_rows: trials.validation, float(rows): terms.risk}
    sizes = sorted(measured)
    risks = tuple(measured[size].estimate().within(0) for size in sizes)
    risk, noise = terms.risk.value or 1.0, terms.noise.value
    # A fit through every training row copies their noise, at any size.
    interpolation = max(1 - trials.train_error.value / (noise or np.inf), 0) ** 14
    variance = max(terms.variance.value, 0)
    lasting = min(noise * interpolation, 0.95 * variance)
    room = max(1 - (noise + lasting) / risk, 0.02)
    middle = trials.levels[min(1, len(trials.levels) - 1)]
    decay = slope(middle.variance.value - lasting, variance - lasting, rows / middle.rows)
    # Variance that the training error does not betray turns into bias as a fit settles.
    fading = min(variance - lasting, max(risk - trials.train_error.value, 0) / 2)
    if trials.peaked:  # past the peak, the variance falls at least as fast as 1 / rows
        fading, decay = variance - lasting, 1.0
    fit = _LOG_PRIOR.copy()
    steps = pairwise(sorted(sizes[:-1], reverse=True))
    for (more, fewer), misfit in zip(steps, _MISFITS, strict=False):
        fall = (measured[fewer] - measured[more]) * (1 / risk)
        expected = room * _REMOVED * (_left(fewer / rows) - _left(more / rows))
        spread = (1.2 * fall.error) ** 2 + (misfit * expected) ** 2 + 1e-7
        fit = fit - 2.5 * np.log1p((fall.value - expected) ** 2 / spread / 4) - np.log(spread) / 2
    weights = softmax(fit).ravel()
    return Forecaster(tuple(sizes), risks, room, fading / risk, min(max(decay, 0), 1), weights)
