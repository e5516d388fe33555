"""What a fitted model has to show, gathered as plain data for its figures and its page."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from biasvar.errors import InputError
from biasvar.models.least_squares import LeastSquares
from biasvar.models.linear import INTERCEPT, LinearModel
from biasvar.models.local_regression import LocalRegression
from biasvar.models.local_smooth import Smooth
from biasvar.models.penalised import PenalisedRegressor
from biasvar.models.summary import Influence, PenaltyPath, Summary
from biasvar.numerics.arrays import FloatArray, IntArray

_MOST_POINTS = 5000


@dataclass(frozen=True)
class Coefficients:
    """One row a term, or a class and a term. What a model cannot tell is NaN."""

    terms: list[str]
    coef: FloatArray
    statistic: FloatArray
    p_value: FloatArray
    low: FloatArray
    high: FloatArray

    @property
    def tested(self) -> bool:
        return bool(np.isfinite(self.statistic).any())

    def is_slope(self, row: int) -> bool:
        return self.terms[row].rpartition(": ")[2] != INTERCEPT

    @staticmethod
    def of_summary(summary: Summary) -> "Coefficients":
        terms = _by_class(summary.terms, getattr(summary, "classes", [])[1:])
        arrays = summary.coef, summary.statistic, summary.p_value, summary.low, summary.high
        return Coefficients(terms, *(np.ravel(values) for values in arrays))

    @staticmethod
    def of_model(model: Any) -> "Coefficients":
        coef = np.column_stack([model.intercept_, np.atleast_2d(model.coef_)])
        terms = _by_class([INTERCEPT, *model.terms_], model.classes_ if len(coef) > 1 else [])
        return Coefficients(terms, coef.ravel(), *np.full((4, coef.size), np.nan))


def _by_class(terms: list[str], classes: Any) -> list[str]:
    return (
        [f"{label}: {term}" for label in classes for term in terms] if len(classes) > 1 else terms
    )


@dataclass(frozen=True)
class Fit:
    """A fitted model, and what only its caller knows: the target's name, and the file's rows."""

    model: Any
    target: str | None = None
    cov: str | None = None
    row_numbers: IntArray | None = None

    @cached_property
    def summary(self) -> Summary | None:
        if not (isinstance(self.model, LinearModel) and hasattr(self.model, "summary")):
            return None
        summary: Summary = self.model.summary(self.cov) if self.cov else self.model.summary()
        return summary

    @cached_property
    def coefficients(self) -> Coefficients | None:
        if self.summary:
            return Coefficients.of_summary(self.summary)
        return Coefficients.of_model(self.model) if isinstance(self.model, LinearModel) else None

    @cached_property
    def influence(self) -> Influence | None:
        if not isinstance(self.model, LeastSquares):
            return None
        try:
            found = self.model.influence()
        except InputError:  # its rows are no longer at hand, but its coefficients still show
            return None
        return (
            found if self.row_numbers is None else replace(found, row=self.row_numbers[found.row])
        )

    @property
    def path(self) -> PenaltyPath | None:
        return self.model.path_ if isinstance(self.model, PenalisedRegressor) else None


class SmoothOfMeans(Smooth):
    """A smooth whose y are the means of the rows that share an x."""


@dataclass(frozen=True)
class Surface:
    """A local fit in several columns, at some of its rows; `columns` hold the bandwidths alone."""

    target: str
    rows: int
    freedom: float
    y: FloatArray
    fit: FloatArray
    columns: list[Smooth]


def not_a_result(result: Any) -> InputError:
    return InputError(
        f"A {type(result).__name__} cannot be shown. Pass the result of a study, such as "
        "diagnose(model, X, y), or one of biasvar's own models after fitting it."
    )


def presentable(result: Any) -> Any:
    """Wrap a fitted model of ours, alone or at the end of a pipeline. Leave a result as it is."""
    model = result.model if isinstance(result, Fit) else result
    while isinstance(model, Pipeline):
        model = model[-1]
    fit = replace(result, model=model) if isinstance(result, Fit) else Fit(model)
    if not isinstance(model, LinearModel | LocalRegression):
        return fit if isinstance(result, Fit) else result
    try:
        check_is_fitted(model)
    except NotFittedError:
        raise InputError(f"This {type(model).__name__} is not fitted. Call fit first.") from None
    return _local(model, fit.target or "y") if isinstance(model, LocalRegression) else fit


def _local(model: LocalRegression, target: str) -> Smooth | Surface:
    """The model keeps one point for each distinct row of X, with the mean of its y."""
    fitted, kinds, freedom = model._fitted, model._layout.kinds, model.degrees_of_freedom_
    default = ["x"] if len(kinds) == 1 else [f"x{j}" for j in range(len(kinds))]
    names = [str(name) for name in getattr(model, "feature_names_in_", default)]
    points, searches = fitted.curve.points, [*model.search_, *[None] * len(kinds)]

    kind = SmoothOfMeans if len(points) < len(fitted.x) else Smooth

    def smooth(j: int, x: Any, arrays: Any, bandwidth: Any) -> Smooth:
        x = (1e6 * x).astype("datetime64[us]") if kinds[j] == "date" else x
        y, fit, low, high, widened = arrays
        rest = 0.95, "mean", bandwidth, freedom, searches[j]
        return kind(names[j], target, x, y, fit, low, high, widened > 0, *rest)

    if points.x.shape[1] > 1:
        some = points.take(np.arange(0, len(points), -(-len(points) // _MOST_POINTS)))
        columns = [
            smooth(j, np.empty(0), np.empty((5, 0)), float(bandwidth))
            for j, bandwidth in enumerate(
                np.atleast_1d(_typical(model.bandwidth_, fitted.bandwidth))
            )
        ]
        fit = fitted.curve.fits(some.x)[:, 0]
        return Surface(target, len(fitted.x), freedom, some.y, fit, columns)
    at, bandwidth = points.x, model.bandwidth_
    if np.ndim(bandwidth):
        order = np.argsort(fitted.x[:, 0])
        bandwidth = np.interp(at[:, 0], fitted.x[order, 0], bandwidth[~np.isnan(bandwidth)][order])
    band = np.asarray(fitted.bands.at(at, 0.95, "mean")).T
    arrays = points.y, fitted.curve.fits(at)[:, 0], *band, fitted.curve.widened(at)
    return smooth(0, at[:, 0], arrays, bandwidth)


def _typical(bandwidths: FloatArray, radii: FloatArray) -> FloatArray:
    """Under a span each row has its own bandwidths."""
    return np.asarray(np.nanmedian(bandwidths, axis=0)) if radii.ndim == 2 else bandwidths
