"""Split a model's error into noise, bias², variance and shift.

Names load on first use, because importing scikit-learn takes over a second.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from biasvar.errors import InputError as InputError

_HOMES = {
    "InputError": "errors",
    "Formula": "models.formula",
    "Lasso": "models.lasso",
    "LeastSquares": "models.least_squares",
    "LinearSVM": "models.linear_svm",
    "LocalRegression": "models.local_regression",
    "Logistic": "models.logistic",
    "Polynomial": "models.polynomial",
    "Ridge": "models.ridge",
    "Spline": "models.spline",
    "describe": "present.text",
    "plot": "present.figures.plot",
    "report": "present.pages.report",
    "to_html": "present.pages.report",
    "decompose": "study.decomposition",
    "diagnose": "study.diagnosis",
    "Estimate": "study.estimate",
    "compare": "study.comparison",
    "complexity_curve": "study.comparison",
    "learning_curve": "study.curves",
    "noise_floor": "study.noise",
    "simulate": "study.simulation",
    "Truth": "study.truth",
    "read_table": "tables.read",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'biasvar' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"biasvar.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
