"""Splits are row indices. A splitter makes them; nothing else knows how rows depend on another."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from biasvar.numerics.arrays import IntArray

_MOST_FITS_A_ROW = 3  # more would cost predictions and add little


@dataclass(frozen=True)
class Split:
    train: IntArray
    test: IntArray


Panel = list[Split]
"""Splits of one training size that test every row equally often.

The fits that test one row share no training row, so their spread is the learner's variance.
"""


class Splitter(Protocol):
    """Makes panels, new ones at each call."""

    def folds(self, count: int, parts: int = 1) -> Panel:
        """Hold out each of `count` folds in turn, and train on each of `parts` of the rest."""

    def slices(self, count: int) -> Panel:
        """Train on each of `count` slices alone, and test on other slices."""


@dataclass(frozen=True)
class RandomSplitter:
    """Shuffles whole units. Training rows keep the table's order, as in the user's own fit."""

    units: IntArray
    rng: np.random.Generator

    def folds(self, count: int, parts: int = 1) -> Panel:
        fold = self._deal(np.arange(self.units.max() + 1), count)
        panel = []
        for held_out in range(count):
            part = self._deal(np.flatnonzero(fold != held_out), parts)[self.units]
            test = np.flatnonzero(part < 0)
            panel += [Split(np.flatnonzero(part == i), test) for i in range(parts)]
        return panel

    def slices(self, count: int) -> Panel:
        part = self._deal(np.arange(self.units.max() + 1), count)[self.units]
        ahead = (np.arange(count) - np.arange(count)[:, None]) % count
        tested = (ahead > 0) & (ahead <= _MOST_FITS_A_ROW)
        return [
            Split(np.flatnonzero(part == i), np.flatnonzero(tested[i][part])) for i in range(count)
        ]

    def _deal(self, units: IntArray, hands: int) -> IntArray:
        """Give each of `units` a random hand, and every other unit -1."""
        hand = np.full(self.units.max() + 1, -1)
        hand[units] = self.rng.permutation(len(units)) % hands
        return hand
