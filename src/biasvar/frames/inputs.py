"""Accept whatever users pass as a table, or say why it cannot be used."""

from typing import Any

import narwhals as nw
import numpy as np
from narwhals.exceptions import DuplicateError
from scipy import sparse

from biasvar.errors import InputError


def is_partitioned(table: Any) -> bool:
    """Whether this is a Dask array, frame or series. Asking imports nothing."""
    return hasattr(type(table), "to_delayed")


def as_frame(table: Any, name: str) -> nw.DataFrame[Any] | None:
    if isinstance(table, np.ndarray):  # narwhals takes long to rule out every other library
        return None
    try:
        wrapped = nw.from_native(table, allow_series=True, pass_through=True)
    except DuplicateError as error:
        raise InputError(f"{name} has two columns of one name. Rename one. {error}") from error
    if isinstance(wrapped, nw.LazyFrame):
        raise InputError(f"{name} is a lazy frame. Collect it first.")
    if isinstance(wrapped, nw.Series):
        return wrapped.to_frame()
    return wrapped if isinstance(wrapped, nw.DataFrame) else None


def as_array(values: Any, name: str) -> Any:
    if sparse.issparse(values):
        raise InputError(f"{name} is a sparse matrix. Pass {name}.toarray().")
    if np.ma.is_masked(values):
        return np.ma.filled(values.astype(np.float64), np.nan)
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"The rows of {name} differ in length. {error}") from error
    if array.ndim == 0:
        raise InputError(f"{name} must be an array or a frame, not {values!r}.")
    if array.dtype.kind == "c":
        raise InputError(
            f"Complex data not supported: {name} holds complex numbers. Pass real ones."
        )
    return array


def check_inputs(X: Any) -> Any:
    frame = as_frame(X, "X")
    X = as_array(X, "X") if frame is None else frame.to_native()
    if len(X.shape) == 1 and X.dtype.kind in "biuf":  # a flat list of texts stays flat
        X = X[:, None]
    if 0 in X.shape[1:]:
        raise InputError("X has no columns. Give at least one feature.")
    return X
