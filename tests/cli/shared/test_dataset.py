"""Which rows and columns a command uses, and what it says of the rest."""

import pytest

from biasvar import InputError
from biasvar.cli.shared.dataset import load_dataset, load_new_rows
from biasvar.cli.shared.options import Reading


@pytest.fixture
def save(tmp_path):
    def save_lines(*lines, name="table.csv"):
        (tmp_path / name).write_text("\n".join(lines))
        return tmp_path / name

    return save_lines


def test_useless_columns_are_left_out_with_the_reason(save):
    rows = [f"{i},{100 + i},p{i},{i},A,,{i % 3},{'ab'[i % 2]},{i * i}" for i in range(40)]
    table = Reading().open(save(",CustomerID,name,x,site,blank,store_id,kind,y", *rows))
    data = load_dataset(table, "Y")
    assert data.features == ["x", "store_id", "kind"]
    assert data.notes == [
        'Left out "column_1", "CustomerID": an identifier (name it in --features to use it).',
        'Left out "name": an identifier or free text, different in most rows.',
        'Left out "site": the same in every row.',
        'Left out "blank": empty.',
    ]
    assert load_dataset(table, "y", "customer_id").features == ["CustomerID"]


def test_only_the_columns_in_use_drop_rows(save):
    path = save("x,junk,g,y", "1,,a,1", "2,oops,a,", "", "3,7,,3", ",8,b,4", "5,9,b,5")
    data = load_dataset(Reading().open(path), "y", "x")
    assert data.y.to_list() == [1, 3, 4, 5]
    assert data.notes[0] == 'Dropped 1 row where "y" is missing (row 3).'
    data = load_dataset(Reading().open(path), "y", "x", groups="G", time=None, complete=True)
    assert (data.X.rows(), data.rows.to_list()) == ([(1, "a"), (5, "b")], [2, 7])
    assert data.roles == {"groups": "g"}


def test_names_may_hold_commas(save):
    table = Reading().open(save('"size, cm",Body Mass,y', "1,2,3"))
    assert load_dataset(table, "y", "body_mass, size, cm").features == ["Body Mass", "size, cm"]


@pytest.mark.parametrize(
    ("features", "message"),
    [
        ("x,y", '"y" is the target'),
        ("xx", 'Did you mean "x"'),
        ("none", "is empty"),
        ("far", 'infinite number in row 3: "inf"'),
        ("AB", '"ab" or "Ab"'),
        (",", "names no column"),
    ],
)
def test_unusable_features(save, features, message):
    table = Reading().open(save("x,none,far,ab,Ab,y", "1,,1,1,1,1", "2,,inf,1,1,2"))
    with pytest.raises(InputError, match=message):
        load_dataset(table, "y", features)


def test_new_rows_are_read_as_the_old_ones_were(save):
    reading = Reading(text=["code"])
    data = load_dataset(reading.open(save("x,code,y", "1,007,1", "2,007,2", "3,A,3")), "y")

    def new_rows(*lines, with_target=True):
        path = save(*lines, name="new.csv")
        _, X, y, _ = load_new_rows(reading, path, data, with_target=with_target)
        return X.rows(), None if y is None else y.to_list()

    labelled = ["Y,extra,CODE,X", "5,?,007,1.5", ",?,8,2"]
    assert new_rows(*labelled) == ([(1.5, "007")], [5])
    assert new_rows(*labelled, with_target=False) == ([(1.5, "007"), (2, "8")], None)
    assert new_rows("x,code", "1,A") == new_rows("x,code,y", "1,A,") == ([(1, "A")], None)
    with pytest.raises(InputError, match=r'new\.csv: There is no column "code"'):
        new_rows("x,y", "1,2")
    with pytest.raises(InputError, match='"x" holds text, but should hold numbers'):
        new_rows("x,code", "big,A")


def test_saved_indexes_are_no_features_even_if_they_repeat(save):
    rows = [f"{i},{i % 20},{i % 10},{i % 7},{i * i}" for i in range(40)]
    table = Reading().open(save(",Unnamed: 0.1,Unnamed: 0,x,y", *rows))
    assert load_dataset(table, "y").features == ["x"]


def test_a_mostly_empty_column_does_not_cost_a_fit_its_rows(save):
    rows = [f"{i % 7},{'' if i % 50 else 'late' if i % 100 else 'ok'},{i}" for i in range(400)]
    table = Reading().open(save("x,comment,y", *rows))
    data = load_dataset(table, "y", complete=True)
    assert (data.features, len(data.y)) == (["x"], 400)
    assert data.notes[0].startswith('Left out "comment": empty in most rows')
    assert len(load_dataset(table, "y", "x,comment", complete=True).y) == 8
