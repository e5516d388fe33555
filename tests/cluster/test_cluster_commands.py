import json
import socket
import subprocess
import sys
import time

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from biasvar.cli.main import build_app
from biasvar.study.decompose import drawn


def run(*arguments):
    return CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)


def facts(*arguments):
    result = run(*arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


@pytest.fixture(scope="module")
def files(awkward, tmp_path_factory):
    """The same rows as a folder and as one file."""
    home = tmp_path_factory.mktemp("parquet")
    frame = awkward.drop(columns=["weight", "grade"]).assign(id=awkward.index, same=1)
    frame.loc[[10, 4000], "size"] = np.nan
    frame.to_parquet(home / "all.parquet")
    dd.from_pandas(frame, 4).to_parquet(home / "parts", write_index=False)
    frame[:0].to_parquet(home / "parts" / "part.4.parquet")
    return home / "parts", home / "all.parquet"


@pytest.mark.parametrize(
    "options",
    [
        ["--target", "price", "--cov", "HC3"],
        ["--target", "sold"],
        ["--target", "price", "--model", "ridge", "--formula", "size * town"],
    ],
)
def test_a_folder_is_fitted_as_one_file_is(cluster, files, options):
    ours = facts("fit", files[0], *options, "--scheduler", cluster.scheduler_address)
    theirs = facts("fit", files[1], *options)
    assert ours["rows"] == theirs["rows"] == 5998
    assert ours["coefficients"] == pytest.approx(theirs["coefficients"], rel=1e-9)
    assert 'Dropped the rows with missing cells in "size" (2).' in ours["notes"]


def test_a_folder_needs_no_cluster_to_predict_and_report(files, tmp_path):
    made = []
    for source, more in zip(files, [["--report", tmp_path / "fit.html"], []], strict=True):
        out = tmp_path / f"{source.stem}.csv"
        facts("fit", source, "--target", "price", "--predict", files[1], "--out", out, *more)
        made.append(pd.read_csv(out))
    pd.testing.assert_frame_equal(*made, rtol=1e-9)
    assert "5,998" in (tmp_path / "fit.html").read_text()


def test_a_study_runs_on_the_scheduler(cluster, files):
    command = ["simulate", "--truth", "x", "--range", 0, 1, "--noise-sd", 1, "--n", 20]
    command += ["--model", "tree", "--rounds", 100]
    before = cluster.scheduler.n_tasks
    assert facts(*command, "--scheduler", cluster.scheduler_address) == facts(*command, "--jobs", 1)
    assert cluster.scheduler.n_tasks > before


@pytest.mark.parametrize(
    ("model", "features", "rows"), [("linear", "stamp,town", 6000), ("tree", "size,town", 5200)]
)
def test_a_folder_is_diagnosed(files, monkeypatch, model, features, rows):
    monkeypatch.setattr(drawn, "SAMPLE_ROWS", 5200)
    options = ["--features", features, "--noise", 0.9, "--remedy-seconds", 0, "--jobs", 1]
    found = facts("diagnose", files[0], "--target", "price", "--model", model, *options)
    assert (found["rows"], found["target"]) == (rows, "price")
    assert "sample of 5,200" in found["notes"][0]


def test_folders_that_cannot_be_fitted_are_refused(files, tmp_path):
    def refusal(folder, *options):
        result = run("fit", folder, "--target", "price", *options)
        assert result.exit_code == 2
        return result.stderr

    assert "needs its rows in memory" in refusal(files[0], "--model", "forest")
    assert "Parquet" in refusal(tmp_path)
    pd.DataFrame({"price": [1.0, 2.0], "x": [1.0, 3.0]}).to_parquet(tmp_path / "a.parquet")
    pd.DataFrame({"price": [1.0, 2.0], "x": [2.0, np.inf]}).to_parquet(tmp_path / "b.parquet")
    assert "infinite number in row 4" in refusal(tmp_path)
    pd.DataFrame({"price": [1.0], "other": [1.0]}).to_parquet(tmp_path / "b.parquet")
    assert "same columns" in refusal(tmp_path)
    (tmp_path / "b.parquet").write_text("cut short")
    assert "Cannot read" in refusal(tmp_path)


def test_an_unreachable_scheduler_is_a_clear_error(files):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # ours, and not listening
        address, start = f"tcp://127.0.0.1:{closed.getsockname()[1]}", time.monotonic()
        result = run("diagnose", files[1], "--target", "price", "--scheduler", address)
    assert time.monotonic() - start < 15
    assert result.exit_code == 2
    assert result.stderr.startswith(f"Error: No Dask scheduler answers at {address}.")


def test_a_missing_extra_names_the_install_command(cluster, files, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    for source, more in [(files[0], []), (files[1], ["--scheduler", cluster.scheduler_address])]:
        result = run("diagnose", source, "--target", "price", *more)
        assert result.exit_code == 2
        assert 'pip install ".[dask]"' in result.stderr


def test_nothing_else_imports_dask():
    code = (
        "import sys, biasvar, biasvar.cli.main as m; m.build_app(); biasvar.diagnose\n"
        "assert not {'dask', 'distributed'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
