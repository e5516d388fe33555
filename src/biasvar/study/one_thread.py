"""One inner thread for BLAS and OpenMP, so that sums round the same way whatever n_jobs is."""

import sys
from contextlib import AbstractContextManager
from functools import lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController


def one_thread() -> AbstractContextManager[Any]:
    limit: AbstractContextManager[Any] = _controller(len(sys.modules)).limit(limits=1)
    return limit


@lru_cache(maxsize=1)
def _controller(modules_loaded: int) -> Any:
    """Looking for libraries takes milliseconds, and only an import can have loaded a new one."""
    return ThreadpoolController()
