"""The manual lists every option, and its commands run."""

import re
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from typer.main import get_command

from biasvar.cli.main import build_app

ROOT = Path(__file__).parents[2]
APP = get_command(build_app())
PAGE = (ROOT / "docs" / "command-line.md").read_text(encoding="utf-8")
EXAMPLE = re.compile(rf"^(?:\$ | +)?biasvar ((?:{'|'.join(APP.commands)}) .*)", re.MULTILINE)
EXAMPLES = {
    example: None
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    for example in EXAMPLE.findall(page.read_text(encoding="utf-8"))
    if "--scheduler" not in example  # tests/cluster starts a scheduler for these
}


def flags_under(heading):
    section = PAGE.partition(f"## {heading}\n")[2].partition("\n## ")[0]
    return set(re.findall(r"`(--[a-z-]+)", section))


@pytest.mark.parametrize("name", APP.commands)
def test_every_option_is_listed_under_its_command(name):
    flags = {flag for each in APP.commands[name].params for flag in each.opts if flag[0] == "-"}
    listed = flags_under(f"`biasvar {name}`")
    assert listed <= flags
    assert flags - listed - flags_under("Shared options") == set()


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Small tables under the names that the examples use."""
    monkeypatch.chdir(tmp_path)
    rng, place = np.random.default_rng(0), np.arange(60)
    x, other = rng.uniform(1, 4, (2, 60))
    y, days = x**2 + rng.normal(size=60), np.datetime64("2024-01-01") + 7 * place
    houses = {"area": x, "age": other, "town": rng.choice(["Goa", "Pune"], 60), "price": y}
    tables = {
        **dict.fromkeys(["houses", "train", "this_year", "new"], houses),
        "sales": {"date": days, "visitors": x, "units": y},
        "crash": {"time": x, "acceleration": y},
        "nifty": {"Date": days, "Close": y},
    }
    for name, columns in tables.items():
        pl.DataFrame(columns).write_csv(f"{name}.csv")
    visits = {"patient": place // 3, "dose": x, "relapse": np.where(y > 6, "yes", "no")}
    pl.DataFrame(visits).write_excel("visits.xlsx")


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize("example", EXAMPLES)
def test_examples_run(run, example):
    words = [ROOT / word if word.startswith("src/") else word for word in shlex.split(example)]
    result = run(*words)
    assert result.exit_code == 0, result.stderr
    assert result.stdout
