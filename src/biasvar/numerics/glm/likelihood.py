"""The cross-entropy of a sigmoid or softmax model, and its derivatives, summed over blocks."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.numerics.runtime.compiled import prefetch, summing_kernel
from biasvar.numerics.sums.gram import by_kernel
from biasvar.numerics.sums.matrices import as_lines
from biasvar.numerics.sums.moments import way_to_products
from biasvar.numerics.sums.products import NotFiniteError
from biasvar.numerics.sums.rows import Block, Source, long_block

_STRIP_CELLS, _COLUMN_STRIP = 2**14, 1024  # of row-major cells, and of column-major rows
_SHORT_ROW = 128  # cells; the processor fetches longer rows ahead by itself
_TAYLOR = tuple(1 / math.factorial(k) for k in range(13, -1, -1))
_LOG_2 = math.log(2)
_NO_WEIGHTS, _NO_CHANCES = np.ones(0), np.ones((0, 0))


@dataclass(frozen=True)
class Likelihood:
    """Minus the log-likelihood of rows whose y is a class's number, from 0.

    The parameters are a flattened matrix θ with the intercepts in its first column, and
    `contrast @ θ` gives the log odds of each later class against the first.
    """

    rows: Source
    contrast: FloatArray

    def evaluate(self, theta: FloatArray) -> tuple[float, FloatArray]:
        """Return the loss and its gradient."""
        odds = self._log_odds(theta)
        size = long_block(self.rows)
        total = self.rows.sum(lambda block: self._sweep(block, odds, _NO_CHANCES), least_rows=size)
        return self._loss_and_gradient(total)

    def expand(self, theta: FloatArray) -> tuple[float, FloatArray, FloatArray]:
        """Return the loss, its gradient and its Hessian."""
        odds = self._log_odds(theta)
        others, width = odds.shape

        def sums(block: Block) -> tuple[FloatArray, FloatArray]:
            chance = np.empty((others + 1, len(block.y)))
            first = self._sweep(block, odds, chance)
            second = np.empty((others, others, width, width))
            root = np.sqrt(chance if block.weights is None else chance * np.sqrt(block.weights))
            rest = root[:1] if others == 1 else np.sqrt(np.abs((root**2).sum(0) - root[1:] ** 2))
            products_at = self._products(block)
            for a, b in combinations_with_replacement(range(others), 2):
                products = products_at(root[a + 1] * (rest[a] if a == b else root[b + 1]))
                second[a, b] = second[b, a] = products if a == b else -products
            return first, second

        first, second = self.rows.sum(
            sums, lambda a, b: (a[0] + b[0], a[1] + b[1]), self._hessian_rows()
        )
        if others > 1:
            mixed = kronecker(self.contrast, self.contrast).T @ second.reshape(others**2, -1)
            second = mixed.reshape(len(theta) // width, -1, width, width).transpose(0, 2, 1, 3)
        return *self._loss_and_gradient(first), second.reshape(len(theta), len(theta))

    def reach(self, step: FloatArray) -> float:
        """Return the most that a step changes the log odds of any two classes in any row."""
        odds = self._log_odds(step)

        def widest(block: Block) -> float:
            scores = self._scores(block, odds[:, 1:]).T + odds[:, :1]
            return float((scores.max(axis=0, initial=0) - scores.min(axis=0, initial=0)).max())

        return self.rows.sum(widest, max, long_block(self.rows))

    @cached_property
    def _way(self) -> tuple[Any, int]:
        return way_to_products(self.rows)

    def _hessian_rows(self) -> int:
        return self._way[1]

    def _scores(self, block: Block, slopes: FloatArray) -> FloatArray:
        return (slopes @ block.X.T).T

    def _products(self, block: Block) -> Callable[[FloatArray], FloatArray]:
        """The cross products of [1, X], as a function of the roots of the rows' weights."""
        width = self.rows.shape[1] + 1
        if self._way[0] is by_kernel:
            order = np.ix_(*[np.arange(-1, width - 1)] * 2)
            return lambda r: by_kernel(Block(block.held, block.y, r * r), np.zeros(width))[order]
        Z = np.empty_like(block.X, shape=(len(block.y), width))
        Z[:, 0], Z[:, 1:] = 1, block.X
        scaled = Z if len(self.contrast) == 1 else np.empty_like(Z)  # two classes ask only once
        return lambda r: np.multiply(Z, r[:, None], out=scaled).T @ scaled

    def _log_odds(self, theta: FloatArray) -> FloatArray:
        return self.contrast @ theta.reshape(self.contrast.shape[1], -1)

    def _loss_and_gradient(self, total: FloatArray) -> tuple[float, FloatArray]:
        if not np.isfinite(total).all():
            raise NotFiniteError
        return total[0, 0], (self.contrast.T @ total[1:]).ravel()

    def _sweep(self, block: Block, odds: FloatArray, chance: FloatArray) -> FloatArray:
        """Return the loss in the first cell, and the gradient in the rows below."""
        (count, columns), total = block.held.shape, np.zeros((len(odds) + 1, odds.shape[1]))
        weights = _NO_WEIGHTS if block.weights is None else np.array(block.weights)
        lines = as_lines(block.held)
        strip = min(
            count, max(_STRIP_CELLS // (columns + 16), 16) if lines.by_row else _COLUMN_STRIP
        )
        room = np.empty((len(odds) + 4, strip))
        _sweep(*lines, np.array(block.y), weights, odds, room, total, chance)
        return total


def kronecker(a: FloatArray, b: FloatArray) -> FloatArray:
    """As `numpy.kron`, whose overhead would be a tenth of a small fit."""
    return (a[:, None, :, None] * b[:, None, :]).reshape(len(a) * len(b), -1)


@summing_kernel
def _multiply(
    cells: FloatArray, stride: int, starts: IntArray, along: bool, v: FloatArray, out: FloatArray
) -> None:
    """Add a matrix times `v` to `out`, where `v` runs `along` the lines of cells or across them."""
    lines, length = (len(out), len(v)) if along else (len(v), len(out))
    for line in range(0, lines, 4):  # four at a time, to share loads; the last may repeat
        last = lines - 1
        p, q, r = line + (line < last), line + 2 * (line + 1 < last), line + 3 * (line + 2 < last)
        at = line * stride, p * stride, q * stride, r * stride
        if len(starts):
            at = starts[line], starts[p], starts[q], starts[r]
        a, b, c, d = cells[at[0] :], cells[at[1] :], cells[at[2] :], cells[at[3] :]
        if stride < _SHORT_ROW:  # fetch half of the next strip in each of this one's two products
            ahead = 8 * stride * (lines + line // 2 + (0 if along else lines // 2))
            for offset in range(ahead, ahead + 16 * stride, 64):
                prefetch(np.int64(cells.ctypes.data) + offset)
        if along:
            s, t, u, w = out[line], out[p], out[q], out[r]
            for i in range(length):
                s, t, u, w = s + a[i] * v[i], t + b[i] * v[i], u + c[i] * v[i], w + d[i] * v[i]
            out[r], out[q], out[p], out[line] = w, u, t, s
        else:
            s, t, u, w = v[line], v[p] * (p > line), v[q] * (q > line), v[r] * (r > line)
            for i in range(length):
                out[i] += s * a[i] + t * b[i] + u * c[i] + w * d[i]


@summing_kernel
def _sweep(
    cells: FloatArray,
    stride: int,
    by_row: bool,
    starts: IntArray,
    y: FloatArray,
    weights: FloatArray,
    odds: FloatArray,
    room: FloatArray,
    total: FloatArray,
    chance: FloatArray,
) -> None:
    """Score a strip of rows and add its gradient while it is in the cache. Fill any `chance`."""
    classes, strip = len(total), room.shape[1]
    top, whole, weight = room[-3], room[-2], room[-1]
    for start in range(0, len(y), strip):
        count = strip if start + strip < len(y) else len(y) - start
        X, labels, loss = cells[start * stride if by_row else start :], y[start:], 0.0
        for i in range(count):
            top[i], whole[i], weight[i] = 0.0, 0.0, weights[start + i] if len(weights) else 1.0
        for k in range(classes):
            score, level = room[k][:count], odds[k - 1, 0] if k else 0.0
            for i in range(count):
                score[i] = level
            if k:
                _multiply(X, stride, starts, by_row, odds[k - 1][1:], score)
            for i in range(count):
                top[i] = score[i] if score[i] > top[i] else top[i]
        for k in range(classes):
            score = room[k]
            for i in range(count):
                x = score[i] - top[i]
                loss -= weight[i] * x * (labels[i] == k)
                # exp(x), as 2ⁿ times a series: the library's takes one number at a time.
                x = x if x > -700.0 else -700.0
                n = np.floor(x / _LOG_2 + 0.5)
                x -= n * _LOG_2
                odd, even, square = 0.0, 0.0, x * x
                for power in range(0, len(_TAYLOR), 2):
                    odd, even = odd * square + _TAYLOR[power], even * square + _TAYLOR[power + 1]
                score[i] = (even + odd * x) * np.int64((np.int32(n) + 1023) << 52).view(np.float64)
                whole[i] += score[i]
        product = 1.0
        for i in range(count):
            if len(weights):
                loss += weight[i] * np.log(whole[i])
            elif (product := product * whole[i]) > 1e300:  # one logarithm serves many rows
                loss, product = loss + np.log(product), 1.0
        total[0, 0] += loss + np.log(product)
        for k in range(classes):
            score, part = room[k][:count], 0.0
            for i in range(count if len(chance) else 0):
                chance[k, start + i] = score[i] / whole[i]
            if k:
                for i in range(count):
                    score[i] = weight[i] * (score[i] / whole[i] - (labels[i] == k))
                    part += score[i]
                total[k, 0] += part
                _multiply(X, stride, starts, not by_row, score, total[k][1:])
