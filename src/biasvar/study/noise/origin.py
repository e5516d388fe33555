"""Which table a noise floor was measured on, so that it is never taken for another's."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import ks_2samp

from biasvar.errors import InputError
from biasvar.frames.columns import by_frequency
from biasvar.frames.table import read_columns
from biasvar.numerics.sums.rows import spaced
from biasvar.study.data.sample import column_names
from biasvar.study.resampling.setting import Setting

_ROWS_KEPT = 1000
_BY_CHANCE = 1e-6  # how often other rows of the same target may be refused


@dataclass(frozen=True)
class Origin:
    """Digests of X, y, its sorted values, the units and the loss, and y's quantiles."""

    name: str
    features: list[str]
    inputs: bytes
    target: bytes
    values: bytes
    units: bytes
    loss: bytes
    quantiles: NDArray[Any]

    @staticmethod
    def of(setting: Setting) -> Origin:
        sample = setting.sample
        target, some = sample.target, spaced(len(sample), _ROWS_KEPT)
        ordered = np.sort(by_frequency(target.values) if target.classes else target.values)
        columns = read_columns(sample.inputs(some))
        inputs = (by_frequency(c.values) if c.kind == "label" else c.values for c in columns)
        return Origin(
            target.name,
            column_names(sample.X),
            _digest(inputs),
            _digest([target.values]),
            _digest([ordered]),
            _digest([sample.units, sample.weights_at(some)]),
            _digest([setting.loss.probe(len(target.classes))]),
            ordered[some],
        )

    def differs_from(self, other: Origin) -> str | None:
        """Say why this floor does not hold for the other table. Refuse if that has another y."""
        if self.target != other.target and (self.inputs == other.inputs or self._unlike(other)):
            raise InputError(
                "The noise floor given was measured for another target. Leave noise out, or pass "
                "noise_floor(X, y) of this one."
            )
        if self.loss != other.loss:
            return "another loss of the same name"
        if self.values != other.values:
            return None if self.features == other.features else "other columns"
        if self.units != other.units:
            return "other groups, times, weights or order of rows"
        return None if self.inputs == other.inputs else "other columns"

    def _unlike(self, other: Origin) -> bool:
        renamed = self.name != other.name and "y" not in (self.name, other.name)
        chance = ks_2samp(self.quantiles, other.quantiles, method="asymp").pvalue
        return bool(self.values != other.values and (renamed or chance < _BY_CHANCE))


def _digest(arrays: Iterable[NDArray[Any]]) -> bytes:
    return hashlib.sha256(b"".join(np.nan_to_num(each).tobytes() for each in arrays)).digest()
