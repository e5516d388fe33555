"""A remedy as someone at the command line can use it: a SPEC, or else Python that stands alone."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline

import biasvar
from biasvar.cli.shared.specs import build_model, parameter_name, parse_spec, parse_value
from biasvar.errors import InputError
from biasvar.models.prepare import unprepared
from biasvar.study.advice.changes import Change
from biasvar.study.advice.program import Program

_SWAPPED_IN = ("poly", "spline", "ridge", "lasso", "forest", "boosting")
_HOW_TO_PASS = "# Save this in a new file, such as remedy.py, and pass --model remedy.model"


def with_specs(spec: str | None, *table: Any) -> Callable[[Change], Change]:
    """Return what restates a change to the model `spec`. `table` is the rest of `build_model`'s.

    The change is restated before it is tried, because a SPEC brings its own way to fill and encode
    the columns. So the gain is that of the very model that the SPEC builds.
    """

    def build(text: str | None) -> Any:
        return build_model(text, *table)

    def restate(change: Change) -> Change:
        model, wanted = build(spec), unprepared(change.model)
        swapped_in = isinstance(wanted, Pipeline) and not isinstance(unprepared(model), Pipeline)
        if swapped_in and isinstance(wanted[0], biasvar.Polynomial):  # there only to encode
            wanted = wanted[-1]
        home = f"{type(wanted).__module__.partition('._')[0]}.{type(wanted).__name__}"
        names = [parse_spec(spec or "logistic")[0], *_SWAPPED_IN, home]
        found = (each for name in names for each in _specs(name, wanted, build))
        if shortest := min(found, key=lambda each: each[0], default=None):
            text = shortest[1]
            return Change(change.description, _python(build(text), text), build(text), text)
        if _own_object(spec) is None:
            code = _python(change.model)
        else:
            code = f"{_python(model, spec)}\n{change.code}"
        return replace(change, code=f"{_HOW_TO_PASS}\n{code}")

    return restate


def _specs(name: str, wanted: Any, build: Callable[[str], Any]) -> Iterator[tuple[int, str]]:
    """Yield each SPEC of this name that builds `wanted`, after the count of what it changes."""
    with suppress(InputError):  # the name is for another kind of target, or lacks a key
        plain = unprepared(build(name))
        if type(plain) is not type(wanted):
            return
        start, goal, values = _outline(plain), _outline(wanted), wanted.get_params()
        changed = [path for path in goal if goal[path] != start.get(path)]
        texts = {p: str(values[p]) for p in changed if _can_be_typed(values[p])}
        for keys in ([path.rpartition("__")[2] for path in texts], texts):
            settings = ",".join(map("{}={}".format, keys, texts.values(), strict=True))
            text = f"{name}:{settings}" if settings else name
            if _outline(unprepared(build(text))) == goal:
                yield len(changed), text


def _can_be_typed(value: Any) -> bool:
    return repr(parse_value(str(value))) == repr(value)


def _outline(model: Any) -> dict[str, Any]:
    """Each parameter's value; for one that is an estimator, whose own follow, its class."""
    parameters = model.get_params().items()
    return {path: type(v) if hasattr(v, "get_params") else repr(v) for path, v in parameters}


def _own_object(spec: str | None) -> Any:
    """The estimator in the user's module, where the SPEC names one and not a class."""
    name = parse_spec(spec or "")[0]
    named = resolve_name(name) if "." in name else None
    return None if inspect.isclass(named) else named


def _python(model: Any, spec: str | None = None) -> str:
    """An estimator from the user's own module is imported, since it may hold anything."""
    source = Program()
    if spec and _own_object(spec) is not None:
        path, settings = parse_spec(spec)
        own = unprepared(model)
        source.imports.add(f"import {path.rpartition('.')[0]}")
        if given := {parameter_name(own, key): value for key, value in settings.items()}:
            path = f"{source.name(clone)}({path}).set_params({source.keywords(given)})"
        source.known[id(own)] = path
    return source.assign(source.of(model))
