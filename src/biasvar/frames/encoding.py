"""The one encoder of columns: it remembers their types, and reads new rows as those types."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from biasvar.checks import check_size
from biasvar.errors import InputError
from biasvar.frames.columns import DAY, Column, Kind, read_labels, read_quantity
from biasvar.frames.table import Table, side_by_side
from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.sums.matrices import Coded, Indicators, Matrix

_WORTH_CODING = 2**17  # cells


@dataclass(frozen=True)
class Use:
    """What a model will do with the columns, which decides the best form for them."""

    intercept: bool = True
    penalised: bool = False
    standardize: bool = True


@dataclass(frozen=True)
class ColumnType:
    """What a training column held.

    Labels come with their `shares` of the rows, and the first `skipped` get no indicator. Dates
    are `zoned` or not; where that is unknown, all are read by their own clocks.
    """

    kind: Kind
    labels: tuple[str, ...] = ()
    shares: FloatArray = field(default_factory=lambda: np.empty(0))
    skipped: int = 0
    zoned: bool | None = False

    @staticmethod
    def of(column: Column, weights: FloatArray | None = None) -> ColumnType:
        if column.kind != "label":
            return ColumnType(column.kind, zoned=column.offsets is not None)
        counts = np.bincount(column.codes, weights, len(column.labels))[: len(column.labels)]
        return ColumnType("label", column.labels, counts / (counts.sum() or 1))

    def read(self, table: Table, j: int) -> Column:
        """Read a column of new rows as this type. Labels that are new come after the known."""
        if self.kind == "label":
            return read_labels(table.cells(j)).recoded(self.labels)
        name = table.names[j]
        column = read_quantity(table.cells(j), name)
        if np.isnan(column.values[0]) and np.isnan(column.values).all():
            return Column(self.kind, column.values)
        if self.zoned is None:
            column = Column(column.kind, column.clock)
        if (column.kind, column.offsets is not None) != (self.kind, bool(self.zoned)):
            raise InputError(
                f'Column "{name}" held {self} in training, but now holds {ColumnType.of(column)}. '
                "Give it the type that it had."
            )
        return column

    def indicators(self, column: Column) -> Indicators:
        """A new label gets the training shares, and so the average of the known effects."""
        shares, known = self.shares[self.skipped :], len(self.labels)
        places = np.full(len(column.labels) + 1, len(shares) + 1)
        places[:known] = np.roll(np.arange(known), self.skipped)
        return Indicators(places[column.codes], shares)

    def __str__(self) -> str:
        return "times in a zone" if self.zoned else f"{self.kind}s"


NUMBERS = ColumnType("number")


@dataclass(frozen=True)
class Encoder:
    """Turns columns into a matrix: dates in `date_unit` seconds, and labels as indicators."""

    names: list[str]
    types: list[ColumnType]
    date_unit: float = DAY

    @staticmethod
    def fit(
        table: Table, use: Use | None, weights: FloatArray | None, date_unit: float = DAY
    ) -> tuple[Encoder, Matrix]:
        """Return the encoder and the training rows' matrix. With no `use`, none is a baseline."""
        if (matrix := table.matrix()) is not None:
            return Encoder(table.names, [NUMBERS] * len(table.names), date_unit), matrix
        columns, types = table.columns(), []
        has_constant, width = use is not None and use.intercept, 0
        for name, column in zip(table.names, columns, strict=True):
            kind, count = ColumnType.of(column, weights), len(column.labels)
            width += count or 1
            if column.kind == "label":
                what = f'Column "{name}", with {count:,} different labels,'
                check_size(table.count, width, what, "Leave it out, or merge its rare labels.")
            if column.kind == "label" and use is not None:
                # A penalty would treat a baseline unlike the other labels.
                baseline = has_constant and (count == 2 if use.penalised else count > 1)
                kind, has_constant = replace(kind, skipped=int(baseline)), True
            types.append(kind)
        encoder = Encoder(table.names, types, date_unit)
        return encoder, encoder.join(require_every_label(table, columns))

    @property
    def terms(self) -> list[str]:
        """Name the matrix's columns."""
        terms = []
        for name, kind in zip(self.names, self.types, strict=True):
            labels = kind.labels[kind.skipped :]
            terms += [f"{name}[{label}]" for label in labels] if kind.kind == "label" else [name]
        return terms

    @property
    def owners(self) -> list[int]:
        """For each of the matrix's columns, the place of the column that it comes from."""
        counts = (len(t.labels) - t.skipped if t.kind == "label" else 1 for t in self.types)
        return [j for j, count in enumerate(counts) for _ in range(count)]

    def read(self, table: Table) -> list[Column]:
        return [kind.read(table, j) for j, kind in enumerate(self.types)]

    def transform(self, table: Table) -> Matrix:
        numbers_only = all(kind.kind == "number" for kind in self.types)
        if numbers_only and (matrix := table.matrix()) is not None:
            return matrix
        return self.join(require_every_label(table, self.read(table)))

    def in_units(self, column: Column) -> FloatArray:
        return column.values / self.date_unit if column.kind == "date" else column.values

    def join(self, columns: Sequence[Column]) -> Matrix:
        numbers, places, labels, width = [], [], [], 0
        for kind, column in zip(self.types, columns, strict=True):
            if kind.kind == "label":
                label = kind.indicators(column)
                labels.append((slice(width, width + label.width), label))
                width += label.width
            else:
                numbers.append(self.in_units(column))
                places.append(width)
                width += 1
        if not labels:
            return side_by_side(numbers)
        count = len(label.codes)
        held = side_by_side(numbers) if numbers else np.empty((count, 0))
        coded = Coded(held, np.array(places, dtype=np.intp), labels)
        return coded if count > width and count * width > _WORTH_CODING else coded[:]


def require_every_label(table: Table, columns: list[Column]) -> list[Column]:
    """Refuse a missing label. A missing number shows in the matrix, and is found from there."""
    for name, column in zip(table.names, columns, strict=True):
        if column.kind == "label":
            table.refuse(np.isnan(column.values), f'Column "{name}"', "has no value")
    return columns
