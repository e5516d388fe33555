"""Numbers and names as a reader wants them: three digits, true minus signs, no rounding dust."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from biasvar.frames.names import printable
from biasvar.models.bases.polynomial import Polynomial
from biasvar.study.decompose.analysis import Decomposition
from biasvar.study.inference.estimate import Estimate

_DUST = 1e-12  # of the risk


def number(value: float, digits: int = 3) -> str:
    if not math.isfinite(value):
        return "-" if math.isnan(value) else "∞" if value > 0 else "−∞"
    if not value:
        return "0"
    figures, power = f"{value:.{digits - 1}e}".split("e")
    if 7 <= int(power) < 15:
        thousands = int(power) // 3
        text = number(float(f"{figures}e{power}") / 1000**thousands, digits) + "MBT"[thousands - 2]
    elif -5 <= int(power) < 7:
        text = f"{float(f'{figures}e{power}'):,.{max(digits - 1 - int(power), 0)}f}"
    else:
        text = f"{figures}e{int(power)}"
    return text.replace("-", "−")


def span(estimate: Estimate, digits: int = 3) -> str:
    """Nothing, for a number that was given or is exact."""
    if not estimate.low < estimate.high:
        return ""
    low, high = number(estimate.low, digits), number(estimate.high, digits)
    return f"{low} or more" if estimate.high == math.inf else f"{low} to {high}"


def with_span(estimate: Estimate) -> str:
    return number(estimate.value) + (f" ({span(estimate)})" if span(estimate) else "")


def percent(share: float, signed: bool = False) -> str:
    if not abs(share) < 1000:
        return f"{'+' if signed and share > 0 else ''}{number(100 * share)}%"
    rounded = round(100 * share)
    return f"{rounded:{'+' if signed and rounded else ''},}%".replace("-", "−")


def change(estimate: Estimate) -> str:
    low, high = (percent(end, True) for end in (estimate.low, estimate.high))
    return percent(estimate.value, True) + ("" if low == high else f" ({low[:-1]} to {high[:-1]})")


def setting(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else " ".join(str(value).split())


def listed(names: Sequence[str], most: int = 12) -> str:
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def shortened(text: str, most: int) -> str:
    """Cut from the middle, since long names often differ only at one end."""
    text = printable(text)
    tail = most // 3
    return text if len(text) <= most else f"{text[: most - tail - 1]}…{text[-tail:]}"


def model_label(described: str) -> str:
    """Drop a repr's empty brackets, and put back the degree that it leaves out as a default."""
    degree = f"Polynomial(degree={Polynomial().degree})"
    return described.replace("Polynomial()", degree).replace("()", "")


def without_dust(result: Decomposition) -> Decomposition:
    """Set to zero what differs from it only by the rounding of the arithmetic."""
    least = math.inf if result.exact else _DUST * result.risk.value
    if result.heavy_tailed and not result.exact:  # the risk is then no yardstick
        return result
    terms: dict[str, Any] = {}
    for name in ("risk", "noise", "bias2", "variance", "train_error"):
        term = getattr(result, name)
        ends = term.value, term.low, term.high
        terms[name] = Estimate(*(0.0 if abs(end) <= least else end for end in ends))
    return replace(result, **terms)
