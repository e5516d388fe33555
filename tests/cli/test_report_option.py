"""`--report` on every command."""

import json

import numpy as np
import polars as pl
import pytest


@pytest.fixture(autouse=True)
def in_a_folder_with_a_table(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 4, 80)
    y = [None, *(x + rng.normal(size=80))[1:-1], 40.0]
    pl.DataFrame({"x": x, "price": y}).write_csv(tmp_path / "t.csv")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("diagnose t.csv --target price --noise 1 --remedy-seconds 0", "Dropped 1 row"),
        ("compare t.csv --target price --noise 1 --sweep degree=1,2", "lowest at degree"),
        ("simulate --truth x --noise-sd 1 --rounds 20", "Training sets"),
        ("smooth t.csv --x x --y price --bandwidth 1", "How price changes with x"),
        ("fit t.csv --target price --cov HC3", '<th scope="row">81</th>'),  # the outlier's line
        ("fit t.csv --target price --model tree --predict t.csv --out o.csv", "no coefficients"),
    ],
)
def test_each_command_writes_one(run, tmp_path, command, said):
    result = run(*command.split(), "--json", "--report", "r.html")
    assert json.loads(result.stdout).get("remedies", []) == []
    assert said in (tmp_path / "r.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("path", "message"),
    [("t.csv", "is an input"), ("none/r.html", "folder is missing"), ("r.pdf", "in .html")],
)
def test_a_bad_path_is_refused_before_the_file_is_read(run, tmp_path, path, message):
    before = (tmp_path / "t.csv").read_bytes()
    result = run("diagnose", "t.csv", "--target", "no such column", "--report", path)
    assert result.exit_code == 2
    assert message in result.stderr
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [before]
