"""Names for columns that biasvar adds to a user's."""

from collections.abc import Container


def unused(name: str, taken: Container[str]) -> str:
    """Add underscores to a name until it is free."""
    while name in taken:
        name += "_"
    return name
