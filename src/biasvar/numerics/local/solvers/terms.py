"""The terms of a local polynomial. A term lists the columns that it multiplies: () is 1."""

from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np

from biasvar.numerics.arrays import FloatArray

LocalTerms = tuple[tuple[int, ...], ...]
_ALIASED = 1e-12
_BLOCK = 8192


def all_terms(columns: Sequence[int], degree: int) -> LocalTerms:
    return tuple(
        term for size in range(degree + 1) for term in combinations_with_replacement(columns, size)
    )


def evaluate(terms: LocalTerms, x: FloatArray) -> FloatArray:
    """Each term at each x. The columns are on the first axis of x, the terms on the result's."""
    values = np.ones((len(terms), *x.shape[1:]))
    for value, term in zip(values, terms, strict=True):
        for column in term:
            value *= x[column]
    return values


def targets(terms: LocalTerms, x: FloatArray, gradient: bool) -> FloatArray:
    """What turns coefficients into the fit at x and into its slopes: (x, 1 + slopes, terms)."""
    result = np.zeros((x.shape[1], 1 + len(x) * gradient, len(terms)))
    result[:, 0] = evaluate(terms, x).T
    for index, term in enumerate(terms if gradient else ()):
        for place, column in enumerate(term):
            result[:, 1 + column, index] += x[[*term[:place], *term[place + 1 :]]].prod(axis=0)
    return result


def estimable(terms: LocalTerms, x: FloatArray) -> LocalTerms:
    """The terms that these distinct rows can tell apart, at the highest degree they can carry."""
    while len(terms) > len(x):
        terms = tuple(term for term in terms if len(term) < len(terms[-1]))
    if x.shape[1] == 1:
        return terms
    columns = np.array(x.T, order="C")
    columns -= columns.mean(axis=1, keepdims=True)
    columns /= np.maximum(np.abs(columns).max(axis=1, keepdims=True), np.finfo(float).tiny)
    blocks = (evaluate(terms, columns[:, at : at + _BLOCK]) for at in range(0, len(x), _BLOCK))
    gram = np.sum([block @ block.T for block in blocks], axis=0)
    floors = _ALIASED * np.diag(gram)
    kept = []
    for index, term in enumerate(terms):
        if gram[index, index] > floors[index]:
            kept.append(term)
            rest = gram[index:, index:]
            rest -= np.outer(rest[0], rest[0] / rest[0, 0])
    return tuple(kept)
