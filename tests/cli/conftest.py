import numpy as np
import polars as pl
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


@pytest.fixture(scope="session")
def parabola():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 4, 200).round(4)
    return pl.DataFrame({"x": x, "y": (0.5 * x**2 - x + 0.2 * rng.normal(size=200)).round(4)})
