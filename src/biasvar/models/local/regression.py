"""Local polynomial regression as a scikit-learn estimator."""

from dataclasses import replace
from functools import partial
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import RegressorMixin

from biasvar.checks import check_memory, check_share
from biasvar.errors import unknown_name
from biasvar.frames.table import Table
from biasvar.frames.vectors import read_moments, read_numbers, read_vector, read_weights
from biasvar.models.bases.basis import TableEstimator
from biasvar.models.local.end_to_end import fit_end_to_end
from biasvar.models.local.inputs import encode, in_range, positions, read_setting, units
from biasvar.models.shortcut import Shortcut
from biasvar.numerics.arrays import BoolArray, FloatArray
from biasvar.numerics.local.bandwidth.search import Search
from biasvar.numerics.local.fitted import Fitted

_KINDS = ("mean", "new", "simultaneous")


class LocalRegression(RegressorMixin, TableEstimator):  # type: ignore[misc]
    """Fit a polynomial around each point, by least squares with weights that fall with distance.

    Use it for a curve or surface of unknown shape in a few columns. Every prediction is the exact
    weighted least-squares fit at that point. Where a neighbourhood is too thin to determine the
    fit, it is widened until it does; `widened` says where.

    Parameters
    ----------
    bandwidth : "auto", "adaptive", a number, or one number a column
        The radius of the kernel's support in X's own units (days for dates, or a `timedelta`).
        "auto" picks one a column. "adaptive" lets it vary along a single column.
    span : float in (0, 1], optional
        In place of `bandwidth`, reach to this share of the rows, as R's `loess` does.
    degree : int
        0 to 3 in one column, 0 to 2 in several.
    kernel : str or function
        "epanechnikov", "tricube", "biweight", "triweight", "triangular", "uniform", or an even
        function of u that is positive for |u| < 1 and zero outside.
    robust : bool
        Refit with less weight on outliers. The fit then follows the bulk of y, not its mean.
    """

    __module__ = "biasvar"

    def __init__(
        self,
        bandwidth: Any = "auto",
        span: float | None = None,
        degree: int = 1,
        kernel: Any = "epanechnikov",
        robust: bool = False,
    ) -> None:
        self.bandwidth = bandwidth
        self.span = span
        self.degree = degree
        self.kernel = kernel
        self.robust = robust

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Sort the rows and settle the bandwidth. A row of zero weight is left out."""
        table = Table(X)
        y = in_range(read_numbers(read_vector(y, "y", table.native), "y", table), "y", table)
        weight = None if sample_weight is None else read_weights(sample_weight, table)
        encoder, x = encode(table, weight)
        setting = read_setting(vars(self), encoder)
        used = None if weight is None or weight.all() else weight > 0
        if weight is not None and used is not None:
            x, y, weight = x[used], y[used], weight[used]
        self._note_columns(table)
        self._encoder, self._used, self._fitted = encoder, used, Fitted(setting, x, y, weight)
        return self

    def refit_shortcut(self) -> Shortcut | None:
        if self.robust or (isinstance(self.bandwidth, str) and self.span is None):
            return None
        return Shortcut(linear_in_y=True, fit_many=partial(fit_end_to_end, vars(self)))

    def predict(self, X: Any) -> FloatArray:
        x = self._read(X)
        return self._fitted.each(x, lambda at: self._fitted.curve.fits(at)[:, 0])

    def predict_interval(
        self, X: Any, level: float = 0.95, kind: Literal["mean", "new", "simultaneous"] = "mean"
    ) -> tuple[FloatArray, FloatArray]:
        """Return (low, high) for the true mean at each row, for a new y, or for the whole curve.

        The band allows for the fit's bias, so it need not be centred on the prediction.
        """
        if kind not in _KINDS:
            raise unknown_name("kind of interval", str(kind), _KINDS)
        level = check_share(level, "level")
        x = self._read(X)
        low, high = self._fitted.each(x, lambda at: self._fitted.bands.at(at, level, kind)).T
        return low, high

    def gradient(self, X: Any) -> FloatArray:
        """The local polynomial's slopes, in X's shape: per day for a date, and NaN for a label."""
        x = self._read(X)
        slopes = self._fitted.each(x, lambda at: self._fitted.curve.fits(at, True)[:, 2:])
        slopes = slopes[:, self._firsts] * units(self._encoder)
        slopes[:, [kind.kind == "label" for kind in self._encoder.types]] = np.nan
        return slopes

    def leverage(self, X: Any) -> FloatArray:
        """The share that a training row of weight 1 at each point has in the fit there."""
        x = self._read(X)
        curve = self._fitted.curve
        return self._fitted.each(x, lambda at: curve.fits(at)[:, 1]) / curve.points.unit

    def widened(self, X: Any) -> BoolArray:
        """Where the neighbourhood was too thin, and a wider one was used."""
        x = self._read(X)
        return self._fitted.each(x, self._fitted.curve.widened) > 0

    def smoother_weights(self, X: Any) -> FloatArray:
        """The matrix L, of one column a training row, for which `predict(X)` is `L @ y`.

        L depends on y only through a chosen bandwidth or `robust`, which it takes as given.
        """
        x = self._read(X)
        what = f"{len(x):,} × {len(self._fitted.x):,} weights"
        check_memory(3 * len(x) * len(self._fitted.x), what, "Ask for fewer rows at a time.")
        return self._with_unused(self._fitted.weights(x).T, 0.0).T

    def prediction_moments(self, X: Any, mean: Any, variance: Any) -> tuple[FloatArray, FloatArray]:
        """The mean and variance of `predict(X)`, had the training y had these, independently.

        They are `L @ mean` and `L**2 @ variance` for L of `smoother_weights`, which is not formed.
        For an "adaptive" bandwidth the variance is an upper bound.
        """
        x = self._read(X)
        used = np.ones(len(self._fitted.x), dtype=bool) if self._used is None else self._used
        mean, variance = read_moments(mean, variance, len(used))
        means, variances = self._fitted.moments(x, mean[used], variance[used]).T
        return means, variances

    @property
    def bandwidth_(self) -> Any:
        """A number for one column, else one a column. If it varies, that for each training row."""
        self._require_fitted()
        radii = self._fitted.bandwidth[..., self._firsts] / units(self._encoder)
        if radii.ndim == 2:
            radii = self._with_unused(radii, np.nan)
        return radii.take(0, axis=-1) if self.n_features_in_ == 1 else radii

    @property
    def search_(self) -> list[Search]:
        """For each column, the `bandwidths` tried, their `scores` and the one `chosen`, if any."""
        self._require_fitted()
        return [
            replace(search, bandwidths=search.bandwidths / unit, chosen=search.chosen / unit)
            for search, unit in zip(self._fitted.searches, units(self._encoder), strict=False)
        ]

    @property
    def degrees_of_freedom_(self) -> float:
        """The trace of the matrix that turns y into the fits at the training rows."""
        self._require_fitted()
        return self._fitted.freedom

    @property
    def robustness_weights_(self) -> FloatArray:
        """Each training row's factor from `robust`: near 1 for most, and 0 for an outlier."""
        self._require_fitted()
        fitted = self._fitted
        factors = np.ones(len(fitted.x)) if fitted.robustness is None else fitted.robustness
        return self._with_unused(fitted.rows.restored(factors), np.nan)

    @property
    def _firsts(self) -> list[int]:
        owners = self._encoder.owners
        return [owners.index(column) for column in range(self.n_features_in_)]

    def _read(self, X: Any) -> FloatArray:
        table = self._new_table(X)
        return positions(self._encoder, self._encoder.transform(table), table)

    def _with_unused(self, values: FloatArray, filler: float) -> FloatArray:
        if self._used is None:
            return values
        result = np.full((len(self._used), *values.shape[1:]), filler)
        result[self._used] = values
        return result
