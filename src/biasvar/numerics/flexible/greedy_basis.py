"""Regression on products of lines, hinges and steps, chosen one at a time.

It is Friedman's MARS with steps added, and finds thresholds and interactions among many
irrelevant columns from few rows.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.numerics.runtime.compiled import kernel

_MOST_TERMS = 80
_MOST_FACTORS = 3
_FEWEST_ROWS_BESIDE_KNOT = 5
_RESCANNED = 40  # pairs of parent and column whose gain is refreshed after each move
_TRIED = 10  # moves whose gain is then found exactly
# A move must lower the residual sum by this many noise variances for each thing that it fits.
_PRICE_OF_COEFFICIENT = 3.0
_PRICE_OF_KNOT = 5.0
_PRICE_OF_PARENT = 4.0


class Shape(IntEnum):
    LINE = 0
    STEP_UP = 1
    HINGE_UP = 2
    STEP_DOWN = 3
    HINGE_DOWN = 4


class Piece(NamedTuple):
    column: int
    shape: Shape
    knot: float

    def at(self, X: FloatArray) -> FloatArray:
        x = X[:, self.column] - self.knot
        match self.shape:
            case Shape.LINE:
                return x
            case Shape.STEP_UP:
                return (x > 0).astype(np.float64)
            case Shape.STEP_DOWN:
                return (x <= 0).astype(np.float64)
            case Shape.HINGE_UP:
                return np.maximum(x, 0)
            case Shape.HINGE_DOWN:
                return np.maximum(-x, 0)


Term = tuple[Piece, ...]


def evaluate(terms: list[Term], X: FloatArray) -> FloatArray:
    """Return the terms' values, one column a term. The empty term is the constant."""
    values = np.ones((len(terms), len(X)))
    for row, term in zip(values, terms, strict=True):
        for factor in term:
            row *= factor.at(X)
    return values.T


@kernel
def _scan(
    pairs: IntArray,
    parents: FloatArray,
    residual: FloatArray,
    descending: FloatArray,
    order: IntArray,
    gains: FloatArray,
    knots: FloatArray,
) -> None:
    """For each (parent, column), find the best line, step and hinge by running sums.

    Gains allow only for the parent itself, not for the rest of the basis: they rank the moves.
    """
    for k in range(len(pairs)):
        parent, column = pairs[k, 0], pairs[k, 1]
        p, x, rows = parents[parent], descending[column], order[column]
        weight = first = second = along = along_x = 0.0
        support = 0
        for i in range(len(x)):
            w, pr = p[rows[i]] ** 2, p[rows[i]] * residual[rows[i]]
            weight, first, second = weight + w, first + w * x[i], second + w * x[i] * x[i]
            along, along_x = along + pr, along_x + pr * x[i]
            support += w > 0
        centre, level = first / weight, along / weight
        spread = second - first * centre
        line = step = hinge = 0.0
        if spread > 1e-9 * second:
            slope = (along_x - along * centre) / spread
            line = slope * slope * spread
            s0 = s1 = s2 = r0 = r1 = previous = 0.0
            seen = 0
            for i in range(len(x)):
                value, u = p[rows[i]], x[i] - centre
                if value == 0:
                    continue
                if support - seen < _FEWEST_ROWS_BESIDE_KNOT:
                    break
                if seen >= _FEWEST_ROWS_BESIDE_KNOT and u < previous:
                    t = 0.5 * (u + previous)
                    norm = s0 - s0 * s0 / weight
                    if r0 * r0 > step * norm and norm > 1e-9 * weight:
                        step, knots[parent, column, 1] = r0 * r0 / norm, t + centre
                    mass, moment = s1 - t * s0, s2 - t * s1
                    norm = moment - t * mass - mass * mass / weight - moment * moment / spread
                    dot = r1 - t * r0 - slope * moment
                    if dot * dot > hinge * norm and norm > 1e-9 * spread:
                        hinge, knots[parent, column, 2] = dot * dot / norm, t + centre
                w, pr = value * value, value * (residual[rows[i]] - level * value)
                s0, s1, s2 = s0 + w, s1 + w * u, s2 + w * u * u
                r0, r1, previous = r0 + pr, r1 + pr * u, u
                seen += 1
        gains[parent, column, 0] = line
        gains[parent, column, 1] = step
        gains[parent, column, 2] = line + hinge if hinge > 0 else 0.0


@dataclass(frozen=True)
class _Move:
    """Terms that enter together, with the orthonormal directions that they add."""

    parent: Term
    factor: Piece
    terms: list[Term]
    directions: FloatArray
    profit: float


class _Search:
    """The forward pass: an orthonormal basis, its residual, and each move's last known gain."""

    def __init__(self, X: FloatArray, y: FloatArray) -> None:
        self.X = np.asfortranarray(X)
        self.order = np.ascontiguousarray(np.argsort(-X, axis=0, kind="stable").T)
        self.descending = np.ascontiguousarray(np.take_along_axis(X.T, self.order, axis=1))
        self.terms: list[Term] = [()]
        self.basis = np.full((1, len(y)), len(y) ** -0.5)
        self.residual = y - y.mean()
        self.parents: list[Term] = []
        room = 1 + X.shape[1] + 2 * _MOST_TERMS
        self.values = np.empty((room, len(y)))
        self.gains, self.knots = np.zeros((2, room, X.shape[1], 3))
        # Every column is a parent from the start, or an interaction with no main effect is missed.
        self.adopt([(), *((Piece(j, Shape.LINE, 0.0),) for j in range(X.shape[1]))])

    def adopt(self, terms: list[Term]) -> None:
        start = len(self.parents)
        new = [term for term in terms if len(term) < _MOST_FACTORS and term not in self.parents]
        self.parents += new
        self.values[start : len(self.parents)] = evaluate(new, self.X).T
        self.rescan(np.arange(start * self.X.shape[1], len(self.parents) * self.X.shape[1]))

    def rescan(self, flat_pairs: IntArray) -> None:
        pairs = np.column_stack(np.divmod(flat_pairs, self.X.shape[1]))
        _scan(
            pairs, self.values, self.residual, self.descending, self.order, self.gains, self.knots
        )

    def best_move(self, rescanned: int | None) -> _Move:
        gains = self.gains[: len(self.parents)]
        self.rescan(np.argsort(-gains.max(axis=2), axis=None, kind="stable")[:rescanned])
        noise = self.residual @ self.residual / (len(self.residual) - len(self.terms))
        prices = np.zeros_like(gains)
        prices[:, :, 1:] += _PRICE_OF_KNOT
        prices[1:] += _PRICE_OF_PARENT
        top = np.argsort(prices - gains / noise, axis=None, kind="stable")[:_TRIED]
        moves = (
            self.try_move(p, j, Shape(s), prices[p, j, s], float(noise))
            for p, j, s in zip(*np.unravel_index(top, gains.shape), strict=True)
        )
        return max(moves, key=lambda move: move.profit)

    def try_move(self, index: int, column: int, shape: Shape, price: float, noise: float) -> _Move:
        parent = self.parents[index]
        factor = Piece(column, shape, self.knots[index, column, shape])
        wanted = [parent, (*parent, factor)]
        if shape is Shape.HINGE_UP:
            wanted.insert(1, (*parent, Piece(column, Shape.LINE, 0.0)))
        values = evaluate(wanted, self.X).T
        terms: list[Term] = []
        directions = self.basis[:0]
        for term, value, rest in zip(
            wanted, values, values - (values @ self.basis.T) @ self.basis, strict=True
        ):
            new = rest - (directions @ rest) @ directions
            if new @ new > 1e-8 * (value @ value):
                terms.append(term)
                directions = np.concatenate([directions, [new / np.sqrt(new @ new)]])
        gain = float(np.sum((directions @ self.residual) ** 2))
        profit = gain / noise - price - _PRICE_OF_COEFFICIENT * len(terms)
        return _Move(parent, factor, terms, directions, profit)

    def make(self, move: _Move) -> None:
        self.terms += move.terms
        self.basis = np.concatenate([self.basis, move.directions])
        self.residual -= (move.directions @ self.residual) @ move.directions
        factors = [move.factor]
        if move.factor.shape is not Shape.LINE:
            factors.append(move.factor._replace(shape=Shape(move.factor.shape + 2)))
        self.adopt([(*move.parent, factor) for factor in factors])


def choose_terms(X: FloatArray, y: FloatArray) -> list[Term]:
    """Choose the terms, the constant first, for columns that are centred and of unit scale."""
    search = _Search(X, y)
    negligible = 1e-12 * (search.residual @ search.residual)
    while (
        len(search.terms) < min(_MOST_TERMS, len(y) / 3)
        and search.residual @ search.residual > negligible
    ):
        move = search.best_move(_RESCANNED)
        if move.profit <= 0:
            move = search.best_move(None)
        if move.profit <= 0:
            break
        search.make(move)
    return search.terms
