"""Split a model's error into noise, bias², variance and shift.

Names load on first use, because importing scikit-learn takes over a second.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from biasvar.errors import InputError as InputError
    from biasvar.models.formula import Formula as Formula
    from biasvar.models.lasso import Lasso as Lasso
    from biasvar.models.least_squares import LeastSquares as LeastSquares
    from biasvar.models.linear_svm import LinearSVM as LinearSVM
    from biasvar.models.local_regression import LocalRegression as LocalRegression
    from biasvar.models.logistic import Logistic as Logistic
    from biasvar.models.polynomial import Polynomial as Polynomial
    from biasvar.models.ridge import Ridge as Ridge
    from biasvar.models.spline import Spline as Spline
    from biasvar.present.figures.plot import plot as plot
    from biasvar.present.pages.report import report as report
    from biasvar.present.pages.report import to_html as to_html
    from biasvar.present.text import describe as describe
    from biasvar.study.comparison import compare as compare
    from biasvar.study.comparison import complexity_curve as complexity_curve
    from biasvar.study.curves import learning_curve as learning_curve
    from biasvar.study.decomposition import decompose as decompose
    from biasvar.study.diagnosis import diagnose as diagnose
    from biasvar.study.estimate import Estimate as Estimate
    from biasvar.study.noise import noise_floor as noise_floor
    from biasvar.study.simulation import simulate as simulate
    from biasvar.study.truth import Truth as Truth
    from biasvar.tables.read import read_table as read_table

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
    "plot": "present.figures.plot",
    "report": "present.pages.report",
    "to_html": "present.pages.report",
    "describe": "present.text",
    "compare": "study.comparison",
    "complexity_curve": "study.comparison",
    "learning_curve": "study.curves",
    "decompose": "study.decomposition",
    "diagnose": "study.diagnosis",
    "Estimate": "study.estimate",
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
