"""A folder of Parquet files as a Dask table. Only a preview or a sample of it is ever fetched."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import dask.dataframe as dd
import polars as pl
from pyarrow import ArrowException  # type: ignore[import-untyped]

from biasvar.cli.shared.dataset import Dataset, load_dataset, mostly_filled
from biasvar.cli.shared.fitting import model_to_fit, quiet_separation
from biasvar.cli.shared.options import Reading
from biasvar.errors import InputError
from biasvar.frames.partitions import Part, Partitions
from biasvar.frames.survey import Watch
from biasvar.models.shortcut import shortcut_of
from biasvar.present.fit_table import FitTable
from biasvar.study.decompose.drawn import Drawn, draw
from biasvar.tables.conventions import Conventions
from biasvar.tables.labels import is_labels, quoted
from biasvar.tables.table import FileTable

_PREVIEW = Watch(numbers=True, rows=10_000)


class _FitOfFolder(FitTable):
    influence = None  # it has a point for each row, and the rows stay on the workers


@dataclass(frozen=True)
class Folder:
    """`table` is a preview that shows every label, and each column's extremes and any gap."""

    path: Path
    frame: Any
    table: FileTable
    missing: Counter[str]
    height: int

    @staticmethod
    def open(path: Path, reading: Reading) -> Folder:
        with _readable(path):
            frame = dd.read_parquet(path.expanduser())
            if not len(frame.columns):
                raise InputError(f"{path} is a folder with no Parquet data. Give a file.")
            if replace(reading, real=None) != Reading():
                raise InputError(
                    "A folder's columns keep their Parquet types and nulls. "
                    "Give no option for reading but --real."
                )
            # A scan needs no target, so any column stands in for one.
            partitions = Partitions(frame, frame[frame.columns[0]])
            shown, counts, missing = partitions.sum(_look, _join)
        preview = pl.from_pandas(shown.X)
        rows = pl.Series(shown.places(partitions.sizes(counts)) + 1)
        real = tuple(reading.real or ())
        text = {column.name for column in preview if is_labels(column)}
        table = FileTable(preview, rows, conventions=Conventions(real=real), text=text)
        return Folder(path, frame, table, missing, sum(counts.values()))

    def load(
        self, target: str, features: Any, complete: bool = False, **roles: str | None
    ) -> tuple[Dataset, Any, Any]:
        """Choose as `load_dataset` does. Return that choice of the preview, and Dask's X and y."""
        data = load_dataset(self.table, target, features, complete=False, **roles)
        target, notes = data.y.name, [note for note in data.notes if note.startswith("Left out")]
        if complete and features is None:
            counts = {name: self.missing[name] for name in data.features}
            names = mostly_filled(counts, self.height, notes)
            data = replace(data, X=data.X.select(names), features=names)
        needed = [target, *(data.X.columns if complete else data.roles.values())]
        frame, preview = self.frame[[*data.X.columns, target]], self.table.cells
        if gaps := [name for name in needed if self.missing[name]]:
            frame = frame.dropna(subset=gaps)
            listed = ", ".join(f"{quoted(name)} ({self.missing[name]:,})" for name in gaps)
            notes.append(f"Dropped the rows with missing cells in {listed}.")
        y = preview[target].drop_nulls()
        data = replace(data, X=preview.select(data.X.columns), y=y, notes=notes)
        return data, frame[data.X.columns], frame[target]

    def fit(
        self, spec: str | None, formula: str | None, target: str, features: Any, cov: str | None
    ) -> tuple[Dataset, FitTable]:
        """Return the preview's choice of columns, and the fit."""
        data, X, y = self.load(target, features, complete=True)
        model = model_to_fit(spec, formula, cov, data.y)
        if shortcut_of(model).expand is None:
            raise InputError(
                f"{spec} needs its rows in memory. For a folder, use linear, poly, spline, ridge, "
                "lasso or logistic."
            )
        with _readable(self.path), quiet_separation():
            model.fit(X, y)
        return data, _FitOfFolder(model, data.y.name, cov, rows=model.rows_)

    def draw(
        self, target: str, features: str | None, seed: int, **roles: str | None
    ) -> tuple[Dataset, Drawn]:
        """The sample is a polars frame, as the steps that prepare a table for a model expect."""
        data, X, y = self.load(target, features, False, **roles)
        with _readable(self.path):
            drawn = draw(X, y, {"random_state": seed})
        return data, replace(drawn, X=pl.from_pandas(drawn.X))


@contextmanager
def _readable(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (ArrowException, OSError, ValueError, KeyError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"Cannot read {path} as Parquet files with the same columns, at the same path on "
            f"every worker: {cause}"
        ) from error


def _look(part: Part) -> tuple[Part, dict[int, int], Counter[str]]:
    return _PREVIEW.thin(part), {part.partition: len(part)}, Counter(part.X.isna().sum().to_dict())


def _join(a: Any, b: Any) -> Any:
    return _PREVIEW.thin(a[0] + b[0]), a[1] | b[1], a[2] + b[2]
