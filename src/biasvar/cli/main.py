"""Find the commands, run one, and turn bad input into one message and exit status 2.

To add a command, add a module `cli/NAME.py` that defines a function `NAME`; `diagnose.py` is the
example. Code that is not a command goes in `cli/shared/`.

- Every command module is imported for `--help`, so at its top it imports only typer and
  `shared/options.py`. The library is imported inside the function.
- The function's docstring is its help, and ends in examples.
- A parameter whose type is a dataclass of `shared/options.py` stands for that group of options.
- It returns its result and its notes on the data, and only that result reaches stdout.
- Paths called `out`, `plot` or `report` are outputs and all other paths are inputs. Outputs are
  checked before the command runs, so that none can replace an input.
"""

import atexit
import dataclasses
import gc
import inspect
import pkgutil
import signal
import sys
import warnings
from collections.abc import Callable
from contextlib import nullcontext
from importlib import import_module
from typing import Annotated, Any

import typer

from biasvar import cli
from biasvar.cli.shared import console, options
from biasvar.cli.shared.cluster import on_cluster
from biasvar.cli.shared.paths import check_paths
from biasvar.errors import InputError

BAD_INPUT = 2
INTERRUPTED = 130
TERMINATED = 143


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"biasvar {version('biasvar')}")
        raise typer.Exit


def _about(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Why is a model's error what it is, and what would lower it?

    \b
    Examples:
      biasvar diagnose houses.csv --target price
      biasvar diagnose houses.xlsx --target price --model forest --json
      biasvar diagnose --help
    """


def _as_command(function: Callable[..., options.Answer]) -> Callable[..., None]:
    """Spread each group of options into the signature, and gather it again for the call."""
    own = inspect.signature(function).parameters
    groups: dict[str, Any] = {
        name: p.annotation for name, p in own.items() if dataclasses.is_dataclass(p.annotation)
    }
    groups["printing"] = options.Printing
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}

    def command(**values: Any) -> None:
        try:
            check_paths(values)
            cluster = nullcontext() if (at := values.get("scheduler")) is None else on_cluster(at)
            for name, group in groups.items():
                values[name] = group(**{member: values.pop(member) for member in members[name]})
            printing = values.pop("printing")
            with cluster, warnings.catch_warnings():
                warnings.showwarning = lambda message, *_: console.say(str(message), "Warning")
                with console.stdout_to_stderr():
                    result, notes = function(**values)
                printing.emit(result, notes)
        except InputError as error:
            console.say(str(error), "Error")
            raise typer.Exit(BAD_INPUT) from None
        except MemoryError:
            console.say("There is not enough memory. Use fewer rows or columns.", "Error")
            raise typer.Exit(BAD_INPUT) from None
        except KeyboardInterrupt:
            console.say("Interrupted.")
            raise typer.Exit(INTERRUPTED) from None

    listed = sorted([*own, "printing"], key=lambda name: name == "reading")  # the least used, last
    spread = [p for name in listed for p in (members.get(name) or {name: own[name]}).values()]
    signature = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in spread])
    command.__signature__ = signature  # type: ignore[attr-defined]
    command.__annotations__ = {p.name: p.annotation for p in spread}
    command.__doc__ = function.__doc__
    return command


def build_app() -> typer.Typer:
    # Plain help starts in half the time of rich's, and never reads a user's text as markup.
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_about)
    for module in pkgutil.iter_modules(cli.__path__):
        if not module.ispkg and module.name != "main":
            function = getattr(import_module(f"{cli.__name__}.{module.name}"), module.name)
            app.command(module.name)(_as_command(function))
    return app


def _terminate(*_: object) -> None:
    """Unwind, which stops the workers and removes scratch files. A second signal does not wait."""
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    sys.exit(TERMINATED)


def main() -> None:
    # Imports make a million objects that all stay. Searching them for garbage, as they load and
    # again at exit, is a quarter of a short command's time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    console.allow_narrow_encodings()
    signal.signal(signal.SIGTERM, _terminate)
    with console.checked_stdout(BAD_INPUT):
        build_app()(prog_name="biasvar")
