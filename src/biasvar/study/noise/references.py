"""Low-bias learners of different kinds, fitted together. The noise floor stacks them.

Each finds what the others miss: dense linear signal, additive curves, thresholds, smooth surfaces,
and detail too fine for anything but neighbours. Earlier ones tell later ones which columns matter.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.spatial import KDTree
from scipy.special import softmax
from sklearn.base import BaseEstimator
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.numerics.flexible.cell_effects import CellEffects
from biasvar.numerics.flexible.gaussian_process import fit_gaussian_process
from biasvar.numerics.flexible.greedy_basis import choose_terms, evaluate
from biasvar.numerics.flexible.grouped_ridge import fit_grouped_ridge, fit_grouped_softmax

_MOST_LINES = 500
_MOST_INDICATORS = 600
_MOST_CURVED = 40  # columns that get more than a straight line
_MOST_JOINT = 15  # columns whose joint effect is modelled
_CHOOSING_ROWS = 2000
_MOST_NEAR = 6  # among many rows, a search in more columns is slow and finds nobody near
_CLASSES_SEARCHED = 5
_BLOCK_ROWS = 4096
SMOOTH = slice(1, 4)  # of the learners: curves, thresholds and products

Blocks = list[FloatArray]
Weights = FloatArray | None  # with a mean of 1


@dataclass(frozen=True)
class _Linear:
    """A fit on blocks of columns, each block with a penalty of its own."""

    intercept: FloatArray
    coef: list[FloatArray]

    @classmethod
    def fit(cls, blocks: Blocks, Y: FloatArray, weights: Weights, penalised: bool = True) -> Self:
        F, widths = np.hstack(blocks), [block.shape[1] for block in blocks]
        centre = np.average(F, 0, weights)
        F -= centre
        groups = np.repeat(np.arange(len(blocks)), widths) if penalised else None
        solve = fit_grouped_softmax if Y.shape[1] > 1 else fit_grouped_ridge
        intercept, coef = solve(F, Y, groups, weights)
        return cls(intercept - centre @ coef, np.split(coef, np.cumsum(widths)[:-1]))

    def score(self, blocks: Blocks) -> FloatArray:
        return self.intercept + sum(b @ c for b, c in zip(blocks, self.coef, strict=True))

    def predict(self, blocks: Blocks) -> FloatArray:
        score = self.score(blocks)
        return softmax(score, axis=1) if score.shape[1] > 1 else score

    def strength(self, blocks: Blocks) -> FloatArray:
        parts = (b[:_CHOOSING_ROWS] @ c for b, c in zip(blocks, self.coef, strict=True))
        return np.array([part.std(axis=0).max() for part in parts])


def _each(columns: FloatArray) -> Blocks:
    return [column[:, None] for column in np.ascontiguousarray(columns.T)]


def _waves(trained: FloatArray, count: int) -> Callable[[FloatArray], Blocks]:
    """Cosines over each column's range, damped so that ridge on them is a smoothing spline."""
    low, width = trained.min(axis=0), np.ptp(trained, axis=0) + 1e-12
    damping = np.arange(1, count + 1)[:, None] ** -1.5

    def waves(columns: FloatArray) -> Blocks:
        first = np.cos(np.pi * np.clip((columns - low) / width, 0, 1)).T
        cosines = np.empty((len(first), count + 1, len(columns)))
        cosines[:, 0], cosines[:, 1] = 1, first
        for k in range(2, count + 1):
            cosines[:, k] = 2 * first * cosines[:, k - 1] - cosines[:, k - 2]
        return [(column[1:] * damping).T for column in cosines]

    return waves


def _summary(scores: FloatArray) -> Callable[[FloatArray], FloatArray]:
    """Reduce scores, one a class, to the one standardised number along which they differ most."""
    centre = scores.mean(axis=0)
    spreads, axes = np.linalg.eigh(np.atleast_2d(np.cov(scores.T, bias=True)))
    axis = axes[:, -1] / np.sqrt(max(spreads[-1], 1e-24))
    return lambda new: (new - centre) @ axis


def _by_relevance(numbers: FloatArray, Y: FloatArray) -> IntArray:
    numbers, Y = numbers[:_CHOOSING_ROWS], Y[:_CHOOSING_ROWS] - Y[:_CHOOSING_ROWS].mean(axis=0)
    explained = np.zeros(numbers.shape[1])
    for shape in (numbers, np.abs(numbers)):
        explained += np.sum((shape.T @ Y) ** 2, axis=1) / (shape.var(axis=0) + 1e-12)
    return np.argsort(-explained, kind="stable")


class Additive:
    """Lines and curves of single columns. It also turns each label into a learned number."""

    def __init__(
        self, X: FloatArray, Y: FloatArray, label_columns: int, weights: Weights = None
    ) -> None:
        self.first_label = X.shape[1] - label_columns
        self.lined = _by_relevance(X[:, : self.first_label], Y)[:_MOST_LINES]
        self.curved = self.lined[:_MOST_CURVED]
        most = max(_MOST_INDICATORS // max(label_columns, 1), 1)
        self.levels = [np.unique(codes)[:most] for codes in X.T[self.first_label :]]
        count = 30 if len(self.curved) <= 3 else 12 if len(self.curved) <= 12 else 8
        self.waves = _waves(X[:, self.curved], count)
        lines, waves = self.blocks(X)
        self.plain = _Linear.fit(lines, Y, weights, penalised=False)
        self.sparse = _Linear.fit(lines, Y, weights)
        self.curves = _Linear.fit(lines + waves, Y, weights)
        self.index = _summary(self.sparse.score(lines))
        self.effects = [_summary(scores) for scores in self._label_scores(lines)]
        strength = self.curves.strength(lines + waves)
        numbers = strength[: len(self.curved)] + strength[len(lines) :]
        self.strength = np.append(numbers, strength[len(self.lined) : len(lines)])

    def blocks(self, X: FloatArray) -> tuple[Blocks, Blocks]:
        indicators = [
            (codes[:, None] == levels).astype(np.float64)
            for codes, levels in zip(X.T[self.first_label :], self.levels, strict=True)
        ]
        return _each(X[:, self.lined]) + indicators, self.waves(X[:, self.curved])

    def predict(self, X: FloatArray) -> FloatArray:
        lines, waves = self.blocks(X)
        return self.curves.predict(lines + waves)

    def numbers(self, X: FloatArray, lines: Blocks) -> FloatArray:
        """The curved columns, then each label's effect, in the order of `strength`."""
        scores = zip(self.effects, self._label_scores(lines), strict=True)
        return np.column_stack([X[:, self.curved], *(effect(score) for effect, score in scores)])

    def _label_scores(self, lines: Blocks) -> Blocks:
        return [lines[j] @ self.curves.coef[j] for j in range(len(self.lined), len(lines))]


class References(BaseEstimator):  # type: ignore[misc]
    """Takes an encoded matrix, and standardised numbers or the codes of `classes` classes."""

    def __init__(self, label_columns: int, classes: int, random_state: int | None = None) -> None:
        self.label_columns = label_columns
        self.classes = classes
        self.random_state = random_state

    def fit(self, X: FloatArray, y: Any, sample_weight: Weights = None) -> Self:
        order = np.random.default_rng(self.random_state).permutation(len(y))
        X, y = X[order], y[order]
        self._weights = (
            None if sample_weight is None else (sample_weight / sample_weight.mean())[order]
        )
        Y = np.eye(self.classes)[y] if self.classes else y[:, None]
        self._mean, self._rows = Y.mean(axis=0), len(Y)
        self._additive = additive = Additive(X, Y, self.label_columns, self._weights)
        lines, waves = additive.blocks(X)
        numbers, index = additive.numbers(X, lines), additive.index(additive.sparse.score(lines))
        strength = np.maximum(additive.strength, self._fit_thresholds(numbers, lines, Y))
        self._joint = np.argsort(-strength, kind="stable")[:_MOST_JOINT]
        self._relevance = np.sqrt(strength[self._joint] / (strength.max() + 1e-12))
        self._index_waves = _waves(index[:, None], 8)
        joint = np.column_stack([numbers[:, self._joint], index])
        self._products = _Linear.fit(lines + waves + self._joint_blocks(joint), Y, self._weights)
        scales = np.append(0.05 + 0.45 * self._relevance, 0.2)
        self._process = fit_gaussian_process(joint, Y - self._mean, scales)
        self._fit_boosting(numbers, y)
        self._neighbours = KDTree(self._placed(joint))
        smooth = 0.5 * (
            self._thresholds.predict(lines + self._term_blocks(numbers))
            + self._products.predict(lines + waves + self._joint_blocks(joint))
        )
        self._residual = Y - smooth
        columns = np.append(additive.curved, np.arange(additive.first_label, X.shape[1]))
        self._cells = CellEffects(
            X,
            Y - additive.curves.predict(lines + waves),
            columns[np.argsort(-strength, kind="stable")],
            additive.first_label,
        )
        return self

    def predict(self, X: FloatArray) -> FloatArray:
        """Return rows × learners × (one number, or a probability for each class)."""
        blocks = np.split(X, range(_BLOCK_ROWS, len(X), _BLOCK_ROWS))
        predictions = np.concatenate([self._predict_block(block) for block in blocks])
        if self.classes:  # so few rows cannot rule a class out
            predictions = np.clip(predictions, 0.2 / (self._rows * self.classes), 1)
            predictions /= predictions.sum(axis=2, keepdims=True)
        return predictions

    def _predict_block(self, X: FloatArray) -> FloatArray:
        additive = self._additive
        lines, waves = additive.blocks(X)
        numbers, index = additive.numbers(X, lines), additive.index(additive.sparse.score(lines))
        joint = np.column_stack([numbers[:, self._joint], index])
        thresholds = self._thresholds.predict(lines + self._term_blocks(numbers))
        products = self._products.predict(lines + waves + self._joint_blocks(joint))
        nearest = self._neighbours.query(self._placed(joint), [1, min(2, self._rows)], eps=1.0)[1]
        curves, smooth = additive.curves.predict(lines + waves), 0.5 * (thresholds + products)
        learners = [
            additive.plain.predict(lines),
            curves,
            thresholds,
            products,
            self._mean + self._process.predict(joint),
            self._boost(numbers),
            smooth + self._residual[nearest].mean(axis=1),
            curves + self._cells.predict(X),
        ]
        return np.stack(learners, axis=1)

    def _placed(self, joint: FloatArray) -> FloatArray:
        """Scale the columns so that distance means a difference in y."""
        metric = np.maximum(self._process.scales[:-1], 0.2 * self._relevance)
        kept = np.argsort(-metric)[: _MOST_NEAR if self._rows > _CHOOSING_ROWS else None]
        placed: FloatArray = joint[:, kept] * metric[kept]
        return placed

    def _fit_thresholds(self, numbers: FloatArray, lines: Blocks, Y: FloatArray) -> FloatArray:
        """Fit on greedily chosen terms, and return each column's strength in them."""
        searched = np.argsort(-self._mean)[: 1 if self.classes <= 2 else _CLASSES_SEARCHED]
        chosen = (choose_terms(numbers[:_CHOOSING_ROWS], Y[:_CHOOSING_ROWS, c]) for c in searched)
        self._terms = list(dict.fromkeys(term for terms in chosen for term in terms[1:]))
        values = evaluate(self._terms, numbers)
        margin = 0.3 * np.ptp(values, axis=0)  # products of lines must not run far off the data
        self._term_range = values.min(axis=0) - margin, values.max(axis=0) + margin
        blocks = lines + _each(values)
        self._thresholds = _Linear.fit(blocks, Y, self._weights)
        strength = np.zeros(numbers.shape[1])
        sizes = self._thresholds.strength(blocks)[len(lines) :]
        for term, size in zip(self._terms, sizes, strict=True):
            np.maximum.at(strength, [factor.column for factor in term], size)
        return strength.clip(max=float(self._thresholds.score(blocks).std(axis=0).max()))

    def _term_blocks(self, numbers: FloatArray) -> Blocks:
        return _each(np.clip(evaluate(self._terms, numbers), *self._term_range))

    def _joint_blocks(self, joint: FloatArray) -> Blocks:
        weighted = joint[:, :-1].T * np.sqrt(self._relevance**2 + 0.05)[:, None]
        first, second = np.triu_indices(len(weighted))
        return [(weighted[first] * weighted[second]).T, *self._index_waves(joint[:, -1:])]

    def _fit_boosting(self, numbers: FloatArray, y: Any) -> None:
        kind = HistGradientBoostingClassifier if self.classes else HistGradientBoostingRegressor
        self._boosting = kind(
            max_iter=25 if self.classes else 45,
            learning_rate=0.3,
            max_leaf_nodes=int(np.clip(np.sqrt(len(y)) / 3, 6, 24)),
            min_samples_leaf=4,
            l2_regularization=1.0,
            max_bins=int(np.clip(len(y) / 4, 32, 255)),
            early_stopping=False,
            random_state=self.random_state,
        ).fit(numbers, y, self._weights)

    def _boost(self, numbers: FloatArray) -> FloatArray:
        if not self.classes:
            return np.asarray(self._boosting.predict(numbers))[:, None]
        probabilities, seen = np.zeros((len(numbers), self.classes)), self._boosting.classes_
        probabilities[:, seen] = self._boosting.predict_proba(numbers)[:, : len(seen)]
        return probabilities
