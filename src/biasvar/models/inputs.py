"""Accept whatever users pass as a table, or say why it cannot be used."""

import math
import os
from numbers import Integral, Real
from typing import Any

import narwhals as nw
import numpy as np
from narwhals.exceptions import DuplicateError
from scipy import sparse

from biasvar.errors import InputError

_ASSUMED_MEMORY = 2**34  # where the system does not say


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


def check_whole(value: Any, name: str, least: int, most: float = math.inf) -> int:
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        span = f"from {least} to {most:,}" if most < math.inf else f"of at least {least}"
        raise InputError(f"{name} must be a whole number {span}, not {value!r}.")
    return int(value)


def check_share(value: Any, name: str) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise InputError(f"{name} must be a number between 0 and 1, not {value!r}.")
    return float(value)


def check_alpha(alpha: Any, alternative: str = "") -> float:
    if not isinstance(alpha, Real) or not 0 <= float(alpha) < math.inf:
        raise InputError(f"alpha must be {alternative}a number of at least 0, not {alpha!r}.")
    return float(alpha)


def check_memory(cells: int, what: str, remedy: str) -> None:
    """Refuse, before making it, an array of floats that would take over half of the memory."""
    memory = _ASSUMED_MEMORY
    if hasattr(os, "sysconf"):
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if 16 * cells > memory:
        raise InputError(
            f"{what} would take {cells // 125_000_000:,} GB, and the limit is half of this "
            f"machine's {memory // 10**9:,} GB. {remedy}"
        )


def check_size(rows: int, columns: int, what: str, remedy: str) -> None:
    """Refuse a matrix that, with the factors of a fit to it, would not fit in memory."""
    cells = (rows + 6 * min(rows, columns)) * columns
    check_memory(cells, f"{what} gives {rows:,} rows × {columns:,} columns, which", remedy)
