"""How the inputs of new rows differ from those of old ones."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc

from biasvar.frames.columns import Column
from biasvar.frames.features import make_features
from biasvar.numerics.arrays import BoolArray, FloatArray, IntArray
from biasvar.study.data.sample import Sample
from biasvar.study.data.target import Target
from biasvar.study.inference.bins import SURE, bin_means, chance_of_spread, cut
from biasvar.study.losses.brier import Brier
from biasvar.study.noise.blend import refit_references
from biasvar.study.resampling.setting import Setting
from biasvar.study.resampling.splits import thin

_MOST_TRAINED = 3000  # of each side
_BINS = 8
_NOTICEABLE = 0.1
_MOST_NAMED = 5


@dataclass(frozen=True)
class Moved:
    """`distance` is the share of rows that would have to change range for the two to match."""

    column: str
    distance: float
    outside: float


@dataclass(frozen=True)
class Eras:
    """Old and new rows in one table. No unit holds rows of both.

    Inputs are independent between `units`, and errors between `error_units`, which may be shorter.
    """

    names: list[str]
    columns: list[Column]
    new: BoolArray
    units: IntArray
    error_units: IntArray
    weights: FloatArray | None

    def chance_of_new(self, setting: Setting) -> FloatArray:
        """Cross-fit the chance that a row with its inputs is new, were the sides equally many."""
        era, rng = self.new.astype(np.intp), setting.rng("eras")
        features = make_features(self.columns, self.names)
        sample = Sample(features.matrix, Target("era", era, era, (0, 1)), self.units)
        setting = replace(setting, sample=sample, loss=Brier())
        counts = np.bincount(era)
        trained = rng.random(len(era)) < (3 * _MOST_TRAINED / counts)[era]
        panel = thin(setting.splitter("eras").slices(3), trained, np.ones(len(era), dtype=bool))
        fits = refit_references(setting, features, [panel], "Shift")[0][1][..., 1].mean(axis=0)
        share = self.new[trained].mean()
        # The learners that predict best, of which a constant is one, are averaged.
        fits = np.column_stack([fits, np.full(len(era), share)])
        odds = fits / (1 - fits) * (1 - share) / share
        chances = odds / (1 + odds)
        errors = (1 / counts[era]) @ (chances - era[:, None]) ** 2
        best: FloatArray = chances[:, np.argsort(errors)[:2]].mean(axis=1)
        return best

    def moved(self) -> tuple[tuple[Moved, ...], float]:
        """Name the columns that moved, and give the share of new rows outside the old range."""
        found, outside = [], np.zeros(int(self.new.sum()), dtype=bool)
        for name, column in zip(self.names, self.columns, strict=True):
            beyond = _outside(column.values[~self.new], column.values[self.new], column.kind)
            outside |= beyond
            distance, chance = self._contrast(cut(column, _BINS))
            sure = chance < SURE / len(self.names)
            if distance > _NOTICEABLE and (sure or (distance > 0.7 and beyond.mean() > 0.5)):
                found.append(Moved(name, float(distance), float(beyond.mean())))
        found.sort(key=lambda moved: -moved.distance)
        return tuple(found[:_MOST_NAMED]), float(outside.mean())

    def _contrast(self, bins: IntArray) -> tuple[float, float]:
        """Return the distance between the sides' shares of the bins, and its chance if none moved.

        The old rows alone say how far dependence inflates chance, since the new may be drifting.
        """
        ones, side = np.ones(len(bins)), self.new.astype(np.intp)
        sizes, whole = np.bincount(side), np.bincount(bins) / len(bins)
        measured = [
            bin_means(ones * (bins == i), side, 2, self.units, ones) for i in range(len(whole))
        ]
        (old, new), (doubts, _) = np.transpose(measured, (1, 2, 0))
        inflation = np.max(
            doubts * sizes[0] / (old * (1 - old) + 1e-9), initial=1, where=old > 0.05
        )
        squares = np.sum((new - old) ** 2 / whole) / np.sum(1 / sizes) / inflation
        return float(np.abs(new - old).sum() / 2), float(chdtrc(max(len(whole) - 1, 1), squares))

    def changed(self, residual: FloatArray, weights: FloatArray) -> tuple[str, ...]:
        """Name the columns along which the residuals of new rows depart from those of old ones."""
        found = []
        for name, column in zip(self.names, self.columns, strict=True):
            bins = cut(column, _BINS // 2)
            count = int(bins.max()) + 1
            means, doubts = bin_means(
                residual, bins + count * self.new, 2 * count, self.error_units, weights
            )
            change, doubt = means[count:] - means[:count], doubts[count:] + doubts[:count]
            if chance_of_spread(change, doubt) < SURE / len(self.names):
                found.append((-np.var(change[np.isfinite(doubt)]), name))
        return tuple(name for _, name in sorted(found)[:_MOST_NAMED])


def _outside(old: FloatArray, new: FloatArray, kind: str) -> BoolArray:
    seen = old[np.isfinite(old)]
    if kind == "label" or not len(seen):
        return np.isfinite(new) & ~np.isin(new, seen)
    return (new < float(seen.min())) | (new > float(seen.max()))
