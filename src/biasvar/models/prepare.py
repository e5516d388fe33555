"""Steps that let a model take text, dates and missing cells. Each learns from one fit's rows."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin

from biasvar.checks import check_size
from biasvar.frames.columns import Column, by_frequency
from biasvar.frames.encoding import ColumnType, Encoder
from biasvar.frames.names import unused
from biasvar.frames.table import Table
from biasvar.numerics.arrays import FloatArray

MISSING_LABEL = "(missing)"


class _Step(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Learns each column's type, its median, and whether it has gaps."""

    def fit(self, X: Any, y: Any = None) -> Self:
        table = Table(X)
        columns = [_named_gaps(column) for column in table.columns()]
        self.encoder_ = Encoder(table.names, [ColumnType.of(column) for column in columns])
        self._learn(columns)
        return self

    def _learn(self, columns: list[Column]) -> None:
        numbers = self._numbers(columns)
        absent = np.isnan(numbers)
        self.empty_ = absent.all(axis=0)
        known = np.where(self.empty_, 0.0, numbers)
        self.medians_ = (np.nanmedian if absent.any() else np.median)(known, axis=0)
        # Columns that are missing in the very same rows share one flag.
        gaps = np.flatnonzero(absent.any(axis=0))[::-1]
        self.flagged_ = sorted({absent[:, j].tobytes(): int(j) for j in gaps}.values())

    def _read(self, X: Any) -> list[Column]:
        return [_named_gaps(column) for column in self.encoder_.read(Table(X))]

    def _numbers(self, columns: list[Column]) -> FloatArray:
        numbers = [self.encoder_.in_units(column) for column in columns if column.kind != "label"]
        return np.column_stack(numbers) if numbers else np.empty((len(columns[0].values), 0))


class Fill(_Step):
    """Complete a frame for biasvar's own models, which encode labels themselves.

    A missing number or date becomes the median, and with `flag` is marked in a column of its own.
    A missing label is one more label. Dates become days.
    """

    def __init__(self, flag: bool = True) -> None:
        self.flag = flag

    def transform(self, X: Any) -> Any:
        import polars as pl  # a study of an array never needs it

        columns = dict(zip(self.encoder_.names, self._read(X), strict=True))
        numbers = self._numbers(list(columns.values()))
        names = [name for name, column in columns.items() if column.kind != "label"]
        absent = np.isnan(numbers)
        filled = dict(zip(names, np.where(absent, self.medians_, numbers).T, strict=True))
        for name, column in columns.items():
            if column.kind == "label":
                labels = pl.Series(column.labels, dtype=pl.Enum(sorted(column.labels)))
                filled[name] = labels.gather(column.codes)
        result = {name: filled[name] for name in columns}
        for j in self.flagged_ if self.flag else []:
            result[unused(f"{names[j]} is missing", result)] = absent[:, j]
        return pl.DataFrame(result)


class Encode(_Step):
    """Turn a frame into a matrix of floats for any other model.

    Every label gets an indicator, and a date becomes days. With `fill`, a missing number becomes
    the median and is marked; without, it stays NaN.
    """

    def __init__(self, fill: bool = True, standardize: bool = False, dense: bool = True) -> None:
        self.fill = fill
        self.standardize = standardize
        self.dense = dense

    def _learn(self, columns: list[Column]) -> None:
        super()._learn(columns)
        # Dates are centred because trees work in float32, which cannot tell minutes apart in 2024.
        dated = np.array([c.kind == "date" for c in columns if c.kind != "label"], dtype=bool)
        self.centres_ = np.where(dated | self.standardize, self.medians_, 0.0)
        known = np.where(self.empty_, 0.0, self._numbers(columns))
        spread = np.nanstd(known, axis=0) if self.standardize else 1.0
        self.scales_ = np.where(spread > 0, spread, 1.0)
        # A tree breaks ties by the order of its columns, so the labels' names must not set that.
        for j, column in enumerate(columns):
            if column.kind == "label":
                firsts = np.unique(by_frequency(column.values), return_index=True)[1]
                labels = tuple(column.labels[code] for code in column.codes[firsts])
                self.encoder_.types[j] = ColumnType.of(column.recoded(labels))

    def transform(self, X: Any) -> Any:
        columns = self._read(X)
        numbers = self._numbers(columns)
        absent = np.isnan(numbers)
        # A column with no value at all is filled even for models that take NaN: some refuse it.
        numbers = np.where(absent & (self.empty_ | self.fill), self.medians_, numbers)
        flags = absent[:, self.flagged_ if self.fill else []]
        blocks: list[Any] = [np.hstack([(numbers - self.centres_) / self.scales_, flags])]
        for column, kind in zip(columns, self.encoder_.types, strict=True):
            if column.kind == "label":
                blocks.append(_indicators(column.recoded(kind.labels), len(kind.labels)))
        if not self.dense:
            return sparse.csr_matrix(sparse.hstack(blocks))
        width = sum(block.shape[1] for block in blocks)
        check_size(len(numbers), width, "An indicator for each label", "Merge the rare labels.")
        return np.hstack([blocks[0], *(block.toarray() for block in blocks[1:])])


class AsPandas(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Give a pipeline of the user's own the kind of frame that it was written for.

    If it is `flat`, as for a vectoriser, that is the one column alone.
    """

    def __init__(self, flat: bool = False) -> None:
        self.flat = flat

    def fit(self, X: Any, y: Any = None) -> Self:
        self.names_ = X.columns
        return self

    def transform(self, X: Any) -> Any:
        import pandas as pd  # type: ignore[import-untyped]

        # polars' to_pandas needs pyarrow. scikit-learn's imputers take NaN as missing, not None.
        frame = pd.DataFrame({name: X[name].to_numpy() for name in self.names_})
        return frame.iloc[:, 0].fillna("") if self.flat else frame.where(frame.notna(), np.nan)


def unprepared(model: Any) -> Any:
    """The model without the step that the command line puts before it."""
    first = getattr(model, "steps", [("", None)])[0][1]
    return model[-1] if isinstance(first, _Step | AsPandas) else model


def _named_gaps(column: Column) -> Column:
    if column.kind != "label" or not np.isnan(column.values).any():
        return column
    column = column.recoded((MISSING_LABEL,))
    return replace(column, values=np.nan_to_num(column.values))


def _indicators(column: Column, known: int) -> Any:
    """A label that training never saw sets none."""
    rows = np.flatnonzero(column.codes < known)
    cells = np.ones(len(rows)), (rows, column.codes[rows])
    return sparse.coo_matrix(cells, shape=(len(column.values), known))
