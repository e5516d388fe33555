"""Fit logistic and softmax regression to any source of rows.

A large table is first fitted on a sample. That gives a start and a Hessian so good that a few
passes, each as cheap as reading X, reach the optimum of all rows.
"""

from dataclasses import dataclass, replace
from functools import cache
from operator import itemgetter

import numpy as np
from scipy.linalg import helmert

from biasvar.numerics.arrays import BoolArray, FloatArray
from biasvar.numerics.glm.likelihood import kronecker
from biasvar.numerics.glm.multinomial import cross_entropy
from biasvar.numerics.glm.newton import FINE, ROUGH, Status, minimise
from biasvar.numerics.glm.penalties import Penalty, Quadratic
from biasvar.numerics.glm.separation import only_flat, watch_separation
from biasvar.numerics.glm.turned import along, turned
from biasvar.numerics.linear.factor import factorise
from biasvar.numerics.linear.ridge import Spectrum, ridge_penalty, span_of_rows
from biasvar.numerics.linear.wide import Wide
from biasvar.numerics.sums.moments import Spread
from biasvar.numerics.sums.rows import Rows, Source, is_coded

_SAMPLE_SHARE = 1 / 12
_SAMPLE_ROWS_A_PARAMETER = 20
_LEAST_SAMPLE = 1000
_FEW_COLUMNS = 128
_FEW_TO_WRITE_OUT = 40  # columns; so few indicators are multiplied faster than counted
_CENTRING_ROWS = 64
_ROUGH_ROUNDS = 12
_MANY_ROWS = 10_000
_CHEAP_HESSIAN = 30  # parameters
_WORST_UNWHITENED = 1e9
_WORST_UNCENTRED_L1 = 1e4  # its steps solve for θ itself, so their rounding does not die away


@dataclass(frozen=True)
class LogisticFit:
    """`coef` has the level at `centre`, then the slopes; `contrast @ coef` is the log odds.

    `drift` is how far each column's slopes, times its spread, run off where there is no minimum.
    """

    status: Status
    contrast: FloatArray
    centre: FloatArray
    coef: FloatArray
    loss: float
    kept: BoolArray
    drift: FloatArray
    condition: float
    off_centre: float

    @property
    def log_odds(self) -> FloatArray:
        return self.contrast @ self.coef


@cache
def _contrast(classes: int, absolute: bool) -> FloatArray:
    """Choose parameters in which the penalty treats all classes alike."""
    if classes == 2:
        return np.ones((1, 1))
    scores: FloatArray = np.eye(classes) if absolute else helmert(classes).T
    contrast: FloatArray = scores[1:] - scores[0]
    return contrast


def fit_logistic(rows: Source, classes: int, penalty: Penalty | None = None) -> LogisticFit:
    if is_coded(rows) and rows.shape[1] <= _FEW_TO_WRITE_OUT:
        rows = rows.mapped(lambda X: X)
    if penalty and penalty.absolute and rows.shape[1] > _FEW_COLUMNS:
        return _by_working_set(rows, classes, penalty)
    if penalty and not penalty.absolute and rows.shape[0] <= rows.shape[1]:
        return _in_span_of_rows(rows.sample(rows.shape[0]), classes, penalty)
    return _on_all_columns(rows, classes, penalty, FINE)


def _in_span_of_rows(rows: Rows, classes: int, penalty: Penalty) -> LogisticFit:
    """An L2 penalty leaves no slope in a direction that no row has."""
    wide, contrast = Wide.of(rows, lambda _: penalty.scale), _contrast(classes, False)
    scores, to_slopes = span_of_rows(wide)
    start = _intercepts_alone(class_weights(rows, classes), contrast, scores.shape[1])
    ones, spread = np.ones(scores.shape[1]), wide.spread
    cost = replace(penalty, scale=ones).on(ones, len(start))
    likelihood = cross_entropy(Rows(scores, rows.y, rows.weights), contrast)
    best = minimise(likelihood, cost, start.ravel(), spread.weight, FINE)
    theta = best.theta.reshape(start.shape)
    coef = np.column_stack([theta[:, 0], to_slopes(theta[:, 1:])])
    return LogisticFit(
        best.status, contrast, spread.mean, coef, best.loss, spread.varies, np.empty(0), 1, 1
    )


def _level_at_zero(fit: LogisticFit) -> FloatArray:
    return fit.coef[:, 0] - fit.coef[:, 1:] @ fit.centre


def _by_working_set(rows: Source, classes: int, penalty: Penalty) -> LogisticFit:
    """Fit an L1 penalty on a growing set of columns, until no other column would enter."""
    varies, mean = penalty.scale < np.inf, rows.sample(_CENTRING_ROWS).block().X.mean(axis=0)
    rows = rows.mapped(lambda X: np.subtract(X, mean, order="C"))
    chosen, fit, tolerance, rounds = np.zeros_like(varies), None, ROUGH, 0
    contrast = _contrast(classes, absolute=True)
    coef = _intercepts_alone(class_weights(rows, classes), contrast, rows.shape[1])
    while True:
        gradient = cross_entropy(rows, contrast).evaluate(coef.ravel())[1].reshape(coef.shape)
        pull = np.abs(gradient[:, 1:]).max(axis=0) / penalty.scale
        wanting = np.count_nonzero(pull[~chosen] > penalty.alpha)
        if fit and tolerance == FINE and not wanting:
            return replace(fit, centre=mean, coef=coef, kept=varies)
        if tolerance == ROUGH:  # only these rounds let columns go, so the search must end
            chosen, rounds = np.count_nonzero(coef[:, 1:], axis=0) > 0, rounds + 1
            tolerance = FINE if wanting <= _FEW_COLUMNS // 4 or rounds > _ROUGH_ROUNDS else ROUGH
        pull[chosen] = 0
        near = np.count_nonzero(pull > 0.9 * penalty.alpha)
        chosen[np.argsort(-pull)[: np.clip(near, 1, max(_FEW_COLUMNS // 2, int(chosen.sum())))]] = (
            True
        )
        narrow, taken = replace(penalty, scale=penalty.scale[chosen]), np.flatnonzero(chosen)
        some = rows.mapped(itemgetter((slice(None), taken)))
        fit = _on_all_columns(some, classes, narrow, tolerance, coef[:, np.append(True, chosen)])
        coef[:, 0], coef[:, 1 + taken] = _level_at_zero(fit), fit.coef[:, 1:]


def _on_all_columns(
    rows: Source,
    classes: int,
    penalty: Penalty | None,
    tolerance: float,
    start: FloatArray | None = None,
) -> LogisticFit:
    count, columns = rows.shape
    parameters = (columns + 1) * (classes - 1)
    size = max(int(count * _SAMPLE_SHARE), _SAMPLE_ROWS_A_PARAMETER * parameters, _LEAST_SAMPLE)
    # A sample would miss the rare ones among many labels.
    if 3 * size <= count and not (is_coded(rows) and columns > _FEW_COLUMNS):
        sample = rows.sample(size)
        share = sample.shape[0] / count
        if class_weights(sample, classes).all():
            lighter = penalty and replace(penalty, alpha=penalty.alpha * share)
            rough = _on_all_columns(sample, classes, lighter, ROUGH)
            sound = rough.kept.all() and rough.condition <= _WORST_UNWHITENED
            if sound and rough.status == "converged":
                return _from_sample(rows, sample, rough, penalty, tolerance)
            if sound and rough.status == "separated":
                start = np.column_stack([_level_at_zero(rough), rough.coef[:, 1:]])
    return _by_newton(rows, classes, penalty, tolerance, start)


def _from_sample(
    rows: Source, sample: Rows, rough: LogisticFit, penalty: Penalty | None, tolerance: float
) -> LogisticFit:
    """Finish a sample's fit. If no direction separates the sample, none separates all rows."""
    share = sample.shape[0] / rows.shape[0]
    weight = class_weights(sample, len(rough.contrast) + 1).sum() / share
    start, centre = rough.coef.copy(), rough.centre
    worst = _WORST_UNCENTRED_L1 if penalty and penalty.absolute else _WORST_UNWHITENED
    ones = np.ones(rows.shape[1])
    whole, part = cross_entropy(rows, rough.contrast), cross_entropy(sample, rough.contrast)
    if is_coded(rows) or rough.condition * rough.off_centre**2 > worst:
        whole, part = turned(whole, centre, ones), turned(part, centre, ones)
    else:
        start[:, 0], centre = _level_at_zero(rough), np.zeros_like(centre)
    theta = start.ravel()
    guess = part.expand(theta)[2] / share
    cost = penalty.on(ones, len(rough.coef)) if penalty else Quadratic()
    if tolerance == FINE:  # more digits, where a pass costs next to nothing
        tolerance *= min(rows.shape[0] * rows.shape[1] / 1e7, 1) ** 2
    best = minimise(whole, cost, theta, weight, tolerance, guess)
    coef = best.theta.reshape(rough.coef.shape)
    return replace(rough, status=best.status, centre=centre, coef=coef, loss=best.loss)


def _by_newton(
    rows: Source,
    classes: int,
    penalty: Penalty | None,
    tolerance: float,
    start: FloatArray | None = None,
) -> LogisticFit:
    """A `start` has the level at zero, then the slopes."""
    spread, axes, kept, condition = coordinates(rows, penalty)
    contrast = _contrast(classes, bool(penalty and penalty.absolute))
    shares = class_weights(rows, classes) / spread.weight
    theta = _intercepts_alone(shares, contrast, axes.shape[-1])
    likelihood = turned(cross_entropy(rows, contrast), spread.mean, axes, condition)
    cost = penalty.on(axes, len(theta)) if penalty else Quadratic()
    if start is not None and start[:, 1:].any():
        warm = parameters_of(start, np.zeros(len(kept)), spread, axes)
        # Where a start is sure and wrong, Newton's steps have nothing to go by.
        if cost.step(warm.ravel(), *likelihood.expand(warm.ravel())[1:])[1] < spread.weight:
            theta = warm
    guess = None
    costly = theta.size > _CHEAP_HESSIAN and (tolerance == ROUGH or rows.shape[0] > _MANY_ROWS)
    if costly and axes.ndim == 2:
        # At the start every row has the same probabilities, and the columns are orthonormal.
        curvature = contrast.T @ (np.diag(shares[1:]) - np.outer(shares[1:], shares[1:])) @ contrast
        guess = kronecker(curvature, np.diag(np.append(spread.weight, np.ones(axes.shape[1]))))
    watch = None if penalty else watch_separation(likelihood)
    best = minimise(likelihood, cost, theta.ravel(), spread.weight, tolerance, guess, watch)
    if best.status == "diverging" and tolerance == FINE and only_flat(likelihood, best.drift):
        best = minimise(likelihood, cost, theta.ravel(), spread.weight, tolerance)
    theta, drift = best.theta.reshape(theta.shape), best.drift.reshape(theta.shape)
    coef = np.concatenate([theta[:, :1], along(theta[:, 1:], axes.T)], axis=1)
    drift = np.sqrt((along(drift[:, 1:], axes.T) ** 2).sum(axis=0) * spread.squares)
    off_centre = 1 + np.abs(spread.mean / spread.scale()).max(initial=0)
    return LogisticFit(
        best.status, contrast, spread.mean, coef, best.loss, kept, drift, condition, off_centre
    )


def parameters_of(
    coef: FloatArray, centre: FloatArray, spread: Spread, axes: FloatArray
) -> FloatArray:
    """Turn the level at `centre` and the slopes into the level at the mean and steps along axes."""
    level, slopes = coef[:, 0] + coef[:, 1:] @ (spread.mean - centre), coef[:, 1:]
    if axes.ndim == 1:
        return np.column_stack([level, slopes / np.where(axes == 0, np.inf, axes)])
    unit = np.sqrt(spread.squares)[:, None]
    return np.column_stack([level, np.linalg.lstsq(axes * unit, slopes.T * unit, rcond=1e-16)[0].T])


def _intercepts_alone(shares: FloatArray, contrast: FloatArray, columns: int) -> FloatArray:
    theta, odds = np.zeros((contrast.shape[1], columns + 1)), np.log(shares[1:] / shares[0])
    theta[:, 0] = odds if len(odds) == 1 else np.linalg.lstsq(contrast, odds)[0]
    return theta


def coordinates(
    rows: Source, penalty: Penalty | None
) -> tuple[Spread, FloatArray, BoolArray, float]:
    """Choose axes along which the Hessian is well conditioned and no larger than it need be.

    Return the columns' spread, the axes, which columns count, and their condition number.
    """
    count, columns = rows.shape
    if penalty is None or (count > columns and not penalty.absolute):
        # The loss curves at most a quarter as much as squared error does.
        extra = ridge_penalty(4 * penalty.alpha, penalty.scale) if penalty else None
        factor = factorise(rows, penalty=extra)
        return factor.spread, factor.inverse, factor.kept, factor.condition
    if penalty.absolute:  # rotating would mix the coefficients that the penalty keeps apart
        spread = Spread.of(rows)
        return spread, 1 / spread.scale(), spread.varies, 1.0
    spectrum = Spectrum.of_wide(Wide.of(rows, lambda _: penalty.scale))
    axes = spectrum.axes / np.sqrt(spectrum.values + penalty.alpha)
    return spectrum.spread, axes, spectrum.spread.varies, 1.0


def class_weights(rows: Source, classes: int) -> FloatArray:
    total = rows.sum(lambda block: np.bincount(block.y.astype(np.intp), block.weights, classes))
    return total.astype(np.float64)
