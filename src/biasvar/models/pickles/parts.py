"""The objects inside a fitted model, as plain dictionaries that name no module.

A part is known by its class's name, which is unique in the package, so files can move freely. To
rename such a class or change its fields, raise `state.FORMAT` and add a step to `migration`.
"""

import sys
from functools import cache, cached_property
from typing import Any

from biasvar.errors import InputError

_CLASS = "biasvar part"
_HOMES = "biasvar.models.", "biasvar.frames.", "biasvar.numerics."


def packed(value: Any, memo: dict[int, Any]) -> Any:
    """Leave out what a part only caches. A part that is shared stays shared."""
    cls = type(value)
    if cls in (list, tuple):
        return cls(packed(item, memo) for item in value)
    if cls is dict:
        return {key: packed(item, memo) for key, item in value.items()}
    if not cls.__module__.startswith(_HOMES):
        return value
    if id(value) not in memo:
        fields = {
            name: field
            for name, field in vars(value).items()
            if not isinstance(getattr(cls, name, None), cached_property)
        }
        memo[id(value)] = {_CLASS: cls.__name__, **packed(fields, memo)}
    return memo[id(value)]


def unpacked(value: Any, memo: dict[int, Any]) -> Any:
    if type(value) in (list, tuple):
        return type(value)(unpacked(item, memo) for item in value)
    if type(value) is not dict:
        return value
    if id(value) not in memo:
        memo[id(value)] = fields = {key: unpacked(item, memo) for key, item in value.items()}
        if _CLASS in fields:
            memo[id(value)] = object.__new__(class_named(fields.pop(_CLASS)))
            vars(memo[id(value)]).update(fields)
    return memo[id(value)]


@cache
def class_named(name: str) -> type:
    """A pickle names its model first, whose module imports every part that the model can hold."""
    for path, module in list(sys.modules.items()):
        cls = vars(module).get(name) if path.startswith(_HOMES) else None
        if isinstance(cls, type) and cls.__module__ == path:
            return cls
    raise InputError(f"The pickle holds a {name}, which is no part of a model in this release.")
