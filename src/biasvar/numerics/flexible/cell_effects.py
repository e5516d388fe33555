"""Random effects for cells of a few columns, such as one day, or one school in one grade.

A cell of three rows is too small for a curve or a tree to find. But if cells matter, the residuals
within them are correlated, and all cells together give the evidence for that.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from biasvar.numerics.arrays import FloatArray, IntArray

_MOST_PAIRED = 12  # columns
_MOST_CROSSED = 4  # cuts in one effect, so that a cell's number fits in 64 bits
_MOST_EFFECTS = 8
_SEARCHED_ROWS = 2000
_RANGES = 10


@dataclass(frozen=True)
class _Cut:
    """A column's own values if `exact`, and else the ranges between `edges`."""

    column: int
    edges: FloatArray
    exact: bool

    def codes(self, X: FloatArray) -> IntArray:
        values = X[:, self.column]
        return _places(self.edges, values) if self.exact else np.searchsorted(self.edges, values)


_Crossing = tuple[_Cut, ...]


def _places(known: FloatArray | IntArray, values: FloatArray | IntArray) -> IntArray:
    """Return each value's place among the sorted known ones. Any other comes after them all."""
    places = np.searchsorted(known, values)
    return np.where(known[np.minimum(places, len(known) - 1)] == values, places, len(known))


def _cells(crossing: _Crossing, X: FloatArray) -> IntArray:
    cells = np.zeros(len(X), dtype=np.intp)
    for cut in crossing:
        cells = cells * (len(cut.edges) + 1) + cut.codes(X)
    return cells


def _cuts(X: FloatArray, column: int, is_label: bool) -> list[_Cut]:
    values = np.unique(X[:, column])
    cuts = [_Cut(column, values, True)] if 1 < len(values) < 0.9 * len(X) else []
    if not is_label and len(values) > 4 * _RANGES:
        cuts.append(_Cut(column, np.quantile(X[:, column], np.arange(1, _RANGES) / _RANGES), False))
    return cuts


def _correlation_z(cells: IntArray, residual: FloatArray, squares: FloatArray) -> float:
    """The sum of products of residuals that share a cell, over its standard error by chance."""
    sums, square_sums = np.bincount(cells, residual), np.bincount(cells, squares)
    by_chance = 2 * (square_sums @ square_sums - squares @ squares)
    return float(
        (sums @ sums - squares.sum()) / np.sqrt(np.maximum(by_chance, 1e-9 * squares.sum() ** 2))
    )


class CellEffects:
    """Fit residuals Y on X, whose columns from `first_label` on are labels.

    `columns` are those to search, the likeliest first. Rows must come in random order.
    """

    def __init__(self, X: FloatArray, Y: FloatArray, columns: IntArray, first_label: int) -> None:
        self._width, Y = Y.shape[1], Y.copy()
        self._effects: list[tuple[_Crossing, IntArray, FloatArray]] = []
        some = X[:_SEARCHED_ROWS]
        cuts = [cut for j in columns for cut in _cuts(X, j, j >= first_label)]
        codes = {id(cut): cut.codes(some) for cut in cuts}
        paired = [cut for cut in cuts if cut.column in columns[:_MOST_PAIRED]]

        def crossed(crossing: _Crossing, cells: IntArray, cut: _Cut) -> tuple[_Crossing, IntArray]:
            finer = cells * (len(cut.edges) + 1) + codes[id(cut)]
            sparse = finer.max() > len(some)
            return (*crossing, cut), np.unique(finer, return_inverse=True)[1] if sparse else finer

        tried: list[tuple[_Crossing, IntArray]] = [((cut,), codes[id(cut)]) for cut in cuts]
        tried += [crossed((a,), codes[id(a)], b) for a, b in combinations(paired, 2)]
        while tried and len(self._effects) < _MOST_EFFECTS:
            residual = Y[:_SEARCHED_ROWS, np.argmax(Y.var(axis=0))]
            if (spread := residual.std()) < 1e-9:
                break
            residual = np.clip(residual / spread, -3, 3)  # or one pair of outliers would decide
            residual -= residual.mean()
            scores = [_correlation_z(cells, residual, residual**2) for _, cells in tried]
            if max(scores) < np.sqrt(2 * np.log(10 * len(tried))):  # the most that chance gives
                break
            crossing, cells = tried.pop(int(np.argmax(scores)))
            Y -= self._add(crossing, X, Y)
            if len(crossing) < _MOST_CROSSED:
                tried += [crossed(crossing, cells, cut) for cut in paired]

    def _add(self, crossing: _Crossing, X: FloatArray, Y: FloatArray) -> FloatArray:
        """Shrink each cell's mean by the variance between cells, and return the rows' effects."""
        known, cells, sizes = np.unique(_cells(crossing, X), False, True, True)
        sums = np.column_stack([np.bincount(cells, y) for y in Y.T])
        total = np.sum(Y**2) / len(Y)
        between = (np.sum(sums**2) - np.sum(Y**2)) / (sizes @ sizes - len(Y))
        share = np.clip(between / total, 1e-6, 0.9)
        effects: FloatArray = sums / (sizes + (1 - share) / share)[:, None]
        self._effects.append((crossing, known, np.vstack([effects, np.zeros(self._width)])))
        return effects[cells]

    def predict(self, X: FloatArray) -> FloatArray:
        parts = (
            effects[_places(known, _cells(crossing, X))]
            for crossing, known, effects in self._effects
        )
        return sum(parts, np.zeros((len(X), self._width)))
