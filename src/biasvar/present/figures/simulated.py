"""What only a known truth can show: the fits around it, and the terms at each point."""

from numbers import Real
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from biasvar.numerics.arrays import FloatArray
from biasvar.present import words
from biasvar.present.figures import canvas
from biasvar.present.figures.canvas import COLOURS, INK
from biasvar.study.simulation.simulate import Simulation

_MOST_POINTS = 600


def numeric_columns(result: Simulation) -> dict[str, int]:
    """The place of each column that can be an axis, by the name that a reader knows it by."""
    names = words.input_names(result, result.features)
    return {name: j for j, name in enumerate(names) if isinstance(result.points.X[0, j], Real)}


def is_one_column(result: Simulation) -> bool:
    return len(result.features) == len(numeric_columns(result)) == 1


def _along(result: Simulation, column: int) -> tuple[FloatArray, Any]:
    rows = canvas.some_rows(len(result.points.X), _MOST_POINTS)
    x = result.points.X[rows, column].astype(float)
    return np.sort(x), rows[np.argsort(x)]


def draw_fits(result: Simulation, ax: Axes) -> None:
    """The truth, some single fits and their average; of two classes, the second one's chance."""
    points = result.points
    x, rows = None, canvas.some_rows(len(points.X), _MOST_POINTS)
    if is_one_column(result):
        x, rows = _along(result, 0)
    truth, average, fits = points.truth[rows], points.average[rows], points.fits[:, rows]
    label = result.target
    if truth.ndim == 2 and truth.shape[1] > 2 and x is not None:
        _draw_classes(x, truth, average, ax)
        canvas.frame(ax, next(iter(numeric_columns(result))), "chance of each class")
        canvas.legend(ax)
        return
    if truth.ndim == 2:
        label = f"chance of class {truth.shape[1] - 1}"
        truth, average, fits = truth[:, -1], average[:, -1], fits[..., -1]
        bottom, top = -0.03, 1.03
    else:
        margin = 0.3 * np.ptp(truth) + 2 * np.sqrt(result.noise.value) or 1.0
        # Wild fits are cut off at the edge, but fits that are merely biased must show.
        usual = np.append(truth, np.quantile(np.median(fits, axis=0), [0.2, 0.8]))
        shown = np.clip([fits.min(), fits.max()], usual.min() - margin, usual.max() + margin)
        bottom, top = (
            min(usual.min(), shown[0]) - margin / 8,
            max(usual.max(), shown[1]) + margin / 8,
        )
    far = 20 * (top - bottom)
    average, fits = (np.clip(values, bottom - far, top + far) for values in (average, fits))
    if x is None:
        canvas.dots(ax, truth, fits[0], canvas.AMBER, label="one fit")
        if not result.heavy_tailed:
            canvas.dots(ax, truth, average, label="average fit")
        ends = truth.min(), truth.max()
        ax.plot(ends, ends, "--", color=INK, lw=1.8, label="truth")
        canvas.frame(ax, f"true {label}", f"predicted {label}")
    else:
        ax.plot(x, fits.T, color=canvas.AMBER, lw=0.9, alpha=0.45)[0].set_label("single fits")
        if not result.heavy_tailed:
            ax.plot(x, average, color=canvas.BLUE, lw=2.8, label="average fit")
        ax.plot(x, truth, "--", color=INK, lw=1.8, label="truth")
        canvas.frame(ax, next(iter(numeric_columns(result))), label)
    ax.set_ylim(bottom, top)
    canvas.legend(ax)


def _draw_classes(x: FloatArray, truth: FloatArray, average: FloatArray, ax: Axes) -> None:
    for place, colour in zip(range(truth.shape[1]), canvas.SERIES, strict=False):
        ax.plot(x, average[:, place], color=colour, lw=2.4, label=f"class {place}")
        ax.plot(x, truth[:, place], "--", color=colour, lw=1.4)
    ax.plot([], [], color=INK, lw=2.4, label="average fit")
    ax.plot([], [], "--", color=INK, lw=1.4, label="truth")


def draw_terms_along(result: Simulation, name: str, ax: Axes) -> None:
    x, rows = _along(result, numeric_columns(result)[name])
    styles = {"noise": ":", "bias2": "-", "variance": "--"}
    for key, term in words.term_names(result).items():
        values = getattr(result.points, key)[rows]
        colour = canvas.GREY if key == "noise" else COLOURS[key]
        if is_one_column(result):
            ax.plot(x, values, styles[key], color=colour, lw=2, label=term)
        else:
            canvas.dots(ax, x, values, colour, label=term, marker="^" if key == "variance" else "o")
    label, variance = result.loss_words.label, result.points.variance[rows]
    # Points in several columns scatter over decades, and so do wild fits.
    wide = result.heavy_tailed or not is_one_column(result)
    if wide and variance.min() > 0 and result.noise.value > 0:
        ax.set_yscale("log", nonpositive="mask")
        ax.set_ylim(bottom=min(variance.min(), result.noise.value) / 10)
        label += " (log scale)"
    canvas.frame(ax, name, label)
    canvas.plain_ticks(ax.yaxis)
    canvas.legend(ax)
