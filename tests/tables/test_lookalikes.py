"""Cells and rows that look like something they are not."""

import io
from datetime import UTC, date, datetime, time

import numpy as np
import polars as pl
import pytest

from biasvar import InputError
from biasvar.frames.dates import parse_dates


@pytest.mark.parametrize("code", ["-999", "-99", "-9", "9999", "999.9", "-9999.0"])
def test_a_code_for_missing_must_be_explained(column, code):
    cells = [f"{value:.1f}" for value in np.random.default_rng(0).uniform(20, 90, 400)]
    cells[10:22] = [code] * 12
    typed = code.removesuffix(".0")
    with pytest.raises(
        InputError, match=f"row 12 .and in 11 more.*--missing {typed};.*--real {typed}"
    ):
        column(cells)
    assert column(cells, missing=[typed]).count(None) == 12
    assert column(cells, real=[float(code)]).count(float(code)) == 12


@pytest.mark.parametrize(
    "numbers",
    [
        [92, 95, 99],
        [18, 64, 99],
        [199, 299, 999],
        [-9, -3, 12],
        [-999, -640, 50],
        [999, 5000, 7000],
    ],
)
def test_nines_among_their_like_are_numbers(column, numbers):
    assert column(numbers * 3) == numbers * 3


@pytest.mark.parametrize(
    ("lines", "kept"),
    [
        ("Total,,10|Goa,a,1|Goa,b,2|Agra,a,3|Agra,b,4", [1, 2, 3, 4]),
        ("Total,,99|Goa,a,1|Goa,b,2", [1, 2]),
        ("India,,15|a,a,1|b,b,2|c,a,3|d,b,4|e,a,4|f,b,1", [1, 2, 3, 4, 4, 1]),
        ("Goa,a,1|Goa,b,2|Goa Total,,3|Agra,a,5|Agra Total,,5|Grand Total,,8", [1, 2, 5]),
        ("Goa,a,1|Goa,b,2|Goa,Total,3|Agra,a,5|Agra,b,4|Agra,Total,9", [1, 2, 5, 4]),
        ("Goa,All,3|Goa,a,1|Goa,b,2|Agra,All,9|Agra,a,5|Agra,b,4", [1, 2, 5, 4]),
        ("Goa,a,1|Agra,a,5|Goa,b,2|Agra,b,4|Goa,Total,3|Agra,Total,9", [1, 5, 2, 4]),
        ('a,a,"1,000.5"|b,b,"2,000"|Subtotal,,"3,000.5"|c,c,4', [1000.5, 2000, 4]),
    ],
)
def test_totals_and_subtotals_are_skipped(read, lines, kept):
    with pytest.warns(UserWarning, match="Skipped row"):
        assert read("place,kind,y\n" + lines.replace("|", "\n"))["y"].to_list() == kept


@pytest.mark.parametrize(
    "lines",
    [
        "Alien,7|Up,8|Heat,9|Total Recall,8|All About Eve,8|Jaws,6",
        "low,1|average,1|high,3|average,5|low,2|average,4",
    ],
)
def test_a_name_alone_makes_no_total(read, lines):
    assert read("name,y\n" + lines.replace("|", "\n")).height == lines.count("|") + 1


@pytest.mark.parametrize(
    "cells",
    [
        ["NA", "EMEA", "APAC"],
        ["Na", "K", "Ca"],
        ["1B", "2B"],
        ["1M", "3M", "6M"],
        ["37:12", "9:15"],
    ],
)
def test_labels_that_look_missing_or_like_values(column, cells):
    assert column(cells) == cells


def test_na_is_missing_among_ordinary_labels_unless_they_are_declared(column, read):
    assert column(["MALE", "FEMALE", "NA"]) == ["MALE", "FEMALE", None]
    assert column(["a", "NA"], text="v") == ["a", "NA"]
    assert column(["a", "NA"], text="v", missing="NA") == ["a", None]
    pl.DataFrame({"v": ["a", "NA", None]}, {"v": pl.Categorical}).write_parquet(
        saved := io.BytesIO()
    )
    assert read(saved.getvalue())["v"].to_list() == ["a", "NA", None]


@pytest.mark.filterwarnings("ignore:Read .* as text")
def test_labels_that_look_like_values_are_categorical(read):
    table = read("a,b,c,d\n" + "1,02134,1,Goa\n2,10001,3+,Agra\n1,10001,2,Goa\n" * 5, text="a")
    assert table.dtypes == [pl.Categorical, pl.Categorical, pl.Categorical, pl.String]


def test_words_among_times_are_an_error(column):
    with pytest.raises(InputError, match='row 4: "not open"'):
        column(["09:15", "10:30", "not open"])


def test_two_digit_years(column):
    def years(*short, **options):
        return [day.year for day in column([f"4/21/{year % 100:02}" for year in short], **options)]

    assert years(49, 62, 88, 1) == [1949, 1962, 1988, 2001]
    coming = range(date.today().year - 1, date.today().year + 4)
    assert years(*coming) == list(coming)
    with pytest.raises(InputError, match=r'"4/21/49".*--last-year .* 21 April 1949'):
        years(49)
    assert years(49, last_year=2020) == [1949]
    assert years(49, 55, last_year=2060) == [2049, 2055]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["09:15", "9:15:30 PM", "24:00"], [time(9, 15), time(21, 15, 30), time(0)]),
        (
            ["Q1 2015", "2015Q2", "2015-Q3", "4Q2015"],
            [date(2015, month, 1) for month in (1, 4, 7, 10)],
        ),
        (
            ["2024-03-01 00:00+09:00", "2024-03-01 00:00-05:00"],
            [datetime(2024, 2, 29, 15, tzinfo=UTC), datetime(2024, 3, 1, 5, tzinfo=UTC)],
        ),
    ],
)
def test_times_of_day_quarters_and_mixed_offsets(column, cells, values):
    assert column(cells) == values
    assert parse_dates(pl.Series(cells), None, None).to_list() == values
