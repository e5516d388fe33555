"""New inputs like a table's own: each row is a mixture of two neighbouring rows."""

from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
from scipy.spatial import KDTree

from biasvar.frames.columns import Column
from biasvar.frames.features import Features
from biasvar.frames.table import read_columns
from biasvar.numerics.arrays import FloatArray, IntArray

_NEIGHBOURS = 7
_BLOCK_ROWS = 1024  # neighbours are sought within compact blocks, so the cost grows with the rows
_BALANCING_STEPS = 20


@dataclass(frozen=True)
class Mixed:
    """`X` is of the table's own type, and `features` are its encoding. `parents` are 2 × rows."""

    X: Any
    features: FloatArray
    parents: IntArray


class Mixer:
    def __init__(self, X: Any, features: Features, weights: FloatArray | None = None) -> None:
        self._X, self._features = X, features
        self._pairs = _neighbours(features)
        self._named = [_named_rows(column) for column in read_columns(X)]
        # Some rows are everyone's neighbour. Sinkhorn's scaling gives each row its own weight's
        # chance, so that every column keeps its distribution.
        chances = np.ones(self._pairs.shape[1])
        for _ in range(_BALANCING_STEPS):
            excess = np.bincount(self._pairs[0], chances) / (1 if weights is None else weights)
            chances /= np.sqrt(excess[self._pairs].prod(axis=0))
        self._chances = chances / chances.sum()

    def draw(self, count: int, rng: np.random.Generator, tested: bool = False) -> Mixed:
        """Take each continuous number from between the parents', and any other cell from either."""
        parents = self._pairs[:, rng.choice(len(self._chances), count, p=self._chances)]
        X, encoded = self._X, self._features.matrix
        frame = None if isinstance(X, np.ndarray) else nw.from_native(X, eager_only=True)
        columns: Any = X.reshape(len(X), -1).T if frame is None else frame.iter_columns()
        features, mixed = np.empty((count, encoded.shape[1]), order="F"), []
        for j, cells in enumerate(columns):
            near, far = np.where(rng.random(count) < 0.5, parents, parents[::-1])
            # A parent's identifier would give its residual away, and no tested row's is ever known.
            if len(named := self._named[j]):
                others = rng.choice(named[int(tested) :: 2], count)
                near = np.where(np.isin(near, named), others, near)
            new, step = cells[near], np.zeros(count)
            if (values := _continuous(cells)) is not None:
                gap = np.nan_to_num(values[far] - values[near], posinf=0, neginf=0)
                step = rng.random(count) / 2 * (gap != 0)
                new = _moved(new, step * gap)
            for k in np.flatnonzero(self._features.sources == j):
                features[:, k] = encoded[near, k] + step * (encoded[far, k] - encoded[near, k])
            mixed.append(new)
        if frame is None:
            return Mixed(np.column_stack(mixed).reshape(count, *X.shape[1:]), features, parents)
        renumbered = [nw.maybe_reset_index(series).to_frame() for series in mixed]
        return Mixed(nw.concat(renumbered, how="horizontal").to_native(), features, parents)


def _named_rows(column: Column) -> IntArray:
    """If most rows have a label of their own, return those rows."""
    if column.kind == "label":
        alone = np.flatnonzero(np.bincount(column.codes)[column.codes] == 1)
        if len(alone) > len(column.values) / 2:
            return alone
    return np.empty(0, dtype=np.intp)


def _continuous(cells: Any) -> FloatArray | None:
    """Return the values of a measurement. Whole numbers may be codes, with nothing between them."""
    is_array = isinstance(cells, np.ndarray)
    if not is_array:
        fractions = cells.dtype.is_float()
    else:
        fractions = cells.dtype.kind == "f" or set(map(type, cells)) <= {float, np.float64}
    if not fractions:
        return None
    values = np.asarray(cells if is_array else cells.to_numpy(), dtype=np.float64)
    distinct = np.unique(values[np.isfinite(values)])
    return values if len(distinct) ** 2 > len(values) and np.any(distinct % 1) else None


def _moved(cells: Any, by: FloatArray) -> Any:
    if isinstance(cells, np.ndarray):
        return (cells + by).astype(cells.dtype)
    native = cells.to_native()
    moved = native + nw.new_series("", by, backend=cells.implementation).to_numpy()
    return nw.from_native(moved, series_only=True).alias(cells.name).cast(cells.dtype)


def _neighbours(features: Features) -> IntArray:
    """Return each row with each of its nearest, both ways round: 2 × pairs."""
    first_label = features.matrix.shape[1] - features.label_columns
    numbers, labels = np.hsplit(features.matrix, [first_label])
    order, pairs = np.arange(len(numbers)), []
    if len(order) > _BLOCK_ROWS:
        order = KDTree(numbers, _BLOCK_ROWS // 8).indices
    for rows in np.array_split(order, -(-len(order) // _BLOCK_ROWS)):
        squares = np.sum(numbers[rows] ** 2, axis=1)
        distances = squares + squares[:, None] - 2 * numbers[rows] @ numbers[rows].T
        for codes in labels[rows].T:  # as far apart as their indicators would be
            distances += 2.0 * (codes != codes[:, None])
        np.fill_diagonal(distances, np.inf)
        nearest = np.sort(np.argpartition(distances.round(9), _NEIGHBOURS)[:, :_NEIGHBOURS])
        pairs.append([np.repeat(rows, _NEIGHBOURS), rows[nearest].ravel()])
    one_way = np.hstack(pairs)
    return np.hstack([one_way, one_way[::-1]])
