"""The error along a parameter, and along the number of training rows."""

from numbers import Real

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from biasvar.numerics.arrays import FloatArray
from biasvar.present import grids, words
from biasvar.present.figures import canvas
from biasvar.present.figures.canvas import COLOURS, INK
from biasvar.present.formats import setting, shortened
from biasvar.study.comparison import ComplexityCurve
from biasvar.study.decompose.learning_curve import LearningCurve
from biasvar.study.inference.estimate import Estimate
from biasvar.study.simulation.simulate import Simulation

_STYLES = {"bias2": "s-", "variance": "D-", "train_error": "--", "noise": ":"}


def _ends(estimates: list[Estimate]) -> FloatArray:
    return np.array([[each.value, each.low, each.high] for each in estimates]).T


def draw_complexity(curve: ComplexityCurve, ax: Axes) -> None:
    entries, x = grids.entries(curve), _positions(curve, ax)
    entries, x = [entries[i] for i in np.argsort(x)], np.sort(x)
    medians = np.array([np.nan if entry.median is None else entry.median for entry in entries])
    wild, first = ~np.isnan(medians), entries[0].result
    risk, low, high = np.where(wild, np.nan, _ends([entry.result.risk for entry in entries]))
    top = _top(entries)
    # Values far off the scale are capped, since a renderer may refuse to clip them.
    risk, low, high, medians = np.minimum([risk, low, high, medians], 100 * top)
    ax.fill_between(x, low, high, color=INK, alpha=0.1, lw=0)
    ax.plot(x, risk, "o-", color=INK, lw=2, ms=4, label=words.RISK, zorder=4)
    for key, name in (words.term_names(first) | {"train_error": words.TRAINING}).items():
        values = np.minimum([getattr(entry.result, key).value for entry in entries], 100 * top)
        values = np.where(wild & (key in ("bias2", "variance")), np.nan, values)
        colour = canvas.GREY if key == "noise" else COLOURS[key]
        ax.plot(x, values, _STYLES[key], color=colour, lw=1.5, ms=3, label=name)
    if wild.any():
        every = [e.result.risk_quantiles[0.5] for e in entries if isinstance(e.result, Simulation)]
        drawn = np.minimum(every, 100 * top)
        ax.plot(x, drawn, "o-", color=INK, lw=0.8, mfc="white", ms=4, label="median error")
    if (over := np.fmax(risk, medians) > top).any():
        where = x[over], np.full(over.sum(), top)
        ax.plot(*where, "^", color=canvas.RED, clip_on=False, label="off the scale", zorder=5)
    marks = {
        setting(curve.simplest): ("simpler, within chance", "white"),
        setting(curve.best): ("best", canvas.RED),
    }
    for at, value, entry in zip(x, np.fmax(risk, medians), entries, strict=True):
        if entry.name in marks:
            label, fill = marks.pop(entry.name)
            ax.plot(at, value, "*", ms=14, mec=canvas.RED, mfc=fill, label=label, zorder=6)
    least = min(
        min(e.result.variance.value, e.result.bias2.value, 0)
        for e in entries
        if e.median is None or e.best
    )
    ax.set_ylim(1.1 * least - 0.02 * top, top)
    canvas.frame(ax, words.parameter(curve), first.loss_words.label)
    canvas.plain_ticks(ax.yaxis)
    canvas.legend(ax)


def _top(entries: list[grids.Entry]) -> float:
    """Show every model that is too simple in full; one that overfits can be wrong without limit."""
    best = next(entry for entry in entries if entry.best)
    errors = [entry.median or entry.result.risk.value for entry in entries]
    training = max(entry.result.train_error.value for entry in entries)
    most = max(4 * (best.median or best.result.risk.value), 2 * training)
    return 1.2 * max(error for error in errors if error <= most) or 1.0


def _positions(curve: ComplexityCurve, ax: Axes) -> FloatArray:
    """Put numbers on a scale, a log one if they grow by factors, and anything else in a row."""
    most = max(canvas.letters(ax) // 6, 4)
    if not all(
        isinstance(v, Real) and not isinstance(v, bool) and np.isfinite(float(v))
        for v in curve.values
    ):
        x, step = np.arange(len(curve.values), dtype=float), -(-len(curve.values) // most)
        width = max(int(0.8 * canvas.letters(ax)) // len(x[::step]), 6)
        names = [shortened(setting(value), width) for value in curve.values]
        ax.set_xticks(x[::step], names[::step], **canvas.AS_TEXT)
        return x
    x = np.array(curve.values, dtype=float)
    if 0 < 20 * x.min() < x.max() and np.median(x) < x.max() / 4:
        ax.set_xscale("log")
        ax.set_xlim(x.min() / 1.3, x.max() * 1.3)
    canvas.plain_ticks(ax.xaxis, most // 2 + 1)
    if ax.get_xscale() == "linear" and (x % 1 == 0).all():
        ax.xaxis.set_major_locator(MaxNLocator(most + 2, integer=True, min_n_ticks=1))
    return x


def draw_learning(curve: LearningCurve, ax: Axes) -> None:
    risk, low, high = _ends(list(curve.risks))
    ax.fill_between(curve.sizes, low, high, color=INK, alpha=0.1, lw=0)
    ax.plot(curve.sizes, risk, "o-", color=INK, lw=2, ms=4, label="measured", zorder=4)
    rows = np.geomspace(curve.rows, curve.outlook[-1].rows, 30)
    ahead, least, most = _ends([curve.forecast(size) for size in rows])
    ax.fill_between(rows, least, most, color=canvas.BLUE, alpha=0.15, lw=0)
    ax.plot(rows, ahead, "--", color=canvas.BLUE, lw=2, label="forecast")
    for point in curve.outlook:
        where = point.rows, point.risk.value
        ax.plot(*where, "o", color=canvas.BLUE, mfc="white", ms=6)
        growth = f"{point.rows // curve.rows}×"
        ax.annotate(growth, where, (0, 7), textcoords="offset points", ha="center")
    ax.axhline(curve.noise.value, color=canvas.GREY, ls=":", lw=1.5, label="noise")
    ax.set_xscale("log")
    label = curve.loss_words.label
    if 0 < 30 * ahead.min() < risk.max():
        ax.set_yscale("log")
        ax.set_ylim(min(ahead.min(), curve.noise.value or np.inf) / 3, 3 * risk.max())
        label += " (log scale)"
    else:
        ax.set_ylim(0, 1.1 * min(max(high.max(), most.max()), 2 * risk.max()) or 1)
    canvas.frame(ax, "training rows (log scale)", label)
    canvas.plain_ticks(ax.xaxis, canvas.letters(ax) // 9)
    canvas.plain_ticks(ax.yaxis)
    canvas.legend(ax)
