"""An untidy table has one reading, whether Python's reader or polars splits it into cells."""

import random

import pytest

from biasvar import InputError
from biasvar.cli.shared.options import Reading
from biasvar.tables.formats import delimited

NAMES = ["code", "x", "n", "town", "day", "y"]
CELLS = [
    *["", " ", "NA", "nan", "inf", "-999", "2.5", "1.234", '"1,234"', '"1,5"', "007", "02134"],
    *["1e3", " 7", "7 ", "9" * 20, "tbd", "GOA", '"a,b"', '"a""b"', ' "x"', '"x"y"z"', '5" nail'],
    *['"two\nlines"', '""', '" "', '"open', "a\rb", "31/01/2024", "é", "a,b", "Total", "#SPILL!"],
]
LINES = ["", " ", ",,,,,,", "# checked", "# a, b", "1,2", "Source: us", "Goa Total,,,,,,9"]


def tidy_rows(rng, count):
    def row():
        x, n, town = round(rng.uniform(0, 9), 2), rng.randint(1, 6), rng.choice(["Goa", "Agra"])
        y = round(x + n + 3 * (town == "Goa") + rng.gauss(0, 1), 3)
        return [rng.randint(10_001, 10_004), x, n, town, f"2024-01-{rng.randint(10, 31)}", y]

    return [list(map(str, row())) for _ in range(count)]


def untidy_file(seed, count, padding, cells=CELLS, lines=LINES):
    """The same table for any `padding`, which is the length of one more cell in each row."""
    rng = random.Random(seed)
    rows = tidy_rows(rng, count)
    for _ in range(rng.randint(0, 2)):
        rows[rng.choice([0, -1, rng.randrange(count)])][rng.randrange(6)] = rng.choice(cells)
    text = [",".join([*row[:3], "p" * padding, *row[3:]]) for row in rows]
    if rng.random() < 0.5:
        text.insert(rng.choice([count, rng.randrange(count)]), rng.choice(lines))
    if rng.random() < 0.15:
        text[-1] = text[-1].rpartition(",")[0]  # cut off
    header = ",".join([*NAMES[:3], "pad", *NAMES[3:]])
    top = [*rng.choice([[], [], ["Sales", ""]]), header]
    end = rng.choice(["\n", "\r\n"])
    return (end.join(top + text) + rng.choice(["", end, 2 * end])).encode()


def reading(path, **how):
    """All that a user can see of a file: its rows, cells, types, notes and errors."""
    try:
        table = Reading().open(path, **how)
    except InputError as error:
        return str(error)
    seen = {"rows": table.rows.to_list(), "names": table.names}
    for name in NAMES:
        try:
            seen[name] = table.column(name).dtype, table.column(name).to_list()
        except InputError as error:
            seen[name] = str(error)
    written = table.written is not None and table.written.drop("pad").rows()
    return seen | {"notes": table.notes, "written": written}


@pytest.mark.parametrize("verbatim", [False, True])
def test_both_readers_agree_wherever_a_file_is_untidy(tmp_path, monkeypatch, verbatim):
    monkeypatch.setattr(delimited, "_HEAD_BYTES", 12_000)
    monkeypatch.setattr("biasvar.tables.formats.regular._SAMPLED_BYTES", 1_000)
    path = tmp_path / "table.csv"
    for seed in range(40):
        readings = []
        for padding in (1, 40):
            path.write_bytes(untidy_file(seed, 300, padding))
            readings.append(reading(path, verbatim=verbatim))
        assert readings[0] == readings[1], seed


@pytest.mark.parametrize("seed", range(8))
def test_two_kilobytes_read_as_two_megabytes_do(tmp_path, seed):
    readings = []
    for padding in (1, 35_000):
        (path := tmp_path / "table.csv").write_bytes(untidy_file(seed, 60, padding))
        readings.append(reading(path))
    assert readings[0] == readings[1]


@pytest.mark.parametrize(
    ("last", "row", "note"),
    [
        ("7,8", (7, 8, None), "fewer cells than the header: 1, from row 50,002"),
        ("# checked\n7,8,x", (7, 8, "x"), None),
        ('7, 8, "x"', (7, 8, "x"), None),
    ],
)
def test_the_end_of_a_long_file(tmp_path, last, row, note):
    (path := tmp_path / "table.csv").write_text("a,b,c\n" + "1,2,ab\n" * 50_000 + last)
    table = Reading().open(path)
    assert table.select(table.names).row(-1) == row
    assert len(table.rows) == 50_001
    assert note in table.notes[0] if note else not table.notes


def test_a_late_leading_zero_makes_codes(read):
    assert read("zip,y\n" + "10001,2\n" * 40_000 + "02134,3\n")["zip"][-1] == "02134"
