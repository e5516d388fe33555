"""The part of the error that a monotone map of the predictions removes."""

import numpy as np
from scipy.optimize import isotonic_regression

from biasvar.numerics.arrays import FloatArray
from biasvar.study.decompose.analysis import Analysis
from biasvar.study.inference.estimate import Estimate
from biasvar.study.inference.measured import mean_of
from biasvar.study.noise.blend import losses_of

_FOLDS = 5
_MOST_ROWS = 50_000


def miscalibration(analysis: Analysis) -> Estimate | None:
    """Return None for a loss of numbers whose best prediction is not the mean.

    A map that is judged on the rows that shaped it gains too much, and one from other rows too
    little, by about as much. Each row gets the mean of the two.
    """
    setting, by_row = analysis.setting, analysis.trials.by_row()
    sample, loss = setting.sample, setting.loss
    if not (loss.classify or loss.aims_at_mean):
        return None
    rows = np.sort(setting.rng("miscalibration").permutation(len(sample))[:_MOST_ROWS])
    target, scores, weights = (
        sample.target.take(rows),
        by_row.outputs[rows, 0],
        sample.weights_at(rows),
    )
    fold = sample.deal(rows, _FOLDS, setting.rng("calibration folds"))
    Y, crossed = target.matrix(), np.empty(scores.shape)
    for held in (fold == i for i in range(_FOLDS)):
        crossed[held] = _recalibrated(scores[~held], Y[~held], weights[~held], scores[held])
    maps = np.array([crossed, _recalibrated(scores, Y, weights, scores)])
    maps += (Y.mean(axis=0) - maps) / len(rows)  # so few rows cannot rule a value out
    gains = loss.value(target.values, by_row.held_out[0, rows]) - losses_of(
        maps, target.values, loss
    )
    risk = analysis.terms.risk.value
    found = mean_of(gains, sample, rows) * (risk / (analysis.trials.validation.value or 1))
    return found.with_error(setting.calibration.risk_error * found.error).estimate().within(0, risk)


def _recalibrated(
    scores: FloatArray, Y: FloatArray, weights: FloatArray, new: FloatArray
) -> FloatArray:
    """Map each column by isotonic regression. The chances of classes then add up to 1."""
    mapped = np.empty(new.shape)
    for j, (score, y) in enumerate(zip(scores.T, Y.T, strict=True)):
        levels, level = np.unique(score, return_inverse=True)
        totals = np.bincount(level, weights)
        steps = isotonic_regression(np.bincount(level, weights * y) / totals, weights=totals).x
        mapped[:, j] = np.interp(new[:, j], levels, steps)
    if new.shape[1] > 1:
        mapped = (mapped + 1e-12) / np.sum(mapped + 1e-12, axis=1, keepdims=True)
    return mapped
