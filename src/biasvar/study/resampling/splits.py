"""Splits are row indices. Only the splitter knows how rows depend on one another."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from biasvar.errors import InputError
from biasvar.numerics.arrays import BoolArray, IntArray
from biasvar.study.data.sample import Sample

_MOST_FITS_A_ROW = 3  # more would cost predictions and add little
_GROUP_HANDS = 3


@dataclass(frozen=True)
class Split:
    """If it is `scored`, a classifier's ranking and decisions are read too."""

    train: IntArray
    test: IntArray
    scored: bool = False


Panel = list[Split]
"""Splits of about one training size, which test each row that they test equally often.

The fits that test one row share no training row, so their spread is the learner's variance.
Only `overlapping_folds` do share some.
"""


class Splitter:
    """Deals whole units at random, evenly by class, and anew at each call.

    Training rows keep the table's order, as in the user's own fit.
    """

    def __init__(self, sample: Sample, rng: np.random.Generator) -> None:
        self._sample, self._rng, self._units = sample, rng, sample.bundles
        self._strata = np.zeros(len(sample.bundle_sizes), dtype=np.intp)
        if sample.target.classes:  # a unit counts as the rarest class that it holds
            rarity = np.argsort(np.argsort(-np.bincount(sample.target.values), kind="stable"))
            np.maximum.at(self._strata, sample.units, rarity[sample.target.values])
        self._group_hand = self._deal_lasting_groups()

    def folds(self, count: int, parts: int = 1) -> Panel:
        """Hold out each of `count` folds in turn, and train on each of `parts` of the rest."""
        panel = []
        for part in self._deal_beside_folds(count, parts):
            panel += self._splits([part == i for i in range(parts)], part < 0)
        return panel

    def overlapping_folds(self, count: int, parts: int, hands: int) -> Panel:
        """As `folds`, but each part trains on all the rest except one of its `hands`.

        Two such parts differ in 1 / (hands - 1) of their rows.
        """
        panel = []
        for hand in self._deal_beside_folds(count, hands):
            left_out = self._rng.choice(hands, parts, replace=False)
            panel += self._splits([(hand >= 0) & (hand != i) for i in left_out], hand < 0)
        return panel

    def halve(self, split: Split) -> Panel:
        """Test each half of a fold with the other half added to training. One unit has none."""
        units = self._sample.units[split.test]
        first = np.isin(units, self._rng.permutation(np.unique(units))[::2])
        if first.all():
            return []
        halves = split.test[first], split.test[~first]
        return [
            Split(self._apart(np.union1d(split.train, other), test), test, split.scored)
            for test, other in (halves, halves[::-1])
        ]

    def slices(self, count: int) -> Panel:
        """Train on each of `count` slices alone, and test on the next few."""
        count = min(count, len(self._strata))
        part = self._deal(np.arange(len(self._strata)), count)[self._units]
        ahead = (np.arange(count) - np.arange(count)[:, None]) % count
        tested = (ahead > 0) & (ahead <= _MOST_FITS_A_ROW)
        return [s for i in range(count) for s in self._splits([part == i], tested[i][part])]

    def forward(self, count: int) -> Panel:
        """Walk through the later half of the timeline, training on all that came before."""
        blocks = np.arange(self._sample.unit_count)
        steps = [s for s in np.array_split(blocks[len(blocks) // 2 :], count) if len(s)]
        units = self._sample.units
        return [s for step in steps for s in self._splits([units < step[0]], np.isin(units, step))]

    def _deal_beside_folds(self, count: int, hands: int) -> Iterator[IntArray]:
        """For each fold in turn, give its rows -1 and every other row a hand."""
        count = min(count, len(self._strata))
        fold = self._deal(np.arange(len(self._strata)), count)
        for held_out in range(count):
            yield self._deal(np.flatnonzero(fold != held_out), hands)[self._units]

    def _deal(self, units: IntArray, hands: int) -> IntArray:
        """Give each of `units` a random hand, and every other unit -1."""
        shuffled = self._rng.permutation(units)
        shuffled = shuffled[np.argsort(self._strata[shuffled], kind="stable")]
        hand = np.full(len(self._strata), -1)
        hand[shuffled] = np.arange(len(units)) % hands
        return hand

    def _deal_lasting_groups(self) -> IntArray | None:
        """Groups that last through time are tested a few at a time, or none is left to train on."""
        groups = self._sample.groups
        if groups is None or not self._sample.groups_last:
            return None
        return (self._rng.permutation(int(groups.max()) + 1) % _GROUP_HANDS)[groups]

    def _splits(self, trained: list[BoolArray], tested: BoolArray) -> Panel:
        tests = [np.flatnonzero(tested)]
        if self._group_hand is not None:
            tests = [np.flatnonzero(tested & (self._group_hand == i)) for i in range(_GROUP_HANDS)]
        return [
            Split(self._apart(np.flatnonzero(train), test), test)
            for test in tests
            for train in trained
            if len(test)
        ]

    def _apart(self, train: IntArray, test: IntArray) -> IntArray:
        groups, timeline = self._sample.groups, self._sample.timeline
        if timeline is None:
            return train
        if groups is not None:
            train = train[~np.isin(groups[train], groups[test])]
        return timeline.clear_of(train, test)


def require_training_rows(panel: Panel) -> Panel:
    if not all(len(split.train) for split in panel):
        raise InputError(
            "Keeping groups and times apart leaves a split with no training rows. "
            "Pass a smaller gap, or only one of time and groups."
        )
    return panel


def thin(panel: Panel, trained: BoolArray, tested: BoolArray) -> Panel:
    """Keep only the marked rows on each side."""
    splits = (
        replace(s, train=s.train[trained[s.train]], test=s.test[tested[s.test]]) for s in panel
    )
    return [split for split in splits if len(split.test)]
