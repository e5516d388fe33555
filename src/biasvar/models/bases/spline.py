"""The natural cubic spline basis."""

from typing import Any

import numpy as np

from biasvar.checks import check_size, check_whole
from biasvar.frames.encoding import Encoder, Use
from biasvar.frames.table import Table
from biasvar.models.bases.basis import Basis
from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.numerics.bases.splines import Cardinals, even_knots
from biasvar.numerics.sums.matrices import Coded, Matrix, dense
from biasvar.numerics.sums.rows import Rows, map_rows

_MOST_DF = 1000
_INDICATOR = np.array([0.0, 1.0])


class Spline(Basis):
    """A natural cubic spline with `df` degrees of freedom in each numeric column; no interactions.

    The df + 1 knots lie at even quantiles of a column's distinct values, and the curve is straight
    beyond the outer ones. A coefficient is the curve at a knot, less the curve at the first knot.
    A column with few distinct values gets fewer knots, and one with two is left as it is.
    """

    __module__ = "biasvar"

    def __init__(self, df: int = 5) -> None:
        self.df = df

    def prepare(self, table: Table, y: Any, weights: FloatArray | None, use: Use) -> Rows:
        df = check_whole(self.df, "df", 1, _MOST_DF)
        self.encoder_, matrix = Encoder.fit(table, use, weights)
        table.require_finite_matrix(matrix, self.encoder_.terms)
        # Coded indicators have two values each, and so stay as they are.
        numbers, places = _numbers(matrix)
        knots = [_INDICATOR] * matrix.shape[1]
        for j, x in zip(places, dense(numbers).T, strict=True):
            knots[j] = even_knots(x, df + 1)
        self.terms_ = []
        for name, at in zip(self.encoder_.terms, knots, strict=True):
            self.terms_ += [f"s({name})[{k}]" for k in range(1, len(at))] if len(at) > 2 else [name]
        self.knots_ = dict(zip(self.encoder_.terms, knots, strict=True))
        self.curves_ = [Cardinals.at(at) if len(at) > 2 else None for at in knots]
        return Rows(self._values(matrix), y, weights)

    def expand(self, table: Table) -> Matrix:
        matrix = self.encoder_.transform(table)
        table.require_finite_matrix(matrix, self.encoder_.terms)
        return self._values(matrix)

    def _values(self, matrix: Matrix) -> Matrix:
        numbers, places = _numbers(matrix)

        def block(X: FloatArray) -> FloatArray:
            pairs = zip((self.curves_[j] for j in places), X.T, strict=True)
            return np.vstack([x if curves is None else curves(x).T for curves, x in pairs]).T

        remedy = "Lower df, or use fewer columns."
        check_size(matrix.shape[0], len(self.terms_), f"Spline(df={self.df})", remedy)
        if not isinstance(matrix, Coded):
            return map_rows(block, numbers)
        widths = [1 if curves is None else len(curves.knots) - 1 for curves in self.curves_]
        return matrix.with_numbers(map_rows(block, numbers), widths) if len(places) else matrix


def _numbers(matrix: Matrix) -> tuple[Matrix, IntArray]:
    if isinstance(matrix, Coded):
        return matrix.numbers, matrix.places
    return matrix, np.arange(matrix.shape[1])
