"""A page is plain data, so that what it says is apart from how it looks."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import singledispatch
from typing import Any

from biasvar.present.figures.canvas import View
from biasvar.present.figures.views import views
from biasvar.present.fits import not_a_result
from biasvar.present.grids import Grid, Step

CHANGED, TO_DO, LIMITS = "What changed in use", "What to do", "What could not be determined"


@dataclass(frozen=True)
class Section:
    """The parts are shown in this order. A section with none is left out."""

    title: str
    paragraphs: Sequence[str] = ()
    code: str = ""
    figures: Sequence[View] = ()
    steps: Sequence[tuple[Step, str]] = ()
    grid: Grid | None = None
    points: Sequence[str] = ()

    @property
    def essential(self) -> bool:
        """Whether even a notebook's short form needs it."""
        return self.title in (CHANGED, TO_DO, LIMITS)

    def __bool__(self) -> bool:
        return any(part for name, part in vars(self).items() if name != "title")


@dataclass(frozen=True)
class Page:
    """`answer` and `warnings` come straight under the headline, and `facts` reproduce the page."""

    kind: str
    subject: str
    headline: str
    answer: Sequence[str]
    sections: Sequence[Section]
    facts: dict[str, str] = field(default_factory=dict)
    warnings: Sequence[str] = ()


@singledispatch
def page_of(result: Any) -> Page:
    raise not_a_result(result)


def figures(result: Any, *kinds: str) -> list[View]:
    """A result's figures of these kinds, or all of them."""
    return [view for view in views(result) if view.kind in kinds or not kinds]
