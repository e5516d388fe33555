"""How numba kernels are compiled.

Kernels are serial and release the GIL: numba's own parallel loops do not survive a fork or
joblib's threads.
"""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
from numba.extending import intrinsic, is_jitted

_SOURCES = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
).digest()


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use, and cache the machine code wherever a folder is writable."""
    return _compiled(function)


def summing_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel whose sums may be reordered, which lets them use vector instructions."""
    return _compiled(function, fastmath={"reassoc", "contract"})


def _compiled[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        compiled = numba.njit(function, cache=True, **options)
    except RuntimeError:  # a read-only install and a read-only home
        return cast(Function, numba.njit(function, **options))
    # numba stamps the cache with the kernel's own file, and would miss a change in the functions,
    # constants and options that come from others. It has no public way to add to the stamp.
    if is_jitted(compiled):  # not under NUMBA_DISABLE_JIT
        index = cast(Any, compiled)._cache._cache_file
        index._source_stamp = index._source_stamp, _SOURCES
    return cast(Function, compiled)


def _type_fused(_context: Any, _a: Any, _b: Any, _c: Any) -> Any:
    real = numba.float64
    return real(real, real, real), lambda _context, builder, _signature, abc: builder.fma(*abc)


fused: Any = intrinsic(_type_fused)  # a·b + c, rounded once
