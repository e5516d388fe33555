"""What a model's refits showed, however they were made."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from biasvar.numerics.arrays import FloatArray
from biasvar.study.inference.measured import Measured


@dataclass(frozen=True)
class Level:
    """One training size. `spread` is the variance's standard error between splits."""

    rows: float
    risk: Measured
    variance: Measured
    spread: float

    @property
    def systematic(self) -> Measured:
        """Noise + bias²."""
        return self.risk - self.variance


@dataclass(frozen=True)
class RowTerms:
    """Each row's cross-validated predictions (one a round) and loss, and its variance.

    `outputs` are the first round's. `smaller` has a prediction for each row from each smaller size.
    """

    held_out: FloatArray
    loss: FloatArray
    variance: FloatArray
    outputs: FloatArray
    smaller: list[FloatArray]


@dataclass(frozen=True)
class Trials:
    """Cross-validation, the fit to all rows, and the smaller sizes, largest first.

    `by_row` is a function, because closed forms need no pass over the rows until it is called.
    `tuned` is what a search chose on all the rows.
    """

    validation_rows: float
    validation: Measured
    train_error: Measured
    levels: list[Level]
    by_row: Callable[[], RowTerms]
    notes: list[str]
    tuned: dict[str, Any] = field(default_factory=dict)

    def varies_less_than(self, share: float) -> bool:
        """Whether the measured variance is surely under that share of its risk."""
        level = self.levels[0]
        return abs(level.variance.value) + level.spread < share * level.risk.value

    @staticmethod
    def of(levels: list[Level], by_row: Callable[[], RowTerms], notes: list[str]) -> Trials:
        """Take a level for each size of the plan. The first two have a risk, and no variance."""
        whole, folds, *smaller = levels
        return Trials(folds.rows, folds.risk, whole.risk, smaller, by_row, notes)


def rows_met(trained: ArrayLike, tested: ArrayLike) -> float:
    """The training size that the average tested row met. Errors go as 1 / rows: a harmonic mean."""
    return 1 / float(np.average(1 / np.asarray(trained), weights=np.asarray(tested)))


def spread_between(by_split: FloatArray, fits_a_row: int) -> float:
    """Each row is tested by several splits, so only one split in that many is fresh evidence."""
    if fits_a_row == 1:
        return 0.0
    return float(np.std(by_split, ddof=1) * np.sqrt(fits_a_row / len(by_split)))
