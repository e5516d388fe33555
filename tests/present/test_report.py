"""What the report says, and how it is written."""

import html
import pickle
import re
from dataclasses import replace
from importlib.metadata import version

import numpy as np
import pytest

import biasvar as bv
from biasvar.models.local.smooth import Smooth
from biasvar.present.formats import number
from biasvar.present.pages import images


@pytest.fixture
def written(tmp_path, monkeypatch):
    """The page without its figures, which take most of the time and have their own tests."""
    monkeypatch.setattr(images, "data_address", lambda view, width: "data:,")
    return lambda result, **more: bv.report(result, tmp_path / "r.html", **more).read_text("utf-8")


def test_every_result_has_a_page_on_which_names_stay_text(result, written):
    page = written(result)
    assert f"biasvar {version('biasvar')}" in page
    assert '<img alt="' in page
    assert not re.search(r"<script|<img src=x|https?:|\bnan\b", page)
    assert page.count("</style>") == 1


def test_a_diagnosis_has_its_answer_evidence_remedy_limits_and_seed(made, written):
    dx = replace(made("diagnosis"), seed=4711)
    page = html.unescape(written(dx, notes=["Dropped 2 rows."], facts={"Data": "a.csv"}))
    order = [
        "Too simple",
        "The evidence",
        number(dx.bias2.value),
        "What to do",
        dx.remedies[0].code,
    ]
    order += ["What could not be determined", "Dropped 2 rows.", "a.csv", "4711", "scikit-learn"]
    assert re.search(".*".join(map(re.escape, order)), page, re.DOTALL)


def test_a_notebook_gets_a_fragment_that_styles_only_itself(made):
    fragment = made("shift")._repr_html_()
    assert not re.search("<html|<body|<h1", fragment)
    assert "The data changed" in fragment
    assert fragment.count("<img") == 1
    assert all(".biasvar" in rule for rule in re.findall(r"^(?!@)(.*) \{", fragment, re.MULTILINE))


def test_the_same_result_gives_the_same_bytes(made, tmp_path):
    first, second = (bv.report(made("decomposition"), tmp_path / name) for name in "ab")
    assert first.read_bytes() == second.read_bytes()


def test_a_million_rough_points_take_under_a_megabyte(tmp_path):
    rng = np.random.default_rng(0)
    x, y, fit, bandwidth = np.arange(1e6), *rng.uniform(size=(3, 10**6))
    arrays = x, y, fit / 9, fit / 9 - 0.1, fit / 9 + 0.1, fit > 0.99
    smooth = Smooth("x", "y", *arrays, 0.95, "mean", 1 + bandwidth, 9.0, None)
    assert bv.report(smooth, tmp_path / "r.html").stat().st_size < 1e6


def test_a_wide_model_is_cut_short_and_says_so(written):
    rng = np.random.default_rng(0)
    page = written(bv.Ridge(1.0).fit(rng.normal(size=(30, 3000)), rng.normal(size=30)))
    assert "the first 200 of 3,001 rows" in page
    assert len(page) < 50_000


def test_a_model_that_was_pickled_without_its_rows_shows_its_coefficients(written):
    X = np.random.default_rng(0).normal(size=(200_000, 4))
    page = written(pickle.loads(pickle.dumps(bv.LeastSquares().fit(X[:, 1:], X[:, 0]))))
    assert "The coefficients" in page
    assert "influential" not in page


def test_a_failure_leaves_the_old_file(made, tmp_path, monkeypatch):
    def interrupt(view, width):
        raise KeyboardInterrupt

    (path := tmp_path / "r.html").write_text("old")
    monkeypatch.setattr(images, "data_address", interrupt)
    with pytest.raises(KeyboardInterrupt):
        bv.report(made("decomposition"), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_bad_paths_are_told(made, tmp_path):
    for path in (tmp_path, None, "", tmp_path / "no folder" / "r.html"):
        with pytest.raises(bv.InputError, match=r"must name a file|Cannot write"):
            bv.report(made("noise"), path)


@pytest.mark.parametrize("name", ["least squares", "summary", "lasso", "surface"])
def test_a_fitted_models_page_is_headed_in_plain_words(made, written, name):
    assert '<p class="subject"><b>Fit</b>' in written(made(name))
