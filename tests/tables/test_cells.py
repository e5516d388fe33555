"""Numbers, dates and labels, however they are spelt."""

from datetime import UTC, date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars import Series

from biasvar import InputError
from biasvar.frames.dates import parse_dates
from biasvar.frames.numbers import parse_numbers


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,234.5", "1,234", "12"], [1234.5, 1234, 12]),
        (["1.234,5", "1.234", "12"], [1234.5, 1234, 12]),
        (["1,5", "1,234"], [1.5, 1.234]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["12,34,567.5", "1,000"], [1234567.5, 1000]),
        (["1\u00a0234,5", "1\u202f000", "7"], [1234.5, 1000, 7]),
        (["1'234.5", "2"], [1234.5, 2]),
        (["-2.51%", "0.11 %", "0"], [-2.51, 0.11, 0]),
        (["$1,200.50", "-$3", "($4.25)", "$(5)", "6"], [1200.5, -3, -4.25, -5, 6]),
        (["12,50 €", "3 €"], [12.5, 3]),
        (["434.04M", "1.1B", "2.5K", "17"], [434_040_000, 1_100_000_000, 2500, 17]),
        (["−1.5", "2.5-", "+3", "(4)"], [-1.5, -2.5, 3, -4]),
        (["1,5E+03", "2e-2"], [1500, 0.02]),
        ([".5", "760.", " 3 "], [0.5, 760, 3]),
        (["3.5 kg", "4kg", "5"], [3.5, 4, 5]),
        (["1 day", "2 days"], [1, 2]),
        (["\uff11\uff12.5", "3"], [12.5, 3]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
    ],
)
def test_numbers(column, cells, numbers):
    assert column(cells) == numbers


@given(st.lists(st.integers(-(10**12), 10**12), min_size=1), st.sampled_from([",.", ".,", " ,"]))
def test_grouped_numbers_read_back_exactly(cents, marks):
    cells = [f"{n / 100:,.2f}".translate(str.maketrans(",.", marks)) for n in cents]
    assert parse_numbers(Series(cells), None, {}).to_list() == [n / 100 for n in cents]


@pytest.mark.parametrize("cell", ["", " ", "NA", "n/a", "NaN", "null", "None", "-", "?", "#DIV/0!"])
def test_missing_numbers(column, cell):
    assert column(["1.5", cell, "2"]) == [1.5, None, 2]


def test_more_spellings_of_missing(column):
    assert column(["1", "-999.0", "tbd", "2"], missing=["tbd", "-999"]) == [1, None, None, 2]


def test_a_lone_comma_is_ambiguous_until_something_settles_it(column, read):
    with pytest.raises(InputError, match=r'"v".* row 2: "1,234".*--decimal "\." if that is 1234'):
        column(["1,234", "12"])
    assert column(["1,234", "12"], decimal=".") == [1234, 12]
    assert column(["1,234", "12"], decimal=",") == [1.234, 12]
    assert read('a,b\n"1,234",0.5\n')["a"][0] == 1234
    assert read("a;b\n1,234;0,5\n")["a"][0] == 1.234


def test_a_lone_point_is_ambiguous_only_where_it_may_group(read):
    assert read("a,b\n1.234,7\n")["a"][0] == 1.234
    assert read("a;b\n1.234;0,5\n")["a"][0] == 1234
    assert read("a;b\n1.234;0.5\n")["a"][0] == 1.234
    for text in ["a;b\n1.234;7\n", 'a,b\n1.234,"1,2"\n']:
        with pytest.raises(InputError, match="--decimal"):
            read(text)


@pytest.mark.parametrize("stray", ["oops", "<0.1", "1.2.3", "1,5", "12 kg or so"])
def test_a_stray_cell_is_an_error_that_names_its_row(column, stray):
    cells = [f"{i}.5" for i in range(1500)]
    cells[1400] = stray
    with pytest.raises(InputError, match=r'"v" has text in row 1,402: .*--missing'):
        column(cells)
    assert column(cells, missing=[stray])[1399:1402] == [1399.5, None, 1401.5]


@pytest.mark.parametrize(
    "cells",
    [
        ["0", "1"] * 20 + ["x"],
        [str(i) for i in range(20)] + ["not measured"] * 80,
        ["5%", "6%", "7%", "0.08"],
        ["5 kg", "6 kg", "700 g"],
        ["2024-01-01", "2024-01-02", "2024-02-30"],
        ["13/01/2024", "14/01/2024", "01/15/2024", "16/01/2024"],
    ],
)
def test_values_never_turn_into_categories_unasked(column, cells):
    with pytest.raises(InputError, match='--text "v"'):
        column(cells)
    assert column(cells, text=["V"]) == cells


def test_categories_that_include_numbers(column):
    cells = ["0", "1", "2", "3+"] * 10
    with pytest.warns(UserWarning, match="mixes numbers and words"):
        assert column(cells) == cells


@pytest.mark.parametrize(
    "cells",
    [
        ["None", "Mild", "Severe"],
        ["None", "None"],
        ["NA", "EU", "AS"],
        ["+", "-"],
        ["AA"] * 30 + ["aa"],
        ["02134", "10001"],
        ["12345678901234567890", "12345678901234567891"],
        ["1.2.10", "1.2.11"],
        ["18-25", "26-35"],
        ["=1+1", "<script>", "[bold]", "$a$"],
    ],
)
def test_labels_stay_as_written(column, cells):
    assert column(cells) == cells


def test_labels_are_tidied(column):
    cells = [" é ", "e\u0301", "\x1b[31mé\x1b[0m", "é\0", "NA", ""]
    assert column(cells) == ["é", "é", "é", "é", None, None]
    with pytest.warns(UserWarning, match='read "MALE" as "male"'):
        assert set(column(["male"] * 20 + ["MALE"])) == {"male"}


def test_truth_values(column):
    assert column(["TRUE", "false", "NA"]) == [True, False, None]


@given(
    st.lists(st.dates(date(1950, 1, 1), date(2025, 12, 31)), max_size=5),
    st.sampled_from(
        [
            "%Y-%m-%d",
            "%Y/%m/%d",
            "%d/%m/%Y",
            "%m/%d/%Y",
            "%d-%m-%Y",
            "%d.%m.%Y",
            "%d.%m.%y",
            "%d-%b-%Y",
            "%d-%b-%y",
            "%d %B %Y",
            "%b %d, %Y",
            "%A, %B %d, %Y",
        ]
    ),
)
def test_dates_read_back(days, form):
    days = [*days, date(1999, 12, 31)]
    assert parse_dates(Series([f"{day:{form}}" for day in days]), None, None).to_list() == days


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("1/31/24", date(2024, 1, 31)),
        ("02.01.2024", date(2024, 1, 2)),
        ("3rd Sept 2024", date(2024, 9, 3)),
        ("2024-03", date(2024, 3, 1)),
        ("Mar 2024", date(2024, 3, 1)),
        ("Mar-24", date(2024, 3, 1)),
        ("2024-03-01 00:00:00", date(2024, 3, 1)),
        ("2024-03-01 00:00:00+05:30", date(2024, 3, 1)),
        ("2024-03-01T09:15:30.25", datetime(2024, 3, 1, 9, 15, 30, 250_000)),
        ("1/31/2024 12:05 AM", datetime(2024, 1, 31, 0, 5)),
        ("1/31/2024 1:05:09 pm", datetime(2024, 1, 31, 13, 5, 9)),
        ("2024-03-01T09:15:00Z", datetime(2024, 3, 1, 9, 15, tzinfo=UTC)),
        ("2024-03-01 09:15+05:30", datetime(2024, 3, 1, 3, 45, tzinfo=UTC)),
        ("2024-03-01T09:15:00-0500", datetime(2024, 3, 1, 14, 15, tzinfo=UTC)),
    ],
)
def test_dates_and_times(column, cell, moment):
    assert column([cell, "NA", ""]) == [moment, None, None]


def test_the_order_of_day_and_month_is_never_guessed(column, read):
    cells = ["01/01/2024", "02/01/2024"]
    with pytest.raises(InputError, match=r"row 3.*--date-order dmy if that is 2 January 2024"):
        column(cells)
    assert column(cells, date_order="dmy")[1] == date(2024, 1, 2)
    assert column(cells, date_order="mdy")[1] == date(2024, 2, 1)
    assert column([*cells, "01/13/2024"])[1] == date(2024, 2, 1)
    assert read("a,b\n02/01/2024,25/01/2024\n")["a"][0] == date(2024, 1, 2)
    with pytest.raises(InputError, match="--date-order ymd"):
        column(["24-01-30", "24-01-31"])
    with pytest.raises(InputError, match="row 3"):
        column(["01/02/2024", "01/13/2024", "01/03/2024"], date_order="dmy")


@pytest.mark.parametrize("cell", ["20240131", "45322"])
def test_numbers_are_dates_only_under_that_name(read, cell):
    with pytest.warns(UserWarning, match=f"{cell} is 2024-01-31"):
        table = read(f"Date,sales to date\n{cell},{cell}\n")
    assert table.row(0) == (date(2024, 1, 31), int(cell))


def test_only_the_columns_in_use_can_fail(read):
    text = 'x,when,size,y\n1,02/01/2024,"1,234",2\n2,03/01/2024,big,4\n'
    assert read(text, columns=["Y", " x"]).rows() == [(2, 1), (4, 2)]
    with pytest.raises(InputError, match='Did you mean "when"'):
        read(text, columns=["wen"])
