"""What a model may tell a study about its fit, to be spared refits."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Shortcut:
    """What a model's `refit_shortcut()` returns. A study takes each field on trust.

    Attributes:
        basis: A transformer, if the fit minimises Σ (y − intercept − b · basis(x))² + alpha Σ b².
            No training rows may change its terms, or if alpha is 0, their span.
        alpha, standardize: That penalty, and whether it is on standardised terms.
        linear_in_y: Whether predictions are sums of y with weights that X alone sets. The fitted
            model then has `prediction_moments`, and `coefficient_weights` if it has `coef_`.
        expand: Once fitted to a Dask table, return the fit's `Expansion` and the table's rows.
        fit_many: Fit many training sets at once, as `fit_end_to_end` does.
    """

    basis: Any = None
    alpha: float = 0.0
    standardize: bool = False
    linear_in_y: bool = False
    expand: Callable[[], Any] | None = None
    fit_many: Callable[..., Any] | None = None


def shortcut_of(model: Any) -> Shortcut:
    """An inherited hook does not count, since a subclass may have changed any step of the fit."""
    offered = model.refit_shortcut() if "refit_shortcut" in vars(type(model)) else None
    return offered or Shortcut()
