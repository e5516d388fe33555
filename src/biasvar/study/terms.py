"""Join a model's refits and the noise floor into three terms that add up to the risk."""

from dataclasses import dataclass

import numpy as np

from biasvar.study.carry import carry
from biasvar.study.estimate import Estimate
from biasvar.study.measured import Measured
from biasvar.study.noise import Floor
from biasvar.study.setting import Setting
from biasvar.study.trials import Trials

_WORTH_SAYING = 0.05  # of the risk


@dataclass(frozen=True)
class Terms:
    """`reach` is how much of the noise may really be bias², beyond sampling error."""

    risk: Measured
    bias2: Measured
    variance: Measured
    noise: Measured
    reach: float
    decay: float
    signed: bool
    notes: tuple[str, ...]

    @property
    def noise_is_bound(self) -> bool:
        return self.reach > _WORTH_SAYING * self.risk.value

    def estimates(self) -> dict[str, Estimate]:
        risk = self.risk.estimate().within(0)
        noise = self.noise.estimate().widened(down=self.reach).within(0, risk.high)
        least_variance = -risk.high if self.signed else 0
        most_bias = np.inf if self.signed else risk.high
        return {
            "risk": risk,
            "bias2": self.bias2.estimate().widened(up=self.reach).within(0, most_bias),
            "variance": self.variance.estimate().within(least_variance, risk.high),
            "noise": noise,
        }


def split_error(trials: Trials, floor: Floor, setting: Setting) -> Terms:
    signed = setting.loss.signed
    carried = carry(trials, len(setting.sample), signed)
    risk, variance, noise, reach = carried.risk, carried.variance, floor.level, floor.reach
    bias2, notes = carried.systematic - noise, floor.notes
    # No mean prediction beats the truth. Where one seems to, each figure yields by its doubt.
    if bias2.value < 0:
        beyond_chance, excess = bias2.estimate().high < 0, -bias2.value
        firm = np.linalg.norm([*noise.doubts.values(), reach / 2]) ** 2
        loose = carried.split_error**2
        if floor.given and not beyond_chance:
            taken = min(excess * loose / (bias2.error**2 or 1), max(variance.value, 0))
            variance = variance.at(variance.value - taken)
        else:
            taken = min(excess * loose / (firm + loose + 1e-300), 2 * carried.split_error)
            taken = min(taken, max(variance.value, 0))
            variance, lowered = variance.at(variance.value - taken), noise.value - excess + taken
            # The references missed what the model found, and may miss more.
            noise = (carried.systematic if beyond_chance else noise).at(lowered)
            reach = max(reach - excess + taken, excess if beyond_chance else 0)
            if beyond_chance:
                bias2 = bias2 * 0
        if floor.given and beyond_chance:
            notes += (
                f"The noise given, {floor.level.value:.3g}, is more than this model's error "
                "leaves room for, so it was lowered to what is left.",
            )
        bias2 = bias2.at(0)
    if variance.value + bias2.value < 0:  # a signed effect cannot take the risk below the noise
        variance = variance.at(-bias2.value)
    risk = risk.at(noise.value + bias2.value + variance.value)
    reach = min(reach, noise.value)
    return Terms(risk, bias2, variance, noise, reach, carried.decay, signed, notes)
