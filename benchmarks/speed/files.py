"""Reading a file beside `polars.read_csv`, and the time to start."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from timing import best_seconds, shown

import biasvar as bv

ROWS = 1_000_000
MOST_RATIO = 1.5
MOST_START_SECONDS = 0.3


def tables():
    rng = np.random.default_rng(0)
    numbers = pl.DataFrame({f"x{i}": rng.normal(size=ROWS) for i in range(20)})
    yield "20 columns of 17 digits", numbers
    rounded = numbers.select((pl.all() * 10).round(3))
    yield "20 columns of 3 decimals", rounded
    yield (
        "20 mixed columns: numbers, gaps, labels and a date",
        rounded.with_columns(
            x0=pl.Series(rng.integers(0, 1000, ROWS)),
            x1=pl.when(pl.col("x1") > -20).then("x1"),
            x2=pl.Series(["north", "south", "east", "west"]).gather(rng.integers(0, 4, ROWS)),
            x3=pl.Series([f"shop {i}" for i in range(300)]).gather(rng.integers(0, 300, ROWS)),
            x4=pl.Series(rng.integers(15_000, 20_000, ROWS)).cast(pl.Date),
        ),
    )


def other_shapes():
    """Each with the options that polars needs to write and read it. They have no limit."""
    rng = np.random.default_rng(0)
    yield "2,000 rows, 2,000 columns", pl.DataFrame(rng.normal(size=(2000, 2000)).round(3)), {}
    numbers = pl.DataFrame(rng.normal(size=(ROWS, 10)).round(4))
    marks = {"separator": ";", "decimal_comma": True}
    yield "1e6 rows, semicolons and decimal commas", numbers, marks
    labels = pl.select(pl.format('Shop "{}", north', pl.Series(rng.integers(0, 100_000, ROWS))))
    yield "1e6 rows, 100,000 quoted labels", numbers.with_columns(label=labels.to_series()), {}


def row(job, ours, limit, met):
    print(f"| {job} | {ours} | {limit}{'' if met else ', missed'} |", flush=True)


def time_reading(name, path, limit=None, **marks):
    # In turns, so that a busy spell slows both.
    readers = (lambda: bv.read_table(path), lambda: pl.read_csv(path, **marks))
    ours, theirs = np.min([[best_seconds(read, 0.5) for read in readers] for _ in range(2)], axis=0)
    measured = f"{shown(ours)}; `polars.read_csv` {shown(theirs)}; {ours / theirs:.2f}×"
    met = limit is None or ours <= limit * theirs
    row(f"Read {name}", measured, f"{limit}×" if limit else "none", met)


def time_start(name, *arguments):
    command = [sys.executable, *arguments]
    seconds = best_seconds(lambda: subprocess.run(command, check=True, capture_output=True))
    row(f"`{name}`", shown(seconds), shown(MOST_START_SECONDS), seconds < MOST_START_SECONDS)


if __name__ == "__main__":
    print("| Job | Time | Limit |\n|---|---|---|")
    time_start("import biasvar", "-c", "import biasvar")
    time_start("biasvar --help", "-m", "biasvar", "--help")
    with tempfile.TemporaryDirectory() as folder:
        for name, table in tables():
            table.write_csv(path := Path(folder, "table.csv"))
            time_reading(f"1e6 rows, {name}", path, MOST_RATIO)
        for name, table, marks in other_shapes():
            table.write_csv(path, **marks)
            time_reading(name, path, **marks)
