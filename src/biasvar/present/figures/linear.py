"""Figures of a fitted linear model: coefficients, residuals, leverage and the penalty's path."""

import numpy as np
from matplotlib.axes import Axes

from biasvar.models.linear.summary import Influence, PenaltyPath
from biasvar.numerics.arrays import FloatArray
from biasvar.present.figures import canvas
from biasvar.present.fits import CoefficientTable
from biasvar.present.formats import number, shortened

MOST_TERMS = 25
_MOST_PATHS = 60
_NAMED_ROWS = 3


def drawn_terms(table: CoefficientTable) -> list[int]:
    """The strongest terms, in their own order. The intercept would only dwarf them."""
    slopes = [j for j in range(len(table.terms)) if table.is_slope(j)] or [0]
    strength = np.nan_to_num(np.abs(_heights(table)))
    return sorted(sorted(slopes, key=lambda j: -strength[j])[:MOST_TERMS])


def _heights(table: CoefficientTable) -> FloatArray:
    return table.statistic if table.tested else table.coef


def draw_coefficients(table: CoefficientTable, ax: Axes) -> None:
    """Coefficients have different units, so each is drawn in its own standard errors if it can."""
    shown, heights = drawn_terms(table), np.nan_to_num(_heights(table))
    sure = (table.low > 0) | (table.high < 0) | (not table.tested)
    colours = [canvas.BLUE if sure[j] else canvas.COLOURS["noise"] for j in shown]
    ax.barh(range(len(shown)), heights[shown], 0.62, color=colours)
    ax.axvline(0, color=canvas.INK, lw=0.8)
    ax.use_sticky_edges = False
    label = "standard errors from zero" if table.tested else "coefficient"
    notes = [number(table.coef[j]) for j in shown]
    canvas.name_rows(ax, [table.terms[j] for j in shown], label, notes)
    ax.annotate("coef.", (1, 1), (6, 0), "axes fraction", "offset points", color=canvas.GREY)


def _scatter(influence: Influence, x: FloatArray, y: FloatArray, ax: Axes) -> None:
    """Draw some rows, which include the extreme ones, and name the most influential."""
    order = np.argsort(-np.nan_to_num(influence.cooks_distance))
    extremes = np.argsort(-np.abs(influence.residuals))[:100], np.argsort(-influence.leverage)[:100]
    drawn = np.unique(np.concatenate([canvas.some_rows(len(order)), order[:100], *extremes]))
    named = order[:_NAMED_ROWS]
    named = named[np.isfinite(y[named]) & (influence.cooks_distance[named] > 0)]
    thinned = f"{len(drawn):,} of {len(x):,} rows" if len(drawn) < len(x) else "rows"
    canvas.dots(ax, x[drawn], y[drawn], label=thinned)
    ax.axhline(0, color=canvas.INK, lw=0.8)
    if len(named):
        ax.plot(x[named], y[named], "o", mec=canvas.RED, mfc="none", label="most influential")
    # Each number goes on the side that faces away from the others.
    sides = (-6, -3, "right"), (0, 6, "center"), (6, -3, "left")
    for row, (across, up, side) in zip(named[np.argsort(x[named])], sides, strict=False):
        at, text = (x[row], y[row]), str(influence.row[row])
        ax.annotate(text, at, (across, up), "data", "offset points", ha=side, size="small")
    ax.margins(0.08)
    canvas.plain_ticks(ax.xaxis, canvas.letters(ax) // 11)
    canvas.plain_ticks(ax.yaxis)
    canvas.legend(ax)


def draw_residuals(influence: Influence, target: str, ax: Axes) -> None:
    _scatter(influence, influence.fitted, influence.residuals, ax)
    canvas.frame(ax, f"predicted {target}", "actual − predicted")


def draw_leverage(influence: Influence, ax: Axes) -> None:
    _scatter(influence, influence.leverage, influence.studentized, ax)
    canvas.frame(ax, "leverage", "studentized residual")


def draw_path(path: PenaltyPath, alpha: float, ax: Axes) -> None:
    largest = np.argsort(-np.abs(path.coef).max(axis=0), kind="stable")
    named, rest = largest[: len(canvas.SERIES)], largest[len(canvas.SERIES) : _MOST_PATHS]
    for place, j in enumerate(named):
        # A legend leaves out a label that starts with an underscore.
        label = f" {shortened(path.terms[j], 20)}"
        style = "-" if place < 3 else "--"
        ax.plot(path.alphas, path.coef[:, j], style, color=canvas.SERIES[place], label=label)
    if len(rest):
        lines = ax.plot(path.alphas, path.coef[:, rest], color=canvas.GREY, lw=0.6, zorder=1.9)
        lines[0].set_label(" other terms")
    _along_alpha(path, alpha, "coefficient", ax)


def draw_path_error(path: PenaltyPath, alpha: float, ax: Axes) -> None:
    ax.plot(path.alphas, path.error, color=canvas.BLUE, lw=2, label=" held-out error")
    if (least := np.nanmin(path.error)) > 0 and np.nanmax(path.error) > 30 * least:
        ax.set_yscale("log")
    _along_alpha(path, alpha, "mean squared error", ax)


def _along_alpha(path: PenaltyPath, alpha: float, label: str, ax: Axes) -> None:
    ax.set_xscale("log" if path.alphas.min() > 0 else "linear")
    if alpha > 0:
        ax.axvline(alpha, color=canvas.INK, ls=":", lw=1.2, label=f" alpha = {number(alpha)}")
    canvas.frame(ax, "alpha (the penalty's strength)", label)
    canvas.plain_ticks(ax.xaxis, canvas.letters(ax) // 11)
    canvas.plain_ticks(ax.yaxis)
    canvas.legend(ax)
