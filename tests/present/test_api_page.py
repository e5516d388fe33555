"""docs/api.md keeps up with the public names, and its links lead somewhere."""

import dataclasses
import inspect
import re
import typing
from pathlib import Path

import pytest

import biasvar as bv

DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "api.md").read_text(encoding="utf-8")
CALLABLES = [name for name in bv.__all__ if name != "InputError"]
INTERNAL = ("floor", "origin")  # what lets a study reuse a noise floor
RESULTS = {
    result.__name__: result
    for name in CALLABLES
    if dataclasses.is_dataclass(result := inspect.signature(getattr(bv, name)).return_annotation)
}


def bare_signature(function):
    parameters = inspect.signature(function).parameters.values()
    bare = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
    return str(bare).replace("'", '"')


def test_the_page_names_what_is_public_and_nothing_else():
    assert {*re.findall(r"^\| `(\w+)\(", PAGE, re.MULTILINE), "InputError"} == set(bv.__all__)
    assert "`InputError`" in PAGE


@pytest.mark.parametrize("name", CALLABLES)
def test_signatures_and_options(name):
    function = getattr(bv, name)
    assert f"`{name}{bare_signature(function)}`" in PAGE
    if options := inspect.signature(function).parameters.get("options"):
        for typed in typing.get_args(options.annotation):
            assert [key for key in typed.__annotations__ if f"`{key}`" not in PAGE] == []


@pytest.mark.parametrize("name", RESULTS)
def test_every_field_of_a_result(name):
    (row,) = re.findall(rf"^\| {name} \|.*", PAGE, re.MULTILINE)
    if "| A Decomposition" in row:
        row += re.search(r"^\| Decomposition \|.*", PAGE, re.MULTILINE)[0]
    listed = (f.name for f in dataclasses.fields(RESULTS[name]) if f.metadata.get("listed", True))
    fields = [field for field in listed if field not in INTERNAL]
    assert [field for field in fields if f"`{field}`" not in row] == []


def test_links_in_the_manual_lead_to_a_heading():
    for page in DOCS.glob("*.md"):
        text = page.read_text(encoding="utf-8")
        for file, anchor in re.findall(r"\]\(([\w-]+\.md)?(?:#([^)]+))?\)", text):
            target = (DOCS / (file or page.name)).read_text(encoding="utf-8").lower()
            headings = re.findall(r"^#+ (.*)", target, re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
            assert anchor in ["", *anchors], f"{page.name} links to {file}#{anchor}"
