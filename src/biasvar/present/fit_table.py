"""A fit's coefficients for the terminal and for JSON."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from biasvar.frames.names import unused
from biasvar.models.linear.model import INTERCEPT, LinearModel
from biasvar.models.linear.summary import as_text, plain
from biasvar.present.fits import FittedModel, with_intercept
from biasvar.study.inference.result import FORMAT
from biasvar.tables.table import quoted


@dataclass(frozen=True)
class FitTable:
    """The coefficient table as text, and the same facts as JSON's types."""

    text: str
    facts: dict[str, Any]

    def to_dict(self) -> dict[str, Any]:
        return dict(self.facts)


def fit_table(fit: FittedModel, rows: int) -> FitTable:
    model = fit.model
    name = type(model[-1] if hasattr(model, "steps") else model).__name__
    facts: dict[str, Any] = {
        "format": FORMAT,
        "kind": "fit",
        "model": name,
        "target": fit.target,
        "rows": rows,
    }
    title = f"{name} of {quoted(fit.target)} on {rows:,} rows"
    if not isinstance(model, LinearModel):
        return FitTable(f"{title}.", facts | {"coefficients": {}})
    if summary := fit.summary:
        more = summary.to_dict()
        more.pop("covariance", None)
        by_term = _by_term(summary.terms, summary.coef, getattr(summary, "classes", [])[1:])
        return FitTable(str(summary), facts | {"coefficients": by_term} | more)
    terms, classes = [INTERCEPT, *model.terms_], plain(getattr(model, "classes_", []))
    coef = with_intercept(model)
    alpha = float(model.alpha_ if model.alpha == "auto" else model.alpha)
    headings = ["coef"] if len(coef) == 1 else [f"coef of {label}" for label in classes]
    text = as_text(
        f"{title}, with alpha {alpha:.6g}" + (" (chosen)" if model.alpha == "auto" else ""),
        {"term": terms, **dict(zip(headings, coef, strict=True))},
        *([f'A positive score predicts "{classes[1]}".'] if len(classes) == 2 else []),
    )
    by_term = _by_term(terms, coef, classes)
    return FitTable(text, facts | {"coefficients": by_term, "alpha": alpha})


def _by_term(terms: list[str], coef: Any, classes: list[Any]) -> dict[str, Any]:
    """Map each term to its value, or with several classes to a value for each."""
    rows = plain(np.atleast_2d(coef).T)
    values = [
        row[0] if len(row) == 1 else dict(zip(map(str, classes), row, strict=True)) for row in rows
    ]
    by_term: dict[str, Any] = {}
    for term, value in zip(terms, values, strict=True):
        by_term[unused(term, by_term)] = value
    return by_term
