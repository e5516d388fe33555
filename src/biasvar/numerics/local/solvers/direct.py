"""Local fits from the neighbours' own rows, by Gram-Schmidt: for any kernel and conditioning."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.numerics.local.solvers.kernels import Kernel
from biasvar.numerics.local.solvers.points import Points
from biasvar.numerics.local.solvers.terms import LocalTerms, evaluate, targets

BATCH = 1 << 18  # numbers in one batch's designs
_ALIASED = 1e-9  # of a term's own length


class Space(Protocol):
    """Points among which neighbours can be found. `columns` is their x, one row a column."""

    @property
    def points(self) -> Points: ...
    @property
    def columns(self) -> FloatArray: ...
    @property
    def kernel(self) -> Kernel: ...
    @property
    def terms(self) -> LocalTerms: ...

    def neighbours(self, at: FloatArray, radius: FloatArray) -> Iterator[tuple[IntArray, IntArray]]:
        """Batches of rows of `at`, each row with distinct points that include all in its reach."""
        ...


def direct_fits(
    space: Space, at: FloatArray, radius: FloatArray, gradient: bool, noise: FloatArray | None
) -> FloatArray:
    """A table of the fit, its leverage (infinite if undetermined), and its variance or slopes."""
    table = np.empty((len(at), 2 + (noise is not None) + gradient * at.shape[1]))
    for rows, near in space.neighbours(at, radius):
        shares, table[rows, 1] = _shares(space, at[rows], radius[rows], near, gradient)
        y = space.points.y[near]
        base = np.take_along_axis(y, shares[:, 0].argmax(axis=1)[:, None], axis=1)
        sums = (shares @ (y - base)[:, :, None])[:, :, 0]
        table[rows, 0] = sums[:, 0] + base[:, 0]
        if noise is None:
            table[rows, 2:] = sums[:, 1:]
        else:
            table[rows, 2] = (shares[:, 0] ** 2 * noise[near]).sum(axis=1)
    return table


def direct_weights(space: Space, at: FloatArray, radius: FloatArray) -> FloatArray:
    """The matrix that turns the points' y into the fits."""
    matrix = np.zeros((len(at), len(space.points)))
    for rows, near in space.neighbours(at, radius):
        matrix[rows[:, None], near] = _shares(space, at[rows], radius[rows], near, False)[0][:, 0]
    return matrix


def _shares(
    space: Space, at: FloatArray, radius: FloatArray, near: IntArray, gradient: bool
) -> tuple[FloatArray, FloatArray]:
    """Each neighbour's share in the fit and in its slopes, and the fit's leverage."""
    x = space.columns[:, near]
    with np.errstate(over="ignore"):
        squares = (((x - at.T[:, :, None]) / radius[:, None]) ** 2).sum(axis=0)
    root = np.sqrt(space.kernel.of_squares(squares) * space.points.weight[near])
    # About the heaviest neighbour, a tight cluster keeps its digits and equal values give 0.
    centre = x[:, np.arange(len(at)), root.argmax(axis=1)]
    x = (x - centre[:, :, None]) * (root > 0)
    scale = np.abs(x).max(axis=2)
    scale = np.where(scale > 0, scale, np.where(centre == at.T, 1.0, np.abs(at.T - centre)))
    basis = (evaluate(space.terms, x / scale[:, :, None]) * root).transpose(1, 0, 2)
    wanted = targets(space.terms, (at.T - centre) / scale, gradient)
    floors = _ALIASED * np.sqrt(np.einsum("ijk,ijk->ij", basis, basis))
    # A term that is constant here, such as an indicator, does no harm if the point shares it.
    roomy = (np.count_nonzero(root, axis=1) > len(space.terms)) & (len(x) > 1)
    determined = np.ones(len(at), dtype=bool)
    for k in range(len(space.terms)):
        term, earlier = basis[:, k], basis[:, :k]
        for _ in range(2 if k else 0):  # twice is enough
            overlap = earlier @ term[:, :, None]
            term -= (overlap.transpose(0, 2, 1) @ earlier)[:, 0]
            wanted[:, :, k] -= (wanted[:, :, :k] @ overlap)[:, :, 0]
        length = np.sqrt(np.einsum("ij,ij->i", term, term))
        kept = length > floors[:, k]
        determined &= kept | (roomy & (np.abs(wanted[:, :, k]).max(axis=1) < 1e-7))
        inverse = (kept / np.where(kept, length, 1.0))[:, None]
        term *= inverse
        wanted[:, :, k] *= inverse
    shares = (wanted @ basis) * root[:, None]
    if gradient:
        shares[:, 1:] /= scale.T[:, :, None]
    return shares, np.where(determined, (wanted[:, 0] ** 2).sum(axis=1), np.inf)
