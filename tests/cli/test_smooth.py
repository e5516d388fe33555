import json
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from reference.local import local_fit

from biasvar import LocalRegression
from biasvar.models.local.smooth import Smooth
from biasvar.present.figures.smooth import draw_search, draw_smooth

RNG = np.random.default_rng(0)
X = RNG.uniform(0, 10, 80)
Y = np.sin(X) + 0.1 * RNG.normal(size=80)


@pytest.fixture
def smooth(run, tmp_path):
    """Smooth the second of these columns against the first."""

    def run_on(*options, columns=None):
        columns = columns or {"t": X, "v": Y}
        pl.DataFrame(columns).write_csv(tmp_path / "rows.csv")
        x, y = columns
        return run("smooth", tmp_path / "rows.csv", "--x", x, "--y", y, *options)

    return run_on


def test_json_and_the_written_table_hold_the_plain_fit(smooth, tmp_path):
    result = json.loads(smooth("--bandwidth", 1.5, "--json", "--out", tmp_path / "fit.csv").stdout)
    assert (result["rows"], result["bandwidth"], result["x"]) == (80, 1.5, sorted(X))
    expected = [local_fit(X[:, None], Y, at, 1.5)[0] for at in result["x"]]
    assert_allclose(result["fit"], expected, atol=1e-12)
    written = pl.read_csv(tmp_path / "fit.csv")
    assert written.columns == ["t", "v", "fit", "low", "high", "widened"]
    assert written["high"].to_list() == result["high"]


def test_text_names_the_bandwidth_and_rows_that_were_dropped(smooth):
    result = smooth("--bandwidth", 2, columns={"t": X, "v": [None, *Y[1:].tolist()]})
    assert "v against t: 79 rows" in result.stdout
    assert "Bandwidth 2, with" in result.stdout
    assert 'Dropped 1 row where "v" is missing' in result.stderr


def test_dates_come_back_as_dates_and_the_bandwidth_is_in_days(smooth):
    columns = {"day": np.datetime64("2024-01-01") + np.arange(80), "v": Y}
    result = json.loads(smooth("--bandwidth", 9, "--json", columns=columns).stdout)
    assert (result["x"][0], result["bandwidth_unit"]) == ("2024-01-01", "days")
    assert result["fit"][0] == pytest.approx(local_fit(np.arange(80)[:, None], Y, 0, 9)[0])


def test_a_bandwidth_that_hides_a_pattern_is_noted(smooth):
    assert "There is no band" in smooth("--bandwidth", 8).stdout
    assert "There is no band" not in smooth().stdout


@pytest.mark.parametrize("options", [[], ["--bandwidth", "adaptive"], ["--span", 0.3, "--robust"]])
def test_names_stay_plain_text_in_the_picture(smooth, tmp_path, options):
    columns = {r"$\nonsense$": X, "fit": Y}
    files = "--plot", tmp_path / "fit.svg", "--out", tmp_path / "fit.csv"
    assert smooth(*options, *files, columns=columns).exit_code == 0
    assert ElementTree.parse(tmp_path / "fit.svg").getroot().tag.endswith("svg")
    assert pl.read_csv(tmp_path / "fit.csv").columns[1:3] == ["fit", "fit_"]


def test_figures_draw_the_fit_and_the_chosen_bandwidth_on_given_axes():
    model = LocalRegression()
    result, (top, bottom) = Smooth.of(model, X, Y), Figure().subplots(2)
    draw_smooth(result, top)
    draw_search(result, bottom)
    assert_allclose(top.lines[0].get_ydata(), model.predict(result.x[:, None]))
    assert bottom.lines[1].get_xdata()[0] == model.bandwidth_


@pytest.mark.parametrize(
    ("options", "columns", "message"),
    [
        (["--bandwidth", "wide"], None, '"auto" or "adaptive"'),
        (["--bandwidth=-1"], None, "positive number"),
        (["--level", 95], None, "between 0 and 1"),
        (["--out", "fit.xlsx"], None, "use .csv"),
        (["--plot", "fit.doc"], None, ".png"),
        ([], {"t": ["a", "b"] * 40, "v": Y}, "not numbers or dates"),
        ([], {"t": X, "v": ["a", "b"] * 40}, '"v" is not numbers'),
        ([], {"t": [1] * 80, "v": Y}, "one value only"),
        ([], {"t": [1, 2], "v": [3, 5]}, "noise cannot be measured"),
    ],
)
def test_bad_input_leaves_no_file(smooth, tmp_path, monkeypatch, options, columns, message):
    monkeypatch.chdir(tmp_path)
    result = smooth("--plot", "fit.png", *options, columns=columns)
    assert result.exit_code == 2
    assert message in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["rows.csv"]


@pytest.mark.parametrize(
    ("name", "column", "rows", "first"),
    [
        ("nse_nifty50_2024", "Close", 249, "2024-01-01"),
        ("nse_india_vix", "Close", 248, "2024-06"),
        ("niftyindices_nifty50", "Close", 7702, "1994"),
        ("investing_india_vix", "Price", 4235, "2008"),
        ("investing_nifty50", "Price", 2725, "2015"),
        ("yahoo_nsei", "Close", 3437 - 35, "2007"),
    ],
)
def test_market_exports_unedited(run, outside_data, name, column, rows, first):
    path = outside_data / "market" / f"{name}.csv"
    result = json.loads(run("smooth", path, "--x", "Date", "--y", column, "--json").stdout)
    assert result["rows"] == rows
    assert result["x"][0].startswith(first)
    assert np.median(np.abs(np.divide(result["fit"], result["y"]) - 1)) < 0.05
