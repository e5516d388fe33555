import pytest
from typer.testing import CliRunner

from biasvar.cli.main import build_app


@pytest.fixture
def run():
    """Run a command in this process. The result has `exit_code`, `stdout` and `stderr`."""

    def run_command(*arguments, stdin=None):
        words = [str(argument) for argument in arguments]
        return CliRunner().invoke(build_app(), words, input=stdin, catch_exceptions=False)

    return run_command
