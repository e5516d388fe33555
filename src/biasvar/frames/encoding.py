"""Columns of any kind as a matrix of numbers: dates as days, and labels as indicators."""

from dataclasses import dataclass

import numpy as np

from biasvar.checks import check_size
from biasvar.errors import InputError
from biasvar.frames.columns import Column, read_array
from biasvar.frames.table import Labels, Table, side_by_side
from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.matrices import Coded, Indicators, Matrix

_DAY = 86_400.0
_WORTH_CODING = 2**17  # cells


@dataclass(frozen=True)
class Use:
    """What a model will do with the columns, which decides the best form for them."""

    intercept: bool = True
    penalised: bool = False
    standardize: bool = True


@dataclass(frozen=True)
class Levels:
    """The categories seen in training and their shares. The first `skipped` get no column."""

    names: list[str]
    shares: FloatArray
    skipped: int = 0

    @staticmethod
    def of(labels: Labels, weights: FloatArray | None, skipped: int = 0) -> "Levels":
        counts = np.bincount(labels.codes, weights)
        return Levels(labels.levels, counts / counts.sum(), skipped)

    def indicators(self, labels: Labels) -> Indicators:
        """A new category gets the training shares, and so the average of the known effects."""
        shares = self.shares[self.skipped :]
        code = {name: (k - self.skipped) % len(self.names) for k, name in enumerate(self.names)}
        codes = np.array([code.get(name, len(shares) + 1) for name in labels.levels])
        return Indicators(codes[labels.codes], shares)


class Encoder:
    """Remembers how each training column was read. `groups` has, for each column of the matrix,
    −1 or the place of the label that it indicates."""

    def fit(self, table: Table, use: Use, weights: FloatArray | None) -> Matrix:
        self.names = table.names
        self.kinds: list[str | Levels] = ["number"] * len(table.names)
        self.terms, self.groups = table.names, [-1] * len(table.names)
        if (matrix := table.matrix()) is not None:
            return matrix
        columns = [table.column(j) for j in range(len(table.names))]
        self.terms, self.groups, has_constant = [], [], use.intercept
        for j, (name, column) in enumerate(zip(table.names, columns, strict=True)):
            if isinstance(column, Column):
                self.kinds[j], terms = column.kind, [name]
            else:
                # A penalty would treat a baseline unlike the other levels.
                count = len(column.levels)
                baseline = has_constant and (count == 2 if use.penalised else count > 1)
                self.kinds[j], has_constant = Levels.of(column, weights, baseline), True
                terms = [f"{name}[{level}]" for level in column.levels[baseline:]]
                check_size(
                    table.count,
                    len(self.terms) + count,
                    f'Column "{name}", with {count:,} different labels,',
                    "Leave it out, or merge its rare labels.",
                )
            self.terms += terms
            self.groups += [-1 if isinstance(column, Column) else j] * len(terms)
        return self._join(columns)

    def transform(self, table: Table) -> Matrix:
        if all(kind == "number" for kind in self.kinds) and (matrix := table.matrix()) is not None:
            return matrix
        return self._join([read_as(table, j, kind) for j, kind in enumerate(self.kinds)])

    def _join(self, columns: list[Column | Labels]) -> Matrix:
        numbers, places, labels, width = [], [], [], 0
        for kind, column in zip(self.kinds, columns, strict=True):
            if isinstance(column, Column):
                numbers.append(in_units(column))
                places.append(width)
                width += 1
            elif isinstance(kind, Levels):
                label = kind.indicators(column)
                labels.append((slice(width, width + label.width), label))
                width += label.width
        if not labels:
            return side_by_side(numbers)
        count = len(label.codes)
        held = side_by_side(numbers) if numbers else np.empty((count, 0))
        coded = Coded(held, np.array(places, dtype=np.intp), labels)
        return coded if count > width and count * width > _WORTH_CODING else coded[:]


def in_units(column: Column) -> FloatArray:
    return column.values / _DAY if column.kind == "date" else column.values


def read_as(table: Table, j: int, kind: str | Levels) -> Column | Labels:
    """Read a column of new rows as the kind that it was in training."""
    if isinstance(kind, Levels):
        return table.labels(j)
    column = table.column(j)
    if isinstance(column, Labels):
        levels = read_array(np.array(column.levels, dtype=object))
        column = Column(levels.kind, levels.values[column.codes])
    if column.kind != kind and not np.isnan(column.values).all():
        raise InputError(
            f'Column "{table.names[j]}" held {kind}s in training, but now holds {column.kind}s. '
            "Give it the type that it had."
        )
    return column
