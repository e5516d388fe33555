"""Workbooks as pandas and Excel leave them, and the formats besides CSV."""

import io
import zipfile
from datetime import time

import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from biasvar import InputError
from biasvar.tables.write import write_table

FRAME = pd.DataFrame({"x": [1.5, None, 1.234], "n": [1, 2, 3], "town": ["Goa", "Agra", None]})
ROWS = [(1.5, 1, "Goa"), (None, 2, "Agra"), (1.234, 3, None)]


@pytest.mark.parametrize(
    "save",
    [
        lambda file: FRAME.to_json(file, orient="records"),
        lambda file: FRAME.to_json(file, orient="records", indent=2),
        lambda file: FRAME.to_json(file, orient="records", lines=True),
        FRAME.to_feather,
        lambda file: FRAME.to_csv(file, index=False, compression="zip"),
    ],
)
def test_other_formats(read, save):
    save(file := io.BytesIO())
    assert read(file.getvalue()).rows() == ROWS


def test_categories_of_whole_numbers_stay_categories_in_parquet(read):
    table = read(pd.DataFrame({"shop": pd.Categorical([7, 12, None])}).to_parquet())
    assert (table["shop"].dtype, table["shop"].to_list()) == (pl.Categorical, ["7", "12", None])


def test_what_is_not_one_table_is_named(read):
    for orient in ("columns", "split", "values"):
        with pytest.raises(InputError, match='orient="records"'):
            read(FRAME.to_json(orient=orient))
    with pytest.raises(InputError, match="JSON data is damaged"):
        read(FRAME.to_json(orient="records")[:-9])
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name in ("a.csv", "b.csv", "__MACOSX/._a.csv"):
            archive.writestr(name, "x\n1\n")
    with pytest.raises(InputError, match="archive of 2 files"):
        read(file.getvalue())


@pytest.mark.parametrize("corner", [0, 2])
def test_merged_cells_stand_for_every_row_that_they_span(read, corner):
    index = pd.MultiIndex.from_product([["Goa", "Agra", "Pune"], range(20)], names=["town", "n"])
    frame = pd.DataFrame({"y": range(60)}, index)
    frame.to_excel(file := io.BytesIO(), engine="xlsxwriter", startrow=corner, startcol=corner)
    assert read(file.getvalue()).rows() == list(frame.reset_index().itertuples(index=False))


def test_newer_errors_and_bare_times_in_a_workbook(read):
    with xlsxwriter.Workbook(file := io.BytesIO(), {"default_date_format": "hh:mm"}) as book:
        sheet = book.add_worksheet()
        for at, row in enumerate([("x", "at"), (1, time(9, 15)), (0, time(0)), (3, time(18))]):
            sheet.write_row(at, 0, row)
        sheet.write_formula(2, 0, "=A1:A9", None, "#REF!")
    with zipfile.ZipFile(file) as old, zipfile.ZipFile(spilt := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"#REF!", b"#SPILL!"))
    assert read(spilt.getvalue()).rows() == [(1, time(9, 15)), (None, time(0)), (3, time(18))]


def test_a_written_csv_holds_no_terminal_codes(tmp_path):
    cells = {"\x1b[2Ja": ["\x1b[31mred\x1b[0m", "\x1b]0;t\x07", "\x07=1"], "list": [[1], [], None]}
    write_table(pl.DataFrame(cells), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "[2Ja,list\nred,[1]\n]0;t,[]\n'=1,\n"
