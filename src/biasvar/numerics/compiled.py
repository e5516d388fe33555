"""How numba kernels are compiled.

Kernels are serial and release the GIL: numba's own parallel loops do not survive a fork or
joblib's threads. A kernel calls only kernels of its own file, because numba's cache does not
notice an edit in another.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir  # type: ignore[import-untyped]
from numba.extending import intrinsic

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


def _type_prefetch(_context: Any, address: Any) -> Any:
    def build(_context: Any, builder: Any, _signature: Any, operands: Any) -> None:
        word, pointer = ir.IntType(32), ir.IntType(8).as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", (), kind)
        builder.call(function, [builder.inttoptr(operands[0], pointer), word(0), word(2), word(1)])

    return numba.void(address), build


prefetch: Any = intrinsic(_type_prefetch)  # a hint to the cache, harmless at any address
