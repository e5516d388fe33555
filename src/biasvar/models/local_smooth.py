"""One column smoothed against another, as frozen data for text, JSON and figures."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from biasvar.models.local_regression import LocalRegression
from biasvar.numerics.arrays import BoolArray, FloatArray
from biasvar.numerics.local.search import Search

_MOST_FREEDOM = 0.2  # of the distinct x; a fit that spends more is tracing the rows
_LEAST_CORRELATION = 0.2


@dataclass(frozen=True)
class Smooth:
    """Arrays have one value a row, in order of x. So has `bandwidth`, if it varies."""

    x_name: str
    y_name: str
    x: NDArray[Any]
    y: FloatArray
    fit: FloatArray
    low: FloatArray
    high: FloatArray
    widened: BoolArray
    level: float
    kind: str
    bandwidth: float | FloatArray
    freedom: float
    search: Search | None

    @classmethod
    def of(
        cls,
        model: LocalRegression,
        x: NDArray[Any],
        y: FloatArray,
        names: tuple[str, str] = ("x", "y"),
        level: float = 0.95,
        kind: Literal["mean", "new", "simultaneous"] = "mean",
    ) -> "Smooth":
        """Fit the model to flat arrays of numbers or dates, and of numbers."""
        order = np.argsort(x, kind="stable")
        x, y = x[order], y[order]
        X = x[:, None]
        fit, (low, high) = model.fit(X, y).predict(X), model.predict_interval(X, level, kind)
        search = model.search_[0] if model.search_ else None
        widened, freedom = model.widened(X), model.degrees_of_freedom_
        return cls(
            *names, x, y, fit, low, high, widened, level, kind, model.bandwidth_, freedom, search
        )

    @property
    def unit(self) -> str:
        """What the bandwidth counts, if that is not x's own unit."""
        return {"M": "days", "m": "seconds"}.get(self.x.dtype.kind, "")

    @property
    def band(self) -> str:
        what = {"mean": "the mean", "new": "a new row", "simultaneous": "the whole curve"}
        return f"{100 * self.level:g}% band for {what[self.kind]}"

    @property
    def notes(self) -> list[str]:
        notes = []
        if count := int(self.widened.sum()):
            notes.append(
                f"At {count:,} of the rows the neighbourhood was too thin, and was widened."
            )
        apart = self.x[1:] != self.x[:-1]  # tied rows are in no order
        residual, distinct = self.y - self.fit, 1 + np.count_nonzero(apart)
        chance = max(_LEAST_CORRELATION, 3 / np.sqrt(distinct))
        if np.std(residual) <= 1e-9 * np.std(self.y):
            return notes
        if (residual[1:] * residual[:-1])[apart].sum() > chance * (residual @ residual):
            notes.append(
                "Neighbouring rows err together, so the band is too narrow: "
                "either the bandwidth hides a pattern, or the noise is not independent."
            )
        elif self.search and distinct > 50 and self.freedom > _MOST_FREEDOM * distinct:
            notes.append(
                "The fit follows the rows closely, as it does for prices and other series that "
                "wander. For a trend, give a wider bandwidth."
            )
        return notes

    def to_dict(self) -> dict[str, Any]:
        x = self.x / np.timedelta64(1, "s") if self.unit == "seconds" else self.x
        return {
            "format": 1,
            "kind": "smooth",
            "rows": len(self.y),
            "bandwidth": np.asarray(self.bandwidth).tolist(),
            "bandwidth_unit": self.unit or self.x_name,
            "degrees_of_freedom": self.freedom,
            "level": self.level,
            "band": self.kind,
            "x": [at.isoformat() for at in x.tolist()] if self.unit == "days" else x.tolist(),
            **{
                name: getattr(self, name).tolist()
                for name in ("y", "fit", "low", "high", "widened")
            },
            "notes": self.notes,
        }
