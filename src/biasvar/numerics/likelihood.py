"""The cross-entropy of a sigmoid or softmax model, and its derivatives, summed over blocks."""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.compiled import kernel
from biasvar.numerics.moments import NotFiniteError
from biasvar.numerics.rows import Block, Source

_NO_WEIGHTS = np.ones(0)


@dataclass(frozen=True)
class Likelihood:
    """Minus the log-likelihood of rows whose y is a class's number, from 0.

    The parameters are a flattened matrix θ with the intercepts in its first column, and
    `contrast @ θ` gives the log odds of each later class against the first.
    """

    rows: Source
    contrast: FloatArray

    def log_odds(self, theta: FloatArray) -> FloatArray:
        return self.contrast @ theta.reshape(self.contrast.shape[1], -1)

    def evaluate(self, theta: FloatArray) -> tuple[float, FloatArray]:
        """Return the loss and its gradient."""
        odds = self.log_odds(theta)

        def sums(block: Block) -> FloatArray:
            scores = _scores(block.X, odds)
            total = np.empty((len(odds), odds.shape[1] + 1))
            weights = _NO_WEIGHTS if block.weights is None else np.array(block.weights)
            _to_residuals(scores, block.y, weights, total)
            with np.errstate(all="ignore"):
                total[:, 2:] = scores @ block.X
            return total

        total = self.rows.sum(sums)
        if not np.isfinite(total).all():
            raise NotFiniteError
        return total[0, 0], (self.contrast.T @ total[:, 1:]).ravel()

    def hessian(self, theta: FloatArray) -> FloatArray:
        odds = self.log_odds(theta)
        others, width = odds.shape

        def sums(block: Block) -> FloatArray:
            chance = probabilities(_scores(block.X, odds))
            total = np.empty((others, others, width, width))
            Z = np.empty_like(block.X, shape=(len(block.X), width))
            for a, b in combinations_with_replacement(range(others), 2):
                partner = (
                    chance[b + 1] if a != b else chance[0] if others == 1 else 1 - chance[a + 1]
                )
                Z[:, 0] = root = np.sqrt(block.weighted(chance[a + 1] * partner))
                np.multiply(block.X, root[:, None], out=Z[:, 1:])
                total[a, b] = total[b, a] = Z.T @ Z if a == b else -(Z.T @ Z)
            return total

        total = self.rows.sum(sums, square=True)
        if self.contrast.size == 1:
            return np.asarray(total[0, 0] * self.contrast**2)
        total = np.tensordot(self.contrast, np.tensordot(self.contrast, total, (0, 1)), (0, 1))
        return total.transpose(0, 2, 1, 3).reshape(len(theta), len(theta))

    def reach(self, step: FloatArray) -> float:
        """Return the most that a step changes the log odds of any two classes in any row."""
        odds = self.log_odds(step)

        def widest(block: Block) -> float:
            scores = _scores(block.X, odds)
            return float((scores.max(axis=0, initial=0) - scores.min(axis=0, initial=0)).max())

        return self.rows.sum(widest, max)


def _scores(X: FloatArray, odds: FloatArray) -> FloatArray:
    with np.errstate(all="ignore"):
        scores = odds[:, 1:] @ X.T
    scores += odds[:, :1]
    return scores


def probabilities(log_odds: FloatArray) -> FloatArray:
    """Turn log odds against the first class, a row for each later class, into classes × rows."""
    scores = np.concatenate([np.zeros((1, log_odds.shape[1])), log_odds])
    scores -= scores.max(axis=0)
    np.exp(scores, out=scores)
    scores /= scores.sum(axis=0)
    return scores


@kernel
def _to_residuals(
    scores: FloatArray, y: FloatArray, weights: FloatArray, total: FloatArray
) -> None:
    """Overwrite the scores with w(p − [y is the class]); put the loss, then their sums, in `total`."""
    others, loss, product = len(scores), 0.0, 1.0
    for k in range(others):
        total[k, 0], total[k, 1] = 0.0, 0.0
    for i in range(len(y)):
        own, top = int(y[i]) - 1, 0.0
        for k in range(others):
            top = scores[k, i] if scores[k, i] > top else top
        shortfall = top - (scores[own, i] if own >= 0 else 0.0)
        if others == 1:  # one exponential serves both classes, and no branch is mispredicted
            small = np.exp(-abs(scores[0, i]))
            scores[0, i], whole = 1.0 if scores[0, i] > 0 else small, 1 + small
        else:
            whole = np.exp(-top)
            for k in range(others):
                scores[k, i] = np.exp(scores[k, i] - top)
                whole += scores[k, i]
        weight = weights[i] if len(weights) else 1.0
        share = weight / whole
        for k in range(others):
            scores[k, i] = (scores[k, i] - whole * (k == own)) * share
            total[k, 1] += scores[k, i]
        if len(weights):
            loss += weight * (shortfall + np.log(whole))
            continue
        loss, product = loss + shortfall, product * whole  # one logarithm serves many rows
        if product > 1e200:
            loss, product = loss + np.log(product), 1.0
    total[0, 0] = loss + np.log(product)
