"""An estimator as Python that makes it, imports included."""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline, make_pipeline

from biasvar.checks import parameters_taken


@dataclass
class Program:
    """Writes expressions, and gathers the imports that they need.

    `known` holds, by `id`, the expressions for objects that are not to be spelled out. A user's
    estimator is one: its parameters may be functions or arrays, which no text would rebuild.
    """

    known: dict[int, str] = field(default_factory=dict)
    imports: set[str] = field(default_factory=set)

    def assign(self, expression: str) -> str:
        """Return the whole program, which leaves the value in `model`."""
        imports = sorted(self.imports, key=lambda line: (line.startswith("from"), line))
        return "\n".join([*imports, f"model = {expression}"])

    def name(self, named: Callable[..., Any]) -> str:
        """Import a class or function from the shortest path that has it."""
        name, module = named.__name__, named.__module__
        homes = accumulate(module.split("."), "{}.{}".format)
        home = next((h for h in homes if getattr(sys.modules[h], name, None) is named), module)
        if home == "biasvar":
            self.imports.add("import biasvar as bv")
            return f"bv.{name}"
        self.imports.add(f"from {home} import {name}")
        return name

    def keywords(self, values: dict[str, Any]) -> str:
        return ", ".join(
            f"{key}={self.of(value)}" if key.isidentifier() else f"**{{{key!r}: {self.of(value)}}}"
            for key, value in values.items()
        )

    def of(self, value: Any) -> str:
        if id(value) in self.known:
            return self.known[id(value)]
        if isinstance(value, Pipeline):
            steps = [step for _, step in value.steps]
            if make_pipeline(*steps).named_steps.keys() == value.named_steps.keys():
                return f"{self.name(make_pipeline)}({', '.join(map(self.of, steps))})"
            named = (f"({name!r}, {self.of(step)})" for name, step in value.steps)
            return f"{self.name(Pipeline)}([{', '.join(named)}])"
        if isinstance(value, np.ufunc):
            self.imports.add("import numpy as np")
            return f"np.{value.__name__}"
        if isinstance(value, np.ndarray | np.generic):
            return self.of(value.tolist())
        if isinstance(value, dict):
            return "{" + ", ".join(f"{key!r}: {self.of(item)}" for key, item in value.items()) + "}"
        if isinstance(value, list):
            return f"[{', '.join(map(self.of, value))}]"
        if isinstance(value, float) and not math.isfinite(value):
            return f"float('{value}')"
        if not hasattr(value, "get_params"):
            return repr(value)
        defaults = {name: p.default for name, p in parameters_taken(type(value)).items()}
        given = {
            name: item
            for name, item in value.get_params(deep=False).items()
            if repr(item) != repr(defaults.get(name)) or name == "degree"
        }
        return f"{self.name(type(value))}({self.keywords(given)})"
