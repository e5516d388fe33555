"""Rows met in use, checked against the training table."""

from dataclasses import dataclass, replace
from typing import Any

import narwhals as nw
import numpy as np

from biasvar.errors import InputError
from biasvar.frames.columns import Column
from biasvar.frames.encoding import ColumnType
from biasvar.frames.inputs import as_frame
from biasvar.frames.table import as_table, read_columns
from biasvar.frames.vectors import require_same_order
from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.study.data.copies import renumbered
from biasvar.study.data.extras import check_weights
from biasvar.study.data.sample import Sample, column_names, readable, side_column
from biasvar.study.data.target import Target, read_target
from biasvar.study.data.timeline import time_blocks
from biasvar.study.resampling.setting import Options

_FEWEST_ROWS = 10
_ROUNDING = 5e-6  # the most that six digits, or six decimals, change a value by
_NEGLIGIBLE = 1e-3  # of a column's range


@dataclass(frozen=True)
class Deployed:
    """`target` is None for rows without labels. The rest is as in a `Sample`."""

    X: Any
    target: Target | None
    units: IntArray
    weights: FloatArray | None
    fed: Any  # X as the model takes it


def check_deployed(deployed: Any, sample: Sample, options: Options) -> Deployed:
    X, y = deployed if isinstance(deployed, tuple) and len(deployed) == 2 else (deployed, None)
    sparse = None
    if sample.sparse:
        sparse = replace(sample.sparse, matrix=type(sample.sparse.matrix)(X))
        if (have := sparse.matrix.shape[1]) != (need := sample.sparse.matrix.shape[1]):
            raise InputError(f"The deployed rows have {have:,} columns, but X has {need:,}.")
    given = readable(X, sparse)
    if isinstance(sample.X, np.ndarray) and sample.X.ndim == 1:  # texts, which stay flat
        given = np.asarray(given).ravel()
    X = _same_columns(given, sample.X)
    if len(X) < _FEWEST_ROWS:
        raise InputError(f"Too few deployed rows: {len(X)}. Measuring shift needs {_FEWEST_ROWS}.")
    require_same_order(X, y, "the deployed y")
    target, fed = None if y is None else _target(y, sample, len(X)), sparse.matrix if sparse else X
    return Deployed(X, target, _units(given, options), _weights(given, options), fed)


def _weights(X: Any, options: Options) -> FloatArray | None:
    name = options.get("sample_weight")
    if name is not None and not (isinstance(name, str) and name in column_names(X)):
        raise InputError(
            "The deployed rows need weights too. Put the weights in a column of both tables, and "
            "pass its name as sample_weight."
        )
    return check_weights(side_column(X, name, "sample_weight"))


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
    joint, table = [], as_table(new)
    for j, before in enumerate(read_columns(old)):
        after = ColumnType.of(before).read(table, j)
        values = _unrounded(after.values, before.values) if after.kind == "number" else after.values
        both = Column(before.kind, np.append(before.values, values), after.labels)
        if before.offsets is not None:
            both = replace(both, offsets=np.append(before.clock, after.clock) - both.values)
        joint.append(both)
    return joint


def _unrounded(new: FloatArray, old: FloatArray) -> FloatArray:
    """Take a new value for an old one where saving either in a file explains their difference."""
    known = np.unique(old[np.isfinite(old)])
    if not len(known):
        return new
    nearest = known[np.searchsorted((known[1:] + known[:-1]) / 2, new)]
    slack = _ROUNDING * np.maximum(np.abs(nearest), 0.1)
    slack = np.minimum(slack, _NEGLIGIBLE * (np.ptp(known) or np.abs(known[0])))
    return np.where(np.abs(new - nearest) <= slack, nearest, new)
