"""Results as terminal text. Everything is a `Text`, so that users' words are never markup."""

import io
from collections.abc import Iterable, Iterator, Sequence
from functools import singledispatch
from typing import Any

from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from biasvar.errors import InputError
from biasvar.frames.names import printable
from biasvar.models.local.smooth import Smooth
from biasvar.present import diagnosis_words, grids, words
from biasvar.present.fit_table import FitTable
from biasvar.present.formats import number, percent, span
from biasvar.study.comparison import Comparison, ComplexityCurve
from biasvar.study.decompose.analysis import Decomposition
from biasvar.study.decompose.learning_curve import LearningCurve
from biasvar.study.diagnosis import Diagnosis
from biasvar.study.inference.estimate import Estimate
from biasvar.study.simulation.simulate import Simulation

_WIDTH = 100
_BAR_WIDTH = 24
_COLOURS = {"noise": "bright_black", "bias2": "blue", "variance": "yellow", "shift": "magenta"}

Parts = Iterator[RenderableType]


class _Code(Text):
    """A line to be copied, which wrapping would break."""


def describe(result: Any) -> str:
    """Return any result as plain text."""
    text = io.StringIO()
    _print(result, Console(file=text, width=_WIDTH, color_system=None, force_jupyter=False))
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def print_result(result: Any) -> None:
    """Print any result, in colour if on a terminal."""
    console = Console(highlight=False)
    if console.is_terminal:
        console.width = min(console.width, _WIDTH)
        _print(result, console)
    else:
        print(describe(result))


def _print(result: Any, console: Console) -> None:
    for part in parts(result):
        console.print(part, soft_wrap=isinstance(part, _Code))


def line(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def section(sentences: Iterable[str], style: str = "") -> Parts:
    for place, sentence in enumerate(sentences):
        if place == 0:
            yield ""
        yield line(sentence, style)


def table(header: list[str], rows: Iterable[Sequence[str | Text]], left: int = 1) -> Table:
    grid = Table(box=None, pad_edge=False, header_style="dim")
    for place, title in enumerate(header):
        grid.add_column(line(title), justify="left" if place < left else "right", overflow="fold")
    for row in rows:
        grid.add_row(*(line(cell) if isinstance(cell, str) else cell for cell in row))
    return grid


@singledispatch
def parts(result: Any) -> Parts:
    raise InputError(f"A {type(result).__name__} is not the result of a biasvar study.")


@parts.register
def _noise(noise: Estimate) -> Parts:
    yield line(words.noise_headline(noise), "bold")


@parts.register
def _decomposition(result: Decomposition) -> Parts:
    yield line(words.split_headline(result), "bold")
    yield from _terms(result)
    yield from section(words.caveats(result), "dim")


@parts.register
def _diagnosis(dx: Diagnosis) -> Parts:
    yield line(diagnosis_words.headline(dx), "bold")
    yield from map(line, diagnosis_words.advice(dx))
    yield from section((finding.text for finding in dx.findings), "yellow")
    yield from _terms(dx)
    yield from section([*diagnosis_words.shift_story(dx), *diagnosis_words.hotspots(dx)])
    if dx.remedies:
        yield from _grid(grids.remedies(dx))
    if best := diagnosis_words.best_remedy(dx):
        lead, code = diagnosis_words.how_to_run(dx, best)
        yield from section([lead], "dim")
        yield from (_Code(printable(each)) for each in code.splitlines())
    yield from section(words.caveats(dx), "dim")


@parts.register
def _simulation(result: Simulation) -> Parts:
    yield line(words.split_headline(result), "bold")
    if result.heavy_tailed:
        yield from section([words.subject(result)], "dim")
    else:
        yield from _terms(result)
    yield from section(words.risk_quantiles(result))
    if coefficients := grids.simulated_coefficients(result):
        yield from _grid(coefficients)
    yield from section(result.notes, "dim")


@parts.register
def _contest(contest: Comparison | ComplexityCurve) -> Parts:
    yield line(words.contest_headline(contest), "bold")
    if isinstance(contest, ComplexityCurve):
        yield from map(line, words.sweep_advice(contest))
    task = words.task(grids.entries(contest)[0].result)
    yield from _grid(grids.contest(contest), f"Each {task}")
    yield from section(words.shared_caveats(contest), "dim")


@parts.register
def _learning(curve: LearningCurve) -> Parts:
    yield line(words.outlook(curve), "bold")
    yield from _grid(grids.learning(curve), words.subject(curve))
    yield from section(curve.notes, "dim")


@parts.register
def _smooth(smooth: Smooth) -> Parts:
    yield line(f"{smooth.y_name} against {smooth.x_name}: {len(smooth.y):,} rows.", "bold")
    freedom = f"{smooth.freedom:,.1f} degrees of freedom"
    yield line(f"Bandwidth {words.bandwidth(smooth)}, with {freedom}.")
    yield from _grid(grids.along(smooth))
    yield from section(smooth.notes, "dim")


@parts.register
def _fit(fit: FitTable) -> Parts:
    yield from map(line, str(fit).splitlines())


def _grid(grid: grids.Grid, subject: str = "") -> Parts:
    yield from section([subject], "dim") if subject else [""]
    yield table(grid.header, grid.rows)


def _terms(result: Decomposition) -> Parts:
    def row(step: grids.Step) -> list[str | Text]:
        figures = number(step.estimate.value), span(step.estimate)
        if step.share is None:
            return [step.name, "", "", *figures]
        bar = Text("█" * round(_BAR_WIDTH * min(max(step.share, 0), 1)), _COLOURS[step.key])
        return [step.name, bar, percent(step.share), *figures]

    yield from section([words.subject(result)], "dim")
    yield table(["", "", "share", "value", grids.INTERVAL], map(row, grids.steps(result)), left=2)
    yield from section(words.in_plain_units(result))
