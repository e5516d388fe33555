"""A linear model's trials on all rows of a Dask table, in two passes and with no refit.

Rows are dealt into random bundles, and splits are sets of bundles. The first pass sums each
bundle's gradient and Hessian at the fit to all rows, and a split's fit is one Newton step from
there: exact under squared error, and off by a term in 1 / rows for logistic regression. The second
pass scores those fits with the study's own loss.
"""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from biasvar.models.linear.lasso import Lasso
from biasvar.models.linear.least_squares import LeastSquares
from biasvar.models.linear.logistic import Logistic
from biasvar.models.linear.ridge import Ridge
from biasvar.numerics.arrays import BoolArray, FloatArray
from biasvar.numerics.glm.multinomial import cross_entropy
from biasvar.numerics.glm.penalties import Absolute, Penalty, Quadratic
from biasvar.numerics.sums.rows import Block, Rows
from biasvar.study.data.sample import LARGE
from biasvar.study.data.target import Target
from biasvar.study.inference.measured import mean_from_sums
from biasvar.study.losses.loss import Loss
from biasvar.study.resampling.levels import plan_refits
from biasvar.study.resampling.linear_trials import bundles_in, level_from_sums, rows_met
from biasvar.study.resampling.setting import Setting
from biasvar.study.resampling.trials import RowTerms, Trials

MOST_COEFFICIENTS = 200
_DAMPING = 1e-11  # of the diagonal: what a split's rows leave open stays as all rows have it


def is_linear(model: Any) -> bool:
    return type(model) in (LeastSquares, Ridge, Lasso, Logistic)


@dataclass(frozen=True)
class _Local:
    """A fit as parameters θ, copies × (level at `centre`, slopes); logistic given a `contrast`."""

    theta: FloatArray
    centre: FloatArray
    intercept: bool = True
    contrast: FloatArray | None = None
    cut: float = 0.0

    def design(self, block: Block) -> FloatArray:
        return np.column_stack(
            [np.full(len(block.y), float(self.intercept)), block.X - self.centre]
        )

    def derivatives(self, block: Block) -> FloatArray:
        """Return the Hessian, and the gradient as one more row."""
        Z, theta = self.design(block), self.theta.ravel()
        if self.contrast is None:
            return np.vstack([Z.T @ Z, (Z @ theta - block.y) @ Z])
        _, gradient, hessian = cross_entropy(Rows(Z[:, 1:], block.y), self.contrast).expand(theta)
        return np.vstack([hessian, gradient])

    # These let a loss treat one set of parameters as a fitted model of the design's rows.
    @property
    def classes_(self) -> tuple[int, ...]:
        return () if self.contrast is None else tuple(range(len(self.contrast) + 1))

    def predict(self, Z: FloatArray) -> Any:
        if self.contrast is None:
            return Z @ self.theta[0]
        return self._scores(Z, self.cut).argmax(axis=0)

    def predict_proba(self, Z: FloatArray) -> Any:
        return softmax(self._scores(Z, 0.0), axis=0).T

    def _scores(self, Z: FloatArray, first: float) -> FloatArray:
        assert self.contrast is not None
        return np.vstack([np.full(len(Z), first), self.contrast @ self.theta @ Z.T])


def bundled_trials(fitted: Any, setting: Setting, by_row: Callable[[], RowTerms]) -> Trials | None:
    """Return None for a fit that is too wide, or that is no minimum to step from.

    The rows stay on the workers, so `by_row` gives the terms of the setting's sample.
    """
    local, rows, sample = _local(fitted), fitted._training.source(), setting.sample
    separated = getattr(fitted, "separated_", False)
    if local.theta.size > MOST_COEFFICIENTS or separated or len(sample) <= LARGE:
        return None
    # The study's own plan, for rows that no class or copy ties together.
    sample = replace(
        sample, units=np.arange(len(sample)), target=replace(sample.target, classes=())
    )
    panels = [size[0] for size in plan_refits(replace(setting, sample=sample)).sizes]
    count = len(sample.bundle_sizes)
    dealt = partial(_dealt, count, setting.seed)

    def derivatives(piece: Rows, start: int, first: int) -> FloatArray:
        sums = np.zeros((count, local.theta.size + 2, local.theta.size))
        for bundle, block in dealt(piece, first + start):
            sums[bundle, :-1], sums[bundle, -1] = local.derivatives(block), len(block.y)
        return sums

    sums = rows.sum_pieces(derivatives, operator.add)
    sizes = sums[:, -1, 0].astype(np.intp)
    trained = [bundles_in([split.train for split in panel], sample) for panel in panels]
    tested = [bundles_in([split.test for split in panel], sample) for panel in panels]
    fits = [[_refit(fitted, local, sums[held].sum(axis=0)) for held in each] for each in trained]
    score = partial(
        _score, setting.loss, [[local], *fits], [np.ones((1, len(sizes)), np.bool_), *tested]
    )

    def scores(piece: Rows, start: int, first: int) -> FloatArray:
        totals = np.zeros((len(fits) + 1, 2, len(sizes)))
        for bundle, block in dealt(piece, first + start):
            totals[..., bundle] = score(bundle, block)
        return totals

    (train, _), (validation, _), *smaller = rows.sum_pieces(scores, operator.add)
    counts = [rows_met(*held, sizes) for held in zip(trained, tested, strict=True)]
    levels = [
        level_from_sums(size, risk, variance, held, sizes)
        for size, (risk, variance), held in zip(counts[1:], smaller, tested[1:], strict=True)
    ]
    notes = []
    if getattr(fitted, "alpha", None) == "auto":
        notes.append(f"Every split used alpha {fitted.alpha_:.3g}, which all rows chose.")
    risks = mean_from_sums(validation, sizes), mean_from_sums(train, sizes)
    return Trials(counts[0], *risks, levels, by_row, notes)


def bundles_of(seed: int, count: int, start: int, rows: int) -> NDArray[np.uint8]:
    """A row's bundle follows from its place in the table, however that is partitioned."""
    draws = np.random.Generator(np.random.PCG64([seed, count]).advance(start)).random(rows)
    return (draws * count).astype(np.uint8)


def _dealt(count: int, seed: int, rows: Rows, start: int) -> Iterator[tuple[int, Block]]:
    bundles = bundles_of(seed, count, start, rows.shape[0])
    X = np.ascontiguousarray(rows.block().X)
    order = np.argsort(bundles, kind="stable")
    for bundle, held in enumerate(np.split(order, np.cumsum(np.bincount(bundles))[:-1])):
        if len(held):
            yield bundle, Block(X.take(held, axis=0), rows.y[held])


def _local(fitted: Any) -> _Local:
    if type(fitted) is Logistic:
        fit = fitted._fit
        return _Local(fit.coef, fit.centre, True, fit.contrast, fitted._cut())
    theta = np.append(fitted._level, fitted._slopes)[None]
    return _Local(theta, fitted._centre, bool(getattr(fitted, "fit_intercept", True)))


def _penalty(fitted: Any, rows: float) -> Penalty | None:
    """The model's penalty beside half the squared error, or the cross-entropy, of so many rows."""
    if type(fitted) is Ridge:
        return Penalty(fitted.alpha_, fitted._scale)
    if type(fitted) is Lasso:
        return Penalty(fitted.alpha_ * rows, fitted._spread.scale(fitted.standardize), True)
    penalty: Penalty | None = getattr(fitted, "_penalty", None)
    return penalty


def _refit(fitted: Any, local: _Local, sums: FloatArray) -> _Local:
    hessian, gradient, penalty = sums[:-2], sums[-2], _penalty(fitted, sums[-1, 0])
    cost: Quadratic | Absolute = Quadratic()
    if penalty and penalty.alpha:
        cost = penalty.on(np.ones(len(local.centre)), len(local.theta))
    diagonal = hessian.diagonal()
    hessian = hessian + np.diag(np.where(diagonal > 0, _DAMPING * diagonal, 1.0))
    step, decrement, _ = cost.step(local.theta.ravel(), gradient, hessian)
    if not np.isfinite(decrement):  # damping makes the Hessian positive, so this is a fault
        raise np.linalg.LinAlgError("a split's Hessian is not positive")
    return replace(local, theta=local.theta + step.reshape(local.theta.shape))


def _score(
    loss: Loss, fits: list[list[_Local]], tested: list[BoolArray], bundle: int, block: Block
) -> list[tuple[float, float]]:
    """Sum a bundle's loss and variance under each panel's fits that test it."""
    whole, sums = fits[0][0], []
    Z, y = whole.design(block), block.y.astype(np.intp) if whole.classes_ else block.y
    target = Target("", y, y, whole.classes_)
    for panel, held in zip(fits, tested, strict=True):
        made = np.array(
            [loss.predict(panel[k], Z, target) for k in np.flatnonzero(held[:, bundle])]
        )
        variance = loss.variance(y, made).sum() if len(made) > 1 else 0.0
        sums.append((loss.value(y, made).mean(axis=0).sum(), variance))
    return sums
