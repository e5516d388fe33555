"""`biasvar diagnose`, end to end."""

import gzip
import json

import polars as pl
import pytest

import biasvar as bv

TERMS = ("noise", "bias2", "variance")


@pytest.fixture
def diagnose(run, tmp_path):
    def diagnose_table(table, *options):
        table.write_csv(tmp_path / "table.csv")
        options = ["--target", "y", "--json", "--noise", 0.04, *options]  # known noise is quicker
        result = run("diagnose", tmp_path / "table.csv", *options)
        assert result.exit_code == 0, result.stderr
        return json.loads(result.stdout)

    return diagnose_table


@pytest.mark.parametrize(("model", "verdict"), [("linear", "bias"), ("tree", "variance")])
def test_concrete(run, demo_data, model, verdict):
    options = ["--target", "compressive_strength", "--model", model, "--json"]
    result = json.loads(run("diagnose", demo_data / "concrete.csv", *options).stdout)
    assert (result["verdict"], result["rows"]) == (verdict, 1030)
    assert sum(result[term]["value"] for term in TERMS) == pytest.approx(result["risk"]["value"])


def test_an_untidy_file_on_stdin_gives_the_librarys_numbers(run, parabola):
    rows = parabola.with_row_index("ID").write_csv(separator=";").replace(".", ",").upper()
    content = gzip.compress(f"Trial 7\r\n\r\n{rows}200;1,5;n/a\n".encode("utf-16"))
    result = run("diagnose", "-", "--target", "y", "--json", "--seed", 3, stdin=content)
    found = json.loads(result.stdout)
    expected = bv.diagnose(bv.LeastSquares(), parabola[["x"]], parabola["y"], random_state=3)
    assert [found[term] for term in TERMS] == [expected.to_dict()[term] for term in TERMS]
    for note in ['Left out "ID"', 'Dropped 1 row where "Y" is missing (row 204)']:
        assert note in result.stderr
        assert any(note in told for told in found["notes"])


def test_text_output_keeps_names_as_text_and_has_no_colour(run, parabola, tmp_path):
    parabola.rename({"y": "[bold]$a$[/x]"}).write_csv(tmp_path / "table.csv")
    result = run("diagnose", tmp_path / "table.csv", "--target", "[bold]$a$[/x]", "--noise", 0)
    assert "[bold]$a$[/x]" in result.stdout
    assert "\x1b" not in result.stdout + result.stderr


def test_classes_with_text_and_gaps(run, demo_data):
    result = run("diagnose", demo_data / "penguins.csv", "--target", "sex", "--json")
    found = json.loads(result.stdout)
    assert found["rows"] == 333
    assert found["risk"]["value"] < 0.1  # a coin gives 0.25


def test_a_model_that_prints_does_not_spoil_the_json(diagnose, parabola):
    assert diagnose(parabola, "--model", "sklearn.svm.SVR:verbose=true")["rows"] == 200


def test_known_noise(diagnose, parabola):
    assert diagnose(parabola)["noise"]["value"] == pytest.approx(0.04)


def test_groups_are_kept_together(diagnose, parabola):
    copies = pl.concat(
        [parabola[:60].with_row_index("g").with_columns(pl.col("y") + i / 1e3) for i in range(3)]
    )
    apart = diagnose(copies, "--model", "knn:k=1", "--groups", "G")
    assert apart["risk"]["value"] > 0.04  # a copy in training would give about 0


def test_time_reveals_drift(diagnose, parabola):
    day = pl.int_range(200)
    drifting = parabola.with_columns(day=(day + 19_000).cast(pl.Date), y=pl.col("y") + day / 20)
    result = diagnose(drifting.reverse(), "--model", "poly", "--time", "Day", "--gap", 2)
    assert result["shift"]["value"] > 0


def test_deployed_rows_with_and_without_the_target(diagnose, parabola, tmp_path):
    moved = parabola.select(Y=pl.col("y") + 3, X=pl.col("x").replace(parabola["x"][0], None))
    moved.write_parquet(new := tmp_path / "new.parquet")
    result = diagnose(parabola, "--model", "poly", "--deployed", new)
    assert result["verdict"] == "shift"
    assert result["shift"]["value"] == pytest.approx(9, rel=0.1)
    moved.drop("Y").write_parquet(new)
    assert diagnose(parabola, "--model", "poly", "--deployed", new)["verdict"] != "shift"


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda table: table[:5], [], "Too few rows"),
        (lambda table: table.with_columns(y=1), [], "constant"),
        (lambda table: table.with_columns(y=None), [], '"y" is empty'),
        (lambda table: table.rename({"y": "yy"}), [], 'Did you mean "yy"'),
        (lambda table: table.drop("x"), [], "No column is left"),
        (pl.DataFrame, ["--model", "tree:max_depth=deep"], "max_depth"),
        (pl.DataFrame, ["--model", "liner"], 'Did you mean "linear"'),
        (pl.DataFrame, ["--loss", "square"], 'Did you mean "squared"'),
        (pl.DataFrame, ["--date-order", "dym"], "dmy, mdy or ymd"),
        (pl.DataFrame, ["--time", "y"], "both the target and --time"),
    ],
)
def test_bad_input_gives_one_message_and_status_2(run, parabola, tmp_path, change, options, cause):
    change(parabola).write_csv(tmp_path / "table.csv")
    result = run("diagnose", tmp_path / "table.csv", "--target", "y", "--json", *options)
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.startswith("Error: ")
    assert cause in result.stderr
