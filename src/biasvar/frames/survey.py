"""A first pass over a Dask table: its size, its labels, and a few rows that show all of them."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd  # type: ignore[import-untyped]

from biasvar.frames.columns import spell
from biasvar.frames.partitions import Part, Partitions

MOST_LABELS = 2000


@dataclass(frozen=True)
class Watch:
    """What to look at besides the text columns, and how many ordinary rows to keep."""

    classes: bool = False
    numbers: bool = False
    rows: int = 64

    def columns(self, part: Part) -> dict[int, Any]:
        frame = pd.DataFrame(part.X, copy=False)
        kinds = enumerate(dtype.kind for dtype in frame.dtypes)
        return {j: frame.iloc[:, j] for j, kind in kinds if self.numbers or kind not in "biufmM"}

    def thin(self, part: Part) -> Part:
        """Keep even rows, and the first with each value; of many numbers, the least and most."""
        kept = [np.linspace(0, len(part) - 1, min(self.rows, len(part))).astype(np.intp)]
        for column in [*self.columns(part).values(), *[pd.Series(part.y)] * self.classes]:
            kept.append(np.flatnonzero(column.isna())[:1])
            if column.dtype.kind in "iufmM" and _has_many(column):
                kept.append(np.array([column.argmin(), column.argmax()]))
            else:
                kept.append(np.flatnonzero(~column.duplicated())[: MOST_LABELS + 1])
        return part.take(np.unique(np.concatenate(kept)))


@dataclass(frozen=True)
class Survey:
    """`totals` has, by a watched column's place, each label's weight; None if they are too many."""

    counts: dict[int, int]
    telling: Part
    totals: dict[int, Counter[str] | None]

    @staticmethod
    def of(partitions: Partitions, watch: Watch) -> Survey:
        found: Survey = partitions.sum(partial(_survey, watch), partial(_merge, watch))
        return found


def _has_many(column: Any) -> bool:
    return bool(column.iloc[: 2 * MOST_LABELS].nunique() > MOST_LABELS)


def _survey(watch: Watch, part: Part) -> Survey:
    weights = pd.Series(np.ones(len(part)) if part.weights is None else part.weights)

    def totals(column: Any) -> Counter[str] | None:
        if _has_many(column):
            return None
        sums = weights.groupby(column.array, observed=True, sort=False).sum()
        return _few(Counter({spell(label): total for label, total in sums.items()}))

    found = {j: totals(column) for j, column in watch.columns(part).items()}
    return Survey({part.partition: len(part)}, watch.thin(part), found)


def _merge(watch: Watch, a: Survey, b: Survey) -> Survey:
    pairs = {j: (a.totals.get(j), b.totals.get(j)) for j in a.totals | b.totals}
    totals = {j: None if p is None or q is None else _few(p + q) for j, (p, q) in pairs.items()}
    return Survey(a.counts | b.counts, watch.thin(a.telling + b.telling), totals)


def _few(totals: Counter[str]) -> Counter[str] | None:
    return totals if len(totals) <= MOST_LABELS else None
