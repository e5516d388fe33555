"""A command that is ended, or cannot print, leaves nothing behind and shows no traceback."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and /dev/full")

WRITING = """
import sys, time
from pathlib import Path
from biasvar.cli import main
from biasvar.tables.write import atomic

def command(prog_name):
    with atomic(Path(sys.argv[1])) as scratch:
        scratch.write_text("half")
        print("writing", flush=True)
        time.sleep(60)

main.build_app = lambda: command
main.main()
"""
WORKING = """
import os, time
from biasvar.study.resampling.workers import Workers

def work(seconds):
    if seconds:
        os.write(1, b"%d\\n" % os.getpid())
        time.sleep(seconds)

Workers(2, False).map(work, [0, 0, 60, 60], "")
"""


def test_sigterm_removes_the_scratch_file(tmp_path):
    command = [sys.executable, "-c", WRITING, tmp_path / "out.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.terminate()
    assert process.returncode == 143
    assert not list(tmp_path.iterdir())


def is_running(pid):
    try:
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


def test_workers_end_with_a_program_that_handles_no_signal():
    with subprocess.Popen([sys.executable, "-c", WORKING], stdout=subprocess.PIPE) as process:
        workers = [int(process.stdout.readline()) for _ in range(2)]
        process.terminate()
    deadline = time.monotonic() + 20
    while (left := list(filter(is_running, workers))) and time.monotonic() < deadline:
        time.sleep(0.1)
    for pid in left:
        os.kill(pid, signal.SIGKILL)
    assert not left


def test_a_full_stdout_is_one_message():
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "biasvar", "--version"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    message = "Error: Cannot write the output: No space left on device.\n"
    assert (done.returncode, done.stderr) == (2, message)


@pytest.mark.parametrize(("truth", "most"), [("x", 10_000_000), ("x0 + x19", 5_000_000)])
def test_too_large_an_n_is_told_its_limit(run, truth, most):
    result = run("simulate", "--truth", truth, "--noise-sd", 1, "--n", most + 1)
    assert result.exit_code == 2
    assert f"Lower --n to {most:,} or less" in result.stderr
