"""A sparse matrix goes to the user's model as it is. biasvar reads its fullest columns."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from biasvar.frames.columns import Column
from biasvar.numerics.arrays import IntArray

_MOST_WHOLE = 300  # columns of a matrix that is read as any table is
_MOST_CELLS = 10**8
_FULLEST = 30


@dataclass(frozen=True)
class SparseInputs:
    """`read` are the columns of the `matrix` that are also kept as a dense table."""

    matrix: Any
    read: IntArray

    @staticmethod
    def of(X: Any) -> SparseInputs | None:
        if not sparse.issparse(X):
            return None
        matrix, (rows, width) = X.tocsr(), X.shape
        if width <= _MOST_WHOLE and rows * width <= _MOST_CELLS:
            return SparseInputs(matrix, np.arange(width))
        filled = np.bincount(matrix.indices, minlength=width)
        return SparseInputs(matrix, np.sort(np.argsort(-filled, kind="stable")[:_FULLEST]))

    @property
    def wide(self) -> bool:
        return bool(len(self.read) < self.matrix.shape[1])

    def table(self) -> Any:
        dense = self.matrix[:, self.read].toarray()
        if not self.wide:
            return dense
        import polars as pl  # a study of an array never needs it

        return pl.DataFrame(dense, [f"x{j}" for j in self.read], orient="row")

    def fingerprints(self) -> list[Column]:
        """What tells rows apart that are equal in the dense table."""
        if not self.wide:
            return []
        mixture = np.random.default_rng(0).random(self.matrix.shape[1])
        return [Column("number", self.matrix @ mixture)]

    def take(self, rows: IntArray) -> SparseInputs:
        return replace(self, matrix=self.matrix[rows])
