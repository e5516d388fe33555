"""Single operations for compiled loops: stack memory, and arithmetic in either precision.

In doubled precision a complex number holds the high and the low half of one real number.
"""

from collections.abc import Callable
from typing import Any

import numba
import numba.core.cgutils
import numba.extending

from biasvar.numerics.runtime.compiled import fused

_numba: Any = numba  # its extension interface is not typed
_OPTIONS = {"error_model": "numpy", "forceinline": True}
carray, types, intrinsic = _numba.carray, _numba.types, _numba.extending.intrinsic


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function into each kernel that calls it."""
    _numba.extending.register_jitable(**_OPTIONS)(function)
    return function


def vectorised[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function for kernels to call, with its sums free to use vector instructions."""
    freedoms = {"reassoc", "contract", "nnan", "nsz"}
    _numba.extending.register_jitable(error_model="numpy", fastmath=freedoms)(function)
    return function


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def stack(_: Any, like: Any, rows: Any, columns: Any) -> Any:
    """Room on the stack, which unrolled loops can keep in registers."""
    kind, size = types.unliteral(like), rows.literal_value * columns.literal_value

    def generate(context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        room = _numba.core.cgutils.alloca_once(builder, context.get_data_type(kind), size=size)
        room.align = 64  # a vector that straddles two cache lines takes two loads
        return room

    return types.CPointer(kind)(kind, rows, columns), generate


def _madd_doubled(a: Any, b: Any, c: Any) -> Any:
    product = a.real * b.real
    total = product + c.real
    back = total - product
    low = fused(a.real, b.real, -product) + (a.real * b.imag + a.imag * b.real)
    low += (product - (total - back)) + (c.real - back) + c.imag
    high = total + low
    return complex(high, low - (high - total))


def _in_either_precision[Function: Callable[..., Any]](
    doubled: Any,
) -> Callable[[Function], Function]:
    """Have compiled code call `doubled` instead wherever an argument is a complex number."""

    def register(plain: Function) -> Function:
        def choose(*kinds: Any) -> Any:
            return doubled if types.complex128 in kinds else plain

        _numba.extending.overload(plain, jit_options=_OPTIONS, strict=False)(choose)
        return plain

    return register


@_in_either_precision(_madd_doubled)
def madd(a: Any, b: Any, c: Any) -> Any:
    return a * b + c


@_in_either_precision(lambda a, b: madd(a, b, 0j))
def times(a: Any, b: Any) -> Any:
    return a * b


@_in_either_precision(lambda a: madd(madd(a, -1 / a.real, 1.0), 1 / a.real, 1 / a.real))
def reciprocal(a: Any) -> Any:
    return 1 / a
