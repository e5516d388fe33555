"""Which figures each result has, the main one first."""

from collections.abc import Iterator
from functools import partial, singledispatch
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from biasvar.models.linear.summary import Influence, PenaltyPath, Summary
from biasvar.models.local.shape import Surface
from biasvar.models.local.smooth import Smooth
from biasvar.present import diagnosis_words, fits, grids, words
from biasvar.present.figures import bars, canvas, curves, linear, simulated
from biasvar.present.figures.canvas import View, height_for
from biasvar.present.figures.smooth import draw_bandwidths, draw_search, draw_smooth, was_searched
from biasvar.study.comparison import Comparison, ComplexityCurve
from biasvar.study.decompose.analysis import Decomposition
from biasvar.study.decompose.learning_curve import LearningCurve
from biasvar.study.diagnosis import Diagnosis
from biasvar.study.inference.estimate import Estimate
from biasvar.study.simulation.simulate import Simulation

_WHISKERS = "Thin lines are 95% intervals."

Views = Iterator[View]


@singledispatch
def views(result: Any) -> Views:
    raise fits.not_a_result(result)


@views.register
def _noise(noise: Estimate) -> Views:
    yield View("steps", "The noise floor", _WHISKERS, partial(bars.draw_noise, noise), 1.5)


def _steps(result: Decomposition, title: str) -> View:
    caption = (
        "Below the error on the training rows, each part starts where the one above ends, and "
        f"they add up to the totals in bold. {_WHISKERS}"
    )
    draw = partial(bars.draw_steps, result)
    return View("steps", title, caption, draw, height_for(len(grids.steps(result))))


def _along(result: Decomposition, column: str) -> str:
    return f"{words.term_names(result)['bias2'].capitalize()} and variance along {column}"


@views.register
def _decomposition(result: Decomposition) -> Views:
    yield _steps(result, f"What makes up the error in {result.target}")


@views.register
def _diagnosis(dx: Diagnosis) -> Views:
    yield _steps(dx, diagnosis_words.headline(dx))
    if dx.remedies:
        caption = f"Further left is better, and green bars are gains beyond chance. {_WHISKERS}"
        draw = partial(bars.draw_remedies, dx)
        yield View("remedies", "The changes tried", caption, draw, height_for(len(dx.remedies)))
    yield from views(dx.curve)
    for profile in dx.profiles:
        chance = "" if profile.uneven or dx.exact else " The differences may be chance."
        yield View(
            "inputs",
            _along(dx, profile.column),
            f"The average over the rows in each range or category of {profile.column}.{chance}",
            partial(bars.draw_profile, dx, profile),
            max(0.85 * height_for(len(profile.regions)), 2.6),
            profile.column,
        )


@views.register
def _learning(curve: LearningCurve) -> Views:
    caption = (
        "The error as measured on parts of the table, and as forecast for more rows of the same "
        "kind. No number of rows takes it below the noise. Bands are 95% intervals."
    )
    title = f"The error in {curve.target} as the rows grow"
    yield View("learning", title, caption, partial(curves.draw_learning, curve), 3.5)


@views.register
def _comparison(result: Comparison) -> Views:
    caption = (
        f"The best model is on top. {_WHISKERS} They can overlap though one model is surely "
        "better, since all were tested on the same rows: the table has the differences."
    )
    height = height_for(len(bars.ranked(result))) + 0.4
    title = words.contest_headline(result)
    yield View("models", title, caption, partial(bars.draw_comparison, result), height)


@views.register
def _complexity(curve: ComplexityCurve) -> Views:
    caption = (
        "A more flexible model usually has less bias and more variance, and fits its training "
        "rows better whether or not it predicts better. The band is a 95% interval."
    )
    title = words.contest_headline(curve)
    yield View("complexity", title, caption, partial(curves.draw_complexity, curve), 4.2)


@views.register
def _simulation(result: Simulation) -> Views:
    caption = "Each fit had its own training set. " + (
        "Some run far off the scale, so their average is not stable and is not drawn."
        if result.heavy_tailed
        else "The gap from their average to the truth is bias; the scatter about it is variance."
    )
    caption = f"{caption} {result.loss_words.fits}".strip()
    title = f"Fits to {result.rows:,} rows, and the truth"
    found = [
        View(
            "spread",
            "How the error varies from fit to fit",
            "Each dot is the error that the given share of single fits stay under.",
            partial(bars.draw_spread, result),
            height_for(len(result.risk_quantiles)),
        )
    ]
    if not result.heavy_tailed:
        found.insert(0, _steps(result, "What makes up the error"))
    sample_fits = View("fits", title, caption, partial(simulated.draw_fits, result))
    if len(result.points.fits):  # a stored result has none
        found.insert(0 if simulated.is_one_column(result) else 1, sample_fits)
    yield from found
    rough = " A few wild fits decide these, so they are rough." if result.heavy_tailed else ""
    for name in simulated.numeric_columns(result):
        caption = f"The three parts of the error at each value of {name}.{rough}"
        draw = partial(simulated.draw_terms_along, result, name)
        yield View("inputs", _along(result, name), caption, draw, 3.4, name)


@views.register
def _summary(summary: Summary) -> Views:
    yield from views(fits.CoefficientTable.of_summary(summary))


@views.register
def _coefficients(table: fits.CoefficientTable) -> Views:
    shown = len(linear.drawn_terms(table))
    caption = (
        "A longer bar is firmer evidence, not a larger effect; a grey one may be chance. "
        "The coefficients are on the right."
        if table.tested
        else "Each is in its own column's units, so their sizes do not rank the columns."
    )
    caption += f" These are the {shown} longest bars." if shown == linear.MOST_TERMS else ""
    draw = partial(linear.draw_coefficients, table)
    yield View("coefficients", "The coefficients", caption, draw, 1.2 + 0.33 * shown)


@views.register
def _influence(influence: Influence, target: str = "value") -> Views:
    yield View(
        "residuals",
        "What the fit missed",
        "A good fit leaves a level, even band. A bend means a missing term; a fan, uneven noise.",
        partial(linear.draw_residuals, influence, target),
    )
    yield View(
        "leverage",
        "Rows that pull the fit",
        "Rows on the right have unusual inputs. Those that are also far from zero move the fit.",
        partial(linear.draw_leverage, influence),
    )


@views.register
def _path(path: PenaltyPath, alpha: float | None = None) -> Views:
    alpha = path.best_alpha if alpha is None else alpha
    yield View(
        "path",
        "The coefficients as the penalty grows",
        "A stronger penalty pulls the coefficients to zero. Each is in its own column's units.",
        partial(linear.draw_path, path, alpha),
        4.2,
    )
    caption = "The error on rows left out of the fit. The dotted line is the penalty in use."
    draw = partial(linear.draw_path_error, path, alpha)
    yield View("search", path.title, caption, draw, 3.2)


@views.register
def _fit(fit: fits.FittedModel) -> Views:
    if fit.path:
        yield from _path(fit.path, fit.alpha)
    if fit.influence:
        yield from _influence(fit.influence, fit.target or "value")
    if fit.coefficients:
        yield from views(fit.coefficients)


@views.register
def _smooth(smooth: Smooth) -> Views:
    title = f"{smooth.y_name} against {smooth.x_name}"
    shading = f", and the shading is the {smooth.band}" if smooth.has_band else ""
    caption = f"The line is the local fit{shading}."
    yield View("smooth", title, caption, partial(draw_smooth, smooth), 4.2)
    if np.ndim(smooth.bandwidth):
        caption = "The fit reaches further where the curve is calm or the rows are few."
        draw = partial(draw_bandwidths, smooth)
        yield View("bandwidths", f"The bandwidth along {smooth.x_name}", caption, draw, 2.8)
    else:
        yield from _search(smooth)


def _search(smooth: Smooth) -> Views:
    if was_searched(smooth):
        yield View(
            "search",
            f"The search for a bandwidth in {smooth.x_name}",
            "Lower is better. Too narrow a bandwidth follows the noise; too wide, hides the shape.",
            partial(draw_search, smooth),
            2.8,
            smooth.x_name,
        )


@views.register
def _surface(surface: Surface) -> Views:
    def draw(ax: Axes) -> None:
        canvas.dots(ax, surface.fit, surface.y - surface.fit)
        ax.axhline(0, color=canvas.INK, lw=0.8)
        canvas.frame(ax, f"predicted {surface.target}", "actual − predicted")

    yield View("residuals", "What the fit missed", "A good fit leaves a level band.", draw)
    for column in surface.columns:
        yield from _search(column)
