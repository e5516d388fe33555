"""What every linear model shares: read the data, expand it in a basis, and hand it to a solver."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier

from biasvar.errors import InputError
from biasvar.frames.encoding import Use
from biasvar.frames.inputs import is_partitioned
from biasvar.frames.table import CellError, Table
from biasvar.frames.vectors import read_vector, read_weights
from biasvar.models.bases.basis import TableEstimator, fresh_basis
from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.numerics.linear.doubled import widen
from biasvar.numerics.linear.least_squares import move_to_zero
from biasvar.numerics.sums.matrices import Matrix, dense
from biasvar.numerics.sums.products import NotFiniteError, times
from biasvar.numerics.sums.rows import Rows, Source, long_block, map_parts

INTERCEPT = "Intercept"
_MOST_COPIED = 2**19  # cells


class NoRowsError(InputError, AttributeError):
    """Also an AttributeError, since `dir` and notebooks probe properties such as `prior_`."""

    def __str__(self) -> str:
        return "This needs the training rows, which a pickled model does not hold. Fit it again."


@dataclass(frozen=True)
class Training:
    """The training rows, for results that are computed when asked for.

    A small table is copied. A large one's X is only borrowed, with a `checksum` of each row that
    shows any change to it. A pickle holds none.
    """

    held: Source | None = None
    checksum: FloatArray | None = None
    numbers: IntArray | None = None  # their places, if some of the rows given had no weight
    given: int = 0  # how many those were; 0 in a pickle that does not say

    @staticmethod
    def of(rows: Rows, numbers: IntArray | None, given: int) -> Training:
        small = rows.shape[0] * rows.shape[1] <= _MOST_COPIED
        X = dense(rows.X).copy("K") if small else rows.X
        weights = None if rows.weights is None else rows.weights.copy()
        held = Rows(X, rows.y.copy(), weights, rows.low)
        return Training(held, None if small else _checksum(X), numbers, given)

    @property
    def copied(self) -> bool:
        return self.checksum is None and isinstance(self.held, Rows)

    def rows(self) -> Rows:
        if not isinstance(rows := self.source(), Rows):
            raise InputError(
                "This needs the training rows in memory, and they are a Dask table. "
                "Fit to a part of it that is in memory."
            )
        return rows

    def source(self) -> Source:
        if self.held is None:
            raise NoRowsError
        if self.checksum is not None:
            assert isinstance(self.held, Rows)
            if not np.array_equal(_checksum(self.held.X), self.checksum):
                raise InputError("The training data has changed since the fit. Fit again.")
        return self.held

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # it never changes, and may be large


def _checksum(X: Matrix) -> FloatArray:
    mixture, origin = np.sqrt(np.arange(2.0, X.shape[1] + 2)), np.zeros(X.shape[1])
    try:
        return map_parts(lambda held: times(held, origin, mixture), X, long_block(X))
    except NotFiniteError:  # a fit reports this itself
        return np.empty(0)


class LinearModel(TableEstimator):
    """A basis, joined to the loss and the penalty that a subclass supplies in `_solve`."""

    basis: Any

    def _use(self) -> Use:
        """Check the parameters, and say what the basis is for."""
        raise NotImplementedError

    def _target(self, y: NDArray[Any], table: Table) -> NDArray[Any]:
        raise NotImplementedError

    def _solve(self, rows: Source) -> None:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to the rows of X. A row of zero weight is left out altogether."""
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        if is_partitioned(X):
            return self._fit_partitions(X, y, sample_weight)
        use, table, weights = self._use(), Table(X), None
        y, given = read_vector(y, "y", table.native), table.count
        if sample_weight is not None:
            weights = read_weights(sample_weight, table)
            if not weights.all():
                counted = np.flatnonzero(weights)
                table, y, weights = table.take(counted), y[counted], weights[counted]
        self.basis_ = fresh_basis(self.basis)
        rows = self.basis_.prepare(table, self._target(y, table), weights, use)
        self._training = Training.of(rows, table.numbers, given)
        return self._fit_rows(rows, table, lambda: table.require_finite_matrix(rows.X, self.terms_))

    def _fit_partitions(self, X: Any, y: Any, weights: Any) -> Self:
        from biasvar.frames.partitions import Partitions, located
        from biasvar.models.linear.partitioned_rows import prepare_partitions

        use, self.basis_ = self._use(), fresh_basis(self.basis)
        partitions = Partitions(X, y, weights)
        try:
            with partitions.held():
                table, rows = prepare_partitions(
                    self.basis_, self._target, is_classifier(self), partitions, use
                )
                self._training = Training(rows)
                return self._fit_rows(rows, table, rows.require_finite)
        except CellError as error:
            raise located(error) from None

    def _fit_rows(self, rows: Source, table: Table, find_bad_cell: Callable[[], None]) -> Self:
        self.basis_._note_columns(table)
        self.terms_, self.rows_ = self.basis_.terms_, rows.shape[0]
        try:
            self._solve(rows)
        except NotFiniteError:
            find_bad_cell()
            raise InputError("The data's squares overflow. Rescale values past 1e150.") from None
        self._note_columns(table)
        return self

    def _to_store(self) -> dict[str, Any]:
        return vars(self) | ({"_training": Training()} if hasattr(self, "_training") else {})

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "n_features_in_")

    def _map(
        self, function: Callable[[Matrix], FloatArray], X: Any, lean: bool = False
    ) -> FloatArray:
        """Apply a function to blocks of new rows, expanded in the basis; lazily for a Dask X.

        It must meet bad cells through `times`. If it is `lean`, it makes few numbers a row.
        """
        self._require_fitted()
        if is_partitioned(X):
            from biasvar.frames.partitions import map_partitions

            like = function(np.zeros((1, len(self.terms_))))
            return cast(
                FloatArray, map_partitions(partial(self._map, function, lean=lean), X, like)
            )
        table = self._new_table(X, self.basis_.needs())
        matrix = self.basis_.expand(table)
        try:
            return map_parts(function, matrix, long_block(matrix) if lean else 0)
        except NotFiniteError:
            table.require_finite_matrix(matrix, self.terms_)
            raise

    def _in_user_units(
        self, values: FloatArray, centre: FloatArray, low: FloatArray | None = None
    ) -> FloatArray:
        """Turn columns of (level at the centre, slopes) into (intercept, coefficients)."""
        doubled = widen(values)
        columns = doubled.reshape(2, len(values), -1)
        if low is None or not low.any():  # the slopes' own rounding is as large as this one
            columns[0, 0] -= centre @ columns[0, 1:]
        else:
            doubled[1] = low
            move_to_zero(columns, centre)
        self.basis_.to_user_units(columns)
        rounded: FloatArray = doubled[0]
        return rounded

    def _named(self, chosen: NDArray[np.bool_]) -> list[str]:
        return [self.terms_[j] for j in np.flatnonzero(chosen)]
