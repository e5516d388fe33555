"""Draw a smooth with its band, and the search for its bandwidth."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from biasvar.models.local.shape import SmoothOfMeans
from biasvar.models.local.smooth import Smooth
from biasvar.present.figures import canvas
from biasvar.present.figures.canvas import BLUE, GREY, RED

_MOST_DRAWN = 20_000


def smooth_figure(smooth: Smooth) -> Figure:
    """The smooth and, under it, how its bandwidth varies or how it was chosen."""
    varies = np.ndim(smooth.bandwidth) > 0
    searched = was_searched(smooth)
    figure = Figure(figsize=(9, 7 if varies or searched else 5), layout="constrained")
    if varies or searched:
        top, bottom = figure.subplots(2, height_ratios=(5, 2), sharex=varies)
        draw_smooth(smooth, top)
        (draw_bandwidths if varies else draw_search)(smooth, bottom)
    else:
        draw_smooth(smooth, figure.subplots())
    return figure


def was_searched(smooth: Smooth) -> bool:
    return smooth.search is not None and bool(np.isfinite(smooth.search.scores).any())


def draw_smooth(smooth: Smooth, ax: Axes) -> None:
    x, rows = _along(smooth, ax)
    size = float(np.clip(4000 / len(x), 3, 16))
    label = "rows" if len(x) == len(smooth.x) else f"1 row in {rows.step:,}"
    if isinstance(smooth, SmoothOfMeans):
        label = "mean at each x"
    ax.scatter(x, smooth.y[rows], size, color=GREY, alpha=0.5, lw=0, label=label, rasterized=True)
    if smooth.has_band:
        low, high = smooth.low[rows], smooth.high[rows]
        ax.fill_between(x, low, high, color=BLUE, alpha=0.25, lw=0, label=smooth.band)
    ax.plot(x, smooth.fit[rows], color=BLUE, lw=1.6, label="fit")
    if (thin := smooth.widened[rows]).any():
        ax.plot(x[thin], smooth.fit[rows][thin], "x", color=RED, ms=5, label="widened")
    canvas.frame(ax, smooth.x_name, smooth.y_name)
    canvas.legend(ax)


def draw_search(smooth: Smooth, ax: Axes) -> None:
    """The score at each bandwidth that was tried, above the best one's."""
    if (search := smooth.search) is None:
        raise ValueError("This smooth's bandwidth was given, so there is no search to draw.")
    ax.plot(search.bandwidths, search.scores - search.scores.min(), ".-", color=BLUE)
    ax.axvline(search.chosen, color=RED, ls="--", label=f"chosen: {search.chosen:.3g}")
    ax.set_xscale("log")
    ax.set_yscale("symlog", linthresh=10)
    ax.set_ylim(bottom=-1)
    _plain_ticks(ax.xaxis)
    _plain_ticks(ax.yaxis)
    along = f"{_bandwidth_label(smooth)} in {smooth.x_name}"
    canvas.frame(ax, along, "score above the best")
    canvas.legend(ax)


def draw_bandwidths(smooth: Smooth, ax: Axes) -> None:
    """The bandwidth that was used along x."""
    x, rows = _along(smooth, ax)
    ax.plot(x, np.broadcast_to(smooth.bandwidth, len(smooth.x))[rows], color=RED)
    if np.max(smooth.bandwidth) > 20 * np.min(smooth.bandwidth):
        ax.set_yscale("log")
    _plain_ticks(ax.yaxis)
    canvas.frame(ax, smooth.x_name, _bandwidth_label(smooth))


def _along(smooth: Smooth, ax: Axes) -> tuple[Any, slice]:
    """Set up the x axis, and return the x and the rows that are drawn."""
    rows = slice(0, None, -(-len(smooth.x) // _MOST_DRAWN))
    x = smooth.x[rows]
    if smooth.unit == "days":
        locator: Any = AutoDateLocator()  # type: ignore[no-untyped-call]
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    return x / np.timedelta64(1, "s") if smooth.unit == "seconds" else x, rows


def _bandwidth_label(smooth: Smooth) -> str:
    return f"bandwidth ({smooth.unit})" if smooth.unit else "bandwidth"


def _plain_ticks(axis: Axis) -> None:
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
    axis.set_minor_formatter(NullFormatter())
