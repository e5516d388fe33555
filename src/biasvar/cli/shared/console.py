"""Messages on stderr. Whatever a file put in them is shown, never obeyed."""

import codecs
import errno
import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

import typer

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_IN_ASCII = dict(zip("−×²±█", ["-", "x", "2", "+-", "#"], strict=True))
_UNWRITABLE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EPIPE)
_COLOURS = {"Error": "red", "Warning": "yellow", "Note": "cyan"}


def say(message: str, label: str | None = None) -> None:
    """Print a line, after "Error", "Warning" or "Note" (in colour only on a terminal)."""
    text = _CONTROL.sub(lambda found: ascii(found[0])[1:-1], message)
    prefix = typer.style(f"{label}: ", fg=_COLOURS[label], bold=True) if label else ""
    typer.echo(prefix + text, err=True, color=False if os.environ.get("NO_COLOR") else None)


@contextmanager
def stdout_to_stderr() -> Iterator[None]:
    """Divert what a model prints, whether from Python, from C or from a worker process."""
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(kept, 1)
        os.close(kept)


@contextmanager
def checked_stdout(status: int) -> Iterator[None]:
    """Exit with one message and `status` if the output does not fit where it goes."""
    try:
        try:
            yield
        finally:
            print(end="", flush=True)
    except OSError as error:
        if error.errno not in _UNWRITABLE:
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python would try again as it exits
        if error.errno != errno.EPIPE:  # a reader such as `head` has all that it wants
            say(f"Cannot write the output: {error.strerror}.", "Error")
        sys.exit(status)


def allow_narrow_encodings() -> None:
    """Where stdout is not UTF-8, as in a Windows pipe, print the result and keep its signs."""

    def stand_in(error: UnicodeError) -> tuple[str, int]:
        assert isinstance(error, UnicodeEncodeError)
        return _IN_ASCII.get(error.object[error.start], "?"), error.start + 1

    codecs.register_error("biasvar", stand_in)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="biasvar")
