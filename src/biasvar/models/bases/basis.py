"""What every basis shares, the plain columns, and the adapter for other people's transformers."""

import copy
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.exceptions import NotFittedError

from biasvar.checks import check_size
from biasvar.errors import InputError
from biasvar.frames.encoding import Encoder, Use
from biasvar.frames.table import Table
from biasvar.models.pickles.state import Pickled
from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.sums.matrices import Matrix, dense
from biasvar.numerics.sums.rows import Rows


class TableEstimator(Pickled, BaseEstimator):  # type: ignore[misc]
    """Remembers the training columns, and finds them again in new rows."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        return tags

    def _note_columns(self, table: Table) -> None:
        self.__dict__.pop("feature_names_in_", None)
        if table.named:
            self.feature_names_in_ = np.array(table.names, dtype=object)
        self._keys = [] if table.frame is None else table.keys
        self.n_features_in_ = len(table.names)

    def _require_fitted(self) -> None:
        if not hasattr(self, "n_features_in_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def _new_table(self, X: Any, needed: list[str] | None = None) -> Table:
        """Match columns by name where both tables have names, and else by position."""
        self._require_fitted()
        table = Table(X)
        if table.has_names_like(self._keys):
            return table.select(needed or self._keys)
        if len(table.names) != self.n_features_in_:
            raise InputError(
                f"X has {len(table.names)} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input. Give it the training columns."
            )
        unnamed = [f"x{j}" for j in range(self.n_features_in_)]
        table.names = list(getattr(self, "feature_names_in_", unnamed))
        return table


class Basis(TransformerMixin, TableEstimator):  # type: ignore[misc]
    """Turns a table into the columns that a model is linear in, which `terms_` names."""

    terms_: list[str]

    def prepare(self, table: Table, y: Any, weights: FloatArray | None, use: Use) -> Rows:
        """Learn from the training rows, and return them expanded."""
        raise NotImplementedError

    def expand(self, table: Table) -> Matrix:
        raise NotImplementedError

    def needs(self) -> list[str] | None:
        """Name the columns that new rows must have, unless they are all of the training ones."""
        return None

    def to_user_units(self, coef: FloatArray) -> None:
        """Turn doubled coefficients of the columns, intercept first, into those of `terms_`."""

    def fit(self, X: Any, y: Any = None) -> Self:
        table = Table(X)
        self.prepare(table, y, None, Use())
        self._note_columns(table)
        return self

    def transform(self, X: Any) -> FloatArray:
        self._require_fitted()
        return dense(self.expand(self._new_table(X, self.needs())))

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        self._require_fitted()
        return np.array(self.terms_, dtype=object)


class Plain(Basis):
    """The columns as they are, with dates and labels encoded."""

    def prepare(self, table: Table, y: Any, weights: FloatArray | None, use: Use) -> Rows:
        self.encoder_, matrix = Encoder.fit(table, use, weights)
        self.terms_ = self.encoder_.terms
        return Rows(matrix, y, weights)

    def expand(self, table: Table) -> Matrix:
        return self.encoder_.transform(table)


class Borrowed(Plain):
    """Any scikit-learn transformer. It sees X as given, and what it returns is then encoded."""

    def __init__(self, transformer: Any) -> None:
        self.transformer = transformer

    def prepare(self, table: Table, y: Any, weights: FloatArray | None, use: Use) -> Rows:
        self.transformer_ = clone(self.transformer).fit(table.native, y)
        width = getattr(self.transformer_, "n_output_features_", None)
        width = width or self.transformer_.transform(table.take(np.arange(1)).native).shape[-1]
        what = f"The basis {type(self.transformer).__name__}"
        check_size(table.count, int(width), what, "Use a smaller basis, or fewer rows.")
        # Not transform: an encoder that uses y gives its training rows cross-fitted values.
        output = _as_table(self.transformer_.fit_transform(table.native, y), table)
        try:
            output.names = [str(name) for name in self.transformer_.get_feature_names_out()]
        except AttributeError:  # naming the output is optional
            output.names = output.names if output.named else [f"b{j}" for j in output.keys]
        return super().prepare(output, y, weights, use)

    def expand(self, table: Table) -> Matrix:
        return super().expand(_as_table(self.transformer_.transform(table.native), table))


def _as_table(output: Any, source: Table) -> Table:
    return Table(output.toarray() if sparse.issparse(output) else output, source.numbers)


def fresh_basis(basis: Any) -> Basis:
    """Return a basis that a model may fit without changing the user's."""
    if basis is None:
        return Plain()
    if isinstance(basis, Basis):
        return copy.copy(basis)  # preparing replaces all that was fitted, so no clone is needed
    if isinstance(basis, type) or not hasattr(basis, "fit_transform"):
        raise InputError(
            "basis must be a transformer such as Polynomial(2), Spline(5) or "
            f'Formula("a + log(b)"), not {basis!r}.'
        )
    return Borrowed(basis)
