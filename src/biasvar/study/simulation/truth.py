"""A known truth: how inputs are drawn, and what the target is given them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biasvar.errors import InputError
from biasvar.frames.inputs import check_inputs
from biasvar.numerics.arrays import FloatArray
from biasvar.study.data.target import Target
from biasvar.study.losses.loss import Loss


@dataclass(frozen=True)
class Law:
    """The truth at some rows: rows × (the mean, or each class's probability), and the noise."""

    centre: FloatArray
    variance: FloatArray

    @property
    def target(self) -> Target:
        classes = tuple(range(self.centre.shape[1])) if self.centre.shape[1] > 1 else ()
        return Target("y", np.empty(0), np.empty(0), classes)

    def draw(self, rng: np.random.Generator) -> NDArray[Any]:
        if self.centre.shape[1] == 1:
            return self.centre[:, 0] + np.sqrt(self.variance) * rng.standard_normal(
                len(self.centre)
            )
        below = self.centre[:, :-1].cumsum(axis=1) < rng.random((len(self.centre), 1))
        classes: NDArray[Any] = below.sum(axis=1)
        return classes

    def expected(self, loss: Loss, predictions: FloatArray) -> FloatArray:
        """Return the loss at each row, averaged over the values that y may take."""
        if self.centre.shape[1] == 1:
            return loss.value(self.centre[:, 0], predictions) + self.variance
        by_class = (
            p * loss.value(np.full(len(p), c), predictions) for c, p in enumerate(self.centre.T)
        )
        return sum(by_class, np.zeros(len(self.centre)))


@dataclass(frozen=True)
class Truth:
    """A process that makes tables.

    Args:
        mean: A function of X that gives E[y | x], one number a row.
        inputs: A function `(rng, n)` that draws n rows of X; or X itself, a fixed design.
        noise_sd: The standard deviation of y's Gaussian noise: a number, or a function of X.
        probabilities: For classes, in place of `mean` and `noise_sd`: a function of X that gives
            the chance of class 1, or one column for each of the classes 0, 1, 2 and so on.
    """

    mean: Callable[[Any], Any] | None = None
    inputs: Any = None
    noise_sd: float | Callable[[Any], Any] | None = None
    probabilities: Callable[[Any], Any] | None = None

    def __post_init__(self) -> None:
        if not callable(self.mean or self.probabilities) or (self.mean and self.probabilities):
            raise InputError("A Truth needs one function of X: mean, or else probabilities.")
        if self.inputs is None:
            raise InputError("A Truth needs inputs: a function (rng, n), or a fixed design.")
        if self.probabilities and self.noise_sd is not None:
            raise InputError("Class probabilities are their own noise. Leave noise_sd out.")

    @property
    def fixed(self) -> bool:
        return not callable(self.inputs)

    def draw_inputs(self, rng: np.random.Generator, n: int) -> Any:
        X = self.inputs if self.fixed else self.inputs(rng, n)
        X = X if isinstance(X, np.ndarray) and X.ndim == 2 else check_inputs(X)
        if len(X) != n and not self.fixed:
            raise InputError(f"inputs(rng, {n}) gave {len(X):,} rows. It must give {n}.")
        return X

    def sample(self, n: int, random_state: int | None = 0) -> tuple[Any, NDArray[Any]]:
        """Draw one table, X and y."""
        rng = np.random.default_rng(random_state)
        X = self.draw_inputs(rng, n)
        return X, self.at(X, classify=self.probabilities is not None).draw(rng)

    def at(self, X: Any, classify: bool) -> Law:
        if classify and self.noise_sd is not None:
            raise InputError("A classifier needs a Truth with probabilities, and no noise_sd.")
        if not classify and self.noise_sd is None:
            raise InputError("A regressor needs a Truth with mean and noise_sd (which may be 0).")
        centre = _evaluate(self.probabilities or self.mean, X, "The truth")
        if not classify:
            sd = _evaluate(self.noise_sd, X, "noise_sd")
            if centre.shape[1] > 1 or sd.shape[1] > 1 or sd.min() < 0:
                raise InputError("mean and noise_sd must give one number a row, noise_sd from 0.")
            return Law(centre, sd[:, 0] ** 2)
        centre = np.column_stack([1 - centre, centre]) if centre.shape[1] == 1 else centre
        if centre.min() < 0 or np.abs(centre.sum(axis=1) - 1).max() > 1e-6:
            raise InputError("Class probabilities must be from 0 to 1, and add up to 1 in a row.")
        return Law(centre, np.zeros(len(centre)))


def _evaluate(function: Any, X: Any, name: str) -> FloatArray:
    values = np.asarray(function(X) if callable(function) else function, dtype=np.float64)
    values = np.full(len(X), values) if values.ndim == 0 else values
    if len(values) != len(X) or values.ndim > 2:
        raise InputError(f"{name} gave shape {values.shape} for {len(X):,} rows. Give one a row.")
    if not np.isfinite(values).all():
        raise InputError(f"{name} is NaN or infinite at some inputs. Narrow their range.")
    return values.reshape(len(X), -1)
