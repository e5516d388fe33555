"""A number with its interval."""

from dataclasses import dataclass
from math import inf


@dataclass(frozen=True)
class Estimate:
    """A value and the ends of its 95% interval."""

    value: float
    low: float
    high: float

    def __post_init__(self) -> None:
        for name in ("value", "low", "high"):  # numpy's floats print as np.float64(...)
            object.__setattr__(self, name, float(getattr(self, name)))

    def __float__(self) -> float:
        return self.value

    def __format__(self, spec: str) -> str:
        spec = spec or ".3g"
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})"

    def __str__(self) -> str:
        return format(self)

    def to_dict(self) -> dict[str, float]:
        return {"value": self.value, "low": self.low, "high": self.high}

    def within(self, least: float = -inf, most: float = inf) -> Estimate:
        """Move all three numbers into a range."""
        return Estimate(*(min(max(x, least), most) for x in (self.value, self.low, self.high)))

    def at(self, value: float) -> Estimate:
        """Move the value, and stretch the interval if it must to hold it."""
        return Estimate(value, min(self.low, value), max(self.high, value))

    def widened(self, down: float = 0.0, up: float = 0.0) -> Estimate:
        return Estimate(self.value, self.low - down, self.high + up)
