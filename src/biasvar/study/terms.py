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
    # No model's mean prediction beats the truth, so the model itself bounds the noise.
    if (excess := -min(bias2.value, (risk - noise).value)) > 0:
        beyond_chance = bias2.estimate().high < 0
        if floor.given and not beyond_chance:
            risk = risk.at(risk.value + excess)
        elif floor.given:
            notes += (
                f"The noise given, {noise.value:.3g}, is more than this model's error leaves "
                "room for, so it was lowered to what is left.",
            )
            noise, reach = carried.systematic.at(noise.value - excess), noise.value - excess
        elif beyond_chance:  # the references missed what the model found, and may miss more
            noise = carried.systematic.at(noise.value - excess)
            reach = min(max(reach - excess, excess), noise.value)
            bias2 = bias2 * 0
        else:
            noise = noise.at(noise.value - excess)
        bias2 = bias2.at(max(-variance.value, 0))
        risk = risk.at(noise.value + bias2.value + variance.value)
    reach = min(reach, noise.value)
    return Terms(risk, bias2, variance, noise, reach, carried.decay, signed, notes)
