"""A result from what its `to_dict` gave. The types of its fields say how to read each."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass, replace
from math import ceil, inf, nan
from numbers import Real
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np
from scipy.optimize import brentq

from biasvar.errors import InputError
from biasvar.numerics.arrays import FloatArray
from biasvar.study.comparison import Comparison, ComplexityCurve
from biasvar.study.decompose.analysis import Decomposition
from biasvar.study.decompose.forecast import interpolate
from biasvar.study.decompose.learning_curve import LearningCurve
from biasvar.study.diagnosis import Diagnosis
from biasvar.study.inference.estimate import Estimate
from biasvar.study.inference.result import FORMAT
from biasvar.study.losses.choice import as_loss
from biasvar.study.simulation.simulate import Pointwise, Simulation

_RESULTS = Decomposition, Diagnosis, LearningCurve, Comparison, ComplexityCurve, Simulation
_PLAIN = "fit", "smooth"  # commands whose output has no class in the library


def result_from(stored: Any) -> Any:
    if not isinstance(stored, dict) or not {"format", "kind"} <= stored.keys():
        raise InputError('It has no "format" and "kind", as the JSON of a study has.')
    if stored["format"] > FORMAT:
        raise InputError(
            f"It is in format {stored['format']}, and this release reads up to {FORMAT}. "
            "Upgrade biasvar."
        )
    if stored["kind"] in _PLAIN:
        return stored
    for result in _RESULTS:
        if result.kind == stored["kind"]:
            return _read(result, stored)
    raise InputError(f"This release has no result of the kind {stored['kind']!r}. Upgrade biasvar.")


def _read(hint: Any, value: Any) -> Any:
    origin, inner = get_origin(hint), get_args(hint)
    if origin is UnionType:
        return None if value is None else _read(inner[0], value)
    if hint is Estimate:  # JSON has null for whatever is not finite
        ends = {"low": -inf, "high": inf} if value["value"] is not None else {}
        return Estimate(**{k: ends.get(k, nan) if v is None else v for k, v in value.items()})
    if is_dataclass(hint):
        return _read_fields(hint, value)
    if origin is tuple:
        return tuple(_read(inner[0], item) for item in value)
    if origin in (dict, Mapping):
        return {_read(inner[0], key): _read(inner[1], item) for key, item in value.items()}
    if hint is FloatArray:
        return np.array(value, dtype=np.float64)
    if hint is float:
        return nan if value is None else float(value)
    return value


def _read_fields(cls: Any, stored: dict[str, Any]) -> Any:
    """A field that a later release added takes its default. One that JSON lacks is None."""
    hints = get_type_hints(cls)
    unlisted = {field.name: None for field in fields(cls) if not field.metadata.get("listed", True)}
    names = (field.name for field in fields(cls) if field.name in stored)
    listed = {name: _read(hints[name], stored[name]) for name in names}
    if "loss_words" in hints and "loss_words" not in stored:  # then the loss was a built-in one
        listed["loss_words"] = as_loss(stored["loss"]).words
    made = cls(**listed, **unlisted)
    if cls is LearningCurve:
        return replace(made, forecaster=_StoredForecasts(made))
    if cls is Pointwise:
        X = np.array(made.X, dtype=object)
        X = X.astype(np.float64) if all(isinstance(cell, Real) for cell in X.flat) else X
        return replace(made, X=X, fits=np.empty((0, len(X))))
    return made


@dataclass(frozen=True)
class _StoredForecasts:
    """JSON has a curve's risks and its outlook, so a forecast is read off between those."""

    curve: LearningCurve

    def risk(self, rows: float) -> Estimate:
        curve = self.curve
        sizes = (*curve.sizes, *(ahead.rows for ahead in curve.outlook))
        if not isinstance(rows, Real) or not sizes[0] <= rows <= sizes[-1]:
            raise InputError(
                f"A stored result forecasts from {sizes[0]:,} to {sizes[-1]:,} rows, not "
                f"{rows!r}. For more, run the study again."
            )
        return interpolate(rows, sizes, (*curve.risks, *(ahead.risk for ahead in curve.outlook)))

    def change(self, rows: float) -> Estimate:
        known = {
            self.curve.rows: Estimate(0, 0, 0),
            **{o.rows: o.change for o in self.curve.outlook},
        }
        return interpolate(rows, tuple(known), tuple(known.values()))

    def rows_for(self, error: float) -> int:
        least, last = self.curve.sizes[0], self.curve.outlook[-1]
        if last.risk.value > error:
            raise InputError(
                f"The error is not forecast to fall to {error:g} by {last.rows:,} rows, where a "
                "stored result ends. For more, run the study again."
            )
        if self.risk(least).value <= error:
            return least
        return ceil(float(brentq(lambda rows: self.risk(rows).value - error, least, last.rows)))
