"""A user's X and y, checked once and then only indexed."""

from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np

from biasvar.errors import InputError
from biasvar.models.columns import read_array, read_series
from biasvar.models.inputs import as_array, as_frame, check_inputs
from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.study.repeats import label_units

FEWEST_ROWS = 30
_WIDEST_SPREAD = 1e60  # intervals take fourth powers, which must fit in a float


@dataclass(frozen=True)
class Sample:
    """`X` is of the type that the user gave. Rows with the same `units` number stay together."""

    X: Any
    y: FloatArray
    units: IntArray

    @property
    def unit_count(self) -> int:
        return int(self.units.max()) + 1

    def inputs(self, rows: IntArray) -> Any:
        if isinstance(self.X, np.ndarray):
            return self.X[rows]
        return nw.from_native(self.X, eager_only=True)[rows].to_native()


def check_sample(X: Any, y: Any) -> Sample:
    X, y = check_inputs(X), _check_target(y)
    if len(X) != len(y):
        raise InputError(f"X has {len(X):,} rows but y has {len(y):,}. Give one target a row.")
    if len(y) < FEWEST_ROWS:
        raise InputError(f"Too few rows: {len(y)}. Splitting the error needs {FEWEST_ROWS}.")
    spread = float(y.max()) - float(y.min())
    if spread == 0:
        raise InputError(f"The target is constant (always {y[0]:g}): there is nothing to predict.")
    if not 1 / _WIDEST_SPREAD < spread < _WIDEST_SPREAD:
        raise InputError(f"The target spans {spread:g}, too extreme to square. Change its units.")
    sample = Sample(X, y, label_units(X, y))
    if sample.unit_count < FEWEST_ROWS:
        raise InputError(
            f"Too few rows: all but {sample.unit_count} of the {len(y):,} are copies of others. "
            f"Splitting the error needs {FEWEST_ROWS} different rows."
        )
    return sample


def _check_target(y: Any) -> FloatArray:
    if y is None:
        raise InputError("The target is missing: y is None. Give one number a row.")
    frame = as_frame(y, "y")
    cells = as_array(y, "y") if frame is None else frame
    if cells.shape[1:] not in ((), (1,)):
        raise InputError(f"y must be one column, but its shape is {cells.shape}.")
    column = read_array(cells.ravel()) if frame is None else read_series(frame[:, 0])
    if column.kind != "number":
        held = "dates" if column.kind == "date" else "text"
        raise InputError(f"The target holds {held}, but squared loss needs numbers.")
    if len(bad := np.flatnonzero(~np.isfinite(column.values))):
        raise InputError(
            f"The target is missing or infinite in row {bad[0]} (counting from 0; "
            f"{len(bad):,} in all). Drop those rows."
        )
    return column.values
