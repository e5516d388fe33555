"""Numbers, names and sentences."""

import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import biasvar as bv
from biasvar.present import formats, words


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (-0.0, "0"),
        (0.25, "0.250"),
        (-12.345, "−12.3"),
        (999.6, "1,000"),
        (0.0000384, "0.0000384"),
        (3.2e-9, "3.20e−9"),
        (1_234_567, "1,230,000"),
        (999_600_000, "1.00B"),
        (float("inf"), "∞"),
    ],
)
def test_numbers(value, text):
    assert formats.number(value) == text


@given(st.floats(-1e300, 1e300, allow_subnormal=False))
def test_a_number_reads_back_to_three_digits(value):
    signs = str.maketrans({"−": "-", ",": "", "M": "e6", "B": "e9", "T": "e12"})
    assert float(formats.number(value).translate(signs)) == pytest.approx(value, 0.0051, 0)


def test_a_model_is_named_with_its_degree(made):
    assert "LeastSquares(basis=Polynomial(degree=2)) predicting y" in str(made("simulation"))
    assert "\nLeastSquares predicting" in str(made("diagnosis"))


@pytest.mark.parametrize("name", ["simulation", "exact"])
def test_rounding_dust_is_zero(made, name):
    assert not re.search(r"\de−\d", str(made(name)))


def test_a_small_coefficient_is_not_dust():
    truth = bv.Truth(
        lambda X: 100 + 1e-11 * X[:, 0], lambda rng, n: rng.uniform(0, 1e11, (n, 1)), 1
    )
    assert "1.00e−11" in str(bv.simulate(bv.LeastSquares(), truth, 20, rounds=20))


def test_the_error_is_also_told_in_the_targets_units(made):
    (sentence,) = words.in_plain_units(made("simulation"))
    assert re.findall(r"by ([\d.]+\d)", sentence) == ["0.544", "0.500"]  # √(0.25 + 0.046), √0.25


def test_a_few_huge_errors_are_not_called_typical(made):
    assert "typically" not in str(replace(made("decomposition"), heavy_tailed=True))


def test_the_verdict_comes_first_and_names_stay_text(made, table):
    dx = made("diagnosis")
    assert str(dx).startswith("Too simple for this data")
    assert table[1].name in str(dx)
    assert "\\x1b[31m[bold]" in str(replace(dx, target="\x1b[31m[bold]"))


def test_an_unstable_mean_is_never_shown_or_called_a_close_call(made):
    comparison = made("wild comparison")
    assert str(comparison).startswith("a has the lowest error.\n")
    assert formats.number(comparison["b"].risk.value) not in str(comparison)
    assert formats.number(made("wild").risk.value) not in str(made("wild"))


def test_a_sweep_that_ends_too_soon_says_so(made, table):
    model = bv.LeastSquares(bv.Polynomial())
    short = bv.complexity_curve(model, *table, "basis__degree", [2, 1], noise=0.09, n_jobs=1)
    assert "may be better still" in str(short)
    assert "may be better still" not in str(made("complexity"))
