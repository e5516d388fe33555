"""The training rows, sorted, with the rows of equal x merged into one point."""

from dataclasses import dataclass, replace

import numpy as np

from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.numerics.local.solvers.sorting import scattered, sort_values


@dataclass(frozen=True)
class Points:
    """Distinct x in sorted order, each with its rows' total weight and mean y.

    `scatter` is the weighted sum of squares about that mean, and `spare` its degrees of freedom.
    Weights are in units of `unit`, the weight of an average row.
    """

    x: FloatArray
    y: FloatArray
    weight: FloatArray
    scatter: FloatArray
    spare: FloatArray
    unit: float = 1.0

    def __len__(self) -> int:
        return len(self.y)

    def take(self, chosen: IntArray) -> Points:
        names = "x", "y", "weight", "scatter", "spare"
        return replace(self, **{name: getattr(self, name)[chosen] for name in names})

    def own_shares(self, leverage: FloatArray) -> FloatArray:
        """Each point's share in its own fit: all of it, where the leverage is infinite or lost."""
        return np.minimum(self.weight * np.fmin(leverage, 1e200), 1.0)

    def standardized(self) -> Points:
        """With y of mean 0 and of spread 1, so that a search can compare it with fixed limits."""
        spread = float(np.ptp(self.y)) or 1.0
        scatter = self.scatter / spread**2 if self.spare.any() else self.scatter
        return replace(self, y=(self.y - self.y.mean()) / spread, scatter=scatter)


@dataclass(frozen=True)
class SortedRows:
    """The user's rows in sorted order. `starts` marks each run of equal x, if any x repeats."""

    order: IntArray
    x: FloatArray
    starts: IntArray | None

    @classmethod
    def of(cls, x: FloatArray) -> SortedRows:
        order, first = sort_values(x[:, 0])
        changes = first[1:] != first[:-1]
        if x.shape[1] == 1:
            x = first[:, None]
        elif changes.all():
            x = x.take(order, axis=0)
        else:
            order = np.lexsort(x.T[::-1])
            x = x.take(order, axis=0)
            changes = (x[1:] != x[:-1]).any(axis=1)
        return cls(order, x, None if changes.all() else np.flatnonzero(np.append(True, changes)))

    def merged(self, y: FloatArray, weight: FloatArray | None) -> Points:
        """Merge a y and weights that are in sorted order already."""
        unit = 1.0 if weight is None else float(weight.mean())
        weight = np.ones(len(y)) if weight is None else weight / unit
        if self.starts is None:
            nothing = np.broadcast_to(0.0, len(y))
            return Points(self.x, y, weight, nothing, nothing, unit)
        total = self.summed(weight)
        excess = y - self.repeated(y[self.starts])  # exactly 0 for copies
        shift = self.summed(weight * excess) / np.where(total > 0, total, 1)
        scatter = self.summed(weight * (excess - self.repeated(shift)) ** 2)
        spare = np.diff(self.starts, append=len(y)) - 1.0
        if not excess.any():  # copies say nothing about noise: they are a weight by another name
            copies = float(total.mean())
            total, spare, unit = total / copies, 0 * spare, unit * copies
        return Points(self.x[self.starts], y[self.starts] + shift, total, scatter, spare, unit)

    def summed(self, values: FloatArray) -> FloatArray:
        """From one value a sorted row to their total at each point."""
        return values if self.starts is None else np.add.reduceat(values, self.starts)

    def repeated(self, values: FloatArray) -> FloatArray:
        """From one value a point to one a sorted row."""
        if self.starts is None:
            return values
        return np.repeat(values, np.diff(self.starts, append=len(self.x)), axis=0)

    def restored(self, values: FloatArray) -> FloatArray:
        """From sorted rows to the user's order."""
        return scattered(values, self.order)

    def unsorted(self, values: FloatArray) -> FloatArray:
        return self.restored(self.repeated(values))

    @property
    def distinct(self) -> FloatArray:
        return self.x if self.starts is None else self.x[self.starts]
