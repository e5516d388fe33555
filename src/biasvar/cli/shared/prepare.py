"""Steps that let a model take text, dates and missing cells. Each learns from one fit's rows."""

from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, TransformerMixin

from biasvar.numerics.arrays import FloatArray
from biasvar.tables.labels import unused

MISSING_LABEL = "(missing)"
MOST_INDICATORS = 100


class Fill(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Complete a polars frame for biasvar's own models, which read text and dates themselves.

    A missing number or date becomes the median, and with `flag` is marked in a column of its own.
    A missing label is one more label.
    """

    def __init__(self, flag: bool = True) -> None:
        self.flag = flag

    def fit(self, X: pl.DataFrame, y: Any = None) -> Self:
        self.medians_ = {c.name: _median(c) for c in X if c.dtype != pl.String}
        # Columns that are missing in the very same rows share one flag.
        gaps = (X[name] for name in reversed(self.medians_) if self.flag and X[name].has_nulls())
        self.flagged_ = sorted({c.is_null().to_numpy().tobytes(): c.name for c in gaps}.values())
        return self

    def transform(self, X: pl.DataFrame) -> pl.DataFrame:
        columns = [self._filled(column) for column in X]
        for name in self.flagged_:
            columns.append(X[name].is_null().alias(unused(f"{name} is missing", X.columns)))
        return pl.DataFrame(columns)

    def _filled(self, column: pl.Series) -> pl.Series:
        if not column.has_nulls():
            return column
        if column.dtype == pl.String:
            return column.fill_null(MISSING_LABEL)
        median = self.medians_[column.name]
        if column.dtype.is_numeric():
            return column.cast(pl.Float64).fill_null(median)
        return column.fill_null(median)


class Encode(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turn a polars frame into a float matrix for any other model.

    Text becomes one indicator for each common label, and a date becomes days. With `fill`, a
    missing number becomes the median and is marked; without, it stays NaN.
    """

    def __init__(self, fill: bool = True, standardize: bool = False) -> None:
        self.fill = fill
        self.standardize = standardize

    def fit(self, X: pl.DataFrame, y: Any = None) -> Self:
        self.levels_ = {c.name: _levels(c)[:MOST_INDICATORS] for c in X if c.dtype == pl.String}
        numbers = self._numbers(X)
        absent = np.isnan(numbers)
        # A column with no value at all is filled even for models that take NaN: some refuse it.
        self.filled_ = absent.all(axis=0) | self.fill
        self.flagged_ = np.flatnonzero(absent.any(axis=0) & self.fill)
        known = np.where(absent.all(axis=0), 0.0, numbers)
        self.medians_ = (np.nanmedian if absent.any() else np.median)(known, axis=0)
        # Dates are centred because trees work in float32, which cannot tell minutes apart in 2024.
        dated = [c.dtype.is_temporal() for c in X if c.name not in self.levels_]
        self.centres_ = np.where(np.array(dated, bool) | self.standardize, self.medians_, 0.0)
        spread = np.nanstd(known - self.medians_, axis=0) if self.standardize else 1.0
        self.scales_ = np.where(spread > 0, spread, 1.0)
        return self

    def transform(self, X: pl.DataFrame) -> FloatArray:
        numbers = self._numbers(X)
        absent = np.isnan(numbers)
        numbers = np.where(absent & self.filled_, self.medians_, numbers)
        blocks = [(numbers - self.centres_) / self.scales_, absent[:, self.flagged_]]
        for name, levels in self.levels_.items():
            labels = _labels(X[name]).cast(pl.Enum(levels), strict=False)
            codes = labels.to_physical().to_numpy()  # NaN for a label that has no indicator
            blocks.append(codes[:, None] == np.arange(len(levels)))
        return np.hstack(blocks, dtype=np.float64)

    def _numbers(self, X: pl.DataFrame) -> FloatArray:
        columns = [_as_numbers(column) for column in X if column.name not in self.levels_]
        return np.column_stack(columns) if columns else np.empty((X.height, 0))


def _as_numbers(column: pl.Series) -> FloatArray:
    if column.dtype in (pl.Date, pl.Datetime):
        column = column.dt.epoch("us") / 86_400e6
    return np.asarray(column.to_physical().to_numpy(), dtype=np.float64)


def _labels(column: pl.Series) -> pl.Series:
    return column.fill_null(MISSING_LABEL) if column.has_nulls() else column


def _levels(column: pl.Series) -> list[str]:
    """The labels, commonest first; ties go by name, so that row order changes nothing."""
    counts = _labels(column).alias("label").value_counts().rows()
    return [label for label, _ in sorted(counts, key=lambda pair: (-pair[1], pair[0]))]


def _median(column: pl.Series) -> Any:
    if column.dtype.is_numeric():
        return column.median() or 0.0
    known = column.drop_nulls().sort()
    return known[len(known) // 2] if len(known) else pl.Series([0]).cast(column.dtype)[0]
