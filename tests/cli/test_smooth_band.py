"""A smooth shows a band only where the band means what its caption says."""

import json

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure

from biasvar import LocalRegression, report
from biasvar.models.local.smooth import Smooth
from biasvar.present.figures.smooth import draw_smooth

DAYS = np.arange(1500.0)
PRICES = 100 + np.random.default_rng(0).normal(size=1500).cumsum()


def test_a_trend_in_prices_has_no_band_in_text_json_or_file(run, tmp_path):
    pl.DataFrame({"day": DAYS, "price": PRICES}).write_csv(tmp_path / "prices.csv")
    command = "smooth", tmp_path / "prices.csv", "--x", "day", "--y", "price", "--bandwidth", 180
    text = run(*command, "--out", tmp_path / "trend.csv").stdout
    assert "95%" not in text
    assert "There is no band" in text
    assert pl.read_csv(tmp_path / "trend.csv")["low"].null_count() == 1500
    result = json.loads(run(*command, "--json").stdout)
    assert result["low"] == result["high"] == [None] * 1500


def test_a_trend_in_prices_has_no_band_in_the_plot_or_report(tmp_path):
    model = LocalRegression(180)
    draw_smooth(Smooth.of(model, DAYS, PRICES), ax := Figure().subplots())
    assert ax.get_legend_handles_labels()[1] == ["rows", "fit"]
    report(model, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "There is no band" in page
    assert "band for the mean" not in page


def test_several_rows_a_day_that_wander_together_have_no_band():
    y = np.repeat(PRICES, 8) + np.random.default_rng(1).normal(size=12_000)
    assert not Smooth.of(LocalRegression(180), np.repeat(DAYS, 8), y).has_band


@pytest.mark.parametrize("rows", [50, 500])
def test_uneven_but_independent_noise_keeps_its_band(rows):
    rng = np.random.default_rng(0)
    for x in rng.normal(size=(30, rows)):
        assert Smooth.of(LocalRegression(), x, rng.normal(x, np.exp(1.5 * x))).has_band


def test_a_fit_on_the_edge_of_a_true_band_is_explained():
    rng = np.random.default_rng(0)
    x = np.linspace(0, 1, 4000)
    truth = 0.3 * np.sin(12 * x)
    smooth = Smooth.of(LocalRegression(0.5), x, rng.normal(truth))
    assert np.mean((smooth.low <= truth) & (truth <= smooth.high)) > 0.9
    assert "on its band's edge" in smooth.notes[0]
