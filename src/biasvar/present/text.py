"""Results as terminal text. Everything is a `Text`, so that users' words are never markup."""

import io
from collections.abc import Iterable, Iterator
from functools import singledispatch
from typing import Any

from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from biasvar.present import words
from biasvar.study.comparison import Comparison, ComplexityCurve
from biasvar.study.curves import LearningCurve
from biasvar.study.decomposition import Decomposition
from biasvar.study.diagnosis import Diagnosis
from biasvar.study.estimate import Estimate
from biasvar.study.simulation import Simulation

_WIDTH = 100
_BAR_WIDTH = 24
_COLOURS = {"noise": "bright_black", "bias2": "blue", "variance": "yellow", "shift": "magenta"}

Parts = Iterator[RenderableType]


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
        console.print(part)


def line(text: str, style: str = "") -> Text:
    """Control characters in a user's text are shown, not obeyed."""
    return Text("".join(c if c.isprintable() else repr(c)[1:-1] for c in text), style)


def section(sentences: Iterable[str], style: str = "") -> Parts:
    for number, sentence in enumerate(sentences):
        if number == 0:
            yield ""
        yield line(sentence, style)


def table(header: list[str], rows: Iterable[list[str | Text]], left: int = 1) -> Table:
    grid = Table(box=None, pad_edge=False, header_style="dim")
    for number, title in enumerate(header):
        grid.add_column(line(title), justify="left" if number < left else "right", overflow="fold")
    for row in rows:
        grid.add_row(*(line(cell) if isinstance(cell, str) else cell for cell in row))
    return grid


@singledispatch
def parts(result: Any) -> Parts:
    raise TypeError(f"A {type(result).__name__} is not a biasvar result.")


@parts.register
def _decomposition(result: Decomposition) -> Parts:
    yield from _terms(result)
    yield from section(words.caveats(result), "dim")


@parts.register
def _diagnosis(dx: Diagnosis) -> Parts:
    yield line(words.headline(dx), "bold")
    yield from map(line, words.advice(dx))
    yield from section((finding.text for finding in dx.findings), "yellow")
    yield ""
    yield from _terms(dx)
    yield from section([*words.shift_story(dx), *words.hotspots(dx)])
    if dx.remedies:
        yield ""
        rows: list[list[str | Text]] = [
            [r.description, words.remedy_change(r)] for r in dx.remedies
        ]
        yield table(["Changes tried", "error (95% interval)"], rows)
        if dx.remedies[0].gain.value > 0:
            yield line(f"The first, in code: {dx.remedies[0].code}", "dim")
    yield from section(words.caveats(dx), "dim")


@parts.register
def _simulation(result: Simulation) -> Parts:
    if result.heavy_tailed:
        yield line(words.subject(result), "dim")
        yield line(words.NO_STABLE_MEAN, "bold")
    else:
        yield from _terms(result)
    yield from section([words.risk_quantiles(result)])
    if (coef := result.coefficients) and not result.heavy_tailed:
        columns = zip(coef.terms, coef.truth, coef.bias, coef.variance, coef.mse, strict=True)
        yield ""
        yield table(
            ["coefficient", "truth", "bias", "variance", "mean squared error"],
            ([term, *map(words.number, numbers)] for term, *numbers in columns),
        )
    yield from section(result.notes, "dim")


def _terms(result: Decomposition) -> Parts:
    def row(name: str, term: Estimate, colour: str = "") -> list[str | Text]:
        share = term.value / words.whole_error(result)
        bar = Text("█" * round(_BAR_WIDTH * min(max(share, 0), 1)) if colour else "", colour)
        shown = words.percent(share) if colour else ""
        return [name, bar, shown, words.number(term.value), words.span(term)]

    names = words.term_names(result)
    rows = [row(name, getattr(result, term), _COLOURS[term]) for term, name in names.items()]
    rows.append(row("risk", result.risk))
    if isinstance(result, Diagnosis) and result.shift and result.deployed_error:
        rows += [
            row("shift", result.shift, _COLOURS["shift"]),
            row("in use", result.deployed_error),
        ]
    rows.append(row("training error", result.train_error))
    yield line(words.subject(result), "dim")
    yield table(["", "", "share", "value", "95% interval"], rows, left=2)


def _contest(title: str, entries: Iterable[tuple[Any, Decomposition, Estimate]]) -> Table:
    def row(name: Any, result: Decomposition, gap: Estimate) -> list[str | Text]:
        terms = result.train_error, result.noise, result.bias2, result.variance, result.risk
        if isinstance(result, Simulation) and result.heavy_tailed:
            median = f"no stable mean; median {words.number(result.risk_quantiles[0.5])}"
            return [str(name), *(words.number(term.value) for term in terms[:2]), *"???", median]
        excess = f"{words.number(gap.value)} ({words.span(gap)})" if gap.high else ""
        return [str(name), *(words.number(term.value) for term in terms), excess]

    header = [title, "training", "noise", "bias²", "variance", "risk", "above the best (95%)"]
    return table(header, (row(*entry) for entry in entries))


@parts.register
def _comparison(result: Comparison) -> Parts:
    yield line(words.comparison_headline(result), "bold")
    yield ""
    yield _contest("model", ((n, r, result.differences[n]) for n, r in result.results.items()))
    yield from section(words.shared_caveats(result.results.values(), result.notes), "dim")


@parts.register
def _complexity(curve: ComplexityCurve) -> Parts:
    yield line(words.complexity_headline(curve), "bold")
    yield ""
    entries = zip(curve.values, curve.results, curve.differences, strict=True)
    yield _contest(curve.parameter.rpartition("__")[2], entries)
    yield from section(words.shared_caveats(curve.results, curve.notes), "dim")


@parts.register
def _learning(curve: LearningCurve) -> Parts:
    points = [(f"{size:,}", risk) for size, risk in zip(curve.sizes, curve.risks, strict=True)]
    points += [(f"{ahead.rows:,} (forecast)", ahead.risk) for ahead in curve.outlook]
    points.append(("noise floor", curve.noise))
    yield line(words.outlook(curve), "bold")
    yield ""
    yield table(
        ["rows", words.LOSS_NAMES[curve.loss], "95% interval"],
        ([name, words.number(risk.value), words.span(risk)] for name, risk in points),
    )
    yield from section(curve.notes, "dim")
