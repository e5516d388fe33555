"""A page as one HTML file that needs nothing else, or as a fragment for a notebook."""

import os
import platform
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2

from biasvar.errors import InputError
from biasvar.frames.names import printable
from biasvar.present import formats
from biasvar.present.figures import canvas
from biasvar.present.figures.plot import WIDTH
from biasvar.present.fits import presentable
from biasvar.present.pages import images, models, studies  # noqa: F401 (they register the pages)
from biasvar.present.pages.page import Page, Section, page_of
from biasvar.study.decompose.analysis import model_name
from biasvar.tables.write import atomic

_PHONE_WIDTH = 4.0  # inches
_MOST_ROWS = 200  # of a table or a list
_LONGEST_TEXT = 2000
_LONGEST_CELL = 150
_LIBRARIES = ("biasvar", "numpy", "scipy", "scikit-learn")


def report(
    result: Any,
    path: str | os.PathLike[str],
    *,
    notes: Sequence[str] = (),
    facts: Mapping[str, str] | None = None,
) -> Path:
    """Write a study's result or a fitted model as one offline HTML file, and return its path.

    Args:
        notes: Sentences on how the data was prepared, to be listed in the report.
        facts: More of what reproduces the result, by name, such as {"Data": "sales.csv"}.
    """
    if not isinstance(path, str | os.PathLike) or not Path(path).name or Path(path).is_dir():
        raise InputError(f'path must name a file, such as "report.html", not {path!r}.')
    page = page_of(presentable(result))
    versions = [f"{name} {version(name)}" for name in _LIBRARIES]
    versions.append(f"Python {platform.python_version()}")
    model = {"Model": model_name(result)} if hasattr(result, "get_params") else {}
    page = replace(
        page,
        sections=[*page.sections, Section("About the data", points=notes)],
        facts={**(facts or {}), **page.facts, **model, "Versions": ", ".join(versions)},
    )
    text = _render(page, whole=True)
    with atomic(Path(path)) as scratch:
        scratch.write_bytes(text.encode())
    return Path(path)


def to_html(result: Any) -> str:
    """Return the answer, the main figure and the caveats as HTML, for a notebook or a web page."""
    page = page_of(presentable(result))
    first, *rest = filter(None, page.sections)
    kept = [replace(first, title="", paragraphs=(), figures=first.figures[:1])]
    kept += [replace(section, figures=()) for section in rest if section.essential]
    return _render(replace(page, sections=kept), whole=False)


def _render(page: Page, whole: bool) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        text=lambda text: formats.shortened(str(text), _LONGEST_TEXT),
        cell=lambda text: formats.shortened(text, _LONGEST_CELL),
        printable=printable,
        number=formats.number,
        percent=formats.percent,
        span=formats.span,
        wide=lambda view: images.data_address(view, WIDTH),
        narrow=lambda view: images.data_address(view, _PHONE_WIDTH),
    )
    template = environment.get_template("report.html")
    return template.render(page=page, whole=whole, colours=canvas.COLOURS, most=_MOST_ROWS)
