"""The exceptions that biasvar raises on purpose, and help in wording them."""

from collections.abc import Iterable
from difflib import get_close_matches

_MOST_LISTED = 20


class InputError(ValueError):
    """The data, a model or an option cannot be used. The message names the cause and a remedy."""


class AmbiguousCell(Exception):
    """A cell has two readings, and nothing in the file chooses between them."""

    def __init__(self, cell: str, advice: str) -> None:
        self.cell, self.advice = cell, advice


def unknown_name(kind: str, name: str, known: Iterable[str]) -> InputError:
    """Build the error for a misspelt name, with the nearest known one or else the choices."""
    choices = list(known)
    by_folded = {choice.casefold(): choice for choice in choices}
    if close := get_close_matches(name.casefold(), by_folded, n=1):
        hint = f'Did you mean "{by_folded[close[0]]}"?'
    else:
        more = ", ..." if len(choices) > _MOST_LISTED else "."
        hint = f"Choose from: {', '.join(choices[:_MOST_LISTED])}{more}"
    return InputError(f'There is no {kind} "{name}". {hint}')
