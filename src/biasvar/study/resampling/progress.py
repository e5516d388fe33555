"""A progress bar on stderr that appears only once work turns out to be long."""

import sys
import time
from typing import Self

from rich.console import Console
from rich.progress import Progress

_PATIENCE_SECONDS = 1.0


class ProgressBar:
    """`wanted` is True for always, False for never, and None for long work that someone watches."""

    def __init__(self, label: str, total: int, wanted: bool | None) -> None:
        console = Console(stderr=True)
        watched = console.is_jupyter or (sys.stderr is not None and sys.stderr.isatty())
        self._enabled = watched if wanted is None else wanted
        self._due = time.monotonic() + (0 if wanted else _PATIENCE_SECONDS)
        self._bar = Progress(
            console=console, transient=not wanted, redirect_stdout=False, redirect_stderr=False
        )
        self._task = self._bar.add_task(label, total=total)

    def advance(self, steps: int) -> None:
        self._bar.advance(self._task, steps)
        if self._enabled and time.monotonic() >= self._due:
            self._bar.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar.live.is_started:
            self._bar.stop()
