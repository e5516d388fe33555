"""`biasvar compare`, and the options that it shares."""

import json

import numpy as np
import polars as pl
import pytest

import biasvar as bv
from biasvar.cli.shared.contest import parse_sweep


@pytest.fixture
def compare(run, parabola, tmp_path):
    parabola.write_csv(path := tmp_path / "table.csv")
    return lambda *options: run("compare", path, "--target", "y", "--noise", 0.04, *options)


def test_models_give_the_librarys_numbers(compare, parabola):
    found = json.loads(compare("--model", "linear", "--model", "poly", "--json").stdout)
    models = {"linear": bv.LeastSquares(), "poly": bv.LeastSquares(bv.Polynomial(2))}
    assert found == bv.compare(models, parabola[["x"]], parabola["y"], noise=0.04).to_dict()
    assert found["best"] == "poly"


def test_a_sweep_finds_the_true_degree_through_a_missing_cell(compare, parabola, tmp_path):
    other = pl.Series("z", [None, *np.arange(199.0) % 2])
    parabola.with_columns(other).write_csv(tmp_path / "table.csv")
    found = json.loads(compare("--sweep", "degree=1..3", "--json").stdout)
    assert (found["values"], found["simplest"]) == ([1, 2, 3], 2)


@pytest.mark.parametrize(
    ("typed", "values"),
    [
        ("a=1..3", [1, 2, 3]),
        ("a = 3 .. 1", [1, 2, 3]),
        ("a=0.01..100:5", [0.01, 0.1, 1.0, 10.0, 100.0]),
        ("a=1..4:6", [1, 2, 3, 4]),
        ("a=2, none,2", [2, None]),
        ("a=(5,),(5,5)", [(5,), (5, 5)]),
    ],
)
def test_sweeps(typed, values):
    assert parse_sweep(typed) == ("a", values)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--model linear --model linear", "two or more different"),
        ("--model poly --model tree --sweep degree=1..3", "varies one model"),
        ("--model poly --sweep degre=1..3", 'Did you mean "degree"'),
        ("--sweep degree", "several values"),
        ("--model ridge --sweep alpha=0.1..10", "alpha=0.01..100:9"),
        ("--model ridge --sweep alpha=0..10:5", "several values"),
        ("--sweep degree=1..99999999999999999999999", "over 200 values"),
        ("--model poly --sweep degree=a,b", "degree"),
    ],
)
def test_slips(compare, options, message):
    result = compare(*options.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
