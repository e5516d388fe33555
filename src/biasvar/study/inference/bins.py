"""Cut a column into a few ranges or labels, and ask whether a quantity differs between them."""

import numpy as np
from scipy.special import chdtrc

from biasvar.frames.columns import Column, by_frequency
from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.study.data.copies import renumbered

SURE = 0.01  # the chance, over all of a table's columns, of naming one wrongly


def cut(column: Column, most: int) -> IntArray:
    """Number each row's bin. Rare labels share one after the rest, and missing cells the last."""
    present = np.isfinite(column.values)
    values, level, counts = np.unique(column.values[present], False, True, True)
    if column.kind == "label":
        level, bin_of = by_frequency(column.values[present]), np.arange(len(values)).clip(max=most)
    elif len(values) <= most:
        bin_of = np.arange(len(values))
    else:
        bin_of = (np.cumsum(counts) - counts // 2 - 1) * most // counts.sum()
    bins = np.full(len(present), most + 1)
    bins[present] = bin_of[level]
    return renumbered(bins)


def bin_means(
    values: FloatArray, bins: IntArray, count: int, units: IntArray, weights: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return each bin's weighted mean, and its sampling variance when units are independent."""
    total = np.bincount(bins, weights, count) + 1e-300
    means = np.bincount(bins, weights * values, count) / total
    cells, cell = np.unique(units * count + bins, return_inverse=True)
    influence = np.bincount(cell, weights * (values - means[bins]) / total[bins])
    met = np.bincount(cells % count, minlength=count)
    variances = np.bincount(cells % count, influence**2, count) * met / np.maximum(met - 3, 1)
    return means, np.where(met >= 5, variances + 1e-300, np.inf)


def chance_of_spread(means: FloatArray, variances: FloatArray) -> float:
    """Return the chance that equal means would look this different."""
    known = np.isfinite(variances)
    if known.sum() < 2:
        return 1.0
    means, variances = means[known], np.maximum(variances[known], 1e-12 * variances[known].max())
    centre = np.average(means, weights=variances.min() / variances)
    with np.errstate(over="ignore"):
        return float(chdtrc(len(means) - 1, np.sum((means - centre) ** 2 / variances)))
