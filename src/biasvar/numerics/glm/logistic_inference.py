"""What a logistic fit's summary needs: its covariance, and the columns that separate classes."""

import numpy as np

from biasvar.numerics.arrays import BoolArray, FloatArray
from biasvar.numerics.glm.logistic import LogisticFit, coordinates, fit_logistic, parameters_of
from biasvar.numerics.glm.multinomial import cross_entropy
from biasvar.numerics.glm.penalties import Penalty, Quadratic
from biasvar.numerics.glm.turned import turned
from biasvar.numerics.sums.rows import Source


def covariance_root(
    rows: Source, fit: LogisticFit, penalty: Penalty | None
) -> tuple[FloatArray, float]:
    """Return a root of the inverse Hessian, and the effective number of parameters.

    The root is log odds × (level, slopes) × rank.
    """
    spread, axes, _, condition = coordinates(rows, penalty)
    copies, width = len(fit.coef), axes.shape[1] + 1
    theta = parameters_of(fit.coef, fit.centre, spread, axes)
    likelihood = turned(cross_entropy(rows, fit.contrast), spread.mean, axes, condition)
    hessian = information = likelihood.expand(theta.ravel())[2]
    if (
        penalty
        and isinstance(cost := penalty.on(axes, copies), Quadratic)
        and cost.matrix is not None
    ):
        hessian = hessian + cost.matrix
    values, vectors = np.linalg.eigh(hessian)
    root = vectors / np.sqrt(np.maximum(values, 1e-300))
    parameters = float(np.sum(information @ root * root)) if penalty else len(hessian)
    root = np.tensordot(fit.contrast, root.reshape(copies, width, -1), 1)
    slopes = axes @ root[:, 1:]
    level = root[:, 0] + (fit.centre - spread.mean) @ slopes
    return np.concatenate([level[:, None], slopes], axis=1), parameters


def separating_columns(rows: Source, classes: int, fit: LogisticFit) -> BoolArray:
    """Mark columns that are enough to separate the classes, or that part of them which can be."""
    if fit.status == "separated":
        strongest = np.argsort(-fit.drift)
        for count in [1, 2, 3, 5, 10]:
            chosen = np.isin(np.arange(len(strongest)), strongest[:count])
            if count < len(chosen) and refit(rows, classes, chosen).status == "separated":
                return chosen
    running: BoolArray = fit.drift > 1e-3 * fit.drift.max()
    return running


def refit(rows: Source, classes: int, columns: BoolArray) -> LogisticFit:
    """Fit without a penalty on some columns. Where it has no minimum, the loss is its limit."""
    return fit_logistic(rows.mapped(lambda X: X[:, columns]), classes)
