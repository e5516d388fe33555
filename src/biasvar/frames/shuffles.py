"""The order of rows after Dask has shuffled them, as `merge`, `set_index` and `sort_values` do.

Dask computes a shuffle anew for each choice of columns, and in each pass. On disk, as it is
without a client, rows come back in whatever order its threads wrote them.
"""

from typing import Any

import numpy as np
import pandas as pd  # type: ignore[import-untyped]

from biasvar.errors import InputError

_PLACE = "_biasvar_place"
_SHUFFLES = {"diskshuffle", "simpleshuffle", "taskshuffle", "p2pshuffle"}
_JOINS = {"hashjoinp2p", "broadcastjoin"}
_UNMATCHABLE = (
    "X comes from a merge, shuffle or sort, after which Dask keeps no order of rows, so the "
    "predictions could not be matched to them. Call persist() on the table first, or use "
    "table.map_partitions(lambda part: part.assign(prediction=model.predict(part)))."
)


def _step(key: Any) -> str:
    return str(key[0] if isinstance(key, tuple) else key).rpartition("-")[0]


def is_shuffled(graph: Any) -> bool:
    return not (_SHUFFLES | _JOINS).isdisjoint(map(_step, graph))


def is_sorted(frame: Any) -> bool:
    """A sort cuts partitions at sampled quantiles, which differ with the choice of columns."""
    return any(type(step).__name__ in ("SetIndex", "SortValues") for step in frame.expr.walk())


def in_order(graph: dict[Any, Any]) -> dict[Any, Any]:
    """Make each shuffle on disk keep the order of its rows, as Dask's other shuffles do."""
    ordered = dict(graph)
    for key, task in graph.items():
        if _step(key) == "shuffle-partition":
            if not isinstance(task, tuple):
                raise InputError(
                    "This shuffled table has been through dask.optimize, so its rows cannot be "
                    "kept in order. Pass it as it was before."
                )
            write, frame, *rest = task
            ordered[key] = write, (_number, frame, key[1]), *rest
        elif _step(key) == "diskshuffle":
            ordered[key] = _restore, task
    return ordered


def _number(frame: Any, partition: int) -> Any:
    return frame.assign(**{_PLACE: (partition << 40) + np.arange(len(frame))})


def _restore(frame: Any) -> Any:
    return frame.sort_values(_PLACE).drop(columns=_PLACE) if len(frame) else frame


def ties_may_move(graph: Any) -> bool:
    """Whether the table is sorted. Refuse it if its order may change even without ties."""
    steps = set(map(_step, graph))
    if "diskshuffle" in steps and "set_partitions_pre" not in steps:
        raise InputError(_UNMATCHABLE)
    return "set_partitions_pre" in steps


def require_no_ties(part: Any, by_index: bool) -> None:
    frame = pd.DataFrame(part, copy=False)
    keys = [column for _, column in frame.items()] + [frame.index] * by_index
    if not any(
        k.is_unique and (k.is_monotonic_increasing or k.is_monotonic_decreasing) for k in keys
    ):
        raise InputError(_UNMATCHABLE)
