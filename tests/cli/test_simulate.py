"""`biasvar simulate`, and the formulas that it reads."""

import json
import pickle

import numpy as np
import pytest

from biasvar.cli.shared.expression import Expression

TEXTBOOK = ["--truth", "0.5*x**2 - x", "--range", 0, 4, "--noise-sd", 0.5, "--n", 20]


@pytest.fixture
def simulate(run):
    return lambda *options: json.loads(run("simulate", "--json", *options).stdout)


@pytest.mark.parametrize(("degree", "bias2", "variance"), [(1, 16 / 45, 0.084), (2, 0, 0.047)])
def test_the_textbook_example(simulate, degree, bias2, variance):
    found = simulate(*TEXTBOOK, "--model", f"poly:degree={degree}")
    terms = [found[term]["value"] for term in ("noise", "bias2", "variance")]
    assert terms == pytest.approx([0.25, bias2, variance], abs=0.004)


def test_heavy_tails_are_told_and_are_valid_json(run, simulate):
    options = [*TEXTBOOK, "--model", "poly:degree=15"]
    assert simulate(*options)["heavy_tailed"]
    assert run("simulate", *options).stdout.startswith("Heavy tails")


def test_sweeps_and_several_models(simulate):
    assert simulate(*TEXTBOOK, "--sweep", "degree=1..3")["best"] == 2
    found = simulate(*TEXTBOOK, "--model", "linear", "--model", "poly", "--rounds", 40)
    assert found["best"] == "poly"


def test_several_inputs_and_uneven_noise(simulate):
    found = simulate("--truth", "x0*x1", "--range", -1, 1, "--noise-sd", "abs(x1)", "--rounds", 40)
    assert found["noise"]["value"] == pytest.approx(1 / 3, abs=0.02)
    assert found["bias2"]["value"] == pytest.approx(1 / 9, abs=0.02)


@pytest.mark.parametrize("model", ["spline", "lasso", "local:bandwidth=1", "tree", "knn:k=3"])
def test_the_short_names_work(simulate, model):
    found = simulate(*TEXTBOOK, "--model", model, "--rounds", 20, "--jobs", 1)
    assert found["risk"]["value"] > found["noise"]["value"] == pytest.approx(0.25)


def test_classes(simulate):
    found = simulate("--truth", "x", "--classes", "--rounds", 20)
    assert (found["loss"], found["noise"]["value"]) == ("brier", pytest.approx(1 / 6, abs=0.002))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" -x**2 / 4 + 2**-1", lambda x: 0.5 - x**2 / 4),
        ("np.sin(pi*x) + max(x0, 0)", lambda x: np.sin(np.pi * x) + np.maximum(x, 0)),
        ("(x > 0) - (0 < x <= 1)", lambda x: 1.0 * (x > 1)),
        ("where(x > 0, sqrt(x), 3)", lambda x: np.where(x > 0, np.abs(x) ** 0.5, 3)),
        ("2", lambda x: 2 + 0 * x),
    ],
)
def test_formulas_mean_what_numpy_does(text, expected):
    x = np.linspace(-2, 2, 17)
    expression = pickle.loads(pickle.dumps(Expression.read(text, "--truth")))
    np.testing.assert_allclose(expression(x[:, None]), expected(x))


@pytest.mark.parametrize(
    ("truth", "options", "message"),
    [
        ("x^2", "", 'Use --truth "x**2"'),
        ("2x", "", "Write every *"),
        ("", "", "Cannot read"),
        ("t + 1", "", 'names "t"'),
        ("sine(x)", "", 'Did you mean "sin'),
        ("print(x)", "", "no function"),
        ("x.real", "", 'cannot hold "x.real"'),
        ("'a'", "", "cannot hold"),
        ("sin(x, x)", "", "1 argument"),
        ("9**9**9", "", "infinite"),
        ("log(x)", "--range -1 1", "NaN or infinite"),
        ("x1 + x2", "", "counted from x0"),
        ("x", "--range 4 0", "the lower first"),
        ("x", "--classes", "either --noise-sd"),
        ("x", "--model logistic", "classes"),
        ("x", "--noise-sd -1", "noise_sd from 0"),
        ("x", "--n 1000000000", "Lower --n"),
    ],
)
def test_slips(run, truth, options, message):
    result = run("simulate", "--truth", truth, "--noise-sd", 1, *options.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
