"""Kernels: how a row's weight falls with its distance from the point that is being fitted."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from biasvar.errors import InputError, unknown_name
from biasvar.numerics.arrays import FloatArray

# A row on the rim is outside, whichever way its distance happened to round.
RIM = 1 - 1e-10


@dataclass(frozen=True)
class PolynomialKernel:
    """(1 − |u| ** power) ** exponent, which is what running sums of powers can follow."""

    power: int
    exponent: int

    def of_squares(self, squares: FloatArray) -> FloatArray:
        """The weights at these squared distances, which are overwritten."""
        inside = squares < RIM**2
        if self.exponent == 0:
            return inside.astype(np.float64)
        np.minimum(squares, 1.0, out=squares)
        if self.power != 2:
            squares = np.sqrt(squares) * (squares if self.power == 3 else 1.0)
        weights = base = np.subtract(1.0, squares, out=squares)
        base *= inside
        for _ in range(self.exponent - 1):
            weights = weights * base
        return weights

    @cached_property
    def coefficients(self) -> FloatArray:
        base = np.polynomial.Polynomial([1.0, *[0.0] * (self.power - 1), -1.0])
        return np.asarray((base**self.exponent).coef, dtype=np.float64)


@dataclass(frozen=True)
class UserKernel:
    function: Callable[[Any], Any]
    peak: float

    def of_squares(self, squares: FloatArray) -> FloatArray:
        inside = squares < RIM**2
        weights = np.zeros_like(squares)
        weights[inside] = np.maximum(_call(self.function, np.sqrt(squares[inside])), 0) / self.peak
        return weights


Kernel = PolynomialKernel | UserKernel
KERNELS = {
    "epanechnikov": PolynomialKernel(2, 1),
    "tricube": PolynomialKernel(3, 3),
    "biweight": PolynomialKernel(2, 2),
    "triweight": PolynomialKernel(2, 3),
    "triangular": PolynomialKernel(1, 1),
    "uniform": PolynomialKernel(2, 0),
}


def as_kernel(kernel: object) -> Kernel:
    if callable(kernel):
        return _checked(kernel)
    if str(kernel) not in KERNELS:
        raise unknown_name("kernel", str(kernel), KERNELS)
    return KERNELS[str(kernel)]


def polynomial_like(kernel: Kernel) -> PolynomialKernel:
    """The named kernel of the nearest shape, to stand in for a user's in a search."""
    if isinstance(kernel, PolynomialKernel):
        return kernel
    squares = np.linspace(0, 0.99, 100) ** 2
    shape = kernel.of_squares(squares)
    return min(KERNELS.values(), key=lambda k: np.abs(k.of_squares(squares.copy()) - shape).sum())


def _call(function: Callable[[Any], Any], u: FloatArray) -> FloatArray:
    try:
        return np.broadcast_to(np.asarray(function(u), dtype=np.float64), u.shape)
    except TypeError, ValueError:  # written for one number at a time
        return np.array([function(value) for value in u.tolist()], dtype=np.float64)


def _checked(function: Callable[[Any], Any]) -> UserKernel:
    inside, outside = np.linspace(0, 0.99, 100), 1 + np.geomspace(1e-6, 100, 50)
    u = np.concatenate([inside, outside])
    try:
        with np.errstate(all="ignore"):
            right, left = _call(function, u), _call(function, -u)
    except (TypeError, ValueError) as error:
        raise InputError(f"The kernel must map an array u to weights, but: {error}") from error
    faults = {
        "finite": ~np.isfinite(right + left),
        "even": ~np.isclose(right, left, rtol=1e-9, atol=0),
        "positive where |u| < 1": (u < 1) & (right <= 0),
        "zero where |u| > 1": (u > 1) & (right != 0),
    }
    for demand, broken in faults.items():
        if broken.any():
            at = int(broken.argmax())
            raise InputError(
                f"The kernel must be {demand}, but K(±{u[at]:.7g}) is {right[at]:.4g} and "
                f"{left[at]:.4g}. Change it, or name one of: {', '.join(KERNELS)}."
            )
    return UserKernel(function, float(right[0]))
