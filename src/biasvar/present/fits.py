"""What a fitted model has to show, gathered as plain data for its figures and its page."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from biasvar.errors import InputError
from biasvar.models.linear.least_squares import LeastSquares
from biasvar.models.linear.model import INTERCEPT, LinearModel, NoRowsError
from biasvar.models.linear.penalised import PenalisedRegressor
from biasvar.models.linear.summary import Influence, PenaltyPath, Summary
from biasvar.models.local.regression import LocalRegression
from biasvar.models.local.shape import local_shape
from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.study.data.parts import last_step


@dataclass(frozen=True)
class CoefficientTable:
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
    def of_summary(summary: Summary) -> CoefficientTable:
        terms = _by_class(summary.terms, getattr(summary, "classes", [])[1:])
        arrays = summary.coef, summary.statistic, summary.p_value, summary.low, summary.high
        return CoefficientTable(terms, *(np.ravel(values) for values in arrays))


def with_intercept(model: Any) -> FloatArray:
    """A linear model's coefficients, intercept first, in a row for each score that it gives."""
    return np.column_stack([model.intercept_, np.atleast_2d(model.coef_)])


def _by_class(terms: list[str], classes: Any) -> list[str]:
    return (
        [f"{label}: {term}" for label in classes for term in terms] if len(classes) > 1 else terms
    )


@dataclass(frozen=True)
class FittedModel:
    """A fitted model, and what only its caller knows: the target's name, and the file's rows."""

    model: Any
    target: str | None = None
    cov: str | None = None
    row_numbers: IntArray | None = None

    @cached_property
    def summary(self) -> Summary | None:
        if not (isinstance(self.model, LinearModel) and hasattr(self.model, "summary")):
            return None
        with suppress(NoRowsError):
            summary: Summary = self.model.summary(self.cov) if self.cov else self.model.summary()
            return summary
        return None

    @cached_property
    def coefficients(self) -> CoefficientTable | None:
        if self.summary:
            return CoefficientTable.of_summary(self.summary)
        if not isinstance(model := self.model, LinearModel):
            return None
        coef = with_intercept(model)
        classes = getattr(model, "classes_", []) if len(coef) > 1 else []
        terms = _by_class([INTERCEPT, *model.terms_], classes)
        return CoefficientTable(terms, coef.ravel(), *np.full((4, coef.size), np.nan))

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
    def alpha(self) -> float:
        """The penalty in use, whether given or chosen."""
        return float(getattr(self.model, "alpha_", self.model.alpha))

    @property
    def path(self) -> PenaltyPath | None:
        with suppress(NoRowsError):
            return self.model.path_ if isinstance(self.model, PenalisedRegressor) else None
        return None


def not_a_result(result: Any) -> InputError:
    return InputError(
        f"A {type(result).__name__} cannot be shown. Pass the result of a study, such as "
        "diagnose(model, X, y), or one of biasvar's own models after fitting it."
    )


def presentable(result: Any) -> Any:
    """Wrap a fitted model of ours, alone or at the end of a pipeline. Leave a result as it is."""
    fit = result if isinstance(result, FittedModel) else FittedModel(result)
    fit = replace(fit, model=last_step(fit.model)[1])
    if not isinstance(model := fit.model, LinearModel | LocalRegression):
        return fit if isinstance(result, FittedModel) else result
    try:
        check_is_fitted(model)
    except NotFittedError:
        raise InputError(f"This {type(model).__name__} is not fitted. Call fit first.") from None
    return local_shape(model, fit.target or "y") if isinstance(model, LocalRegression) else fit
