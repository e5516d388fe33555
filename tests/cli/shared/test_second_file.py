"""A second file is read as the first was, and `--predict` gives back every row and cell."""

import csv
import gzip
import json
from datetime import UTC, date, datetime

import polars as pl
import pytest
import xlsxwriter

from biasvar import InputError
from biasvar.cli.shared.dataset import load_dataset, load_new_rows
from biasvar.cli.shared.options import Reading


@pytest.fixture
def second(tmp_path):
    """The values of a column "v" in a second file, given its cells and the first file's."""

    def read_both(old, new, separator=",", **options):
        def save(name, cells):
            lines = [f'{at}{separator}"{cell}"' for at, cell in enumerate(cells)]
            (tmp_path / name).write_text("\n".join([f"y{separator}v", *lines]))
            return tmp_path / name

        data = load_dataset(Reading(**options).open(save("old.csv", old)), "y", "v")
        path = save("new.csv", new) if isinstance(new, list) else new
        return load_new_rows(Reading(**options), path, data, with_target=False)[1]["v"].to_list()

    return read_both


@pytest.mark.parametrize(
    ("old", "new", "values"),
    [
        (["6.712", "1.234,5"], ["2.500"], [2500]),
        (["6,712", "1,234.5"], ["2,500"], [2500]),
        (["6,712", "1,5"], ["2,500"], [2.5]),
        (["6.712", "1.234,5"], ["2.500", "2.25"], [2.5, 2.25]),
        (["01.02.2024", "01.13.2024"], ["01.02.2024"], [date(2024, 1, 2)]),
        (
            ["01/02/2024", "13/01/2024"],
            ["01/02/2024", "2024-05-06"],
            [date(2024, 2, 1), date(2024, 5, 6)],
        ),
        (["4/21/49", "5/22/88"], ["1/2/35"], [date(1935, 1, 2)]),
        (["2024-01-01T09:00Z"], ["2024-01-02T00:00+09:00"], [datetime(2024, 1, 1, 15, tzinfo=UTC)]),
        (["70 kg", "80 kg"], ["75kg", "76"], [75, 76]),
        (["1200", "80"], ["$75"], [75]),
        (["2.5%", "3%"], ["4 %"], [4]),
        (["1.5B", "700M"], ["2B"], [2e9]),
        (["2134", "10001"], ["02134"], [2134]),
        (["02134", "10001"], ["10001", "2134"], ["10001", "02134"]),
        (["001", "1.10", "A", "B", "C"], ["1.10", "001", "1.1", "1"], ["1.10", "001", "1.1", "1"]),
        (["male"] * 20 + ["MALE"], ["MALE"] * 20 + ["male", "Male"], ["male"] * 22),
        (["EMEA", "APAC", "NA"], ["NA"], ["NA"]),
        (["red", "blue"], ["NA", "red"], [None, "red"]),
        (["None", "Mild"], ["None"], ["None"]),
        (["1", "2"], ["None", ""], [None, None]),
    ],
)
def test_the_first_files_conventions_hold(second, old, new, values):
    assert second(old, new) == values


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (["70 kg", "80 kg"], ["154 lb"], 'in "lb" in row 2: "154 lb".* in "kg"'),
        (["70", "80"], ["154 lb"], "with no unit"),
        (["$7", "$8"], ["€7"], 'in "€"'),
        (["5 s", "6 s"], ["5 ms"], 'in "ms"'),
        (["2.5%", "3%"], ["0.025"], 'with no unit in row 2.* in "%"'),
        (["0.025", "0.03"], ["2.5%"], 'in "%"'),
        (["01/02/2024", "01/13/2024"], ["13/01/2024", "01/02/2024"], 'row 2: "13/01/2024"'),
        (["2024-01-01T09:00Z"], ["2024-01-01T09:00"], "should hold times with a zone"),
        (["09:00", "10:00"], ["2024-01-01"], "should hold times of day"),
        (["20", "30"], ["-999"], "--missing -999"),
    ],
)
def test_another_convention_is_refused(second, old, new, message):
    with pytest.raises(InputError, match=message):
        second(old, new)


def test_a_spreadsheets_percentage_is_not_taken_for_the_written_one(second, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "new.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "v")
        sheet.write(1, 0, 0.025, book.add_format({"num_format": "0.0%"}))
    with pytest.raises(InputError, match=r'"0.025".* in "%"'):
        second(["2.5%", "3%"], tmp_path / "new.xlsx")


def test_a_row_of_units_is_compared_too(tmp_path):
    (old := tmp_path / "old.csv").write_text("mass,y\nkg,\n70,1\n80,2\n")
    (new := tmp_path / "new.csv").write_text("mass,y\n(lb),\n154,1\n160,2\n")
    data = load_dataset(Reading().open(old), "y")
    with pytest.raises(InputError, match='in "lb"'):
        load_new_rows(Reading(), new, data, with_target=True)


@pytest.fixture
def predict(run, tmp_path):
    """y is 2x, and 10 more for the label 1.10."""
    rows = [
        f"{x},{kind},{2 * x + 10 * (kind == '1.10')}" for x in range(5) for kind in ("001", "1.10")
    ]
    (tmp_path / "old.csv").write_text("\n".join(["x,kind,y", *rows]))

    def predicted(text, out="out.csv", *more):
        (tmp_path / "new.csv").write_text(text)
        words = [
            "--text",
            "kind",
            "--predict",
            tmp_path / "new.csv",
            "--out",
            tmp_path / out,
            *more,
        ]
        result = run("fit", tmp_path / "old.csv", "--target", "y", *words)
        assert result.exit_code == 0, result.stderr
        return tmp_path / out

    return predicted


def rows_of(path):
    return list(csv.reader(path.read_text().splitlines()))[1:]


@pytest.mark.parametrize("repeats", [1, 5_000])
def test_cells_are_written_back_as_they_came(predict, repeats):
    rows = [["0001", "7712345678901234567", "1.50", "001"], ["0002", "-", "2e0", "1.10"]] * repeats
    written = rows_of(predict("\n".join(map(",".join, [["no", "id", "x", "kind"], *rows]))))
    assert [row[:4] for row in written] == rows
    assert [float(row[4]) for row in written] == pytest.approx([3, 14] * repeats)


def test_every_row_in_is_a_row_out(predict):
    text = 'x,name,kind\n1,"a  ",001\n,,\n\n2,average,001\nTotal,,\nSource: 2024 survey,,\n'
    written = rows_of(predict(text))
    assert [row[0] for row in written] == ["1", "", "2", "Total", "Source: 2024 survey"]
    assert written[0][1] == "a  "
    assert [row[3] and round(float(row[3])) for row in written] == [2, "", 4, "", ""]
    assert len(rows_of(predict("name,x,kind\na,1,001\nb,3,001\naverage,2,001\n"))) == 3


def test_any_model_takes_labels_that_look_like_numbers(predict):
    written = rows_of(predict("x,kind\n1,1.10\n1,001\n", "out.csv", "--model", "tree"))
    assert [float(row[2]) for row in written] == [12, 2]


def test_the_output_is_what_its_name_says(predict):
    text = "x,kind\n1,001\n"
    assert json.loads(predict(text, "p.json").read_text())[0]["kind"] == "001"
    assert json.loads(predict(text, "p.jsonl").read_text())["prediction"] == pytest.approx(2)
    assert pl.read_ipc(predict(text, "p.feather").read_bytes())["kind"][0] == "001"
    packed = predict(text, "p.csv.gz").read_bytes()
    assert packed[10:].startswith(b"p.csv\0")
    assert gzip.decompress(packed).startswith(b"x,kind")
