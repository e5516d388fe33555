"""What goes to a model's fit beside X and y."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import narwhals as nw
import numpy as np

from biasvar.errors import InputError
from biasvar.frames.columns import Column
from biasvar.frames.vectors import require_same_order
from biasvar.numerics.arrays import FloatArray, IntArray

_ABOUT_COLUMNS = ("feature", "features", "feature_name", "feature_weights")  # ends of names
_OFFSETS = ("init_score", "base_margin", "baseline", "offset")


@dataclass(frozen=True)
class Extras:
    """Fit parameters are `by_row`, and so cut with the rows, or else `whole`."""

    weights: FloatArray | None = None
    by_row: Mapping[str, Any] = field(default_factory=dict)
    whole: Mapping[str, Any] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return self.weights is not None or bool(self.by_row or self.whole)

    def take(self, rows: IntArray) -> Extras:
        weights = None if self.weights is None else self.weights[rows]
        by_row = {name: take_rows(values, rows) for name, values in self.by_row.items()}
        return replace(self, weights=weights, by_row=by_row)


def take_rows(X: Any, rows: IntArray) -> Any:
    if isinstance(X, np.ndarray):
        return X.take(rows, axis=0) if X.flags.c_contiguous else X[rows]
    if isinstance(X, list | tuple):
        return [X[row] for row in rows]
    if hasattr(X, "tocsr"):
        return X.tocsr()[rows]
    return nw.from_native(X, eager_only=True, allow_series=True)[rows].to_native()


def check_weights(column: Column | None) -> FloatArray | None:
    if column is None:
        return None
    if column.kind != "number" or column.values.min() < 0 or not column.values.any():
        raise InputError("sample_weight must hold numbers from 0, and not all 0.")
    return column.values


def check_extras(X: Any, weights: FloatArray | None, fit_params: Any) -> Extras:
    if not isinstance(fit_params, Mapping | None):
        raise InputError(f"fit_params must be a dict, not a {type(fit_params).__name__}.")
    by_row: dict[str, Any] = {}
    whole: dict[str, Any] = {}
    for name, value in (fit_params or {}).items():
        shape = (len(value),) if isinstance(value, list | tuple) else getattr(value, "shape", ())
        if shape[:1] == (len(X),) and not name.endswith(_ABOUT_COLUMNS):
            if name.endswith(_OFFSETS):
                raise InputError(
                    f"{name} would go to the fit and not to the predictions, which would then be "
                    "wrong. For exposure, predict the rate, and pass the exposure as sample_weight."
                )
            require_same_order(X, value, name)
            by_row[name] = value
        else:
            whole[name] = value
    return Extras(weights, by_row, whole)
