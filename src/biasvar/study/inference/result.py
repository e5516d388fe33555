"""What all results share. A result is frozen data; text, figures and pages are functions of it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, ClassVar

import numpy as np

import biasvar

FORMAT = 1
UNLISTED = {"listed": False}  # a field's metadata, to keep it out of `to_dict`


@dataclass(frozen=True, repr=False, kw_only=True)
class Result:
    kind: ClassVar[str]
    notes: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """Return the result as plain data that JSON can hold."""
        return {"format": FORMAT, "kind": self.kind, **_plain(self)}

    def __repr__(self) -> str:
        return str(biasvar.describe(self))

    def _repr_html_(self) -> str:
        return str(biasvar.to_html(self))


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        listed = (field.name for field in fields(value) if field.metadata.get("listed", True))
        return {name: _plain(getattr(value, name)) for name in listed}
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, str | int | None) else str(value)
