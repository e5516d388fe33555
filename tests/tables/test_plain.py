"""The shortcuts give what the general reading does."""

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import biasvar as bv
from biasvar.frames.numbers import parse_numbers
from biasvar.tables import plain

CELLS = ["7", "-12", "2.5", "1.234", "1e3", "02134", "12345", "9" * 20, "NA", "a", "1,5", None]


@given(st.lists(st.lists(st.sampled_from(CELLS), min_size=2, max_size=2), min_size=1, max_size=8))
def test_stacked_columns_get_the_types_that_each_would_alone(columns):
    cells = pl.DataFrame({str(j): pl.Series(c, dtype=pl.String) for j, c in enumerate(columns)})
    alone = {column.name: plain.plain_numbers(column) for column in cells}
    types = plain.plain_types(cells, None)
    assert types == {name: alone[name].dtype for name in types}


@given(st.lists(st.sampled_from([*CELLS, "-0,25", ",5", "1,234", "1,2,3", "1,5e3"]), min_size=1))
def test_comma_decimals_equal_the_general_reading(cells):
    cells = pl.Series(cells, dtype=pl.String)
    if (numbers := plain.comma_decimals(cells)) is not None:
        assert numbers.to_list() == parse_numbers(cells, ",", {}).to_list()


@pytest.mark.parametrize(
    ("late", "expected"),
    [("1.234", 1234), ("1.234,5", 1234.5), ("n/a", None), ("NaN", None), ("-999,0", None)],
)
def test_a_late_cell_among_decimal_commas(read, late, expected):
    content = "a;b\n" + "1;2,5\n" * 300 + f"1;{late}\n"
    assert read(content, missing="-999,0")["b"].to_list() == [2.5] * 300 + [expected]


def test_a_late_word_among_decimal_commas_is_refused(read):
    with pytest.raises(bv.InputError, match='row 302: "tbd"'):
        read("a;b\n" + "1;2,5\n" * 300 + "1;tbd\n")


@pytest.mark.parametrize("cell", ["USD 5", "R$ 5", "Rs. 5", "May 5, 2024", "Sun 5 May 2024"])
def test_values_may_start_with_a_letter(column, cell):
    assert not isinstance(column([cell, cell])[0], str)


def test_long_columns_keep_their_order(read):
    place = pl.int_range(150_000, eager=True)
    table = pl.DataFrame({"day": (place % 9973).cast(pl.Date), "shop": "s" + (place % 7).cast(str)})
    assert read(table.write_csv()).equals(table)
