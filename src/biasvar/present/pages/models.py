"""The pages of fitted models."""

from dataclasses import replace

import numpy as np

from biasvar.models.linear.summary import (
    Influence,
    LeastSquaresSummary,
    LogisticSummary,
    PenaltyPath,
    Summary,
)
from biasvar.models.local.shape import Surface
from biasvar.models.local.smooth import Smooth
from biasvar.present import words
from biasvar.present.fits import CoefficientTable, FittedModel
from biasvar.present.formats import listed, model_label, number, span
from biasvar.present.grids import INTERVAL, Grid
from biasvar.present.pages.page import LIMITS, Page, Section, figures, page_of
from biasvar.study.decompose.analysis import model_name
from biasvar.study.inference.estimate import Estimate

_NOT_CAUSAL = "Whether a column causes the target. The fit shows only that they go together."
_NOT_TESTED = "How well the model predicts new rows, and why. A diagnosis measures that."
_MOST_INFLUENTIAL = 5


def _coefficients(table: CoefficientTable, scores: bool) -> Section:
    def row(j: int) -> list[str]:
        interval = span(Estimate(table.coef[j], table.low[j], table.high[j]), 4)
        p = "<0.001" if table.p_value[j] < 0.001 else number(table.p_value[j], 2)
        return [table.terms[j], number(table.coef[j], 4), interval, p]

    known = [True, True, np.isfinite(table.low).any(), np.isfinite(table.p_value).any()]
    header, *rows = (
        [cell for cell, keep in zip(cells, known, strict=True) if keep]
        for cells in [["term", "coefficient", INTERVAL, "p"], *map(row, range(len(table.terms)))]
    )
    about = (
        f"A coefficient is the change in the {'score' if scores else 'prediction'} when its term "
        "rises by one and the others stay as they are."
    )
    if known[-1]:
        about += " A small p means that chance alone would seldom give one so far from zero."
    return Section("The coefficients", [about], figures=figures(table), grid=Grid(header, rows))


@page_of.register
def _summary(summary: Summary) -> Page:
    table, answer, headline = CoefficientTable.of_summary(summary), [], f"{summary.title}."
    if isinstance(summary, LeastSquaresSummary) and np.isfinite(summary.adjusted_r2):
        headline = f"The fit accounts for {summary.r2:z.1%} of the variation in the target."
        answer.append(
            f"That is its R². It typically misses by {number(summary.sigma)} (the residual SD)."
        )
    elif isinstance(summary, LogisticSummary):
        without, left = number(summary.null_deviance), number(summary.deviance)
        headline = f"The columns take the misfit (deviance) from {without} down to {left}."
        answer.append(
            f"{summary.title}. This is the fit's score: a positive coefficient raises the odds, "
            "and a negative one lowers them."
        )
    order = np.argsort(np.nan_to_num(table.p_value, nan=1.0), kind="stable")
    clear = [table.terms[j] for j in order if table.p_value[j] < 0.05 and table.is_slope(j)]
    if clear:
        answer.append(f"Terms that stand out from chance (p under 0.05): {listed(clear)}.")
    elif np.isfinite(table.p_value).any():
        answer.append("No single term stands out from chance (p under 0.05).")
    aliased = f"The effects of {listed(summary.aliased)}: earlier terms determine them."
    limits = [aliased] * bool(summary.aliased) + [_NOT_CAUSAL, _NOT_TESTED]
    sections = [
        _coefficients(table, isinstance(summary, LogisticSummary)),
        Section(LIMITS, points=limits),
    ]
    facts = {"Rows": f"{summary.rows:,}"}
    return Page("Fit", summary.title, headline, answer, sections, facts, summary.notes)


def _rows_section(influence: Influence, shown: Influence | FittedModel) -> Section:
    top = np.argsort(-np.nan_to_num(influence.cooks_distance, nan=np.inf))[:_MOST_INFLUENTIAL]
    columns = influence.residuals, influence.leverage, influence.cooks_distance
    rows = [[str(influence.row[i]), *(number(column[i]) for column in columns)] for i in top]
    grid = Grid(["influential row", "miss", "leverage", "Cook's distance"], rows)
    about = "Check the rows in the table for errors: leaving one out would change the fit most."
    in_file = isinstance(shown, FittedModel) and shown.row_numbers is not None
    about += " They are numbered as in the file." if in_file else " They are counted from 0."
    drawn = figures(shown, "residuals", "leverage")
    return Section("Does the model suit the rows?", [about], figures=drawn, grid=grid)


@page_of.register
def _influence(influence: Influence) -> Page:
    headline = f"The leave-one-out mean squared error is {number(influence.loo_error)}."
    subject = f"Least squares on {len(influence.row):,} rows"
    return Page("Influence", subject, headline, [], [_rows_section(influence, influence)])


@page_of.register
def _path(path: PenaltyPath) -> Page:
    headline = f"The error on held-out rows is lowest at alpha = {number(path.best_alpha)}."
    sections = [Section("The penalty", figures=figures(path))]
    return Page("Penalty path", path.title, headline, [], sections)


@page_of.register
def _fit(fit: FittedModel) -> Page:
    name, table = model_name(fit.model), fit.coefficients
    subject = model_label(name) + (f" predicting {fit.target}" if fit.target else "")
    facts = {"Model": name} | ({"Target": fit.target} if fit.target else {})
    if fit.row_numbers is not None:
        facts["Rows"] = f"{len(fit.row_numbers):,}"
    if fit.summary:
        page = page_of(fit.summary)
        *first, last = page.sections
        first += [_rows_section(fit.influence, fit)] if fit.influence else []
        facts |= page.facts | {"Method": fit.summary.title}
        return replace(page, subject=subject, sections=[*first, last], facts=facts)
    limits = Section(LIMITS, points=[_NOT_CAUSAL, _NOT_TESTED])
    if table is None:
        return Page("Fit", subject, "This model has no coefficients to show.", [], [limits], facts)
    slopes = [j for j in range(len(table.terms)) if table.is_slope(j)]
    headline = (
        f"Under a penalty of alpha = {number(fit.alpha)}, the fit keeps "
        f"{np.count_nonzero(table.coef[slopes]):,} of the {len(slopes):,} coefficients."
    )
    answer = ["A penalty pulls the coefficients toward zero: more bias, for less variance."]
    sections = [
        _coefficients(table, scores=fit.path is None),
        Section("The penalty", figures=figures(fit, "path", "search")),
        limits,
    ]
    return Page("Fit", subject, headline, answer, sections, facts)


@page_of.register
def _smooth(smooth: Smooth) -> Page:
    def at(row: np.intp) -> str:
        x = smooth.x[row]
        if smooth.unit:
            where = str(x.item()).removesuffix(" 00:00:00")
        else:  # to a ten-thousandth of the range, wherever the origin is
            decimals = 4 - int(np.log10(np.ptp(smooth.x) or 1))
            where = f"{round(float(x), decimals):z.15g}".replace("-", "−")
        return f"({number(smooth.fit[row], 4)}) where {smooth.x_name} is {where}"

    answer = [
        f"The fit is lowest {at(smooth.fit.argmin())}, and highest {at(smooth.fit.argmax())}.",
        f"Each point of it rests on the rows within {words.bandwidth(smooth)} of it "
        "(the bandwidth), the nearer ones counting more.",
    ]
    beyond = f"What happens beyond the range of {smooth.x_name} in these rows."
    sections = [
        Section("The evidence", figures=figures(smooth, "smooth")),
        Section("The bandwidth", figures=figures(smooth, "bandwidths", "search")),
        Section(LIMITS, points=[beyond, _NOT_CAUSAL]),
    ]
    facts = {
        "Points": f"{len(smooth.y):,}",
        "Bandwidth": words.bandwidth(smooth),
        "Degrees of freedom": number(smooth.freedom),
        "Band": smooth.band if smooth.has_band else "none",
    }
    headline = f"How {smooth.y_name} changes with {smooth.x_name}"
    return Page("Smooth", "Local regression", headline, answer, sections, facts, smooth.notes)


@page_of.register
def _surface(surface: Surface) -> Page:
    names = [column.x_name for column in surface.columns]
    grid = Grid(["column", "bandwidth"], [[c.x_name, words.bandwidth(c)] for c in surface.columns])
    about = "Each prediction rests on the rows within these distances, the nearer counting more."
    sections = [
        Section("The evidence", figures=figures(surface, "residuals")),
        Section("The bandwidths", [about], figures=figures(surface, "search")[:4], grid=grid),
        Section(LIMITS, points=[_NOT_CAUSAL, _NOT_TESTED]),
    ]
    facts = {"Rows": f"{surface.rows:,}", "Degrees of freedom": number(surface.freedom)}
    headline = f"How {surface.target} changes with {listed(names)}"
    return Page("Fit", "Local regression", headline, [], sections, facts)
