"""A fit's coefficients for the terminal and for JSON."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from biasvar.frames.names import unused
from biasvar.models.linear.model import INTERCEPT, LinearModel
from biasvar.models.linear.summary import as_text, plain
from biasvar.present.fits import FittedModel, with_intercept
from biasvar.study.inference.result import FORMAT
from biasvar.tables.labels import quoted


@dataclass(frozen=True, kw_only=True)
class FitTable(FittedModel):
    """A fit as `biasvar fit` gives it: the coefficient table as text, and as JSON's types."""

    rows: int

    def __str__(self) -> str:
        if self.summary:
            return str(self.summary)
        title = f"{self._name} of {quoted(self.target)} on {self.rows:,} rows"
        if not isinstance(model := self.model, LinearModel):
            return f"{title}."
        classes, coef = plain(getattr(model, "classes_", [])), with_intercept(model)
        headings = ["coef"] if len(coef) == 1 else [f"coef of {label}" for label in classes]
        return as_text(
            f"{title}, with alpha {self.alpha:.6g}" + " (chosen)" * (model.alpha == "auto"),
            {"term": [INTERCEPT, *model.terms_], **dict(zip(headings, coef, strict=True))},
            *([f'A positive score predicts "{classes[1]}".'] if len(classes) == 2 else []),
        )

    def to_dict(self) -> dict[str, Any]:
        facts = {"format": FORMAT, "kind": "fit", "model": self._name, "target": self.target}
        facts |= {"rows": self.rows, "coefficients": {}}
        if summary := self.summary:
            by_term = _by_term(summary.terms, summary.coef, getattr(summary, "classes", [])[1:])
            facts |= {"coefficients": by_term} | summary.to_dict()
            facts.pop("covariance", None)
        elif isinstance(model := self.model, LinearModel):
            classes = plain(getattr(model, "classes_", []))
            by_term = _by_term([INTERCEPT, *model.terms_], with_intercept(model), classes)
            facts |= {"coefficients": by_term, "alpha": self.alpha}
        return facts

    @property
    def _name(self) -> str:
        return type(self.model[-1] if hasattr(self.model, "steps") else self.model).__name__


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
