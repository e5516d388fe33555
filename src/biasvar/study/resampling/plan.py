"""The fits that a decomposition takes, and what they cost."""

from dataclasses import dataclass, replace

import numpy as np

from biasvar.errors import InputError
from biasvar.study.data.sample import LARGE, column_names
from biasvar.study.resampling.setting import Setting
from biasvar.study.resampling.splits import Panel, Split, require_training_rows

_FEWEST_FOLDS = 4  # on the real scorecard, one more fold is worth more than the folds' halves
_LEAN_COST = 6.0  # those folds, thirds of the table and one size of slices
_REMEDIES_COST = 16.0  # four, on five folds
_MOST_GROWTH = 8.0
_LEAST_GROWTH = 3.0  # that tells the curve's shape
_USUAL_TWIN_ROWS = 20_000  # a larger twin fit is at most four times the table
_MOST_TWIN_ROWS = 120_000
_MOST_TWIN_CELLS = 4 * 10**7


@dataclass(frozen=True)
class Plan:
    """For each training size, largest first, its panels: one a round.

    The sizes are all rows, cross-validation's folds, disjoint parts, and slices. In the
    twin, the first three are fitted `twin_fits` times each, and each of `growths` times the rows
    once. Costs are rows fitted / the table's rows. Fits that replace failed ones are not counted.
    """

    sizes: list[list[Panel]]
    twin_fits: int
    growths: tuple[float, ...]
    budget: float

    @property
    def folds(self) -> list[Panel]:
        return self.sizes[1]

    def cost(self, *more: Panel) -> float:
        """The cost of the plan, with any more panels."""
        panels = [*(panel for size in self.sizes for panel in size), *more]
        real = sum(len(s.train) for panel in panels for s in panel)
        near = sum(np.mean([len(s.train) for s in size[0]]) for size in self.sizes[:3])
        return float(real + self.twin_fits * near) / len(panels[0][0].train) + sum(self.growths)

    def with_twin_rows(self, most: float) -> Plan:
        """Leave out the twin's fits that would take more than so many times the table's rows."""
        if most < 1:
            return replace(self, twin_fits=0, growths=())
        growth = min(most, max(self.growths, default=0))
        return replace(self, growths=(growth**0.5, growth) if growth >= _LEAST_GROWTH else ())


def plan_refits(setting: Setting, reserved: float = 0.0) -> Plan:
    """Small tables get more fits, since there the luck of a split matters and fits are cheap.

    To meet the budget, less what is `reserved`, extra rounds go first, then extra folds, the
    twin's larger sizes, the twin, one more fold, the folds' halves, and then the smallest sizes.
    """
    sample, budget = setting.sample, setting.fits_left - reserved
    rows, small = len(sample), len(sample) <= 500
    rounds, folds = (2, 10) if small else (1, 5)
    slices = [5, 10] if sample.unit_count >= 10 else [5]
    room = min(_MOST_TWIN_ROWS, _MOST_TWIN_CELLS / len(column_names(sample.X))) / rows
    twin_fits = 3 if rows <= LARGE else setting.loss.fits_compared
    room *= not sample.wordy  # mixed rows would repeat their parents' texts
    twin_fits *= room >= twin_fits
    growth = float(np.clip(_USUAL_TWIN_ROWS / rows, 4, min(_MOST_GROWTH, room))) * (room >= 4)
    halved = True
    while True:
        sizes = _deal(setting, rounds, folds, halved, slices)
        plan = Plan(sizes, rounds * twin_fits, (growth,), budget)
        if (plan := plan.with_twin_rows(np.inf)).cost() <= budget:
            return plan
        if rounds > 1:
            rounds -= 1
        elif folds > 5:
            folds -= 1
        elif growth:
            growth = growth - 1 if growth >= _LEAST_GROWTH + 1 else 0
        elif twin_fits:
            twin_fits = 0
        elif folds > _FEWEST_FOLDS:
            folds -= 1
        elif halved:
            halved = False
        elif slices:
            slices.pop()
        else:
            raise InputError(
                f"budget={setting.budget:g} is too few fits. "
                f"Allow {np.ceil(plan.cost() + setting.budget - budget - 1e-9):g}."
            )


def fits_for_remedies(fits_left: float) -> float:
    """Under a budget, remedies get half of what a lean plan leaves, or enough to try one."""
    spare, one = fits_left - _LEAN_COST, _FEWEST_FOLDS - 1
    return float(np.clip(spare / 2, one, _REMEDIES_COST)) if spare >= one else 0.0


def _deal(
    setting: Setting, rounds: int, folds: int, halved: bool, slices: list[int]
) -> list[list[Panel]]:
    """Unless the folds are `halved`, thirds of the table measure the variance, at a cost of 1."""
    splitter, everything = setting.splitter("splits"), np.arange(len(setting.sample))
    sizes, compared = [[[Split(everything, everything)]]], setting.loss.fits_compared
    for parts in (1, compared)[: 1 + halved]:
        sizes.append([require_training_rows(splitter.folds(folds, parts)) for _ in range(rounds)])
    if not halved:
        sizes.append([require_training_rows(splitter.slices(compared + 1))])
    sizes[1][0] = [replace(split, scored=True) for split in sizes[1][0]]
    return sizes + [[splitter.slices(count) for _ in range(rounds)] for count in slices]
