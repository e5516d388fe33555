"""How numba kernels are compiled.

Kernels are serial and release the GIL: numba's own parallel loops do not survive a fork or
joblib's threads. A kernel calls only kernels of its own file, because numba's cache does not
notice an edit in another.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, and cache the machine code wherever a folder is writable."""
    return _compiled(function)


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, which lets them use vector instructions."""
    return _compiled(function, fastmath={"reassoc", "contract"})


def _compiled(function: Function, **options: Any) -> Function:
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        compiled = numba.njit(function, cache=True, **options)
    except RuntimeError:  # a read-only install and a read-only home
        compiled = numba.njit(function, **options)
    return cast(Function, compiled)
