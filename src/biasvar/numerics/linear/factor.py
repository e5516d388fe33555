"""Factorise X'WX + penalty: by Cholesky where that is accurate, and else by QR of the rows."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from biasvar.numerics.arrays import BoolArray, FloatArray
from biasvar.numerics.linear.cholesky import accurate_root, inverted
from biasvar.numerics.sums.gram import shifted
from biasvar.numerics.sums.matrices import Matrix
from biasvar.numerics.sums.moments import Moments, Spread
from biasvar.numerics.sums.products import times
from biasvar.numerics.sums.rows import Source

WORST_CHOLESKY = 1e7  # a condition number at which standard errors still have nine digits
_WORTH_AVOIDING_QR = 100  # rows for each column


@dataclass(frozen=True)
class Factor:
    """A = R'R for the centred columns, without those that earlier ones determine.

    `root` is R, rank × columns, with the rotated y as one more column. `inverse` is
    columns × rank, zero in aliased rows: (X − centre) @ inverse has orthonormal columns.
    `condition` is that of A scaled to a unit diagonal.
    """

    spread: Spread
    y_mean: float
    y_squares: float
    root: FloatArray
    inverse: FloatArray
    kept: BoolArray
    condition: float
    intercept: bool = True

    @property
    def centre(self) -> FloatArray:
        return self.spread.mean

    def whiten(self, X: Matrix) -> FloatArray:
        return times(X, self.centre, self.inverse)

    def determines(self, X: FloatArray) -> BoolArray:
        """Say which rows obey the relations that made columns aliased, and so have one fit."""
        aliased = np.flatnonzero(~self.kept)
        relation = self.inverse @ self.root[:, aliased]
        centred = X - self.centre
        size = np.abs(centred) + np.sqrt(self.spread.squares / self.spread.weight)
        slack = 1e-7 * size + 1e-13 * np.abs(X)
        miss = np.abs(centred[:, aliased] - centred @ relation)
        obeys: BoolArray = np.all(miss <= slack[:, aliased] + slack @ np.abs(relation), axis=1)
        return obeys


def factorise(
    rows: Source,
    moments: Moments | None = None,
    intercept: bool = True,
    penalty: FloatArray | None = None,
) -> Factor:
    """Factorise by the cheapest accurate way. `penalty` is added to the diagonal."""
    if moments is None and rows.shape[0] <= rows.shape[1]:
        return _by_qr(rows, Spread.of(rows), intercept, penalty)
    moments = moments or Moments.of(rows)
    factor = by_cholesky(moments, intercept, penalty)
    if factor is None and penalty is None and rows.shape[0] > _WORTH_AVOIDING_QR * rows.shape[1]:
        factor = _without_aliased(rows, moments, intercept)
    return factor or _by_qr(rows, moments.spread, intercept, penalty)


def by_cholesky(
    moments: Moments,
    intercept: bool = True,
    penalty: FloatArray | None = None,
    kept: BoolArray | None = None,
) -> Factor | None:
    """Factorise from the sums alone, or return None where squaring X has lost too much."""
    moments = moments if intercept else moments.about_zero()
    spread, cross = moments.spread, moments.cross
    rounding, columns = spread.rounding, len(cross) - 1
    kept = spread.varies if kept is None else kept
    live = slice(columns) if kept.all() else np.flatnonzero(kept)
    length = np.sqrt(spread.squares if penalty is None else spread.squares + penalty)[live]
    rank, condition = len(length), 1.0
    root, inverse = np.zeros((rank, columns + 1)), np.zeros((columns, rank))
    if rank:
        scaled = cross[live][:, live] / length / length[:, None]
        scaled.flat[:: rank + 1] = 1.0
        if (found := accurate_root(scaled, WORST_CHOLESKY)) is None:
            return None
        upper, condition = found
        inverse[live] = inverted(upper) / length[:, None]
        if (rounding @ np.abs(inverse)).max() >= 1:
            return None
        root[:, live], root[:, -1] = upper * length, cross[-1, :-1] @ inverse
    y_mean, y_squares = moments.mean[-1], abs(cross[-1, -1])
    return Factor(spread, y_mean, y_squares, root, inverse, kept, condition, intercept)


def _without_aliased(rows: Source, moments: Moments, intercept: bool) -> Factor | None:
    """Leave out the columns that look aliased in the sums, if the rows confirm that they are."""
    seen = moments if intercept else moments.about_zero()
    spread, cross = seen.spread, seen.cross[:-1, :-1]
    length = np.where(spread.varies, np.sqrt(spread.squares), np.inf)
    values, vectors = np.linalg.eigh(cross / length / length[:, None])
    root = _triangle(np.sqrt(np.abs(values))[:, None] * vectors.T)
    kept = _drop_aliased(root, np.full(len(root), 1e-6))[2]
    if (factor := by_cholesky(moments, intercept, kept=kept)) is None:
        return None
    aliased = np.flatnonzero(spread.varies & ~kept)
    factor.root[:, aliased] = factor.inverse.T @ cross[:, aliased]
    null = factor.inverse @ factor.root[:, aliased]
    null[aliased, np.arange(len(aliased))] = -1
    misses = rows.sum(lambda b: b.weighted(times(b.held, spread.mean, null) ** 2).sum(axis=0))
    return factor if (np.sqrt(misses) <= spread.rounding @ np.abs(null)).all() else None


def _by_qr(rows: Source, spread: Spread, intercept: bool, penalty: FloatArray | None) -> Factor:
    origin = np.append(spread.mean, rows.sample(1).y[0]) * intercept

    def stack(first: FloatArray, second: FloatArray) -> FloatArray:
        return _triangle(np.concatenate([first, second]))

    # With the column of ones first, the rest of the triangle is that of the centred columns.
    order = np.arange(-1 if intercept else 0, len(origin))
    R = rows.sum(
        lambda block: _triangle(shifted(block, origin)[:, order]),
        stack,
        least_rows=4 * rows.shape[1],
    )
    y_mean = 0.0
    if intercept:
        y_mean, R = origin[-1] + R[0, -1] / R[0, 0], R[1:, 1:]
    else:
        spread = Spread(spread.weight, origin[:-1], np.sum(R[:, :-1] ** 2, axis=0))
    y_squares = float(R[:, -1] @ R[:, -1])
    if penalty is not None:
        R = stack(R, np.diag(np.sqrt(np.append(penalty, 0.0))))
    root, inverse, kept = _drop_aliased(R, np.where(spread.varies, spread.rounding, np.inf))
    length = np.linalg.norm(root[:, :-1], axis=0)
    condition = max(len(root) * np.sum((inverse * length[:, None]) ** 2), WORST_CHOLESKY)
    return Factor(spread, y_mean, y_squares, root, inverse, kept, condition, intercept)


def _triangle(matrix: FloatArray) -> FloatArray:
    if matrix.shape[1] > 2 * len(matrix):  # one product of matrices turns the later columns
        q, r = np.linalg.qr(matrix[:, : len(matrix)])
        turned: FloatArray = q.T @ matrix
        turned[:, : len(matrix)] = r
        return turned
    packed, _, _ = lapack.dgeqrt(min(32, *matrix.shape), matrix)
    upper: FloatArray = np.triu(packed[: matrix.shape[1]])
    return upper


def _drop_aliased(R: FloatArray, rounding: FloatArray) -> tuple[FloatArray, FloatArray, BoolArray]:
    """Pivot out, left to right, each column that differs from earlier ones only by rounding."""
    columns = len(rounding)
    inverse, kept_rounding = np.zeros((len(R), len(R))), np.zeros(len(R))
    # The columns before the first aliased one need no loop.
    rank = _leading(np.abs(R.diagonal()[:columns]) > rounding[: len(R)])
    if rank:
        first = np.triu(inverted(R[:rank, :rank]))
        with np.errstate(all="ignore"):
            rank = _leading(rounding[:rank] @ np.abs(first) < 1)
        inverse[:rank, :rank], kept_rounding[:rank] = first[:rank, :rank], rounding[:rank]
    kept = np.arange(columns) < rank
    for j in range(rank, columns):
        if rank == len(R):
            break
        tail = R[rank : j + 1, j]
        size = np.sqrt(tail @ tail)
        on_earlier = inverse[:rank, :rank] @ R[:rank, j]
        if size <= rounding[j] + np.abs(on_earlier) @ kept_rounding[:rank]:
            tail[:] = 0
            continue
        if len(tail) > 1:  # a Householder reflection closes the gap that dropped columns left
            normal = tail.copy()
            normal[0] += np.copysign(size, tail[0])
            rest = R[rank : j + 1, j:]
            rest -= np.outer(normal * (2 / (normal @ normal)), normal @ rest)
            tail[1:] = 0
        inverse[:rank, rank], inverse[rank, rank] = -on_earlier / tail[0], 1 / tail[0]
        kept[j], kept_rounding[rank] = True, rounding[j]
        rank += 1
    padded = np.zeros((columns, rank))
    padded[kept] = inverse[:rank, :rank]
    return R[:rank], padded, kept


def _leading(truths: BoolArray) -> int:
    return int(np.append(truths, False).argmin())
