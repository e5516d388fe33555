"""Names of columns: those that biasvar adds to a table, and a user's in print."""

from collections.abc import Container


def unused(name: str, taken: Container[str]) -> str:
    """Add underscores to a name until it is free."""
    while name in taken:
        name += "_"
    return name


def printable(text: str) -> str:
    """Spell out control characters, so that a user's text cannot steer a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
