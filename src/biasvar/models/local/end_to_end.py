"""Local regression in one column, for many training sets at once.

They are laid end to end, out of each other's reach, and smoothed as one table.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from biasvar.frames.encoding import NUMBERS, Encoder
from biasvar.models.local.inputs import read_setting
from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.local.fitted import Fitted, rows_in_span
from biasvar.numerics.local.solvers.smoother import Smoother

_FINEST = 1e-5  # of the whole length; moving a row rounds it by 1e-11 of such a radius


def fit_end_to_end(
    parameters: Mapping[str, Any], at: Any, X: Any, y: Any, mean: Any, variance: Any
) -> dict[int, tuple[FloatArray, ...]]:
    """Fit each of the training sets, which are of one size, given y and its mean and variance.

    Return, by its place among them: its fit `at` the points, that fit's mean and variance, and
    the fit at its own rows. A set that is missing needs a fit of its own.
    """
    if not (isinstance(at, np.ndarray) and at.dtype.kind in "iuf" and at.shape[1:] == (1,)):
        return {}
    setting, count = read_setting(parameters, Encoder(["x"], [NUMBERS])), len(at)
    x = np.array([np.append(at, each) for each in X], dtype=np.float64)
    x -= x.min()
    extents = np.ptp(x[:, count:], axis=1)
    # A design that widens a neighbourhood past its reach is left to a fit of its own.
    reaches = np.maximum(extents, 0.0 if setting.span else setting.bandwidth)
    step = 2 * (x.max() + reaches.max())
    finest = _FINEST * step * len(X)
    if not finest < extents.min() < 1e90:
        return {}
    x += step * np.arange(len(X))[:, None]
    if setting.span:
        setting = replace(setting, span=rows_in_span(setting.span, len(X[0])) / x[:, count:].size)
    fitted = Fitted(setting, x[:, count:].reshape(-1, 1), np.ravel(y), None)

    def fits_and_radii(at: FloatArray) -> FloatArray:
        assert isinstance(fitted.curve, Smoother)
        table, radii = fitted.curve.settle(at)
        table[:, 1] = radii  # in place of the leverage
        return table

    fits, radii = fitted.each(x.reshape(-1, 1), fits_and_radii).T.reshape(2, *x.shape)
    alone = np.flatnonzero(np.all((finest < radii) & (radii <= reaches[:, None]), axis=1))
    moments = fitted.moments(x[:, :count].reshape(-1, 1), np.ravel(mean), np.ravel(variance))
    moments = moments.reshape(len(X), count, 2)
    return {i: (fits[i, :count], *moments[i].T, fits[i, count:]) for i in alone.tolist()}
