"""Join a model's refits and the noise floor into three terms that add up to the risk."""

from dataclasses import dataclass, replace

import numpy as np

from biasvar.study.decompose.extrapolation import extrapolate
from biasvar.study.inference.estimate import Estimate
from biasvar.study.inference.measured import Measured
from biasvar.study.noise.floor import Floor
from biasvar.study.resampling.setting import Setting
from biasvar.study.resampling.trials import Trials

LITTLE = 0.15  # a reducible share of the error that is not worth chasing
_WORTH_SAYING = 0.05  # of the risk
_SHRINKAGE = 1.2


@dataclass(frozen=True)
class Terms:
    """`reach` is how much of the noise may really be bias², beyond sampling error.

    `shrunk` is what was taken off bias² as likely chance. The intervals still allow for it, and
    for the floor's `guess`.
    `unseen` is an error rate that so few rows could miss altogether.
    """

    risk: Measured
    bias2: Measured
    variance: Measured
    noise: Measured
    reach: float
    shrunk: float
    guess: float
    unseen: float
    rounding: float
    signed: bool
    notes: tuple[str, ...]

    @property
    def noise_is_bound(self) -> bool:
        return self.reach > _WORTH_SAYING * self.risk.value

    def above(self, other: "Terms") -> "Terms":
        """Split the same risk above another model's noise.

        Bias² takes up the difference, and the variance whatever would take bias² below 0.
        """
        bias2 = self.bias2 + (self.noise - other.noise)
        short = min(bias2.value, 0)
        return replace(
            self,
            noise=other.noise,
            reach=other.reach,
            bias2=bias2.at(bias2.value - short),
            variance=self.variance.at(self.variance.value + short),
        )

    def estimates(self) -> dict[str, Estimate]:
        risk = self.risk.estimate().within(0)
        noise = (
            self.noise.estimate().widened(self.reach + self.shrunk, self.guess).within(0, risk.high)
        )
        least_variance = -risk.high if self.signed else 0
        most_bias = np.inf if self.signed else risk.high
        ends = {
            "risk": risk,
            "bias2": self.bias2.estimate()
            .widened(self.guess, self.reach + self.shrunk)
            .within(0, most_bias),
            "variance": self.variance.estimate().within(least_variance, risk.high),
            "noise": noise,
        }
        hidden = max(self.unseen - risk.high, 0)
        return {name: end.widened(up=hidden) for name, end in ends.items()}


def split_error(trials: Trials, floor: Floor, setting: Setting) -> Terms:
    extrapolated = extrapolate(trials, len(setting.sample), setting.loss.signed)
    risk, variance, noise, reach = (
        extrapolated.risk,
        extrapolated.variance,
        floor.level,
        floor.reach,
    )
    bias2, notes = extrapolated.systematic - noise, floor.notes
    found, refuted = bias2.value, bias2.estimate().high < 0
    # No mean prediction beats the truth, so bias² is cut off at 0. The variance and the noise make
    # up the difference, each by how unsure it is.
    loose = extrapolated.split_error**2
    firm = sum(error**2 for error in (*noise.other_errors.values(), reach / 2))
    if floor.given and not refuted:
        firm = max(bias2.error**2 - loose, 0)  # and then the risk yields in the noise's place
    spare = min(found, 0)
    taken = spare * loose / (firm + loose + 1e-300)
    taken = max(taken, -2 * extrapolated.split_error, -max(variance.value, 0))
    if found > 0:
        # The cut alone would leave small biases too high on average, so the variance also takes
        # what its own doubt could explain.
        spare = taken = found * _SHRINKAGE * loose / (found**2 + _SHRINKAGE * loose + 1e-300)
    bias2 = bias2.at(found - spare)
    variance = variance.at(max(variance.value + taken, -bias2.value))
    if refuted:  # the references missed what the model found, and may miss more
        noise, bias2, reach = extrapolated.systematic, bias2 * 0, max(reach + found, -found)
    elif found < 0:
        reach = max(reach + spare - taken, 0)
    if refuted or (found < 0 and not floor.given):
        noise = noise.at(max(risk.value - bias2.value - variance.value, 0))
    if refuted and floor.given:
        notes += (
            f"The noise given, {floor.level.value:.3g}, is more than this model's error leaves "
            "room for, so it was lowered to what is left.",
        )
    risk = risk.at(noise.value + bias2.value + variance.value)
    reach, shrunk = min(reach, noise.value), max(spare, 0)
    sample, classes = setting.sample, len(setting.sample.target.classes)
    unseen = 3 * setting.loss.mistake(classes) / len(sample) if classes else 0.0
    return Terms(
        risk,
        bias2,
        variance,
        noise,
        reach,
        shrunk,
        floor.guess,
        unseen,
        setting.loss.rounding(sample.target.values),
        setting.loss.signed,
        notes,
    )
