"""What a generalised linear model needs to know of the distribution of y."""

from collections.abc import Iterable
from typing import Any, Protocol

from numpy.typing import NDArray

from biasvar.numerics.arrays import FloatArray


class Family(Protocol):
    """Minus the log-likelihood of each row, as a convex function of its linear scores.

    `scores` is scores × rows. Most families have one score; a multinomial has several.
    """

    def loss_and_gradient(
        self, scores: FloatArray, y: NDArray[Any]
    ) -> tuple[FloatArray, FloatArray]:
        """Return a loss for each row, and its derivatives in the shape of the scores."""

    def curvature(self, scores: FloatArray, y: NDArray[Any]) -> Iterable[FloatArray]:
        """Give the rows' second derivatives for each pair of scores: (0, 0), (0, 1), … (1, 1), ….

        They are positive or zero for a score with itself, and else negative or zero.
        """
