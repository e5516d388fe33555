"""A progress bar on stderr that appears only once work turns out to be long."""

import sys
import time
from dataclasses import dataclass
from typing import Self

from rich.console import Console
from rich.progress import Progress

_PATIENCE_SECONDS = 1.0


@dataclass
class Pace:
    """The rows that a study expects to fit the user's model to, has fitted, and the time taken."""

    expected: float = 0.0
    fitted: float = 0.0
    seconds: float = 0.0

    def outlook(self) -> str:
        left = self.seconds * (self.expected / self.fitted - 1) if self.fitted else 0
        for unit, seconds in (("h", 3600), ("min", 60), ("s", 1)):
            if left >= 2 * seconds:
                return f" (the study needs about {left / seconds:.0f} {unit} more)"
        return ""


class ProgressBar:
    """`wanted` is True for always, False for never, and None for long work that someone watches."""

    def __init__(self, label: str, total: int, wanted: bool | None) -> None:
        console = Console(stderr=True)
        watched = console.is_jupyter or (sys.stderr is not None and sys.stderr.isatty())
        self._enabled, self._label = watched if wanted is None else wanted, label
        self._due = time.monotonic() + (0 if wanted else _PATIENCE_SECONDS)
        self._bar = Progress(
            console=console, transient=not wanted, redirect_stdout=False, redirect_stderr=False
        )
        self._task = self._bar.add_task(label, total=total)

    def advance(self, steps: int, outlook: str) -> None:
        self._bar.update(self._task, advance=steps, description=self._label + outlook)
        if self._enabled and time.monotonic() >= self._due:
            self._bar.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar.live.is_started:
            self._bar.stop()
