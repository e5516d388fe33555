"""What all figures share: colours, axes, and labels that stay text."""

import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import PathCollection
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from biasvar.frames.names import printable
from biasvar.present.formats import shortened

# Okabe and Ito's colours, which stay apart under every common colour blindness.
SERIES = BLUE, AMBER, GREEN, PINK, RED, SKY = (
    "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9",
)  # fmt: skip
INK, GREY, FAINT = "#1F2933", "#6B7480", "#E4E7EB"
COLOURS = {
    "noise": "#C0C6CD",
    "bias2": BLUE,
    "variance": AMBER,
    "shift": PINK,
    "risk": "#7A8694",
    "deployed_error": "#7A8694",
    "train_error": GREEN,
}
# Without these, a name such as $a$ would be typeset, or would stop the drawing.
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
MOST_DOTS = 4000
_LETTERS_AN_INCH = 12


@dataclass(frozen=True)
class View:
    """One figure of a result. `caption` says how to read it, and `height` is in inches."""

    kind: str
    title: str
    caption: str
    draw: Callable[[Axes], object]
    height: float = 3.8
    column: str | None = None


def height_for(rows: int) -> float:
    return 1.2 + 0.38 * rows


def letters(ax: Axes) -> int:
    """About how many letters fit across the room that the axes were given."""
    return int(_LETTERS_AN_INCH * ax.bbox.width / ax.figure.dpi / 0.78)


def frame(ax: Axes, x: str = "", y: str = "", grid: str = "y") -> None:
    ax.set_xlabel(shortened(x, letters(ax) - 5), **AS_TEXT)
    ax.set_ylabel(shortened(y, 40), **AS_TEXT)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(which="both", color=GREY)
    ax.set_axisbelow(True)
    (ax.xaxis if grid == "x" else ax.yaxis).grid(True, color=FAINT, lw=0.8)


def _tick(value: float, _: int) -> str:
    for size, word in ((1e12, "T"), (1e9, "B"), (1e6, "M")):
        if size <= abs(value) < 1000 * size:
            return f"{value / size:.9g}{word}".replace("-", "−")
    return f"{value + 0.0:,.9g}".replace("e+", "e").replace("-", "−")


def plain_ticks(axis: Axis, most: int = 6) -> None:
    """Write ticks in full, with no offset or power of ten in a corner."""
    if axis.get_scale() == "log":
        decades = np.ptp(np.log10(axis.get_view_interval()))
        subs = (1, 2, 3, 5, 7) if decades < 0.8 else (1, 2, 5) if decades < most / 3 else (1,)
        axis.set_major_locator(LogLocator(subs=subs, numticks=most + 1))
    else:
        axis.set_major_locator(MaxNLocator(most, steps=[1, 2, 5, 10], min_n_ticks=2))
    axis.set_major_formatter(FuncFormatter(_tick))
    axis.set_minor_formatter(NullFormatter())


def _two_lines(name: str, width: int) -> str:
    first, *rest = textwrap.wrap(printable(name), width, break_long_words=False) or [""]
    return "\n".join(shortened(part, width) for part in (first, " ".join(rest)) if part)


def name_rows(ax: Axes, names: Sequence[str], label: str, notes: Sequence[str] = ()) -> None:
    """Set up one row a name, from the top down, with a note to the right of each."""
    width = max(int(0.3 * letters(ax)), 20)
    ax.set_yticks(range(len(names)), [_two_lines(name, width) for name in names], **AS_TEXT)
    ax.set_ylim(len(names) - 0.4, -0.6)
    frame(ax, label, grid="x")
    plain_ticks(ax.xaxis, max(letters(ax) // 16, 3))
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    for row, note in enumerate(notes):
        where = ("axes fraction", "data")
        ax.annotate(note, (1, row), (6, 0), where, "offset points", va="center", **AS_TEXT)


def whisker(ax: Axes, row: float, low: float, high: float) -> None:
    if low < high:
        ax.plot([low, high], [row, row], "|-", color=INK, lw=1.1, ms=6)


def legend(ax: Axes) -> None:
    """Put the key above the axes, where it hides nothing."""
    longest = max(map(len, ax.get_legend_handles_labels()[1]))
    key = ax.legend(
        loc="lower left",
        bbox_to_anchor=(0, 1.01),
        ncols=max(int(1.05 * letters(ax)) // (longest + 6), 1),
        frameon=False,
        fontsize="small",
        borderaxespad=0,
        borderpad=0.1,
        columnspacing=1.2,
        handlelength=1.8,
    )
    for text in key.get_texts():
        text.set(**AS_TEXT)
    for handle in key.legend_handles:
        if isinstance(handle, PathCollection):
            handle.set_sizes([25])


def some_rows(count: int, most: int = MOST_DOTS) -> Any:
    """The same random rows every time, since a regular step could fall in with a season."""
    return np.sort(np.random.default_rng(0).permutation(count)[:most])


def dots(ax: Axes, x: Any, y: Any, colour: str = BLUE, **more: Any) -> None:
    size = float(np.clip(5000 / max(np.size(x), 1), 4, 22))
    ax.scatter(
        x, y, size, color=colour, lw=0, **{"alpha": 0.55, "rasterized": np.size(x) > 300, **more}
    )
