"""What holds for every command: a quick start, safe outputs, plain messages."""

import io
import os
import subprocess
import sys
from pathlib import Path

import pytest

from biasvar import InputError
from biasvar.cli.main import build_app
from biasvar.cli.shared.console import allow_narrow_encodings, say
from biasvar.cli.shared.options import Reading
from biasvar.cli.shared.paths import check_paths

COMMANDS = [command.name for command in build_app().registered_commands]


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "biasvar", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "polars", "sklearn", "matplotlib", "numba"}
    assert all(name in done.stdout for name in COMMANDS)


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_examples(run, name):
    assert f"  biasvar {name} " in run(name, "--help").stdout.partition("Examples:")[2]


def test_misspelt_commands_and_options(run):
    assert "'diagnose'" in run("diagnos").stderr
    assert "--target" in run("diagnose", "a.csv", "--targt", "y").stderr


def test_ctrl_c_is_quiet(run, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Reading, "open", interrupt)
    result = run("diagnose", "a.csv", "--target", "y")
    assert (result.exit_code, result.stdout, result.stderr) == (130, "", "Interrupted.\n")


def test_messages_show_markup_and_control_codes_as_text(capsys):
    say("[bold]$a$ \x1b]0;title\x07", "Note")
    assert capsys.readouterr().err == "Note: [bold]$a$ \\x1b]0;title\\x07\n"


def test_signs_survive_an_ascii_terminal(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), "ascii"))
    allow_narrow_encodings()
    print("2× é: −1%", end="", flush=True)
    assert written.getvalue() == b"2x ?: -1%"


def test_an_output_never_replaces_an_input(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (data := tmp_path / "data.csv").touch()
    Path("soft.csv").symlink_to(data)
    os.link(data, "hard.csv")
    for name in ["data.csv", "soft.csv", "hard.csv", f"../{tmp_path.name}/data.csv"]:
        with pytest.raises(InputError, match="is an input"):
            check_paths({"file": Path("other.csv"), "predict": data, "out": Path(name)})
    with pytest.raises(InputError, match="also the file of --plot"):
        check_paths({"out": Path("new"), "plot": tmp_path / "new"})
    with pytest.raises(InputError, match="folder is missing"):
        check_paths({"report": Path("absent/report.html")})
    with pytest.raises(InputError, match="not a file"):
        check_paths({"out": tmp_path})
    check_paths({"file": data, "out": Path("new.csv")})
