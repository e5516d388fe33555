"""Triangular factors.

numpy and scipy each bring a BLAS whose threads spin when idle. A loop that multiplies with one and
factorises with the other is several times slower than on one thread, so scipy's are left asleep.
"""

from contextlib import nullcontext

import numpy as np
from scipy.linalg import blas, lapack

from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.runtime.threads import on_one_thread

_SMALL, _HUGE = 64, 2000  # LAPACK starts no threads below the first, and repays them at the second


def upper_root(system: FloatArray) -> FloatArray | None:
    """Return R such that R'R is the system, or None if that is not positive definite."""
    if len(system) < _SMALL:  # scipy's call is the shorter
        upper, failed = lapack.dpotrf(system.T)
        return None if failed else upper
    try:
        return np.asarray(np.linalg.cholesky(system).T, dtype=np.float64)
    except np.linalg.LinAlgError:
        return None


def accurate_root(system: FloatArray, worst: float) -> tuple[FloatArray, float] | None:
    """Return R and the system's condition number, or None if that is past the `worst`."""
    if (upper := upper_root(system)) is None:
        return None
    reciprocal, _ = lapack.dpocon(upper, lapack.dlange("1", system.T))
    return None if reciprocal * worst < 1 else (upper, 1 / reciprocal)


def inverted(upper: FloatArray) -> FloatArray:
    with on_one_thread() if _SMALL <= len(upper) < _HUGE else nullcontext():
        inverse: FloatArray = lapack.dtrtri(upper)[0]
    return inverse


def solve_by(upper: FloatArray, right: FloatArray) -> FloatArray:
    """Solve R'R x = right."""
    solution: FloatArray = blas.dtrsv(upper, blas.dtrsv(upper, right, trans=1))
    return solution
