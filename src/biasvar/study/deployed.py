"""Rows met in use, checked against the training table."""

from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np

from biasvar.errors import InputError
from biasvar.frames.columns import Column, read_array, read_columns
from biasvar.frames.inputs import as_frame, check_inputs
from biasvar.numerics.arrays import IntArray
from biasvar.study.repeats import renumbered
from biasvar.study.sample import Sample, column_cells, column_names, side_column
from biasvar.study.setting import Options
from biasvar.study.target import Target, read_target
from biasvar.study.timeline import time_blocks

_FEWEST_ROWS = 10


@dataclass(frozen=True)
class Deployed:
    """`target` is None for rows without labels. Units are as in a `Sample`."""

    X: Any
    target: Target | None
    units: IntArray


def check_deployed(deployed: Any, sample: Sample, options: Options) -> Deployed:
    X, y = deployed if isinstance(deployed, tuple) and len(deployed) == 2 else (deployed, None)
    given = check_inputs(X)
    X = _same_columns(given, sample.X)
    if len(X) < _FEWEST_ROWS:
        raise InputError(f"Too few deployed rows: {len(X)}. Measuring shift needs {_FEWEST_ROWS}.")
    return Deployed(X, None if y is None else _target(y, sample, len(X)), _units(given, options))


def _same_columns(X: Any, trained: Any) -> Any:
    frame, wanted = as_frame(X, "The deployed X"), as_frame(trained, "X")
    if frame is not None and wanted is not None:
        if missing := [name for name in wanted.columns if name not in frame.columns]:
            raise InputError(f'The deployed rows have no column "{missing[0]}". Add it.')
        return frame[:, [frame.columns.index(name) for name in wanted.columns]].to_native()
    if (have := len(column_names(X))) != (need := len(column_names(trained))):
        raise InputError(f"The deployed rows have {have} columns, but X has {need}.")
    if wanted is None:
        return X if frame is None else frame.to_numpy()
    return nw.from_numpy(X, wanted.columns, backend=wanted.implementation).to_native()


def _target(y: Any, sample: Sample, rows: int) -> Target:
    old, new = sample.target, read_target(y, bool(sample.target.classes), "The deployed target")
    if len(new.values) != rows:
        raise InputError(f"The deployed X has {rows:,} rows but its y has {len(new.values):,}.")
    if not old.classes:
        return new
    codes = old.codes(new.given)
    if codes.min() < 0:
        raise InputError(
            f'The deployed rows have a class that training lacks: "{new.given[codes.argmin()]}". '
            "No model trained without it can predict it. Train with it, or drop those rows."
        )
    return Target(old.name, codes, new.given, old.classes)


def _units(X: Any, options: Options) -> IntArray:
    """Deployed rows depend on one another as training rows do, where their columns say how."""
    for option in ("time", "groups"):
        name = options.get(option)
        if isinstance(name, str) and name in column_names(X):
            column = side_column(X, name, option)
            assert column is not None
            level = time_blocks(column.values) if option == "time" else column.values
            if len(np.unique(level)) >= 5:
                return renumbered(level)
    if options.get("time") is not None:  # then take them to be in time order
        return time_blocks(np.arange(len(X), dtype=np.float64))
    return np.arange(len(X))


def joint_columns(old: Any, new: Any) -> list[Column]:
    """Read the old rows and then the new ones as one table, so that labels share their codes."""
    joint = []
    pairs = zip(column_names(old), read_columns(old), read_columns(new), strict=True)
    for j, (name, before, after) in enumerate(pairs):
        if "label" in (before.kind, after.kind):
            cells = [column_cells(X, j).astype(object) for X in (old, new)]
            joint.append(read_array(np.concatenate(cells)))
        elif before.kind == after.kind or np.isnan(after.values).all():
            joint.append(Column(before.kind, np.concatenate([before.values, after.values])))
        else:
            raise InputError(
                f'Column "{name}" holds {before.kind}s in X but {after.kind}s in the deployed rows.'
            )
    return joint
