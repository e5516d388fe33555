"""Cached machine code must not outlive any source that went into it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import biasvar

KERNEL = """
from biasvar.numerics.runtime.compiled import kernel
from biasvar.numerics.local.constant import FACTOR

@kernel
def scaled(x):
    return FACTOR * x
"""
CALL = (
    "from biasvar.numerics.probe import scaled as f; print(f(1), sum(f.stats.cache_hits.values()))"
)


def python(code, **variables):
    command = [sys.executable, "-B", "-c", code]
    return subprocess.check_output(command, env=os.environ | variables, text=True).split()


def test_a_change_in_another_file_recompiles_a_kernel(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(Path(biasvar.__file__).parent, tmp_path / "biasvar", ignore=ignore)
    (package / "numerics/probe.py").write_text(KERNEL)
    results = []
    for factor in (2, 2, 3):
        (package / "numerics/local/constant.py").write_text(f"FACTOR = {factor}")
        results.append(python(CALL, PYTHONPATH=str(tmp_path)))
    assert results == [["2", "0"], ["2", "1"], ["3", "0"]]  # the value, and loads from the cache


def test_kernels_are_plain_functions_where_compiling_is_turned_off():
    code = "from biasvar.numerics.runtime.compiled import kernel; print(kernel(lambda: 2)())"
    assert python(code, NUMBA_DISABLE_JIT="1") == ["2"]
