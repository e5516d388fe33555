"""A user's table, checked once and then only indexed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from biasvar.errors import InputError, unknown_name
from biasvar.frames.columns import Column, by_frequency, read_labels
from biasvar.frames.inputs import check_inputs
from biasvar.frames.table import as_table
from biasvar.frames.vectors import require_same_order
from biasvar.numerics.arrays import IntArray
from biasvar.study.data.copies import label_units
from biasvar.study.data.target import Target, check_learnable, read_cells, read_target
from biasvar.study.data.timeline import Timeline, read_timeline

FEWEST_ROWS = 30
FEWEST_UNITS = 5
LARGE = 5000  # rows beyond which splits can be coarser at no cost in accuracy
_BUNDLES = 120


@dataclass(frozen=True)
class Sample:
    """`X` is of the type that the user gave; with a timeline, its rows are in time order.

    Units are what a split keeps whole and an interval counts as independent: single rows, a row
    with its copies, groups, or blocks of time. Without a timeline `groups` are the units.
    """

    X: Any
    target: Target
    units: IntArray
    groups: IntArray | None = None
    timeline: Timeline | None = None

    def __len__(self) -> int:
        return len(self.units)

    @cached_property
    def unit_count(self) -> int:
        return int(self.units.max()) + 1

    @cached_property
    def bundles(self) -> IntArray:
        """The units, or where they are many, even random bundles of them.

        Splits and intervals lose nothing by it, and linear refits can share each bundle's sums.
        """
        if self.unit_count <= LARGE or self.target.classes:
            return self.units
        return (np.random.default_rng(0).permutation(self.unit_count) % _BUNDLES)[self.units]

    @cached_property
    def bundle_sizes(self) -> IntArray:
        return np.bincount(self.bundles)

    @cached_property
    def by_bundle(self) -> IntArray:
        return np.argsort(
            self.bundles.astype(np.min_scalar_type(self.bundles.max())), kind="stable"
        )

    @cached_property
    def groups_last(self) -> bool:
        """Whether the groups run through the timeline, as firms or patients in a panel do."""
        if self.groups is None or self.timeline is None:
            return False
        count = int(self.groups.max()) + 1
        blocks_met = np.bincount(np.unique(self.units * count + self.groups) % count, None, count)
        return bool(blocks_met[self.groups].mean() > 2)

    @property
    def clusterings(self) -> list[IntArray]:
        """Each way in which rows' errors hang together. An interval adds up their variances."""
        lasting = [self.groups] if self.groups is not None and self.groups_last else []
        return [self.bundles, *lasting]

    @property
    def independent(self) -> bool:
        return self.groups is None and self.timeline is None

    def by_unit(self, rows: IntArray) -> IntArray:
        """Put rows in an order that does not depend on the table's own."""
        return rows[np.argsort(self.units[rows], kind="stable")]

    def inputs(self, rows: IntArray) -> Any:
        return take_rows(self.X, rows)


def rounding_error(y: NDArray[Any]) -> float:
    """A mean squared error that is too small to be anything but the arithmetic's."""
    return float(1e-16 * y.var() + 1e-28 * y.mean() ** 2)


def take_rows(X: Any, rows: IntArray) -> Any:
    if isinstance(X, np.ndarray):
        return X.take(rows, axis=0) if X.flags.c_contiguous else X[rows]
    return nw.from_native(X, eager_only=True)[rows].to_native()


def column_names(X: Any) -> list[str]:
    if isinstance(X, np.ndarray):
        return [f"x{j}" for j in range(X[:1].size)]
    return [str(name) for name in nw.from_native(X, eager_only=True).columns]


def check_sample(
    X: Any, y: Any, classify: bool, groups: Any = None, time: Any = None, gap: Any = None
) -> Sample:
    X, target = check_inputs(X), read_target(y, classify)
    rows = len(target.values)
    if len(X) != rows:
        raise InputError(f"X has {len(X):,} rows but y has {rows:,}. Give one target a row.")
    require_same_order(X, y, "y")
    if rows < FEWEST_ROWS:
        raise InputError(f"Too few rows: {rows}. Splitting the error needs {FEWEST_ROWS}.")
    check_learnable(target)
    if time is None and gap:
        raise InputError("gap counts timestamps, so it needs time. Pass time too.")
    group_column, clock = side_column(X, groups, "groups"), side_column(X, time, "time")
    if named := {name for name in (groups, time) if _is_name(name)}:
        X = check_inputs(
            nw.from_native(X, eager_only=True)[
                :, [j for j, name in enumerate(X.columns) if name not in named]
            ].to_native()
        )
    columns = as_table(X).columns()
    if group_column is not None:
        groups = _in_order_of(target.values, by_frequency(group_column.values))
        _require_units(int(groups.max()) + 1, "groups")
    if clock is not None:
        order = np.lexsort((target.values, clock.values))
        timeline = read_timeline(clock, order, gap, target)
        _require_units(int(timeline.blocks.max()) + 1, "distinct times")
        groups = None if groups is None else groups[order]
        return Sample(take_rows(X, order), target.take(order), timeline.blocks, groups, timeline)
    if groups is not None:
        return Sample(X, target, groups, groups)
    sample = Sample(X, target, label_units(columns, target.values, classify))
    if sample.unit_count < FEWEST_ROWS:
        raise InputError(
            f"Too few rows: all but {sample.unit_count} of the {rows:,} are copies of others. "
            f"Splitting the error needs {FEWEST_ROWS} different rows."
        )
    return sample


def _in_order_of(y: NDArray[Any], groups: IntArray) -> IntArray:
    """Number groups by their least y, so that neither their names nor the rows' order matter."""
    least = np.full(groups.max() + 1, np.inf)
    np.minimum.at(least, groups, y)
    return np.argsort(np.argsort(least, kind="stable"))[groups]


def _is_name(given: Any) -> bool:
    return isinstance(given, str | int)


def side_column(X: Any, given: Any, option: str) -> Column | None:
    if given is None:
        return None
    if _is_name(given):
        if isinstance(X, np.ndarray):
            raise InputError(f'{option}="{given}" names a column, but X has no names. Pass values.')
        if given not in X.columns:
            raise unknown_name("column", str(given), column_names(X))
        given = X[given]
    _, column, cells = read_cells(given, option)
    if len(cells) != len(X):
        raise InputError(f"X has {len(X):,} rows but {option} has {len(cells):,}.")
    require_same_order(X, given, option)
    # Long identifiers differ past a float's digits.
    return read_labels(cells) if option == "groups" else column


def _require_units(count: int, what: str) -> None:
    if count < FEWEST_UNITS:
        raise InputError(f"Too few {what}: {count}. Splitting the error needs {FEWEST_UNITS}.")
