"""The shapes of y's noise around its mean: how to draw y, and nodes for averaging over it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from biasvar.errors import InputError
from biasvar.numerics.arrays import FloatArray

REACH, STEP = 7, 0.25  # of the grid of normal scores
_MET = 4  # further out, y is too rare to count against a loss that has no value there
_OFFSET = (1 - 3**-0.5) / 2  # a root of B₂, so a kink there adds no error of order step²

Node = tuple[FloatArray, FloatArray, bool]  # y, its weight, and whether it is rare


class Scatter:
    """Gaussian noise. Any other continuous shape is a map from its normal scores."""

    counts = False
    positive = False

    def draw(self, mean: FloatArray, sd: FloatArray, rng: np.random.Generator) -> FloatArray:
        return self._at(rng.standard_normal(len(mean)), mean, sd)

    def nodes(self, mean: FloatArray, sd: FloatArray, step: float, kink: Any = 0) -> Iterator[Node]:
        """The trapezoid rule, on a grid that suits a kink at that normal score."""
        first = (kink + _OFFSET * step) % step
        for node in step * np.arange(-round(REACH / step), round(REACH / step)):
            z = first + node
            yield self._at(z, mean, sd), np.exp(-z * z / 2), abs(node) > _MET

    def _at(self, z: FloatArray, mean: FloatArray, sd: FloatArray) -> FloatArray:
        return mean + sd * z


@dataclass(frozen=True)
class _Symmetric(Scatter):
    """Student's noise with so many degrees of `freedom`, or with none Laplace's."""

    freedom: float | None

    def _at(self, z: FloatArray, mean: FloatArray, sd: FloatArray) -> FloatArray:
        tail, freedom = special.ndtr(-np.abs(z)), self.freedom
        if freedom is None:
            size = -np.log(2 * tail) / np.sqrt(2)
        else:
            size = -special.stdtrit(freedom, tail) * np.sqrt(1 - 2 / freedom)
        return np.asarray(mean + sd * np.sign(z) * size)


class _Gamma(Scatter):
    positive = True

    def _at(self, z: FloatArray, mean: FloatArray, sd: FloatArray) -> FloatArray:
        shape = (mean / np.maximum(sd, 1e-6 * mean)) ** 2
        return np.asarray(mean / shape * special.gammaincinv(shape, special.ndtr(z)) + 1e-300)


class _Poisson(Scatter):
    counts = positive = True

    def draw(self, mean: FloatArray, sd: FloatArray, rng: np.random.Generator) -> FloatArray:
        return rng.poisson(mean).astype(np.float64)

    def nodes(self, mean: FloatArray, sd: FloatArray, step: float, kink: Any = 0) -> Iterator[Node]:
        """Every count, or where they are many, counts at even strides."""
        least, most = np.floor(np.maximum(mean - REACH * sd, 0)), mean + REACH * (sd + 1)
        stride = np.ceil((most - least) * step / (2 * REACH))
        for place in range(int(np.max((most - least) / stride)) + 1):
            y = least + place * stride
            yield y, np.exp(special.xlogy(y, mean) - mean - special.gammaln(y + 1)), False


_NAMED = {
    "gaussian": Scatter(),
    "laplace": _Symmetric(None),
    "gamma": _Gamma(),
    "poisson": _Poisson(),
}


def scatter_named(name: Any) -> Scatter:
    family, _, freedom = str(name).lower().partition(":")
    if family in _NAMED and not freedom:
        return _NAMED[family]
    with suppress(ValueError):
        if family == "t" and 2 < float(freedom) < np.inf:
            return _Symmetric(float(freedom))
    raise InputError(
        f'noise must be {", ".join(_NAMED)}, or t with over 2 degrees of freedom, as in "t:5", '
        f"not {name!r}."
    )
