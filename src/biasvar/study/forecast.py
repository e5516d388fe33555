"""What more rows would buy: variance and bias² carried forward apart, above the noise."""

from dataclasses import dataclass
from numbers import Real

import numpy as np
from scipy.optimize import brentq

from biasvar.errors import InputError
from biasvar.study.carry import slope
from biasvar.study.estimate import Estimate
from biasvar.study.terms import Terms
from biasvar.study.trials import Trials

MOST_ROWS = 1e12
P = dict(own=0.5, bown=0.5, b=0.0, vd=0.15, bd=0.15, shrink=1.0, curve=0.0)


@dataclass(frozen=True)
class Trend:
    """A term that falls as rows to the power of -`decay`, give or take `doubt`."""

    value: float
    decay: float
    doubt: float

    def at(self, ratio: float, doubts: float = 0.0) -> float:
        return float(self.value * ratio ** -np.clip(self.decay + doubts * self.doubt, -0.02, 1.5))


@dataclass(frozen=True)
class Forecaster:
    """`sizes` and `risks` are the measured curve, ascending and ending at the table's own size."""

    sizes: tuple[float, ...]
    risks: tuple[Estimate, ...]
    variance: Trend
    bias2: Trend

    def ratio(self, rows: float) -> Estimate:
        """Return the risk at more rows, as a share of the risk now."""
        growth, now = rows / self.sizes[-1], self.risks[-1].value or 1.0
        trends = self.variance, self.bias2
        falls = [trend.value - trend.at(growth) for trend in trends]
        value = 1 - sum(falls) / now
        down, up = (
            np.linalg.norm(
                [t.at(growth, side) - t.at(growth) for t in trends] + [P["b"] * sum(falls)]
            )
            / now
            for side in (2, -2)
        )
        return Estimate(value, value - float(down), value + float(up)).within(0)

    def risk(self, rows: float) -> Estimate:
        if not isinstance(rows, Real) or not self.sizes[0] <= rows <= MOST_ROWS:
            raise InputError(
                f"rows must be a number from {np.ceil(self.sizes[0]):,.0f}, the smallest size "
                f"that was tried, to {MOST_ROWS:.0e}, not {rows!r}."
            )
        if rows <= self.sizes[-1]:
            ends = np.array([[risk.value, risk.low, risk.high] for risk in self.risks]).T
            at = (np.interp(-1 / rows, -1 / np.array(self.sizes), end) for end in ends)
            return Estimate(*map(float, at))
        now, ratio = self.risks[-1], self.ratio(rows)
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
    return Forecaster(
        tuple(sizes), risks, _variance(trials, terms, rows), _bias2(trials, terms, rows)
    )


def _variance(trials: Trials, terms: Terms, rows: int) -> Trend:
    middle = trials.levels[min(1, len(trials.levels) - 1)]
    long_run = slope(middle.variance.value, terms.variance.value, rows / middle.rows)
    decay = float(np.clip(P["own"] * terms.decay + (1 - P["own"]) * long_run, 0, 1)) * P["shrink"]
    return Trend(terms.variance.value, decay, P["vd"])


def _bias2(trials: Trials, terms: Terms, rows: int) -> Trend:
    middle = trials.levels[min(1, len(trials.levels) - 1)]
    fall = middle.systematic - (terms.risk - terms.variance)
    trusted = max(fall.value, 0) ** 3 / (fall.value**2 + fall.error**2 + 1e-300)
    bias2 = terms.bias2.value
    decay = slope(bias2 + trusted, bias2, rows / middle.rows)
    return Trend(bias2, float(np.clip(decay * 2 * P["bown"], 0, 1)), P["bd"])
