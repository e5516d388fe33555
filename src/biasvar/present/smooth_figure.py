"""Draw a smooth with its band, and the search for its bandwidth."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from biasvar.models.local_smooth import Smooth

# Okabe and Ito's colours, which stay apart under every common colour blindness.
_BLUE, _ORANGE, _GREY = "#0072B2", "#D55E00", "#666666"
_MOST_DRAWN = 20_000
_LONGEST_NAME = 60


def smooth_figure(smooth: Smooth) -> Figure:
    """The smooth and, under it, how its bandwidth varies or how it was chosen."""
    varies = np.ndim(smooth.bandwidth) > 0
    searched = smooth.search is not None and np.isfinite(smooth.search.scores).any()
    figure = Figure(figsize=(9, 7 if varies or searched else 5), layout="constrained")
    if varies or searched:
        top, bottom = figure.subplots(2, height_ratios=(5, 2), sharex=varies)
        draw_smooth(smooth, top)
        (draw_bandwidths if varies else draw_search)(smooth, bottom)
    else:
        draw_smooth(smooth, figure.subplots())
    return figure


def draw_smooth(smooth: Smooth, ax: Axes) -> Axes:
    x, rows = _along(smooth, ax)
    size = float(np.clip(4000 / len(x), 3, 16))
    label = "rows" if len(x) == len(smooth.x) else f"1 row in {rows.step:,}"
    ax.scatter(x, smooth.y[rows], size, color=_GREY, alpha=0.5, lw=0, label=label, rasterized=True)
    ax.fill_between(
        x, smooth.low[rows], smooth.high[rows], color=_BLUE, alpha=0.25, lw=0, label=smooth.band
    )
    ax.plot(x, smooth.fit[rows], color=_BLUE, lw=1.6, label="fit")
    if (thin := smooth.widened[rows]).any():
        ax.plot(x[thin], smooth.fit[rows][thin], "x", color=_ORANGE, ms=5, label="widened")
    ax.set_ylabel(_plain(smooth.y_name), parse_math=False, usetex=False)
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4, frameon=False, borderaxespad=0)
    return ax


def draw_search(smooth: Smooth, ax: Axes) -> Axes:
    """The score at each bandwidth that was tried, above the best one's."""
    if (search := smooth.search) is None:
        raise ValueError("This smooth's bandwidth was given, so there is no search to draw.")
    ax.plot(search.bandwidths, search.scores - search.scores.min(), ".-", color=_BLUE)
    ax.axvline(search.chosen, color=_ORANGE, ls="--", label=f"chosen: {search.chosen:.3g}")
    ax.set_xscale("log")
    ax.set_yscale("symlog", linthresh=10)
    ax.set_ylim(bottom=-1)
    ax.set_ylabel("corrected AIC\nabove the best")
    _bandwidth_axis(smooth, ax.xaxis)
    ax.legend(frameon=False)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def draw_bandwidths(smooth: Smooth, ax: Axes) -> Axes:
    """The bandwidth that was used along x."""
    x, rows = _along(smooth, ax)
    ax.plot(x, np.broadcast_to(smooth.bandwidth, len(smooth.x))[rows], color=_ORANGE)
    if np.max(smooth.bandwidth) > 20 * np.min(smooth.bandwidth):
        ax.set_yscale("log")
    _bandwidth_axis(smooth, ax.yaxis)
    return ax


def _along(smooth: Smooth, ax: Axes) -> tuple[Any, slice]:
    """Set up the x axis, and return the x and the rows that are drawn."""
    rows = slice(0, None, -(-len(smooth.x) // _MOST_DRAWN))
    x = smooth.x[rows]
    if smooth.unit == "days":
        locator: Any = AutoDateLocator()  # type: ignore[no-untyped-call]
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    ax.set_xlabel(_plain(smooth.x_name), parse_math=False, usetex=False)
    ax.spines[["top", "right"]].set_visible(False)
    return x / np.timedelta64(1, "s") if smooth.unit == "seconds" else x, rows


def _bandwidth_axis(smooth: Smooth, axis: Any) -> None:
    axis.set_label_text(f"bandwidth ({smooth.unit})" if smooth.unit else "bandwidth")
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())


def _plain(name: str) -> str:
    name = "".join(letter if letter.isprintable() else " " for letter in name)
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"
