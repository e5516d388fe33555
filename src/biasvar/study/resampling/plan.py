"""The fits that a decomposition takes, and what they cost."""

from dataclasses import dataclass

import numpy as np

from biasvar.errors import InputError
from biasvar.study.data.sample import LARGE
from biasvar.study.resampling.setting import Setting
from biasvar.study.resampling.splits import Panel, Split, require_training_rows

_FEWEST_FOLDS = 3  # with two, a third of a fold's training rows is less than the largest slice


@dataclass(frozen=True)
class Plan:
    """For each training size, largest first, its panels: one a round.

    The sizes are all rows, cross-validation's folds, disjoint parts of those, and slices. Costs are
    rows fitted / the table's rows. Fits that replace failed ones are outside the budget.
    """

    sizes: list[list[Panel]]
    budget: float

    @property
    def folds(self) -> list[Panel]:
        return self.sizes[1]

    def cost(self, *more: Panel) -> float:
        """The cost of the plan, with any more panels."""
        panels = [*(panel for size in self.sizes for panel in size), *more]
        return sum(len(s.train) for panel in panels for s in panel) / len(panels[0][0].train)


def plan_refits(setting: Setting, budget: float = np.inf) -> Plan:
    """Small tables get more rounds, since there the luck of a split matters and fits are cheap.

    To meet a budget, extra rounds go first, then folds, and then the smallest sizes.
    """
    rows = len(setting.sample)
    rounds, folds = 3 if rows <= 500 else 2 if rows <= 2500 else 1, 10 if rows <= LARGE else 5
    slices = [5, 10] if setting.sample.unit_count >= 10 else [5]
    while (plan := Plan(_deal(setting, rounds, folds, slices), budget)).cost() > budget:
        if rounds > 1:
            rounds -= 1
        elif folds > _FEWEST_FOLDS:
            folds -= 1
        elif slices:
            slices.pop()
        else:
            raise InputError(f"{budget:g} fits are too few. Allow {np.ceil(plan.cost()):g}.")
    return plan


def _deal(setting: Setting, rounds: int, folds: int, slices: list[int]) -> list[list[Panel]]:
    splitter, everything = setting.splitter("splits"), np.arange(len(setting.sample))
    sizes = [[[Split(everything, everything)]]]
    for parts in (1, setting.loss.fits_compared):
        sizes.append([require_training_rows(splitter.folds(folds, parts)) for _ in range(rounds)])
    return sizes + [[splitter.slices(count) for _ in range(rounds)] for count in slices]
