"""Polynomials in several columns: a well-conditioned basis, and the way back to plain powers.

Each column has polynomials P1, P2, … from a three-term recurrence, and a term is a product of
them. The recurrence runs in doubled precision, since it amplifies rounding at outlying values.
"""

import math
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np

from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.numerics.linear import doubled
from biasvar.numerics.runtime.threads import map_threads
from biasvar.numerics.sums.matrices import Matrix

Form = Literal["orthogonal", "centred", "raw"]
Monomial = tuple[tuple[int, int], ...]  # (column, power) pairs

_ENDS, _MIDDLE = 64, 384  # the distinct values that shape a long column's polynomials
_BLOCK_CELLS = 2**15


@dataclass(frozen=True)
class Monomials:
    """The terms up to a total degree, with the steps that build them and that expand them."""

    terms: list[Monomial]
    recipe: IntArray
    expansion: IntArray


def count_terms(groups: tuple[int, ...], degree: int) -> int:
    """Count without listing. A column's group is −1, or the label that it is an indicator of."""
    sizes = Counter(groups)
    numbers = sizes.pop(-1, 0)
    ways = [1] + [0] * degree  # of choosing indicators of so many different labels
    for size in sizes.values():
        ways = [1] + [ways[k] + size * ways[k - 1] for k in range(1, degree + 1)]
    return sum(way * math.comb(numbers + degree - k, numbers) for k, way in enumerate(ways)) - 1


@lru_cache(maxsize=32)
def list_terms(groups: tuple[int, ...], degree: int) -> Monomials:
    def extends(term: tuple[int, ...], column: int) -> bool:
        # Two indicators of one label multiply to zero, or to the indicator itself.
        return groups[column] < 0 or not term or groups[term[-1]] != groups[column]

    terms: list[Monomial] = []
    layer: list[tuple[int, ...]] = [()]
    for _ in range(degree):
        layer = [
            (*term, column)
            for term in layer
            for column in range(term[-1] if term else 0, len(groups))
            if extends(term, column)
        ]
        terms += [tuple(Counter(term).items()) for term in layer]
    index = {term: t for t, term in enumerate([(), *terms])}
    recipe = [(index[term[:-1]] - 1, term[-1][0] * degree + term[-1][1] - 1) for term in terms]
    # One column at a time, lowest power first, so that the expansion can work in place.
    factors = sorted((*term[at], at, term) for term in terms for at in range(len(term)))
    expansion = [
        (
            index[term[:at] + ((column, lower),) * (lower > 0) + term[at + 1 :]],
            index[term],
            (column * (degree + 1) + power) * (degree + 1) + lower,
        )
        for column, power, at, term in factors
        for lower in range(power + 1)
    ]
    return Monomials(
        terms, np.array(recipe, dtype=np.intp), np.array(expansion, dtype=np.intp).reshape(-1, 3)
    )


@dataclass(frozen=True)
class Polynomials:
    terms: Monomials
    recurrences: list[tuple[float, float, FloatArray]]  # each column's centre, unit and rules

    @staticmethod
    def fit(X: FloatArray, groups: tuple[int, ...], degree: int, form: Form) -> Polynomials:
        """Choose polynomials orthogonal on each column, or its powers about its mean or zero."""
        return Polynomials(list_terms(groups, degree), [_recurrence(x, degree, form) for x in X.T])

    def values(self, X: Matrix, parts: int = 1) -> FloatArray:
        """Return parts × rows × terms; the second part is what rounding the first left out."""
        count, terms = X.shape[0], len(self.terms.terms)
        result = np.empty((parts, terms, count))
        size = max(_BLOCK_CELLS // max(terms, 1), 64)

        def fill(start: int) -> None:
            for first in range(start, min(start + 16 * size, count), size):
                result[:, :, first : first + size] = self._block(X[first : first + size])[:parts]

        map_threads(fill, range(0, count if terms else 0, 16 * size))
        return result.transpose(0, 2, 1)

    def _block(self, X: FloatArray) -> FloatArray:
        factors = np.empty((len(self.recurrences), 2, len(self.recurrences[0][2]), len(X)))
        for x, recurrence, out in zip(X.T, self.recurrences, factors, strict=True):
            doubled.polynomial_values(np.array(x, dtype=np.float64), *recurrence, out)
        if len(factors) == 1:
            single: FloatArray = factors[0, :, : len(self.terms.terms)]
            return single
        terms = np.empty((2, len(self.terms.terms), len(X)))
        doubled.multiply_out(np.concatenate(list(factors), axis=1), self.terms.recipe, terms)
        return terms

    def to_powers(self, coef: FloatArray) -> None:
        """Turn doubled coefficients of the terms, constant first, into those of plain powers."""
        size = len(self.recurrences[0][2]) + 1
        tables = np.zeros((len(self.recurrences), 2, size, size))
        for recurrence, table in zip(self.recurrences, tables, strict=True):
            doubled.polynomial_powers(*recurrence, table)
        factors = np.ascontiguousarray(tables.swapaxes(0, 1)).reshape(2, -1)
        doubled.eliminate(coef, self.terms.expansion, factors)


def _recurrence(x: FloatArray, degree: int, form: Form) -> tuple[float, float, FloatArray]:
    rules = np.zeros((degree, 5))
    if form == "raw":
        rules[:, 4] = 1.0
        return 0.0, 1.0, rules
    points = np.sort(x)
    points = points[np.append(True, points[1:] > points[:-1])]
    # Values that differ only by rounding are one value, and must not be told apart by scaling.
    if points[-1] - points[0] <= 1e-15 * abs(points[0]):
        return float(points[0]), 1.0, rules
    unit = math.ldexp(4.0, -math.frexp(points[-1] - points[0])[1])
    if form == "centred":
        rules[:, 4] = 1.0
        return float(points.mean()), unit, rules
    gaps = points[1:] - points[:-1]
    points = points[np.append(True, gaps > 1e-15 * max(-points[0], points[-1]))]
    if len(points) > 2 * _ENDS + _MIDDLE:
        middle = np.linspace(_ENDS, len(points) - _ENDS - 1, _MIDDLE).astype(np.intp)
        points = np.concatenate([points[:_ENDS], points[middle], points[-_ENDS:]])
    centre = float(points[len(points) // 2])
    # On m values, powers from m up add nothing: their rules stay zero, and so do their columns.
    doubled.orthogonal_rules(points, centre, unit, rules[: len(points) - 1])
    return centre, unit, rules
