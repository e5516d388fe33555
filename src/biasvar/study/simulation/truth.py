"""A known truth: how inputs are drawn, and what the target is given them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biasvar.errors import InputError
from biasvar.frames.inputs import check_inputs
from biasvar.numerics.arrays import FloatArray
from biasvar.study.data.target import Target
from biasvar.study.losses.bregman import Bregman
from biasvar.study.losses.loss import Loss
from biasvar.study.losses.search import argmin_between
from biasvar.study.simulation.scatter import REACH, STEP, Node, Scatter, scatter_named

_TOLERANCE = 0.01


@dataclass(frozen=True)
class Law:
    """The truth at some rows: rows × (the mean, or each class's probability), and the noise."""

    centre: FloatArray
    variance: FloatArray
    scatter: Scatter = field(default_factory=Scatter)

    @property
    def target(self) -> Target:
        classes = tuple(range(self.centre.shape[1])) if self.centre.shape[1] > 1 else ()
        return Target("y", np.empty(0), np.empty(0), classes)

    def draw(self, rng: np.random.Generator) -> NDArray[Any]:
        if self.centre.shape[1] == 1:
            return self.scatter.draw(self.centre[:, 0], np.sqrt(self.variance), rng)
        below = self.centre[:, :-1].cumsum(axis=1) < rng.random((len(self.centre), 1))
        classes: NDArray[Any] = below.sum(axis=1)
        return classes

    def expected(self, loss: Loss, predictions: FloatArray) -> FloatArray:
        """Return the loss at each row, averaged over the values that y may take."""
        if loss.classify:
            risk = loss.risk(self.centre, predictions)
        elif loss.quadratic:
            return loss.value(self.centre[:, 0], predictions) + self.variance
        elif isinstance(
            loss, Bregman
        ):  # what a prediction adds to the noise is its loss at the mean
            risk = loss.score(self.centre[:, 0], predictions) + self._integral(
                loss, self.centre[:, 0]
            )
        else:
            risk = self._integral(loss, predictions[..., 0])
        if not np.isfinite(risk).all() or risk.min() < -_TOLERANCE * abs(risk.max()) - 1e-9:
            raise InputError(
                f"The {loss.words.label} is not finite and from 0 for every prediction and y that "
                "the truth can give. Use a model whose predictions it can score"
                + ("." if loss.classify else ", and keep y inside its domain.")
            )
        return risk

    def best_prediction(self, loss: Loss) -> FloatArray:
        if loss.classify:
            return loss.best_prediction(self.centre)
        if loss.aims_at_mean:
            return self.centre
        mean, reach = self.centre[:, 0], REACH * np.sqrt(self.variance)
        best = argmin_between(partial(self._integral, loss), mean - reach, mean + reach, digits=5)
        coarse, fine = self.expected(loss, best[:, None]), self._integral(loss, best, 7)
        if abs(coarse.sum() - fine.sum()) > _TOLERANCE * fine.sum():
            raise InputError(
                f"The {loss.words.label} changes too abruptly to be averaged over y's noise. "
                "Replace each jump in its value by a slope."
            )
        return best[:, None]

    def _integral(self, loss: Loss, predictions: FloatArray, fineness: int = 1) -> FloatArray:
        mean, sd = self.centre[:, 0], np.sqrt(self.variance)
        if type(self.scatter) is Scatter:  # its grid can cheaply move with the prediction
            kink = (predictions - mean) / np.where(sd > 0, sd, 1)
            nodes: Any = self.scatter.nodes(mean, sd, STEP / fineness, kink)
        else:
            nodes = self._nodes if fineness == 1 else self.scatter.nodes(mean, sd, STEP / fineness)
        total, weights = np.zeros((2, *predictions.shape))
        for y, weight, rare in nodes:
            losses = loss.score(y, predictions[..., None])
            if rare:
                losses[losses == np.inf] = 0
            total += weight * losses
            weights += weight
        return np.asarray(total / weights)

    @cached_property
    def _nodes(self) -> list[Node]:
        return list(self.scatter.nodes(self.centre[:, 0], np.sqrt(self.variance), STEP / 2))


@dataclass(frozen=True)
class Truth:
    """A process that makes tables.

    Args:
        mean: A function of X that gives E[y | x], one number a row.
        inputs: A function `(rng, n)` that draws n rows of X; or X itself, a fixed design.
        noise_sd: The standard deviation of y's noise: a number, or a function of X.
        probabilities: For classes, in place of `mean` and `noise_sd`: a function of X that gives
            the chance of class 1, or one column for each of the classes 0, 1, 2 and so on.
        noise: Its shape: "gaussian", "laplace", "t:5" for Student's with 5 degrees of freedom,
            "gamma" for amounts above 0, or "poisson" for counts, which takes no `noise_sd`.
    """

    mean: Callable[[Any], Any] | None = None
    inputs: Any = None
    noise_sd: float | Callable[[Any], Any] | None = None
    probabilities: Callable[[Any], Any] | None = None
    noise: str = "gaussian"

    def __post_init__(self) -> None:
        if not callable(self.mean or self.probabilities) or (self.mean and self.probabilities):
            raise InputError("A Truth needs one function of X: mean, or else probabilities.")
        if self.inputs is None:
            raise InputError("A Truth needs inputs: a function (rng, n), or a fixed design.")
        if self.probabilities and self.noise_sd is not None:
            raise InputError("Class probabilities are their own noise. Leave noise_sd out.")
        if scatter_named(self.noise).counts and self.noise_sd is not None:
            raise InputError("The variance of Poisson counts is their mean. Leave noise_sd out.")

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
        if classify and (self.noise_sd is not None or self.noise != "gaussian"):
            raise InputError("A classifier needs a Truth with probabilities, and no noise_sd.")
        scatter = scatter_named(self.noise)
        if not classify and self.noise_sd is None and not (scatter.counts and self.mean):
            raise InputError("A regressor needs a Truth with mean and noise_sd (which may be 0).")
        centre = _evaluate(self.probabilities or self.mean, X, "The truth")
        if not classify:
            if scatter.positive and centre.min() <= 0:
                raise InputError(f"Under {self.noise} noise, the mean must be above 0.")
            sd = np.sqrt(centre) if scatter.counts else _evaluate(self.noise_sd, X, "noise_sd")
            if centre.shape[1] > 1 or sd.shape[1] > 1 or sd.min() < 0:
                raise InputError("mean and noise_sd must give one number a row, noise_sd from 0.")
            return Law(centre, sd[:, 0] ** 2, scatter)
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
