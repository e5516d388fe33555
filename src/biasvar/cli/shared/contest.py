"""What `compare` and `simulate` share: several --model, or one along a --sweep."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import polars as pl

import biasvar
from biasvar.cli.shared.specs import build_model, parameter_name, parse_value, split_at_commas
from biasvar.errors import InputError

MOST_MODELS = 200
_NUMBER = r"\s*([-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?)\s*"
_RANGE = re.compile(rf"{_NUMBER}\.\.{_NUMBER}(?::\s*(\d{{1,9}}))?")
_FORMS = "as in degree=1..15, k=1,5,25 or alpha=0.01..100:9 (nine values, by equal factors)"


def read_contest(
    specs: list[str] | None,
    sweep: str | None,
    tables: list[pl.DataFrame],
    y: pl.Series,
    loss: str | None,
) -> tuple[list[Any], Callable[..., Any]]:
    """Return the models, and the study of them, which still needs its data and options."""
    names = list(dict.fromkeys(specs or [""]))
    if sweep is None:
        models = {name: build_model(name, tables, y, loss) for name in names}
        return list(models.values()), partial(biasvar.compare, models)
    if len(names) > 1:
        raise InputError("--sweep varies one model. Give one --model, or leave --sweep out.")
    key, values = parse_sweep(sweep)
    model = build_model(names[0], tables, y, loss, swept=[key])
    parameter = parameter_name(model, key)
    return [model], partial(biasvar.complexity_curve, model, parameter=parameter, values=values)


def parse_sweep(sweep: str) -> tuple[str, list[Any]]:
    key, _, typed = (part.strip() for part in sweep.partition("="))
    if ends := _RANGE.fullmatch(typed):
        values = _between(parse_value(ends[1]), parse_value(ends[2]), ends[3] and int(ends[3]))
    else:
        cells = dict.fromkeys(filter(None, map(str.strip, split_at_commas(typed))))
        values = [] if ".." in typed else [parse_value(cell) for cell in cells]
    if not key or len(values) < 2:
        raise InputError(f'--sweep "{sweep}" should give a parameter several values, {_FORMS}.')
    if len(values) > MOST_MODELS:
        raise InputError(f"--sweep has over {MOST_MODELS} values. Give fewer, {_FORMS}.")
    return key, values


def _between(low: Any, high: Any, count: Any) -> list[Any]:
    """Return nothing where the ends make no range, and stop just past the limit."""
    whole = isinstance(low, int) and isinstance(high, int)
    if count is None:
        return list(range(min(low, high), max(low, high) + 1)[: MOST_MODELS + 1]) if whole else []
    if not all(isinstance(end, int | float) and 0 < end < 1e300 for end in (low, high)):
        return []
    values = np.geomspace(float(low), float(high), min(count, MOST_MODELS + 1))
    rounded = [round(value) if whole else float(f"{value:.3g}") for value in values]
    return rounded if count > MOST_MODELS else list(dict.fromkeys(rounded))
