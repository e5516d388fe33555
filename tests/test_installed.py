"""A copy of the package, in processes of its own, with and without a place for compiled code."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import biasvar as bv

FIT_EVERY_MODEL = """
import numpy as np
from numba.core import event

with event.install_recorder("numba:compile") as compiles:
    import biasvar as bv

    rng = np.random.default_rng(0)
    X = rng.uniform(size=(60, 2))
    y = X[:, 0] + rng.normal(size=60)
    for model in bv.LeastSquares(bv.Polynomial(3)), bv.Ridge(), bv.Lasso():
        model.fit(X, y).predict(X)
    for model in bv.Logistic(), bv.Logistic(0.5, penalty="l1"), bv.LinearSVM():
        model.fit(X, y > 0.5).predict(X)
    for model in bv.LocalRegression(), bv.LocalRegression(span=0.5):
        for columns in X, X[:, :1]:
            model.fit(columns, y).predict_interval(columns)
    bv.noise_floor(X, y)
print(bv.__file__, *{happened.data["dispatcher"].__name__ for _, happened in compiles.buffer})
"""


def install(folder, *left_out):
    ignore = shutil.ignore_patterns(*left_out)
    return shutil.copytree(Path(bv.__file__).parent, folder / "biasvar", ignore=ignore)


def python(package, home, *arguments):
    """Run with the copy first on the path, and with no cache folder named but `home`."""
    named = ("NUMBA_CACHE", "XDG_", "MPLCONFIGDIR", "PYTHONPYCACHEPREFIX")
    env = {name: value for name, value in os.environ.items() if not name.startswith(named)}
    env |= {"PYTHONPATH": str(package.parent), "HOME": str(home)}
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_later_process_compiles_nothing(tmp_path):
    package = install(tmp_path)  # with what other tests compiled, to spare the first process
    python(package, tmp_path, "-c", FIT_EVERY_MODEL)
    assert python(package, tmp_path, "-c", FIT_EVERY_MODEL).strip() == str(package / "__init__.py")


def test_a_read_only_install_with_no_home_diagnoses_and_reports(tmp_path, demo_data):
    package = install(tmp_path / "site", "__pycache__")
    # Root ignores permissions, but nobody can make a folder where a file stands.
    home = tmp_path / "home"
    for blocked in home, *(init.parent / "__pycache__" for init in package.rglob("__init__.py")):
        blocked.touch()
    before = set(package.rglob("*"))
    code = (
        "from biasvar.cli.main import main\n"
        "from biasvar.numerics.runtime.compiled import kernel\n"
        "assert kernel(main).stats.cache_path is None\n"
        "main()"
    )
    command = ["diagnose", demo_data / "concrete.csv", "--target", "compressive_strength"]
    command += ["--features", "age,cement", "--remedy-seconds", 0, "--jobs", 1]
    printed = python(package, home, "-c", code, *command, "--json", "--report", tmp_path / "r.html")
    assert json.loads(printed)["rows"] == 1030
    assert "</html>" in (tmp_path / "r.html").read_text(encoding="utf-8")
    assert set(package.rglob("*")) == before
