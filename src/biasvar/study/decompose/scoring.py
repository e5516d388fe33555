"""A score at all the rows and beyond. Its gap to a perfect score goes as a power of the risk."""

from dataclasses import dataclass

import numpy as np

from biasvar.study.inference.estimate import Estimate
from biasvar.study.inference.measured import Measured
from biasvar.study.inference.scores import Metric, outputs_of
from biasvar.study.resampling.setting import Setting
from biasvar.study.resampling.trials import RowTerms

_MOST_POWER = 3.0


@dataclass(frozen=True)
class ScoreLaw:
    """`now` is the score with all the rows, and `power` is the gap's against the risk."""

    now: Measured
    perfect: float
    power: float

    def estimate(self) -> Estimate:
        return self.bounded(self.now.estimate())

    def bounded(self, score: Estimate) -> Estimate:
        return score.within(most=max(self.perfect, self.now.value))

    def after(self, change: Estimate) -> Estimate:
        """The score once the risk has changed by that share. The power may be off by all of it."""
        gap, now = max(self.perfect - self.now.value, 0), self.estimate()
        low, value, high = (
            (1 + end) ** self.power for end in (change.low, change.value, change.high)
        )
        doubt = gap * abs(1 - value)
        down = np.linalg.norm([value * (now.value - now.low), gap * (high - value), doubt])
        up = np.linalg.norm([value * (now.high - now.value), gap * (value - low), doubt])
        later = now.value + gap * (1 - value)
        return self.bounded(Estimate(later, float(later - down), float(later + up)))


def score_law(metric: Metric, by_row: RowTerms, risk: float, setting: Setting) -> ScoreLaw:
    sample, rows = setting.sample, np.arange(len(setting.sample))
    held_out, perfect = metric.measure(by_row.outputs, sample, rows), metric.perfect(sample)
    held_out = held_out.with_error(setting.calibration.risk_error * held_out.error)
    fits, weights, y = [by_row.held_out[0], *by_row.smaller], sample.weights, sample.target.values
    risks = [float(np.average(setting.loss.value(y, fit), weights=weights)) for fit in fits]
    gaps = [perfect - metric.of(outputs_of(fit), sample, rows) for fit in fits]
    if not (np.isfinite(gaps).all() and min(*gaps, *risks, perfect - held_out.value) > 0):
        return ScoreLaw(held_out, np.inf if np.isnan(perfect) else perfect, 0.0)
    steps, rises = (np.log(np.divide(each[1:], each[0])) for each in (risks, gaps))
    power = float(np.clip(steps @ rises / (steps @ steps + 1e-12), 0, _MOST_POWER))
    gain = (perfect - held_out.value) * (1 - (risk / risks[0]) ** power)
    return ScoreLaw(held_out.at(held_out.value + gain).with_error(gain / 2), perfect, power)
