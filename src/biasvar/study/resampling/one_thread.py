"""One inner thread for BLAS and OpenMP, so that sums round the same way whatever n_jobs is."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController

from biasvar.numerics.runtime.held import one_blas_thread


@contextmanager
def one_thread() -> Iterator[None]:
    """OpenMP's limit is each thread's own, and BLAS's is the whole process's."""
    openmp, blas = _controllers(len(sys.modules))
    with openmp.limit(limits=1), one_blas_thread(blas):
        yield


@lru_cache(maxsize=1)
def _controllers(modules_loaded: int) -> tuple[Any, Any]:
    """Looking for libraries takes milliseconds, and only an import can have loaded a new one."""
    libraries = ThreadpoolController()
    return libraries.select(user_api="openmp"), libraries.select(user_api="blas")
