"""One column smoothed against another, as frozen data for text, JSON and figures."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from biasvar.models.local.regression import LocalRegression
from biasvar.numerics.arrays import BoolArray, FloatArray
from biasvar.numerics.local.bandwidth.search import Search

_MOST_FREEDOM = 0.2  # of the distinct x; a fit that spends more is tracing the rows
_LEAST_CORRELATION = 0.2


@dataclass(frozen=True)
class Smooth:
    """Arrays have one value a row, in order of x. So has `bandwidth`, if it varies.

    Where neighbouring rows err together no band can be trusted, and `low` and `high` are NaN.
    """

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

    def __post_init__(self) -> None:
        if _err_together(self.x, self.y, self.fit):
            for end in ("low", "high"):
                object.__setattr__(self, end, np.full(len(self.x), np.nan))

    @classmethod
    def of(
        cls,
        model: LocalRegression,
        x: NDArray[Any],
        y: FloatArray,
        names: tuple[str, str] = ("x", "y"),
        level: float = 0.95,
        kind: Literal["mean", "new", "simultaneous"] = "mean",
    ) -> Smooth:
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
    def has_band(self) -> bool:
        return not np.isnan(self.low).all()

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
        distinct = len(np.unique(self.x))
        on_edge = np.mean((self.fit == self.low) | (self.fit == self.high))
        if not self.has_band:
            notes.append(
                "There is no band, because neighbouring rows err together: either the bandwidth "
                "hides a pattern, or the noise is not independent, as with prices."
            )
        elif _is_exact(self.y, self.fit):
            return notes
        elif not self.search and on_edge > 1 - self.level:
            notes.append(
                f"At {on_edge:.0%} of the rows the fit is on its band's edge: this bandwidth "
                "flattens the curve there, and the band allows for that."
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
            "y": self.y.tolist(),
            "fit": self.fit.tolist(),
            "low": self.low.tolist() if self.has_band else [None] * len(x),
            "high": self.high.tolist() if self.has_band else [None] * len(x),
            "widened": self.widened.tolist(),
            "notes": self.notes,
        }


def _is_exact(y: FloatArray, fit: FloatArray) -> bool:
    return len(y) == 0 or bool(np.std(y - fit) <= 1e-9 * np.std(y))


def _err_together(x: NDArray[Any], y: FloatArray, fit: FloatArray) -> bool:
    """Whether the residuals at neighbouring x correlate, beyond chance and enough to matter."""
    if _is_exact(y, fit):
        return False
    _, starts, counts = np.unique(x, return_index=True, return_counts=True)
    residual = np.add.reduceat(y - fit, starts) / np.sqrt(counts)  # tied rows are in no order
    products = residual[1:] * residual[:-1]
    chance = 3 * np.hypot.reduce(products, initial=0)  # standard errors that allow uneven noise
    return bool(products.sum() > max(chance, _LEAST_CORRELATION * (residual @ residual)))
