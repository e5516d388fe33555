import csv
from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import biasvar as bv
from biasvar.tables.write import atomic, write_table


@pytest.mark.parametrize("name", ["out.csv", "out.TSV", "out.csv.gz", "out.parquet"])
def test_a_written_table_reads_back(tmp_path, name):
    table = pl.DataFrame({"x, y": [-1 / 3, None], "day": [date(2024, 1, 2)] * 2, "s": ['a"b', "é"]})
    write_table(table, tmp_path / name)
    assert_frame_equal(bv.read_table(tmp_path / name), table, check_exact=True)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_text_cannot_become_a_formula(tmp_path):
    risky = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1"]
    safe = ["-1.5", "-2.5%", "a=b", "<script>"]
    write_table(pl.DataFrame({"=1+1": risky + safe, "n": -1}), tmp_path / "out.csv")
    header, *rows = csv.reader((tmp_path / "out.csv").read_text().splitlines())
    assert header == ["'=1+1", "n"]
    assert rows == [[cell, "-1"] for cell in [*(f"'{cell}" for cell in risky), *safe]]


def test_an_interrupted_write_leaves_the_old_file_alone(tmp_path):
    def write_half(path):
        with atomic(path) as scratch:
            scratch.write_text("half")
            raise KeyboardInterrupt

    (path := tmp_path / "out.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_half(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_replacing_keeps_permissions_and_links(tmp_path):
    (private := tmp_path / "private.csv").touch(mode=0o600)
    (link := tmp_path / "link.csv").symlink_to(private)
    write_table(pl.DataFrame({"x": [1]}), link)
    assert link.is_symlink()
    assert (private.read_text(), private.stat().st_mode & 0o777) == ("x\n1\n", 0o600)


@pytest.mark.parametrize("name", ["absent/out.csv", "out.xlsx"])
def test_what_cannot_be_written_is_bad_input(tmp_path, name):
    with pytest.raises(bv.InputError, match="Cannot write"):
        write_table(pl.DataFrame({"x": [1]}), tmp_path / name)
