"""Checks of an option's value, and of the memory that a job would take."""

import math
import os
from annotationlib import Format
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from functools import cache
from inspect import Parameter, signature
from numbers import Integral, Real
from pathlib import Path, PurePosixPath
from typing import Any

from biasvar.errors import InputError

_ASSUMED_MEMORY = 2**34  # where the system does not say
_LIMIT_FILES = {"memory": "memory.limit_in_bytes", "": "memory.max"}  # control groups v1 and v2


def parameters_taken(function: Any) -> Mapping[str, Parameter]:
    """A user's function may be annotated with names that only a type checker has."""
    return signature(function, annotation_format=Format.FORWARDREF).parameters


def check_whole(value: Any, name: str, least: int, most: float = math.inf) -> int:
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        span = f"from {least} to {most:,}" if most < math.inf else f"of at least {least}"
        raise InputError(f"{name} must be a whole number {span}, not {value!r}.")
    return int(value)


def check_share(value: Any, name: str) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise InputError(f"{name} must be a number between 0 and 1, not {value!r}.")
    return float(value)


def check_alpha(alpha: Any, alternative: str = "") -> float:
    if not isinstance(alpha, Real) or not 0 <= float(alpha) < math.inf:
        raise InputError(f"alpha must be {alternative}a number of at least 0, not {alpha!r}.")
    return float(alpha)


@cache
def memory_limit(root: Path = Path("/")) -> int:
    """Return the machine's bytes of memory, or fewer if a container or a job queue allows fewer."""
    limits = [_ASSUMED_MEMORY]
    if hasattr(os, "sysconf"):
        limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    with suppress(OSError):  # only Linux has control groups
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controller, path = line.split(":", 2)
            if name := _LIMIT_FILES.get(controller):
                group = PurePosixPath(path.lstrip("/"))
                for each in (group, *group.parents):
                    with suppress(OSError, ValueError):  # not mounted here, or "max"
                        file = root / "sys/fs/cgroup" / controller / each / name
                        limits.append(int(file.read_text()))
    return min(limits)


def check_memory(cells: int, what: str, remedy: str) -> None:
    """Refuse, before making it, an array of floats that would take over half of the memory."""
    if 16 * cells > (memory := memory_limit()):
        needed = Decimal(int(cells)) / 125_000_000  # a count of terms can be past a float's range
        raise InputError(
            f"{what} would take {needed:,.1f} GB, and the limit is half of the "
            f"{memory / 10**9:,.1f} GB that this process may use. {remedy}"
        )


def check_size(rows: int, columns: int, what: str, remedy: str) -> None:
    """Refuse a matrix that, with the factors of a fit to it, would not fit in memory."""
    cells = (rows + 6 * min(rows, columns)) * columns
    check_memory(cells, f"{what} gives {rows:,} rows × {columns:,} columns, which", remedy)
