"""Rows in several columns, grouped into small boxes so that far ones can be skipped together."""

from dataclasses import dataclass

import numpy as np

from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.numerics.local.solvers.sorting import ranges, sort_values


@dataclass(frozen=True)
class Tiles:
    """Tile k holds rows `order[starts[k]:starts[k + 1]]`. Arrays have one row a column of x."""

    order: IntArray
    starts: IntArray
    columns: FloatArray
    low: FloatArray
    high: FloatArray

    @classmethod
    def of(cls, columns: FloatArray, size: int) -> Tiles:
        """Cut the widest columns into slabs of equal counts, so that tiles follow the density."""
        rows = columns.shape[1]
        order, starts = np.arange(rows), np.array([0, rows])
        spread = columns.std(axis=1) + np.finfo(float).tiny
        axes = np.argsort(spread)[-4:].tolist() if rows > size else []
        for done, axis in enumerate(axes):
            slabs, rest = len(starts) - 1, np.log(spread[axes[done:]])
            cuts = round(np.exp(rest[0] + (np.log(rows / size / slabs) - rest.sum()) / len(rest)))
            if cuts > 1:
                values = columns[axis].take(order) - columns[axis].min()
                keys = values / (2 * values.max() or 1) + np.repeat(range(slabs), np.diff(starts))
                order = order[sort_values(keys)[0]]
                starts = np.arange(slabs * cuts + 1) * rows // (slabs * cuts)
        columns = np.ascontiguousarray(columns.take(order, axis=1))
        low, high = (f.reduceat(columns, starts[:-1], axis=1) for f in (np.minimum, np.maximum))
        return cls(order, starts, columns, low, high)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def rows(self, tile: int) -> IntArray:
        return self.order[self.starts[tile] : self.starts[tile + 1]]

    def near(self, at: FloatArray, radius: float) -> IntArray:
        """Every row within the radius of any of these points (one a row), and some others."""
        gaps = np.maximum(self.low - at.max(axis=0)[:, None], at.min(axis=0)[:, None] - self.high)
        close = np.flatnonzero(np.linalg.norm(np.maximum(gaps, 0), axis=0) <= radius)
        return self.order[ranges(self.starts[close], self.starts[close + 1])]
