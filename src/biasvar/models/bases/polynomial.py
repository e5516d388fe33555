"""The polynomial basis."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from biasvar.checks import check_size, check_whole
from biasvar.errors import InputError
from biasvar.frames.encoding import Encoder, Use
from biasvar.frames.table import Table
from biasvar.models.bases.basis import Basis
from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.bases.polynomials import Form, Polynomials, count_terms
from biasvar.numerics.linear.least_squares import CHEAP_TO_REFINE
from biasvar.numerics.sums.matrices import Matrix, dense
from biasvar.numerics.sums.rows import Rows

_HIGHEST_DEGREE = 100
_MOST_TERMS = 200_000
_REMEDY = "Lower the degree, use fewer columns, or use Spline, which has no interactions."


class Polynomial(Basis):
    """Every product of the columns up to a total degree, without the constant.

    `transform` returns products of polynomials that are orthogonal on the training values, so a
    high degree stays well conditioned. A model that has this as its `basis` reports `coef_` for
    the plain powers: x, x², x³ and so on.
    """

    __module__ = "biasvar"

    def __init__(self, degree: int = 2) -> None:
        self.degree = degree

    def prepare(self, table: Table, y: Any, weights: FloatArray | None, use: Use) -> Rows:
        degree = check_whole(self.degree, "degree", 0, _HIGHEST_DEGREE)
        self.encoder_, matrix = Encoder.fit(table, use, weights)
        types = self.encoder_.types
        groups = tuple(j if types[j].labels else -1 for j in self.encoder_.owners)
        count, what = count_terms(groups, degree), f"Degree {degree} in {len(groups):,} columns"
        check_size(table.count, count, what, _REMEDY)
        if count > _MOST_TERMS:
            raise InputError(
                f"{what} gives {count:,} terms; the limit is {_MOST_TERMS:,}. {_REMEDY}"
            )
        table.require_finite_matrix(matrix, self.encoder_.terms)
        X = dense(matrix)
        self.polynomials_ = Polynomials.fit(X, groups, degree, _form(use))
        self.terms_ = self._names("{name}", "{name}^{power}")
        values = self.polynomials_.values(X, 2 if len(X) * count <= CHEAP_TO_REFINE else 1)
        return Rows(values[0], y, weights, *values[1:])

    def expand(self, table: Table) -> Matrix:
        matrix = self.encoder_.transform(table)
        table.require_finite_matrix(matrix, self.encoder_.terms)
        check_size(table.count, len(self.terms_), "The basis", "Pass fewer rows at a time.")
        values: FloatArray = self.polynomials_.values(matrix)[0]
        return values

    def to_user_units(self, coef: FloatArray) -> None:
        self.polynomials_.to_powers(coef)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        self._require_fitted()
        return np.array(self._names("P1({name})", "P{power}({name})"), dtype=object)

    def _names(self, first: str, higher: str) -> list[str]:
        names = self.encoder_.terms
        return [
            "*".join((higher if k > 1 else first).format(name=names[j], power=k) for j, k in term)
            for term in self.polynomials_.terms.terms
        ]


def _form(use: Use) -> Form:
    # Only plain powers span the right functions without a constant. A penalty shrinks
    # orthogonal polynomials all alike, and so would not smooth.
    if not (use.intercept and use.standardize):
        return "raw"
    return "centred" if use.penalised else "orthogonal"
