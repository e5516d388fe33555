"""The natural cubic spline basis."""

from typing import Any

import numpy as np
from scipy.interpolate import CubicSpline, PPoly

from biasvar.models.basis import Basis
from biasvar.models.encoding import Encoder, Use
from biasvar.models.inputs import check_size, check_whole
from biasvar.models.table import Table
from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.rows import Matrix, Rows, map_rows

_MOST_DF = 1000


class Spline(Basis):
    """A natural cubic spline with `df` degrees of freedom in each numeric column; no interactions.

    The df + 1 knots lie at even quantiles of a column's distinct values, and the curve is straight
    beyond the outer ones. A coefficient is the curve at a knot, less the curve at the first knot.
    A column with few distinct values gets fewer knots, and one with two is left as it is.
    """

    def __init__(self, df: int = 5) -> None:
        self.df = df

    def prepare(self, table: Table, y: Any, weights: FloatArray | None, use: Use) -> Rows:
        df = check_whole(self.df, "df", 1, _MOST_DF)
        self.encoder_ = Encoder()
        matrix = self.encoder_.fit(table, use, weights)
        table.require_finite_matrix(matrix, self.encoder_.terms)
        knots = [_knots(x, df) for x in np.asarray(matrix[:], dtype=np.float64).T]
        self.terms_ = []
        for name, at in zip(self.encoder_.terms, knots, strict=True):
            self.terms_ += [f"s({name})[{k}]" for k in range(1, len(at))] if len(at) > 2 else [name]
        self.knots_ = dict(zip(self.encoder_.terms, knots, strict=True))
        self.curves_ = [_cardinal_curves(at) if len(at) > 2 else None for at in knots]
        return Rows(self._values(matrix), y, weights)

    def expand(self, table: Table) -> Matrix:
        matrix = self.encoder_.transform(table)
        table.require_finite_matrix(matrix, self.encoder_.terms)
        return self._values(matrix)

    def _values(self, matrix: Matrix) -> FloatArray:
        def block(X: FloatArray) -> FloatArray:
            pairs = zip(self.curves_, X.T, strict=True)
            return np.column_stack([x if curves is None else curves(x) for curves, x in pairs])

        remedy = "Lower df, or use fewer columns."
        check_size(matrix.shape[0], len(self.terms_), f"Spline(df={self.df})", remedy)
        return map_rows(block, matrix)


def _knots(x: FloatArray, df: int) -> FloatArray:
    distinct = np.unique(x)
    apart = np.diff(distinct) > 1e-15 * np.abs(distinct[1:])  # by more than rounding
    distinct = distinct[np.append(True, apart)]
    places = np.linspace(0, len(distinct) - 1, min(df + 1, len(distinct)))
    knots: FloatArray = np.interp(places, np.arange(len(distinct)), distinct)
    return knots


def _cardinal_curves(knots: FloatArray) -> Any:
    """Return the splines that are 1 at one knot and 0 at the others, but for the first."""
    inside = CubicSpline(knots, np.eye(len(knots))[:, 1:], bc_type="natural")
    reach = knots[-1] - knots[0]
    starts, slopes = np.array([knots[0] - reach, knots[-1]]), inside(knots[[0, -1]], 1)
    lines = np.zeros((4, 2, len(knots) - 1))
    lines[2], lines[3] = slopes, inside(knots[[0, -1]])
    lines[3, 0] -= (knots[0] - starts[0]) * slopes[0]
    pieces = np.concatenate([lines[:, :1], inside.c, lines[:, 1:]], axis=1)
    return PPoly(pieces, np.concatenate([starts[:1], knots, [knots[-1] + reach]]))
