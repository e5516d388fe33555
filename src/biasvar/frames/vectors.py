"""What comes beside X with one value a row: y, weights, groups and times."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import DataConversionWarning

from biasvar.errors import InputError
from biasvar.frames.columns import is_missing, read_quantity
from biasvar.frames.inputs import as_array, as_frame
from biasvar.frames.table import Table
from biasvar.numerics.arrays import FloatArray


def require_same_order(X: Any, values: Any, name: str) -> None:
    """Rows are paired by position, which is wrong if pandas' indexes pair them another way."""
    own, other = (getattr(each, "index", None) for each in (X, values))
    if not (hasattr(own, "get_indexer") and hasattr(other, "get_indexer")):
        return
    assert own is not None
    assert other is not None
    if len(own) != len(other) or own.nlevels != other.nlevels or own.equals(other):
        return
    if own.isin(other).all() and other.isin(own).all():
        raise InputError(
            f"X and {name} have the same rows in another order, by their indexes. Align them with "
            ".loc[X.index]; or, if their order is right as it is, pass the values with .to_numpy()."
        )


def read_vector(values: Any, name: str, X: Any) -> NDArray[Any]:
    """Read y or the weights: anything one-dimensional, or one column."""
    if values is None:
        raise InputError("This model requires y to be passed, but the target y is None.")
    require_same_order(X, values, name)
    frame, count = as_frame(values, name), len(X)
    array: NDArray[Any] = as_array(values if frame is None else _cells(frame), name)
    if array.shape == (count, 1):
        array = array[:, 0]
        if name == "y" and frame is None:  # scikit-learn's convention, and its words
            message = "A column-vector y was passed when a 1d array was expected."
            warnings.warn(message, DataConversionWarning, stacklevel=3)
    if array.shape != (count,):
        raise InputError(
            f"X has {count:,} rows, but {name} has shape {array.shape}. Give one value a row."
        )
    return array


def _cells(frame: Any) -> Any:
    return frame[:, 0].to_numpy() if frame.shape[1] == 1 else frame.to_numpy()


def read_numbers(values: NDArray[Any], name: str, table: Table) -> FloatArray:
    column = read_quantity(values, name)
    if column.kind != "number":
        raise InputError(
            f'{name} must hold numbers, not {column.kind}s such as "{values[0]}".'
            + (" To predict classes, use Logistic." if name == "y" else "")
        )
    table.require_finite(column.values, name)
    return column.values


def number_classes(y: NDArray[Any], table: Table) -> tuple[NDArray[Any], FloatArray]:
    """Return the sorted labels, and each row's place among them, without sorting the rows."""
    if y.dtype.kind == "f":
        table.require_finite(y, "y")
    if y.dtype.kind == "O":
        cells = y.tolist()
        distinct = set(cells)
        if any(map(is_missing, distinct)):
            table.refuse(np.array([is_missing(cell) for cell in cells]), "y", "has no value")
        try:
            labels = sorted(distinct)
        except TypeError:
            raise InputError("y mixes labels of different types. Make them all text.") from None
        place = {label: k for k, label in enumerate(labels)}
        codes = np.fromiter(map(place.__getitem__, cells), np.float64, len(cells))
        is_text = isinstance(labels[0], str)
        return np.array(labels, dtype=object if is_text else None), codes
    classes = np.unique(y[:: max(len(y) // 1000, 1)])
    if len(classes) == 2 and ((second := y == classes[1]) | (y == classes[0])).all():
        return classes, second.astype(np.float64)
    classes = np.unique(y)
    return classes, np.searchsorted(classes, y).astype(np.float64)


def read_weights(sample_weight: Any, table: Table) -> FloatArray:
    name = "sample_weight"
    weights = read_numbers(read_vector(sample_weight, name, table.native), name, table)
    table.refuse(weights < 0, name, "is negative")
    if not weights.any():
        raise InputError("Every sample_weight is zero. Give some row a positive weight.")
    return weights


def read_moments(mean: Any, variance: Any, count: int) -> tuple[FloatArray, FloatArray]:
    """Read y's mean and variance: each a number, or one for each of `count` training rows."""
    try:
        both = np.array([np.broadcast_to(each, count) for each in (mean, variance)], np.float64)
    except TypeError, ValueError:
        raise InputError(
            f"mean and variance must each be a number, or one for each of {count:,} training rows."
        ) from None
    if not np.isfinite(both).all() or both[1].min() < 0:
        raise InputError("mean and variance must be finite, and variance at least 0.")
    return both[0], both[1]
