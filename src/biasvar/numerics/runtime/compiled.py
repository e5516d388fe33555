"""How numba kernels are compiled.

Kernels are serial and release the GIL: numba's own parallel loops do not survive a fork or
joblib's threads.
"""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir  # type: ignore[import-untyped]
from numba.extending import intrinsic, is_jitted

Function = TypeVar("Function", bound=Callable[..., Any])
_SOURCES = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
).digest()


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
        return cast(Function, numba.njit(function, **options))
    # numba stamps the cache with the kernel's own file, and would miss a change in the functions,
    # constants and options that come from others. It has no public way to add to the stamp.
    if is_jitted(compiled):  # not under NUMBA_DISABLE_JIT
        index = cast(Any, compiled)._cache._cache_file
        index._source_stamp = index._source_stamp, _SOURCES
    return cast(Function, compiled)


def _type_prefetch(_context: Any, address: Any) -> Any:
    def build(_context: Any, builder: Any, _signature: Any, operands: Any) -> None:
        word, pointer = ir.IntType(32), ir.IntType(8).as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", (), kind)
        builder.call(function, [builder.inttoptr(operands[0], pointer), word(0), word(2), word(1)])

    return numba.void(address), build


prefetch: Any = intrinsic(_type_prefetch)  # a hint to the cache, harmless at any address
