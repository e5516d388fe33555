"""What a study asks of a loss. All but its name and value have defaults that hold for any loss.

Predictions have one row for each row of the table, and one column for a number or for each class.
A leading axis, where there is one, runs over fits on disjoint training sets.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from biasvar.errors import InputError
from biasvar.numerics.arrays import FloatArray
from biasvar.study.data.sample import rounding_error
from biasvar.study.data.target import Target
from biasvar.study.losses.search import argmin_between

# The share of variance's effect that a vote of three fits removes: 0.55 where fits scatter normally
# about a boundary, and less where classes are close or many.
_VOTE_OF_THREE = 0.4
_MOST_SWEEPS = 30


@dataclass(frozen=True)
class LossWords:
    """What text and figures say of a loss. A result holds these in place of the loss itself.

    `signed` and `aims_at_mean` are the loss's own. `plain` says that the error's root is in the
    target's units, or that the error is a share of rows. `fits` ends the caption of simulated fits.
    """

    label: str
    meaning: str
    signed: bool = False
    aims_at_mean: bool = True
    plain: Literal["root", "share"] | None = None
    fits: str = ""


class Loss:
    """Subclass this with a `name` and a `value`, and pass an instance as `loss=`.

    Attributes:
        name: What results record as their `loss`.
        classify: Whether it scores classes. They are numbered from 0 in their labels' sorted order.
        probabilities: For classes, whether it scores `predict_proba`. If not, or if the model has
            none, the class from `predict` has 1 and the others 0.
    """

    name: str
    classify = False
    probabilities = True
    needs_probabilities = False  # a vote for the wrong class would cost without bound
    # Each of these allows a shortcut or a stronger claim. The default is the safe one.
    quadratic = False  # it is squared error, of numbers or of the classes' indicators
    aims_at_mean = False  # y's mean, or its classes' chances, is a best prediction
    symmetric = False  # renaming the classes changes nothing
    positive = False  # predictions are above 0, and y scatters in proportion to them
    objective: tuple[str, float | None] | None = None  # its family and parameter, for a remedy
    signed = True  # variance may lower the error, so the terms are effects on it

    def value(self, y: NDArray[Any], predictions: FloatArray) -> FloatArray:
        """Return each row's loss, from 0 up. A regressor's prediction is `predictions[..., 0]`."""
        raise NotImplementedError

    @property
    def words(self) -> LossWords:
        label = f"{self.name.removesuffix(' loss')} loss"
        meaning = f"Error is the {label}, averaged over the rows. Lower is better."
        fits = (
            "The true chances are drawn, though other predictions may do better under this loss."
            if self.classify
            else "The truth drawn is the best prediction under this loss."
        )
        return LossWords(label, meaning, self.signed, self.aims_at_mean, fits=fits)

    @property
    def fits_compared(self) -> int:
        return 3 if self.classify else 2  # a vote of two would tie

    def check(self, target: Target) -> None:
        """Refuse a target that the loss cannot score."""

    def predict(self, model: Any, X: Any, target: Target) -> FloatArray:
        if not self.classify:
            return np.asarray(model.predict(X), dtype=np.float64).reshape(X.shape[0], 1)
        if self.probabilities and hasattr(model, "predict_proba"):
            probabilities = np.zeros((X.shape[0], len(target.classes)))
            probabilities[:, target.codes(model.classes_)] = model.predict_proba(X)
            return probabilities
        codes = target.codes(model.predict(X))
        if codes.min() < 0:
            raise ValueError("it predicted something that is not one of the classes")
        return np.eye(len(target.classes))[codes]

    def mean_prediction(self, fits: FloatArray) -> FloatArray:
        """Return the fits' mean or, if the loss sees only decisions, that of their majority."""
        counted: Any = True
        if self._decides(fits.shape[-1]):
            # Fits decide alike where they would lose alike in every class. Irrational weights
            # make one number of those losses.
            classes = range(fits.shape[-1])
            costs = sum(np.sqrt(c + np.pi) * self._if_class(c, fits) for c in classes)
            votes = rankdata(costs, "max", axis=0) - rankdata(costs, "min", axis=0)
            majority = np.take_along_axis(costs, votes.argmax(axis=0)[None], axis=0)
            counted = np.equal(costs, majority)[..., None]
        mean: FloatArray = fits.mean(axis=0, where=counted)
        return mean

    def best_prediction(self, outcomes: FloatArray) -> FloatArray:
        """Return the prediction with the least expected loss, for each row of `outcomes`.

        A row holds equally likely values of y, or the chance of each class.
        """
        if self.classify:
            return outcomes if self.aims_at_mean else self._best_on_simplex(outcomes)

        def risk(guesses: FloatArray) -> FloatArray:
            losses = self.score(outcomes, guesses[:, None, None])
            return np.asarray(losses.mean(axis=1))

        return argmin_between(risk, outcomes.min(axis=1), outcomes.max(axis=1))[:, None]

    def variance(self, y: NDArray[Any], fits: FloatArray) -> FloatArray:
        """Return what each row's loss would fall by if infinitely many fits were averaged."""
        single = self.value(y, fits).mean(axis=0)
        gain: FloatArray = single - self.value(y, self.mean_prediction(fits))
        if self._decides(fits.shape[-1]):
            return gain / _VOTE_OF_THREE
        limit = gain * len(fits) / (len(fits) - 1)
        if self.classify or self.quadratic or not gain.mean() > 1e-9 * single.mean():
            return limit
        # Where a loss grows as the miss to the power d, it is risk^(2 / d) that is linear in the
        # variance. Halving every miss shows d: 1 for absolute error, and 2 for squared.
        halved = self.value(y, (fits + y[:, None]) / 2).mean()
        power = 2 / np.log2(np.clip(single.mean() / (halved or 1e-300), 2, 16))
        share = gain.mean() / single.mean()
        left = max(1 - (1 - (1 - share) ** power) * len(fits) / (len(fits) - 1), 0) ** (1 / power)
        return np.asarray(gain * (1 - left) / share)

    def floor(self, y: NDArray[Any], fits: FloatArray) -> FloatArray:
        """Return each row's noise, if the fits' means are the best prediction or true chances."""
        mean = fits.mean(axis=0)
        if not self.classify:
            # The mean of k fits keeps 1 / k of their variance. Unlike the power law in `variance`,
            # this first-order rule stays steady in a small table, and errs toward a higher floor.
            averaged = self.value(y, mean)
            gain = self.value(y, fits).mean(axis=0) - averaged
            return np.asarray(averaged - gain / (len(fits) - 1))
        # Acting on the mean of k noisy chances loses more than acting on the true ones, by
        # 1 / (k - 1) of what averaging adds to their least risk.
        alone = np.mean([self.least_risk(chances) for chances in fits], axis=0)
        excess = (self.least_risk(mean) - alone) / (len(fits) - 1)
        floor: FloatArray = self.value(y, self.best_prediction(mean)) - excess
        return floor

    def least_risk(self, chances: FloatArray) -> FloatArray:
        """Return the risk of the best prediction under each row's chances."""
        return self.risk(chances, self.best_prediction(chances))

    def risk(self, chances: FloatArray, predictions: FloatArray) -> FloatArray:
        """Return the loss at each row, averaged over the classes by their chances."""
        by_class = (
            p * np.where(p > 0, self._if_class(c, predictions), 0) for c, p in enumerate(chances.T)
        )
        return sum(by_class, np.zeros(len(chances)))

    def rounding(self, y: NDArray[Any]) -> float:
        """Return an error that is too small to be anything but the arithmetic's."""
        if self.classify or self.quadratic:
            return rounding_error(y)
        losses = self.score(y, y[:, None] + np.sqrt(rounding_error(y)))
        return float(np.mean(np.where(losses < np.inf, losses, 0)))

    def mistake(self, classes: int) -> float:
        """Return about what one row in the wrong class costs."""
        losses = self.probe(classes)
        return float(losses.max(initial=0, where=losses < np.inf))

    def notes(self, losses: Callable[[], FloatArray]) -> list[str]:
        """Return what a reader should know, given a way to get the rows' held-out losses."""
        return []

    def raw_value(self, y: NDArray[Any], predictions: FloatArray) -> FloatArray:
        """Broadcast y and the predictions, and hand them to `value` as plain rows."""
        shape, width = np.broadcast_shapes(y.shape, predictions.shape[:-1]), predictions.shape[-1]
        y = np.broadcast_to(y, shape).ravel()
        predictions = np.broadcast_to(predictions, (*shape, width)).reshape(-1, width)
        with np.errstate(all="ignore"):
            losses = np.asarray(type(self).value(self, y, predictions), dtype=np.float64)
        if losses.shape != y.shape:
            raise InputError(
                f"{type(self).__name__}.value gave shape {losses.shape} for {len(y):,} rows. It "
                "must give one loss a row. The predictions have a last axis, with a column for "
                "each class or else one number: predictions[..., 0]."
            )
        return losses.reshape(shape)

    def score(self, y: NDArray[Any], predictions: FloatArray) -> FloatArray:
        """Return `value`, or infinity where it has none, so that a search may try anything."""
        losses = self.raw_value(y, predictions)
        return np.where(np.isfinite(losses), losses, np.inf)

    def probe(self, classes: int, nudge: float = 0.0) -> FloatArray:
        """Return the loss at fixed points, which tell it from another of the same name."""
        rng = np.random.default_rng(0)
        if self.classify:
            chances = rng.dirichlet(np.ones(classes), 100)
            return self.score(
                np.arange(classes)[:, None], chances + nudge * (1 / classes - chances)
            )
        y = np.geomspace(1e-9, 1e9, 100)
        return self.score(y, (y * rng.lognormal(size=(4, len(y))))[..., None])

    def _if_class(self, code: int, predictions: FloatArray) -> FloatArray:
        return self.score(np.full(predictions.shape[-2], code), predictions)

    def _decides(self, classes: int) -> bool:
        """Whether the loss is flat in the probabilities, but for steps between decisions."""
        return self.classify and (
            not self.probabilities or np.array_equal(self.probe(classes), self.probe(classes, 1e-9))
        )

    def _best_on_simplex(self, chances: FloatArray) -> FloatArray:
        """Start at the chances, and move toward or away from each class in turn while it gains."""
        best, least = chances, self.risk(chances, chances)
        for _ in range(_MOST_SWEEPS):
            before = least.sum()
            for code in range(chances.shape[1]):
                moved = self._best_share(chances, best, code)
                risk = self.risk(chances, moved)
                best, least = np.where((risk < least)[:, None], moved, best), np.fmin(risk, least)
            if least.sum() >= (1 - 1e-4) * before:
                break
        return best

    def _best_share(self, chances: FloatArray, start: FloatArray, code: int) -> FloatArray:
        """Give one class its best probability, and keep the others in proportion."""
        corner = np.eye(chances.shape[1])[code]
        others = (start + 1e-12) * (1 - corner)
        others /= others.sum(axis=1, keepdims=True)

        def mixed(shares: FloatArray) -> FloatArray:
            return np.asarray(others + shares[:, None] * (corner - others))

        ends = np.zeros(len(start)), np.ones(len(start))
        return mixed(argmin_between(lambda s: self.risk(chances, mixed(s)), *ends, digits=3))
