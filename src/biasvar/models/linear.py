"""What every linear model shares: read the data, expand it in a basis, and hand it to a solver."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from biasvar.errors import InputError
from biasvar.models.basis import TableEstimator, fresh_basis
from biasvar.models.encoding import Use
from biasvar.models.table import Table, read_vector, read_weights
from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.numerics.least_squares import move_to_zero
from biasvar.numerics.moments import NotFiniteError
from biasvar.numerics.rows import Block, Rows, map_rows

INTERCEPT = "Intercept"
_MOST_COPIED = 2**19  # cells
_WITNESS_ROWS = 64


@dataclass(frozen=True)
class Training:
    """The training rows, for results that are computed when asked for.

    A small table is copied. A large one is only borrowed: a few of its rows are kept as witnesses
    that it has not changed, and a pickle leaves it out.
    """

    held: Rows | None
    witnesses: Block | None
    numbers: IntArray | None

    @staticmethod
    def of(rows: Rows, numbers: IntArray | None) -> "Training":
        if rows.shape[0] * rows.shape[1] > _MOST_COPIED:
            return Training(rows, _copied(rows.sample(_WITNESS_ROWS)), numbers)
        return Training(Rows(*_copied(rows)), None, numbers)

    def rows(self) -> Rows:
        if self.held is None:
            raise InputError(
                "This needs the training rows, which were too many to pickle with the model. "
                "Ask before pickling, or fit again."
            )
        if self.witnesses is not None:
            now = self.held.sample(_WITNESS_ROWS).block()
            if not all(map(np.array_equal, now[:3], self.witnesses[:3])):  # type: ignore[arg-type]
                raise InputError("The training data has changed since the fit. Fit again.")
        return self.held

    def __reduce__(self) -> tuple[Any, ...]:
        return Training, (self.held, None, self.numbers) if self.witnesses is None else (None,) * 3


def _copied(rows: Rows) -> Block:
    X, y, weights, low = rows.block()
    return Block(X.copy("K"), y.copy(), None if weights is None else weights.copy(), low)


class LinearModel(TableEstimator):
    """A basis, joined to the loss and the penalty that a subclass supplies in `_solve`."""

    basis: Any

    def _use(self) -> Use:
        """Check the parameters, and say what the basis is for."""
        raise NotImplementedError

    def _target(self, y: NDArray[Any], table: Table) -> NDArray[Any]:
        raise NotImplementedError

    def _solve(self, rows: Rows) -> None:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to the rows of X. A row of zero weight is left out altogether."""
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        use, table, weights = self._use(), Table(X), None
        y = read_vector(y, "y", table.count)
        if sample_weight is not None:
            weights = read_weights(sample_weight, table)
            if not weights.all():
                counted = np.flatnonzero(weights)
                table, y, weights = table.take(counted), y[counted], weights[counted]
        self.basis_ = fresh_basis(self.basis)
        rows = self.basis_.prepare(table, self._target(y, table), weights, use)
        self.basis_._note_columns(table)
        self.terms_ = self.basis_.terms_
        self._training = Training.of(rows, table.numbers)
        try:
            self._solve(rows)
        except NotFiniteError:
            table.require_finite_matrix(rows.X, self.terms_)
            raise InputError("The data's squares overflow. Rescale values past 1e150.") from None
        self._note_columns(table)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "n_features_in_")

    def _map(self, function: Callable[[FloatArray], FloatArray], X: Any) -> FloatArray:
        """Apply a function to blocks of new rows, expanded in the basis."""

        def checked(block: FloatArray) -> FloatArray:
            if not np.isfinite(block).all():
                raise NotFiniteError
            return function(block)

        self._require_fitted()
        table = self._new_table(X, self.basis_.needs())
        matrix = self.basis_.expand(table)
        try:
            return map_rows(checked, matrix)
        except NotFiniteError:
            table.require_finite_matrix(matrix, self.terms_)
            raise

    def _in_user_units(
        self, values: FloatArray, centre: FloatArray, low: FloatArray | float = 0.0
    ) -> FloatArray:
        """Turn columns of (level at the centre, slopes) into (intercept, coefficients)."""
        doubled = np.empty((2, *values.shape))
        doubled[0], doubled[1] = values, low
        columns = doubled.reshape(2, len(values), -1)
        move_to_zero(columns, centre)
        self.basis_.to_user_units(columns)
        rounded: FloatArray = doubled[0]
        return rounded

    def _named(self, chosen: NDArray[np.bool_]) -> list[str]:
        return [self.terms_[j] for j in np.flatnonzero(chosen)]
