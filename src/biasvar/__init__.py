"""Split a model's error into noise, bias², variance and shift.

Names load on first use, because importing scikit-learn takes over a second.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from biasvar.errors import InputError as InputError
    from biasvar.models.bases.formula import Formula as Formula
    from biasvar.models.bases.polynomial import Polynomial as Polynomial
    from biasvar.models.bases.spline import Spline as Spline
    from biasvar.models.learner import Learner as Learner
    from biasvar.models.linear.lasso import Lasso as Lasso
    from biasvar.models.linear.least_squares import LeastSquares as LeastSquares
    from biasvar.models.linear.logistic import Logistic as Logistic
    from biasvar.models.linear.ridge import Ridge as Ridge
    from biasvar.models.linear.svm import LinearSVM as LinearSVM
    from biasvar.models.local.regression import LocalRegression as LocalRegression
    from biasvar.models.shortcut import Shortcut as Shortcut
    from biasvar.present.figures.plot import plot as plot
    from biasvar.present.pages.report import report as report
    from biasvar.present.pages.report import to_html as to_html
    from biasvar.present.text import describe as describe
    from biasvar.storage.load import load as load
    from biasvar.study.comparison import compare as compare
    from biasvar.study.comparison import complexity_curve as complexity_curve
    from biasvar.study.decompose.decomposition import decompose as decompose
    from biasvar.study.decompose.learning_curve import learning_curve as learning_curve
    from biasvar.study.diagnosis import diagnose as diagnose
    from biasvar.study.inference.estimate import Estimate as Estimate
    from biasvar.study.losses.loss import Loss as Loss
    from biasvar.study.noise.floor import noise_floor as noise_floor
    from biasvar.study.simulation.simulate import simulate as simulate
    from biasvar.study.simulation.truth import Truth as Truth
    from biasvar.tables.read import read_table as read_table

_HOMES = {
    "InputError": "errors",
    "Formula": "models.bases.formula",
    "Lasso": "models.linear.lasso",
    "Learner": "models.learner",
    "LeastSquares": "models.linear.least_squares",
    "LinearSVM": "models.linear.svm",
    "LocalRegression": "models.local.regression",
    "Logistic": "models.linear.logistic",
    "Polynomial": "models.bases.polynomial",
    "Ridge": "models.linear.ridge",
    "Shortcut": "models.shortcut",
    "Spline": "models.bases.spline",
    "plot": "present.figures.plot",
    "report": "present.pages.report",
    "to_html": "present.pages.report",
    "describe": "present.text",
    "load": "storage.load",
    "compare": "study.comparison",
    "complexity_curve": "study.comparison",
    "learning_curve": "study.decompose.learning_curve",
    "decompose": "study.decompose.decomposition",
    "diagnose": "study.diagnosis",
    "Estimate": "study.inference.estimate",
    "Loss": "study.losses.loss",
    "noise_floor": "study.noise.floor",
    "simulate": "study.simulation.simulate",
    "Truth": "study.simulation.truth",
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
