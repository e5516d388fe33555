"""A user's table, checked once and then only indexed."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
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
from biasvar.frames.words import is_free_text
from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.study.data.copies import label_units
from biasvar.study.data.extras import Extras, check_extras, check_weights, take_rows
from biasvar.study.data.sparse import SparseInputs
from biasvar.study.data.target import Target, check_learnable, read_cells, read_target
from biasvar.study.data.timeline import Timeline, read_timeline

FEWEST_ROWS = 30
FEWEST_UNITS = 5
LARGE = 5000  # rows beyond which splits can be coarser at no cost in accuracy
ROLES = ("groups", "time", "sample_weight")  # options that may name a column
_BUNDLES = 120


@dataclass(frozen=True)
class Sample:
    """`X` is of the type that the user gave; with a timeline, its rows are in time order.

    Units are what a split keeps whole and an interval counts as independent: single rows, a row
    with its copies, groups, or blocks of time. Without a timeline `groups` are the units.
    Where the user gave a `sparse` matrix, X is what biasvar reads of it. A table is `wordy` if
    that matrix is wide, or if it has free text.
    """

    X: Any
    target: Target
    units: IntArray
    groups: IntArray | None = None
    timeline: Timeline | None = None
    extras: Extras = field(default=Extras())
    sparse: SparseInputs | None = None
    wordy: bool = False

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

    def deal(self, rows: IntArray, hands: int, rng: np.random.Generator) -> IntArray:
        """Give each of these rows one of so many hands, at random and with its whole unit."""
        return rng.permutation(self.unit_count)[self.units[rows]] % hands

    def by_unit(self, rows: IntArray) -> IntArray:
        """Put rows in an order that does not depend on the table's own."""
        return rows[np.argsort(self.units[rows], kind="stable")]

    def inputs(self, rows: IntArray) -> Any:
        return take_rows(self.X, rows)

    def fed(self, rows: IntArray) -> Any:
        """The inputs as the user's model takes them."""
        return self.sparse.matrix[rows] if self.sparse else self.inputs(rows)

    @property
    def weights(self) -> FloatArray | None:
        return self.extras.weights

    def weights_at(self, rows: IntArray) -> FloatArray:
        return np.ones(len(rows)) if self.weights is None else self.weights[rows]

    @property
    def groups_to_split(self) -> IntArray | None:
        """What a model's own splitter gets as its groups: with `time` alone, the blocks."""
        return self.units if self.groups is None and self.timeline else self.groups

    @property
    def feature_names(self) -> tuple[str, ...]:
        if self.sparse:
            return tuple(f"x{j}" for j in range(self.sparse.matrix.shape[1]))
        return tuple(column_names(self.X))

    def take(self, rows: IntArray, units: IntArray, timeline: Timeline | None = None) -> Sample:
        groups = None if self.groups is None else self.groups[rows]
        extras, sparse = self.extras.take(rows), self.sparse and self.sparse.take(rows)
        target = self.target.take(rows)
        return Sample(
            self.inputs(rows), target, units, groups, timeline, extras, sparse, self.wordy
        )


def rounding_error(y: NDArray[Any]) -> float:
    """A mean squared error that is too small to be anything but the arithmetic's."""
    return float(1e-16 * y.var() + 1e-28 * y.mean() ** 2)


def column_names(X: Any) -> list[str]:
    if isinstance(X, np.ndarray):
        return [f"x{j}" for j in range(X[:1].size)]
    return [str(name) for name in nw.from_native(X, eager_only=True).columns]


def readable(X: Any, sparse: SparseInputs | None) -> Any:
    """Check a table. A series of texts stays flat, as a vectoriser wants it."""
    table = check_inputs(sparse.table() if sparse else X)
    if len(getattr(X, "shape", ())) == 1 and not isinstance(table, np.ndarray):
        column = as_table(table).column(0)
        if is_free_text(column) or len(column.labels) > len(table) / 2:
            return np.asarray(X.to_numpy(), dtype=object)
    return table


def check_sample(X: Any, y: Any, classify: bool, options: Mapping[str, Any]) -> Sample:
    groups, time, gap = (options.get(name) for name in ("groups", "time", "gap"))
    sparse = SparseInputs.of(X)
    given, X, target = X, readable(X, sparse), read_target(y, classify)
    rows = len(target.values)
    if len(X) != rows:
        raise InputError(f"X has {len(X):,} rows but y has {rows:,}. Give one target a row.")
    require_same_order(given, y, "y")
    if time is None and gap:
        raise InputError("gap counts timestamps, so it needs time. Pass time too.")
    group_column, clock, weights = (side_column(X, options.get(role), role) for role in ROLES)
    extras = check_extras(X, check_weights(weights), options.get("fit_params"))
    if named := {name for role in ROLES if _is_name(name := options.get(role))}:
        X = check_inputs(
            nw.from_native(X, eager_only=True)[
                :, [j for j, name in enumerate(X.columns) if name not in named]
            ].to_native()
        )
    sample = Sample(X, target, np.arange(rows), extras=extras, sparse=sparse)
    if sample.weights is not None and len(kept := np.flatnonzero(sample.weights)) < rows:
        target = replace(read_target(target.given[kept], classify), name=target.name)
        sample, rows = replace(sample.take(kept, kept), target=target), len(kept)
        group_column, clock = (column and column.take(kept) for column in (group_column, clock))
    if rows < FEWEST_ROWS:
        raise InputError(f"Too few rows: {rows}. Splitting the error needs {FEWEST_ROWS}.")
    check_learnable(target)
    columns = as_table(sample.X).columns() + (sample.sparse.fingerprints() if sample.sparse else [])
    sample = replace(sample, wordy=bool(sparse and sparse.wide) or any(map(is_free_text, columns)))
    if group_column is not None:
        groups = _in_order_of(target.values, by_frequency(group_column.values))
        _require_units(int(groups.max()) + 1, "groups")
        sample = replace(sample, units=groups, groups=groups)
    if clock is not None:
        order = np.lexsort((target.values, clock.values))
        timeline = read_timeline(clock, order, gap, target)
        _require_units(int(timeline.blocks.max()) + 1, "distinct times")
        return sample.take(order, timeline.blocks, timeline)
    if groups is not None:
        return sample
    sample = replace(sample, units=label_units(columns, target.values, classify))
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
