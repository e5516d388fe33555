"""A Dask table as parts that never meet: a function runs on each, and the results are added."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, TypeVar
from uuid import uuid4

import dask.array as da
import numpy as np
import pandas as pd  # type: ignore[import-untyped]
from dask.dataframe.dispatch import concat
from dask.delayed import Delayed, delayed
from dask.task_spec import Task, TaskRef
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from biasvar.errors import InputError
from biasvar.models.inputs import is_partitioned
from biasvar.models.table import CellError, Table, read_numbers, read_vector
from biasvar.numerics.arrays import FloatArray, IntArray

Total = TypeVar("Total")

_ROW_BITS = 40
_FAN_IN = 4
_ALIKE = "Take all from one Dask table, or give them the same partitions."


@dataclass(frozen=True)
class Part:
    """Rows in memory. `numbers` holds each row's partition in its high bits, then its place."""

    X: Any
    y: NDArray[Any]
    weights: FloatArray | None
    numbers: IntArray

    def __len__(self) -> int:
        return len(self.numbers)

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

    def take(self, rows: slice | NDArray[Any]) -> "Part":
        weights = None if self.weights is None else self.weights[rows]
        return Part(
            getattr(self.X, "iloc", self.X)[rows], self.y[rows], weights, self.numbers[rows]
        )

    def __add__(self, other: "Part") -> "Part":
        def join(a: Any, b: Any) -> Any:
            if isinstance(a, pd.DataFrame):  # Dask's own, which unites the parts' categories
                return concat([a, b], ignore_index=True)
            return None if a is None else np.concatenate([a, b])

        return Part(*map(join, vars(self).values(), vars(other).values()))


class Partitions:
    """X, y and any weights, paired partition by partition. Rows of zero weight are left out."""

    def __init__(self, X: Any, y: Any, weights: Any = None) -> None:
        if isinstance(X, da.Array) and X.ndim == 2:
            X = X.rechunk({1: -1})
        self.weighted = weights is not None
        given = {"X": X, "y": y} | ({"sample_weight": weights} if self.weighted else {})
        self._graph: dict[Any, Any] = {}
        self._keys = []
        for name, values in given.items():
            if not is_partitioned(values):
                raise InputError(f"X is a Dask table, so {name} must be one too. {_ALIKE}")
            pieces = _pieces(values, X)
            self._graph |= pieces[0].dask
            self._keys.append([piece.key for piece in pieces])
            if len(pieces) != len(self):
                raise InputError(
                    f"X has {len(self):,} partitions, but {name} has {len(pieces):,}. {_ALIKE}"
                )

    def __len__(self) -> int:
        return len(self._keys[0])

    def sum(
        self,
        function: Callable[..., Total],
        add: Callable[[Total, Total], Total],
        extras: Sequence[Any] | None = None,
    ) -> Total:
        """Add up `function(part)` in one pass, and in an order that no scheduling can change.

        With `extras` it is `function(part, extra)`, and a part whose extra is None is not read.
        """
        name, level = uuid4().hex, []
        for k, keys in enumerate(zip(*self._keys, strict=True)):
            if extras is None or extras[k] is not None:
                more = () if extras is None else (extras[k],)
                key = f"biasvar_part-{name}", k
                level.append(Task(key, _apply, function, more, k, *map(TaskRef, keys)))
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
        return function(part) if len(part) else like[:0]

    X = X.rechunk({1: -1}) if isinstance(X, da.Array) and X.ndim == 2 else X
    sizes = X.chunks[0] if isinstance(X, da.Array) else [np.nan] * X.npartitions
    pieces = zip(map(delayed(apply), _pieces(X, X)), sizes, strict=True)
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
        return list(values.simplify().to_delayed(optimize_graph=False))
    if isinstance(X, da.Array) and len(values.shape) and values.shape[0] == X.shape[0]:
        values = values.rechunk({0: X.chunks[0]})
    return list(values.to_delayed().ravel())


def _apply(
    function: Callable[..., Any], more: tuple[Any, ...], k: int, X: Any, *vectors: Any
) -> Any:
    """Bad input is returned, since a worker would log a traceback for whatever is raised."""
    if any(len(vector) != len(X) for vector in vectors):
        return InputError(f"X, y or the weights differ in length in partition {k:,}. {_ALIKE}")
    if not len(X):
        return None
    try:
        X = X.to_frame() if isinstance(X, pd.Series) else X
        y = read_vector(vectors[0], "y", len(X))
        part = Part(X, y, None, (k << _ROW_BITS) + np.arange(len(X)))
        if vectors[1:]:
            name, table = "sample_weight", part.table()
            weights = read_numbers(read_vector(vectors[1], name, len(X)), name, table)
            table.refuse(weights < 0, name, "is negative")
            part = Part(X, y, weights, part.numbers)
            part = part if weights.all() else part.take(weights > 0)
        return function(part, *more) if len(part) else None
    except InputError as error:
        return error


def _add(add: Callable[[Any, Any], Any], *totals: Any) -> Any:
    found = [total for total in totals if total is not None]
    errors = [total for total in found if isinstance(total, InputError)]
    return errors[0] if errors else reduce(add, found) if found else None
