"""All that is known of the pickles of earlier releases.

Those of the first release have no number, and name each class by the module that then held it.
"""

from types import SimpleNamespace
from typing import Any

import biasvar
from biasvar.frames.columns import DAY
from biasvar.frames.encoding import ColumnType, Encoder
from biasvar.models.pickles.parts import class_named, packed

_RENAMED = {
    "numerics.logistic.Fit": "LogisticFit",
    "numerics.polynomials.Terms": "Monomials",
    "numerics.local.points.Rows": "SortedRows",
    "numerics.local.fitted.Setting": "LocalSetting",
}
# These are read as bare attributes: the encoders are converted, and the rest were only cached.
_RETIRED = {
    *("models.encoding.Encoder", "models.encoding.Levels", "models.local_inputs.Layout"),
    *("numerics.local.bands.Bands", "numerics.local.noise.Noise", "numerics.local.noise.Factor"),
    "numerics.local.tiles.Tiles",
}


def unnumbered_class(module: str, name: str) -> Any:
    """Return today's class for one that an unnumbered pickle names."""
    path = f"{module}.{name}".removeprefix("biasvar.")
    if path in _RETIRED:
        return SimpleNamespace
    if name in biasvar.__all__:
        return getattr(biasvar, name)
    return class_named(_RENAMED.get(path, name))


def from_unnumbered(state: dict[str, Any]) -> dict[str, Any]:
    """Return an estimator's attributes in format 2. Training rows that it held are kept."""
    if "n_features_in_" not in state:
        return state
    state["_keys"] = list(state.get("feature_names_in_", []))
    if old := state.pop("encoder_", None):
        state["encoder_"] = _encoder(old.names, old.kinds, DAY)
    if kinds := state.pop("kinds_", None):
        state["encoder_"] = _encoder(list(kinds), list(kinds.values()), DAY)
    if old := state.pop("_layout", None):
        names = state["_keys"] or [f"x{j}" for j in range(len(old.kinds))]
        state["_encoder"] = _encoder(names, old.kinds, 1.0)
    return dict(packed(state, {}))


def _encoder(names: list[str], kinds: list[Any], date_unit: float) -> Encoder:
    """That release read every date by its own clock, whether or not it named a zone."""
    types = [
        ColumnType("label", tuple(kind.names), kind.shares, int(kind.skipped))
        if isinstance(kind, SimpleNamespace)
        else ColumnType(kind, zoned=None if kind == "date" else False)
        for kind in kinds
    ]
    return Encoder(names, types, date_unit)
