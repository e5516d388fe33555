"""Install outside the checkout, from a wheel and from a git URL (the last commit), and run."""

import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def run(*command, cwd):
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def environment(folder, requirement):
    """Make a fresh venv that holds one requirement, and return its folder of programs."""
    run(sys.executable, "-m", "venv", folder, cwd=folder.parent)
    run(folder / "bin" / "python", "-m", "pip", "install", "--quiet", requirement, cwd=folder)
    return folder / "bin"


def build(scratch):
    """Build the sdist, and the wheel from it. Check both against the files that git tracks."""
    run(
        environment(scratch / "builder", "build") / "python",
        "-m",
        "build",
        "-o",
        scratch,
        ROOT,
        cwd=scratch,
    )
    (wheel,), (sdist,) = scratch.glob("*.whl"), scratch.glob("*.tar.gz")
    tracked = set(run("git", "ls-files", cwd=ROOT).splitlines())
    with zipfile.ZipFile(wheel) as archive:
        in_wheel = {f"src/{name}" for name in archive.namelist() if ".dist-info/" not in name}
    with tarfile.open(sdist) as archive:
        in_sdist = {name.partition("/")[2] for name in archive.getnames()} - {"PKG-INFO"}
    if stray := (in_wheel | in_sdist) - tracked:
        sys.exit(f"Packed, but not tracked by git: {sorted(stray)}")
    if missing := {name for name in tracked if name.startswith("src/")} - in_wheel:
        sys.exit(f"Missing from the wheel: {sorted(missing)}")
    print(f"{wheel.name} holds {len(in_wheel)} files, and {sdist.name} {len(in_sdist)}.")
    return wheel


def diagnose(requirement, folder):
    folder.mkdir()
    programs = environment(folder / "venv", requirement)
    (table,) = folder.glob("venv/lib/*/site-packages/biasvar/data/concrete.csv")
    shutil.copy(table, folder)
    options = ["--target", "compressive_strength", "--report", "report.html", "--json"]
    found = json.loads(run(programs / "biasvar", "diagnose", table.name, *options, cwd=folder))
    if found["verdict"] != "bias" or "</html>" not in (folder / "report.html").read_text("utf-8"):
        sys.exit(f"From {requirement}, the verdict or the report is wrong.")
    print(f"From {requirement}, it diagnoses and reports.")


with tempfile.TemporaryDirectory() as name:
    scratch = Path(name)
    diagnose(build(scratch), scratch / "from-wheel")
    diagnose(f"git+{ROOT.as_uri()}", scratch / "from-git")
