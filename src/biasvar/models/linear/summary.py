"""Results of a linear model: frozen data that prints as a table and converts to JSON's types."""

import dataclasses
import math
import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np

from biasvar.frames.names import printable
from biasvar.numerics.arrays import FloatArray, IntArray

_WIDTH = 88
_MOST_LISTED = 10


class Tabulated:
    def to_dict(self) -> dict[str, Any]:
        """Return every field as plain lists and numbers, with None for NaN and infinity."""
        fields = dataclasses.fields(self)  # type: ignore[arg-type]
        return {field.name: plain(getattr(self, field.name)) for field in fields}

    def __repr__(self) -> str:
        return str(self)


def plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_LISTED:,} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(names[:_MOST_LISTED]) + more


def as_text(title: str, columns: dict[str, Any], *paragraphs: str) -> str:
    """Lay out a title, a table whose first column is text, and paragraphs below it."""
    cells = [[name, *map(_cell, values)] for name, values in columns.items()]
    widths = [max(map(len, column)) for column in cells]
    table = [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:], strict=True)])
        for row in zip(*cells, strict=True)
    ]
    below = [textwrap.fill(printable(paragraph), _WIDTH) for paragraph in paragraphs]
    return "\n".join([printable(title), "", *table, "", *below]).rstrip()


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return printable(value)
    return "-" if np.isnan(value) else f"{value + 0:.6g}"


@dataclass(frozen=True, repr=False)
class Summary(Tabulated):
    """The coefficient table, intercept first. What the data cannot tell is NaN.

    `low` and `high` bound 95% intervals. With over two classes, each array has a row for each
    class after the first, and holds its log odds against the first.
    """

    title: str
    rows: int
    terms: list[str]
    coef: FloatArray
    std_error: FloatArray
    statistic: FloatArray
    p_value: FloatArray
    low: FloatArray
    high: FloatArray
    log_likelihood: float
    aic: float
    bic: float
    aliased: list[str]
    notes: list[str]

    def _table(self, terms: list[str], statistic: str, *paragraphs: str) -> str:
        columns = {
            "term": terms,
            "coef": self.coef.ravel(),
            "std error": self.std_error.ravel(),
            statistic: [_short(value, ".4g") for value in self.statistic.ravel()],
            "p": ["<1e-300" if p < 1e-300 else _short(p, ".3g") for p in self.p_value.ravel()],
            "95% low": self.low.ravel(),
            "95% high": self.high.ravel(),
        }
        likelihood = (
            f"Log-likelihood {_cell(self.log_likelihood)}, AIC {_cell(self.aic)}, "
            f"BIC {_cell(self.bic)}."
        )
        aliased = f"Aliased, so set to 0 (earlier terms determine them): {listed(self.aliased)}."
        notes = [aliased] * bool(self.aliased) + self.notes
        return as_text(self.title, columns, *paragraphs, likelihood, *notes)


def _short(value: float, form: str) -> str:
    return "-" if np.isnan(value) else format(value, form)


@dataclass(frozen=True, repr=False)
class LeastSquaresSummary(Summary):
    cov: str
    covariance: FloatArray
    freedom: int
    sigma: float
    r2: float
    adjusted_r2: float

    def __str__(self) -> str:
        fit = (
            f"Residual SD {_cell(self.sigma)} on {self.freedom:,} degrees of freedom. "
            f"R² {_short(self.r2, '.4f')}, adjusted {_short(self.adjusted_r2, '.4f')}."
        )
        return self._table(self.terms, "t", fit)


@dataclass(frozen=True, repr=False)
class LogisticSummary(Summary):
    classes: list[Any]
    deviance: float
    null_deviance: float
    separated: bool
    separating: list[str]

    def __str__(self) -> str:
        terms = self.terms
        if len(self.classes) > 2:
            terms = [f"{label}: {term}" for label in self.classes[1:] for term in terms]
        fit = (
            f"Deviance {_cell(self.deviance)}; of the intercept alone {_cell(self.null_deviance)}."
        )
        return self._table(terms, "z", fit)


@dataclass(frozen=True, repr=False)
class Influence(Tabulated):
    """The projection's geometry at each training row; `row` is its place in the user's table.

    Where a row alone decides its fit (leverage 1), what needs it left out is NaN.
    """

    row: IntArray
    fitted: FloatArray
    residuals: FloatArray
    leverage: FloatArray
    loo_residuals: FloatArray
    studentized: FloatArray
    cooks_distance: FloatArray
    loo_error: float

    def __str__(self) -> str:
        top = np.argsort(-np.nan_to_num(self.cooks_distance, nan=np.inf))[:_MOST_LISTED]
        columns = {
            "row": [str(row) for row in self.row[top]],
            "residual": self.residuals[top],
            "studentized": self.studentized[top],
            "leverage": self.leverage[top],
            "Cook's distance": self.cooks_distance[top],
        }
        title = f"The most influential of {len(self.row):,} rows"
        return as_text(title, columns, f"Leave-one-out mean squared error {_cell(self.loo_error)}.")


@dataclass(frozen=True, repr=False)
class PenaltyPath(Tabulated):
    """The fit at each alpha, largest first, and its mean squared error on held-out rows."""

    title: str
    terms: list[str]
    alphas: FloatArray
    intercept: FloatArray
    coef: FloatArray
    parameters: FloatArray
    error: FloatArray
    best_alpha: float

    def __str__(self) -> str:
        best = self.alphas == self.best_alpha
        shown = best | (np.arange(len(best)) % max(len(best) // _MOST_LISTED, 1) == 0)
        columns = {
            "": np.where(best, "best", "")[shown],
            "alpha": self.alphas[shown],
            "parameters": self.parameters[shown],
            "error": self.error[shown],
        }
        return as_text(self.title, columns)


@dataclass(frozen=True, repr=False)
class Prior(Tabulated):
    """The prior, centred on zero, under which a penalised fit is the most probable (MAP).

    `scale` is each term's standard deviation (Gaussian) or mean absolute value (Laplace).
    """

    family: str
    terms: list[str]
    scale: FloatArray
    noise_sd: float

    def __str__(self) -> str:
        title = f"{self.family} prior on each coefficient, with noise SD {_cell(self.noise_sd)}"
        return as_text(title, {"term": self.terms, "scale": self.scale})
