"""A statistic with its sources of error, so that sums and differences get honest intervals."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.special import stdtrit

from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.study.data.sample import Sample
from biasvar.study.inference.estimate import Estimate


@dataclass(frozen=True)
class Measured:
    """`influence` says how far each bundle of rows moves the value; paired terms cancel.

    `other_errors` are the standard errors, with their signs, of other sources, each independent.
    """

    value: float
    influence: FloatArray
    other_errors: Mapping[Hashable, float] = field(default_factory=dict)

    def __add__(self, other: Measured) -> Measured:
        other_errors = {
            source: self.other_errors.get(source, 0.0) + other.other_errors.get(source, 0.0)
            for source in {**self.other_errors, **other.other_errors}
        }
        return Measured(self.value + other.value, self.influence + other.influence, other_errors)

    def __mul__(self, factor: float) -> Measured:
        other_errors = {source: factor * error for source, error in self.other_errors.items()}
        return Measured(float(factor * self.value), factor * self.influence, other_errors)

    def __sub__(self, other: Measured) -> Measured:
        return self + other * -1

    def at(self, value: float) -> Measured:
        return replace(self, value=float(value))

    def with_error(self, error: float) -> Measured:
        """Add a new, independent source of error."""
        return replace(self, other_errors={**self.other_errors, object(): float(error)})

    def share_of(self, whole: Measured) -> Measured:
        if whole.value <= 0:
            return self * 0
        share = self.value / whole.value
        return ((self - whole * share) * (1 / whole.value)).at(share)

    @property
    def error(self) -> float:
        sampling = self.influence @ self.influence
        return float(np.sqrt(sampling + sum(error**2 for error in self.other_errors.values())))

    def estimate(self, level: float = 0.95) -> Estimate:
        """Student's interval, stretched to the side to which the influence is skewed."""
        error = self.error
        quantile = float(stdtrit(len(self.influence) - 1, 0.5 + level / 2))
        scaled = self.influence / (error or 1.0)
        stretch = float((scaled * scaled) @ scaled) * (2 * quantile**2 + 1) / 6
        return Estimate(
            self.value,
            self.value - error * (quantile - min(stretch, 0)),
            self.value + error * (quantile + max(stretch, 0)),
        )


def mean_of(
    terms: FloatArray, sample: Sample, rows: IntArray, weights: FloatArray | None = None
) -> Measured:
    """Average one term for each of `rows`, which are distinct and ascending.

    Any `weights` multiply the sample's own.
    """
    if sample.weights is not None:
        weights = sample.weights[rows] * (1 if weights is None else weights)
    value = float(np.average(terms, weights=weights))
    shares = np.full(len(terms), 1 / len(terms)) if weights is None else weights / weights.sum()
    influence = []
    for labels in sample.clusterings:
        count, own = int(labels.max()) + 1, labels if len(rows) == len(sample) else labels[rows]
        sums, sizes = (np.bincount(own, each, count) for each in (shares * (terms - value), shares))
        influence.append(_left_out(sums, sizes))
    return Measured(value, np.concatenate(influence))


def mean_from_sums(sums: FloatArray, sizes: IntArray) -> Measured:
    """The same average, from each bundle's sum of terms."""
    value = float(sums.sum() / sizes.sum())
    return Measured(value, _left_out((sums - value * sizes) / sizes.sum(), sizes / sizes.sum()))


def _left_out(deviations: Any, shares: Any) -> FloatArray:
    """What leaving a bundle out would change. A large one has drawn the mean toward itself."""
    influence: FloatArray = deviations / np.maximum(1 - shares, 0.05)
    return influence


def exactly(value: float, sample: Sample) -> Measured:
    return Measured(
        float(value), np.zeros(sum(int(labels.max()) + 1 for labels in sample.clusterings))
    )
