"""Whatever the figures are, the sentences beside them agree."""

import html
import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

import biasvar as bv
from biasvar.present import diagnosis_words, grids, words
from biasvar.study.advice.findings import against_a_constant
from biasvar.study.advice.remedies import Remedy

SIZES = st.floats(0.001, 10)


@st.composite
def estimates(draw, values=SIZES):
    value = draw(values)
    return bv.Estimate(value, value - draw(SIZES) / 10, value + draw(SIZES) / 10)


@st.composite
def figures(draw):
    """A diagnosis's fields, with terms that add up and a verdict that they allow."""
    terms = {name: draw(estimates()).within(0) for name in ("noise", "bias2", "variance")}
    risk = draw(estimates(st.just(sum(map(float, terms.values())))))
    shift = draw(st.none() | estimates(st.floats(-risk.value, 3)))
    shares = sorted(draw(st.lists(estimates(st.floats(-1, 0.9)), max_size=3)), key=float)[::-1]
    luck = draw(st.floats(0, 1)) * (shares[0].value - shares[0].low) if shares else 0
    verdicts = ["bias", "variance", "noise", "unclear"] + ["shift"] * bool(shift and shift.low > 0)
    return terms | {
        "risk": risk,
        "shift": shift,
        "deployed_error": shift and bv.Estimate(risk.value + shift.value, 0, 50),
        "train_error": draw(estimates()),
        "verdict": draw(st.sampled_from(verdicts)),
        "noise_is_bound": draw(st.booleans()),
        "heavy_tailed": draw(st.booleans()),
        "remedies": tuple(
            Remedy(f"change {i}", "bias", "", share, share, None, luck * (i == 0))
            for i, share in enumerate(shares)
        ),
    }


@settings(max_examples=200, deadline=None, derandomize=True)
@given(fields=figures())
def test_a_diagnosis_says_what_its_tables_show(made, fields):
    dx = replace(made("shift"), **fields)
    headline, advice = diagnosis_words.headline(dx), " ".join(diagnosis_words.advice(dx))
    shown = {s.key.rstrip("2"): 100 * s.share for s in grids.steps(dx) if s.share is not None}
    assert sum(shown.values()) == pytest.approx(100)
    named = re.findall(r"(noise|bias|variance|shift) (?:is )?(\d+)%", headline)
    assert named
    assert all(int(said) == round(shown[name]) for name, said in named)
    if headline.startswith("Probably"):
        assert shown[re.match(r"Probably (\w+)", headline)[1]] > 50
    if "which part matters most" in headline:
        assert max(share for name, share in shown.items() if name != "noise") <= 50
    if headline.startswith("Too simple"):
        assert dx.train_error.value >= dx.bias2.value / 2

    sentences = " ".join([headline, advice, *words.in_plain_units(dx), *words.caveats(dx)])
    assert not re.search("at least|at most|or less", sentences)

    sure = [r for r in dx.remedies if r.share.low > 0.01]
    assert not (sure and "None of the changes" in advice)
    if told := re.search(r"(\w+) change tried: change (\d), which (\w+) .*? by (\d+)%", advice):
        remedy = dx.remedies[int(told[2])]
        assert (told[1] == "Best") == (told[2] == "0")
        assert (told[3] == "lowers") == (remedy.share.low > 0)
        assert grids.remedies(dx).rows[int(told[2])][1].startswith(f"−{told[4]}%")
        if fair := re.search(r"expect (\d+)%", advice):
            assert 0 < int(fair[1]) < int(told[4])


@given(st.floats(0, 1000), st.booleans())
def test_the_finding_against_a_constant_points_the_way_its_figure_does(ratio, surely_worse):
    text = against_a_constant(ratio, surely_worse and ratio > 1)
    if gain := re.search(r"is better than a constant by a rough (\d+)%", text):
        assert int(gain[1]) > 0
        assert int(gain[1]) == pytest.approx(100 * (1 - ratio), abs=0.51)
    else:
        times = float(re.search(r"([\d.]+) times", text)[1])
        assert times > 1 if "worse" in text else times >= 1


def test_a_large_but_unsure_gain_over_a_constant_is_called_better():
    rng = np.random.default_rng(0)
    fear = lfilter([1], [1, -0.8], rng.normal(size=400))
    fear[300:315] += 12  # one crisis makes most of the spread
    y = fear + 1.5 * rng.normal(size=400)
    options = {"time": np.arange(400), "noise": 2.25, "remedy_seconds": 0, "n_jobs": 1}
    dx = bv.diagnose(bv.LeastSquares(), fear[:, None], y, **options)
    (text,) = [finding.text for finding in dx.findings if finding.kind == "constant"]
    gain = int(re.search(r"is better than a constant by a rough (\d+)%", text)[1])
    assert gain == pytest.approx(100 * (1 - 2.25 / y.var()), abs=6)


def test_more_columns_than_rows_is_put_down_to_variance():
    rng = np.random.default_rng(2)
    X = rng.normal(size=(200, 500))
    y = X[:, 0] + rng.normal(size=200)
    dx = bv.diagnose(bv.LeastSquares(), X, y, noise=1, remedy_seconds=0, n_jobs=1)
    assert re.match("(Probably variance|Too sensitive).* variance is 100%", words_of(dx))


def words_of(result):
    return " ".join(str(result).split())


def test_an_exact_model_that_misses_deployed_rows_is_not_called_exact_and_done():
    x = np.linspace(0, 1, 60)[:, None]
    later = (x, x[:, 0] + 5 * (np.arange(60) == 7))
    dx = bv.diagnose(bv.LeastSquares(), x, x[:, 0], deployed=later, noise=0, n_jobs=1)
    assert words_of(dx).startswith("Unclear: shift may add 0.417 to the error")  # 5² / 60


def test_an_error_in_use_is_not_told_without_labels(made):
    assert "in use" in words.in_plain_units(made("shift"))[0]
    assert "in use" not in words.in_plain_units(made("unlabelled"))[0]


def test_a_remedy_that_beats_the_noise_says_so(made):
    dx = made("diagnosis")
    assert "below the noise" not in words_of(dx)
    assert "below the noise" in words_of(replace(dx, noise=dx.risk))


def test_a_caveat_names_the_models_that_it_holds_for(made):
    assert "b: Heavy tails" in words_of(made("wild comparison"))


def test_code_is_never_wrapped_or_cut(made):
    dx, code = made("diagnosis"), "import math\nmodel = [" + "math.pi, " * 300 + "'<b>']"
    dx = replace(dx, remedies=(replace(dx.remedies[0], code=code),))
    assert code in str(dx)
    assert code in html.unescape(bv.to_html(dx))
