"""Run kernels that release the GIL side by side.

BLAS's thread limit is also ours, so one `threadpool_limits(1)` quiets a whole refit.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import scipy.linalg  # noqa: F401 (its BLAS must be loaded before the controller looks)
from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from biasvar.numerics.runtime.held import is_held, one_blas_thread


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


@cache
def _cores() -> int:
    """Unlike the system's count, and BLAS's, this heeds a container's quota."""
    return int(cpu_count())


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_cores(), "biasvar")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # threads do not survive a fork


def thread_count() -> int:
    # BLAS's limit cannot tell us that the cores are taken where there is none, as with Accelerate.
    if is_held():
        return 1
    return min([_cores(), *(int(library.num_threads) for library in _blas().lib_controllers)])


def on_one_thread() -> AbstractContextManager[None]:
    return one_blas_thread(_blas())


def map_threads[Item, Output](
    function: Callable[[Item], Output], items: Sequence[Item]
) -> list[Output]:
    """Return the results in order. Cut work by its size, not by the threads, to round alike."""
    threads = min(len(items), thread_count()) if len(items) > 1 else 1
    if threads == 1:
        return [function(item) for item in items]
    results: dict[int, Output] = {}
    waiting = enumerate(items)

    def work() -> None:
        for index, item in waiting:
            results[index] = function(item)

    with on_one_thread():
        others = [_pool().submit(work) for _ in range(threads - 1)]
        work()
        for other in others:
            other.result()
    return [results[index] for index in range(len(items))]
