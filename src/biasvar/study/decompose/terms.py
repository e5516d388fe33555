"""Join a model's refits and the noise floor into three terms that add up to the risk."""

from dataclasses import dataclass, replace

import numpy as np

from biasvar.study.decompose.extrapolation import extrapolate
from biasvar.study.decompose.twin import Point
from biasvar.study.inference.estimate import Estimate
from biasvar.study.inference.measured import Measured
from biasvar.study.noise.floor import Floor
from biasvar.study.resampling.setting import Setting
from biasvar.study.resampling.trials import Trials

LITTLE = 0.15  # a reducible share of the error that is not worth chasing
WORTH_HAVING = 0.05  # a share of the error that is worth a sentence, or a try


@dataclass(frozen=True)
class Terms:
    """`reach`, `hidden` and `guess` say how far the line between noise and bias² may be off.

    They are the `Floor`'s, less what the model itself has shown.
    `luck` is the standard error that the training rows add to the risk's.
    The variance has its share of that.
    `unseen` is an error rate that so few rows could miss altogether, in any term.
    """

    risk: Measured
    bias2: Measured
    variance: Measured
    noise: Measured
    reach: float
    hidden: float
    guess: float
    luck: float
    unseen: float
    rounding: float
    signed: bool
    noise_given: bool
    notes: tuple[str, ...]

    @property
    def noise_is_bound(self) -> bool:
        return self.reach > WORTH_HAVING * self.risk.value

    def above(self, other: Terms) -> Terms:
        """Split the same risk above another model's noise.

        Bias² takes up the difference, and the variance whatever would take bias² below 0.
        """
        bias2 = self.bias2 + (self.noise - other.noise)
        short = min(bias2.value, 0)
        return replace(
            self,
            noise=other.noise,
            reach=other.reach,
            hidden=other.hidden,
            bias2=bias2.at(bias2.value - short),
            variance=self.variance.at(self.variance.value + short),
        )

    def with_noise_at_most(self, error: float) -> Terms:
        """An error that some model has reached is not all noise. Bias² takes what it lowers."""
        lower = max(self.noise.value - error, 0)
        return replace(
            self,
            noise=self.noise.at(self.noise.value - lower),
            bias2=self.bias2.at(self.bias2.value + lower),
            guess=self.guess + lower,
        )

    def estimates(self) -> dict[str, Estimate]:
        risk = self.risk.with_error(self.luck).estimate().within(0)
        variance = self.variance.with_error(self.luck * self.variance.share_of(self.risk).value)
        lower = self.reach + self.hidden
        noise = self.noise.estimate().widened(lower, self.guess).within(0, risk.high)
        least_variance = -risk.high if self.signed else 0
        most_bias = np.inf if self.signed else risk.high
        ends = {
            "risk": risk,
            "bias2": self.bias2.estimate().widened(self.guess, lower).within(0, most_bias),
            "variance": variance.estimate().within(least_variance, risk.high),
            "noise": noise,
        }
        return {name: end.widened(up=max(self.unseen - end.high, 0)) for name, end in ends.items()}


def split_error(
    trials: Trials, twinned: list[Point] | None, floor: Floor, setting: Setting
) -> Terms:
    extrapolated = extrapolate(trials, twinned, floor.level.value, setting)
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
    sample, classes = setting.sample, len(setting.sample.target.classes)
    unseen = 3 * setting.loss.mistake(classes) / len(sample) if classes else 0.0
    return Terms(
        risk,
        bias2,
        variance,
        noise,
        min(reach, noise.value),
        floor.hidden,
        floor.guess,
        setting.calibration.risk_error * trials.validation.error,
        unseen,
        setting.loss.rounding(sample.target.values),
        setting.loss.signed,
        floor.given,
        notes,
    )
