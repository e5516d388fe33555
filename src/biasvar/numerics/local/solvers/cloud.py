"""Local fits in several columns, each scaled so that a neighbourhood is a ball."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.numerics.local.solvers.balls import nearest_distances, plane_sums
from biasvar.numerics.local.solvers.direct import BATCH, direct_fits
from biasvar.numerics.local.solvers.kernels import Kernel, PolynomialKernel
from biasvar.numerics.local.solvers.normal import products, solve_normal
from biasvar.numerics.local.solvers.points import Points
from biasvar.numerics.local.solvers.terms import LocalTerms, all_terms, evaluate, targets
from biasvar.numerics.local.solvers.tiles import Tiles
from biasvar.numerics.runtime.threads import map_threads

_BLOCK = 128  # points that are fitted together
_MANY_PAIRS = 10_000_000  # from here on, threads and a compiled loop repay their start
_FEW_NEAREST = 16
_LEAST_SHARE = 1e-4  # normal equations lose the digits that their least independent term lacks


@dataclass(frozen=True)
class Cloud:
    points: Points
    kernel: Kernel
    terms: LocalTerms
    scale: FloatArray

    @cached_property
    def origin(self) -> FloatArray:
        return np.array(self.points.x[len(self.points) // 2])

    @cached_property
    def columns(self) -> FloatArray:
        return np.ascontiguousarray(self.scaled(self.points.x).T)

    @cached_property
    def tiles(self) -> Tiles:
        return _tiled(self.columns)

    @cached_property
    def _tree(self) -> Any:
        return KDTree(self.columns.T, balanced_tree=False)

    def scaled(self, at: FloatArray) -> FloatArray:
        return (at - self.origin) / self.scale

    def fits(
        self, at: FloatArray, radius: FloatArray, gradient: bool, noise: FloatArray | None
    ) -> FloatArray:
        """A table like that of `direct_fits`: from normal equations where those are accurate."""
        radius, width = np.full(len(at), radius), at.shape[1]
        table = np.empty((len(at), 2 + (noise is not None) + gradient * width))
        many = len(at) * len(self.points) >= _MANY_PAIRS
        plane = width <= 3 and self.terms == all_terms(range(width), 1) and noise is None
        if many and plane and isinstance(self.kernel, PolynomialKernel):
            sums, terms = plane_sums(self.tiles, self.points, at, radius, self.kernel)
            self._solve(sums, targets(self.terms, terms.T[1:], gradient), table)
        else:

            def fit(blocks: list[IntArray]) -> None:
                for rows in blocks:
                    table[rows] = self._block(at[rows], radius[rows], gradient, noise)

            blocks = _blocks(at)
            map_threads(fit, [[block] for block in blocks] if many else [blocks])
        if len(rough := np.flatnonzero(np.isnan(table[:, 1]))):
            table[rough] = direct_fits(self, at[rough], radius[rough], gradient, noise)
        return table

    def neighbours(self, at: FloatArray, radius: FloatArray) -> Iterator[tuple[IntArray, IntArray]]:
        for block in _blocks(at):
            near = self.tiles.near(at[block], radius[block].max())
            near = near if len(near) else np.zeros(1, dtype=np.intp)
            x = self.columns[:, near].T
            for some in _batches(block, len(near)):
                outside = cdist(at[some], x) > radius[some, None]
                size = max(len(near) - outside.sum(axis=1).min(), 1)
                inside_first = np.argsort(outside, axis=1, kind="stable")[:, :size]
                for part in _batches(np.arange(len(some)), size * max(len(self.terms), x.shape[1])):
                    yield some[part], near[inside_first[part]]

    def distance_to(self, at: FloatArray, count: int, rows: FloatArray | None = None) -> FloatArray:
        """How far it is to the `count`-th nearest of these rows, or else of the points."""
        if rows is None and count <= _FEW_NEAREST:  # this spares most fits a loop to compile
            return np.asarray(self._tree.query(at, [count])[0][:, 0])
        tied = rows is not None and len(rows) > len(self.points)
        return nearest_distances(
            _tiled(rows.T) if rows is not None and tied else self.tiles, at, count
        )

    def _block(
        self, at: FloatArray, radius: FloatArray, gradient: bool, noise: FloatArray | None
    ) -> FloatArray:
        """Fit points that lie together, with one product of matrices for all their sums."""
        points, terms, centre = self.points, self.terms, at.mean(axis=0)[:, None]
        sums = np.zeros((len(at), len(terms) * (len(terms) + 3) // 2))
        batches = _batches(self.tiles.near(at, radius.max()), max(2 * len(at), sums.shape[1]))

        def shares(near: IntArray) -> FloatArray:
            squares = cdist(at, self.columns[:, near].T, "sqeuclidean")
            squares /= radius[:, None] ** 2
            return self.kernel.of_squares(squares)

        for near in batches:
            rows = self.columns[:, near] - centre, points.y[near] - self._level, points.weight[near]
            sums += shares(near) @ products(terms, *rows).T
        table = np.zeros((len(at), 2 + (noise is not None) + gradient * at.shape[1]))
        solved = self._solve(sums, targets(terms, at.T - centre, gradient), table)
        for near in batches if noise is not None else ():
            assert noise is not None
            weights = shares(near) * (solved @ evaluate(terms, self.columns[:, near] - centre))
            table[:, 2] += weights**2 @ (noise[near] * points.weight[near] ** 2)
        return table

    @cached_property
    def _level(self) -> float:
        return float(self.points.y.mean())

    def _solve(self, sums: FloatArray, wanted: FloatArray, table: FloatArray) -> FloatArray:
        """Fill in the table, with a leverage of NaN where the answer may be inaccurate."""
        solved, estimates, least = solve_normal(sums, wanted)
        leverage = np.einsum("ij,ij->i", solved[:, 0], wanted[:, 0])
        table[:, 0] = estimates[:, 0] + self._level
        table[:, 1] = np.where(least > _LEAST_SHARE, leverage, np.nan)
        table[:, 2 : 1 + wanted.shape[1]] = estimates[:, 1:]
        return solved[:, 0]


def _tiled(columns: FloatArray) -> Tiles:
    return Tiles.of(columns, max(32, int(np.sqrt(columns.shape[1]) / 4)))


def _blocks(at: FloatArray) -> list[IntArray]:
    if len(at) <= _BLOCK:
        return [np.arange(len(at))]
    tiles = Tiles.of(at.T, _BLOCK)
    return [tiles.rows(tile) for tile in range(len(tiles))]


def _batches(rows: IntArray, numbers_a_row: int) -> list[IntArray]:
    step = 1 + BATCH // numbers_a_row
    return [rows[start : start + step] for start in range(0, len(rows), step)]
