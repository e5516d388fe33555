"""A Dask table as parts that never meet: a function runs on each, and the results are added."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from typing import Any
from uuid import uuid4

import dask.array as da
import numpy as np
import pandas as pd  # type: ignore[import-untyped]
from dask.base import get_scheduler
from dask.dataframe.dispatch import concat
from dask.delayed import Delayed, delayed
from dask.sizeof import sizeof
from dask.task_spec import Task, TaskRef
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from biasvar.errors import InputError
from biasvar.frames.inputs import is_partitioned
from biasvar.frames.shuffles import in_order, is_shuffled, is_sorted, require_no_ties, ties_may_move
from biasvar.frames.table import CellError, Table
from biasvar.frames.vectors import read_numbers, read_vector
from biasvar.numerics.arrays import FloatArray, IntArray

_ROW_BITS = 40
_FAN_IN = 4
_HELD_SHARE = 0.3  # of the workers' free memory
_LEAST_HELD = 2**12  # bytes; a partition this small says nothing of the others
_ALIKE = "Take all from one Dask table, as frames if it is a frame."


@dataclass(frozen=True)
class Part:
    """Rows in memory. `numbers` holds each row's partition in its high bits, then its place."""

    X: Any
    y: NDArray[Any]
    weights: FloatArray | None
    numbers: IntArray

    def __len__(self) -> int:
        return len(self.numbers)

    def __sizeof__(self) -> int:
        return sum(map(sizeof, vars(self).values()))

    @property
    def partition(self) -> int:
        return int(self.numbers[0]) >> _ROW_BITS

    def places(self, sizes: IntArray) -> IntArray:
        """Return the rows' places in a table whose partitions have these sizes."""
        partition, row = np.divmod(self.numbers, 1 << _ROW_BITS)
        places: IntArray = (np.cumsum(sizes) - sizes)[partition] + row
        return places

    def table(self) -> Table:
        return Table(self.X, self.numbers)

    def take(self, rows: slice | NDArray[Any]) -> Part:
        weights = None if self.weights is None else self.weights[rows]
        return Part(
            getattr(self.X, "iloc", self.X)[rows], self.y[rows], weights, self.numbers[rows]
        )

    def __add__(self, other: Part) -> Part:
        def join(a: Any, b: Any) -> Any:
            if isinstance(a, pd.DataFrame):  # Dask's own, which unites the parts' categories
                return concat([a, b], ignore_index=True)
            return None if a is None else np.concatenate([a, b])

        return Part(*map(join, vars(self).values(), vars(other).values(), strict=True))


class Partitions:
    """X, y and any weights, paired partition by partition. Rows of zero weight are left out."""

    def __init__(self, X: Any, y: Any, weights: Any = None) -> None:
        if isinstance(X, da.Array) and X.ndim == 2:
            X = X.rechunk({1: -1})
        self.weighted = weights is not None
        given = {"X": X, "y": y} | ({"sample_weight": weights} if self.weighted else {})
        self._graph: dict[Any, Any] = {}
        sources: list[list[Any]] = []
        for name, values in given.items():
            if not is_partitioned(values):
                raise InputError(f"X is a Dask table, so {name} must be one too. {_ALIKE}")
            pieces = _pieces(values, X)
            self._graph |= pieces[0].dask
            sources.append([self._source(piece.key) for piece in pieces])
            if len(pieces) != (count := len(sources[0])):
                raise InputError(
                    f"X has {count:,} partitions, but {name} has {len(pieces):,}. {_ALIKE}"
                )
        self._graph = in_order(self._graph)
        name, each = f"biasvar_read-{uuid4().hex}", enumerate(zip(*sources, strict=True))
        self._parts = [Task((name, k), _read, k, *parts) for k, parts in each]

    def __len__(self) -> int:
        return len(self._parts)

    def _source(self, key: Any) -> Any:
        """A plain read joins the task that uses it, so its rows never cross the network."""
        task = self._graph.get(key)
        return task if isinstance(task, Task) and not task.dependencies else TaskRef(key)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Read the table only once meanwhile, if a cluster's workers have ample room for it."""
        client: Any = getattr(get_scheduler(), "__self__", None)
        graph, parts = self._graph, self._parts
        if hasattr(client, "scheduler_info") and self._has_room(client):
            keys = [part.key for part in parts]
            futures = client.get(graph | dict(zip(keys, parts, strict=True)), keys, sync=False)
            self._graph, self._parts = dict(zip(keys, futures, strict=True)), [*map(TaskRef, keys)]
        try:
            yield
        finally:
            self._graph, self._parts = graph, parts

    def _has_room(self, client: Any) -> bool:
        """Judge by the middle partition. Should that mislead, Dask spills to disk."""
        task = Task(f"biasvar_size-{uuid4().hex}", sizeof, self._parts[len(self) // 2])
        size = Delayed(task.key, self._graph | {task.key: task}).compute()
        workers = client.scheduler_info(n_workers=-1)["workers"].values()
        free = sum((each["memory_limit"] or 0) - each["metrics"]["memory"] for each in workers)
        return bool(size > _LEAST_HELD and size * len(self) < _HELD_SHARE * free)

    def sum[Total](
        self,
        function: Callable[..., Total],
        add: Callable[[Total, Total], Total],
        extras: Sequence[Any] | None = None,
    ) -> Total:
        """Add up `function(part)` in one pass, and in an order that no scheduling can change.

        With `extras` it is `function(part, extra)`, and a part whose extra is None is not read.
        """
        name, level = uuid4().hex, []
        for k, part in enumerate(self._parts):
            if extras is None or extras[k] is not None:
                more = () if extras is None else (extras[k],)
                key = f"biasvar_part-{name}", k
                level.append(Task(key, _apply, function, more, part))
        graph = self._graph | {task.key: task for task in level}
        while len(level) > 1:
            groups = [level[i : i + _FAN_IN] for i in range(0, len(level), _FAN_IN)]
            level = [
                Task((f"biasvar_add-{name}", len(graph) + i), _add, add, *(t.ref() for t in group))
                for i, group in enumerate(groups)
            ]
            graph |= {task.key: task for task in level}
        with threadpool_limits(1, "blas"):  # with no cluster, Dask's threads already fill the cores
            total: Total | InputError | None = Delayed(level[0].key, graph).compute()
        if isinstance(total, InputError):
            raise located(total)
        if total is None:
            raise InputError("X has no rows, or none of positive weight. Give it some.")
        return total

    def sizes(self, counts: dict[int, int]) -> IntArray:
        """List the partitions' rows, from a count of each that has any."""
        return np.array([counts.get(k, 0) for k in range(len(self))])

    def take(self, sizes: IntArray, rows: IntArray) -> Part:
        """Fetch some rows, by their ascending places in the whole table."""
        return self.sum(Part.take, Part.__add__, _by_partition(sizes, rows))


def map_partitions(function: Callable[[Any], FloatArray], X: Any, like: FloatArray) -> Any:
    """Return a Dask array of the function of each partition, whose rows are `like` these."""

    def apply(part: Any) -> FloatArray:
        if check_ties:
            require_no_ties(part, by_index)
        return function(part) if len(part) else like[:0]

    X = X.rechunk({1: -1}) if isinstance(X, da.Array) and X.ndim == 2 else X
    given = _pieces(X, X)
    check_ties, by_index = ties_may_move(given[0].dask), getattr(X, "known_divisions", False)
    sizes = X.chunks[0] if isinstance(X, da.Array) else [np.nan] * len(given)
    pieces = zip(map(delayed(apply), given), sizes, strict=True)
    parts = [da.from_delayed(p, (size, *like.shape[1:]), like.dtype) for p, size in pieces]
    return da.concatenate(parts)


def _by_partition(sizes: IntArray, rows: IntArray) -> list[IntArray | None]:
    """Turn ascending places in the table into places in each partition."""
    ends = np.cumsum(sizes)
    pieces = zip(np.split(rows, np.searchsorted(rows, ends[:-1])), ends - sizes, strict=True)
    return [piece - start if len(piece) else None for piece, start in pieces]


def located(error: InputError) -> InputError:
    if not isinstance(error, CellError):
        return error
    partition, row = divmod(int(error.row), 1 << _ROW_BITS)
    return InputError(error.at(f"row {row:,} of partition {partition:,} (counting from 0)"))


def _pieces(values: Any, X: Any) -> list[Any]:
    if not isinstance(values, da.Array):
        # Simplifying reads only the columns in use. Full optimising would also merge the
        # partitions of a narrow y, which then would not pair with those of X.
        simple = values if is_sorted(values) else values.simplify()
        return list(simple.to_delayed(optimize_graph=False))
    if is_shuffled(values.dask):  # in other chunks, its rows would be in another order
        return list(values.to_delayed(optimize_graph=False).ravel())
    if isinstance(X, da.Array) and len(values.shape) and values.shape[0] == X.shape[0]:
        values = values.rechunk({0: X.chunks[0]})
    return list(values.to_delayed().ravel())


def _read(k: int, X: Any, *vectors: Any) -> Part | InputError | None:
    """Bad input is returned, since a worker would log a traceback for whatever is raised."""
    if any(len(vector) != len(X) for vector in vectors):
        return InputError(f"X, y or the weights differ in length in partition {k:,}. {_ALIKE}")
    if not len(X):
        return None
    indexes = [values.index for values in (X, *vectors) if hasattr(values, "index")]
    if not all(index.equals(indexes[0]) for index in indexes[1:]):
        return InputError(
            f"X, y or the weights differ in their index in partition {k:,}, so their rows may be "
            "in another order. Merge them into one Dask table, and take all from that."
        )
    try:
        X = X.to_frame() if isinstance(X, pd.Series) else X
        y = read_vector(vectors[0], "y", X)
        part = Part(X, y, None, (k << _ROW_BITS) + np.arange(len(X)))
        if not vectors[1:]:
            return part
        name, table = "sample_weight", part.table()
        weights = read_numbers(read_vector(vectors[1], name, X), name, table)
        table.refuse(weights < 0, name, "is negative")
    except InputError as error:
        return error
    part = Part(X, y, weights, part.numbers)
    return part if weights.all() else part.take(weights > 0) or None


def _apply(function: Callable[..., Any], more: tuple[Any, ...], part: Any) -> Any:
    try:
        return function(part, *more) if isinstance(part, Part) else part
    except InputError as error:
        return error


def _add(add: Callable[[Any, Any], Any], *totals: Any) -> Any:
    found = [total for total in totals if total is not None]
    errors = [total for total in found if isinstance(total, InputError)]
    return errors[0] if errors else reduce(add, found) if found else None
