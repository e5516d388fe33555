"""A Dask table as a `Source`, so that the solvers sum over it as they do over rows in memory."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from biasvar.errors import InputError
from biasvar.frames.columns import spell
from biasvar.frames.encoding import Use
from biasvar.frames.partitions import Part, Partitions
from biasvar.frames.survey import MOST_LABELS, Survey, Watch
from biasvar.frames.table import Table
from biasvar.frames.vectors import number_classes, read_numbers
from biasvar.models.bases.basis import Basis, Borrowed, Plain
from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.numerics.linear.folds import Fold, deal, deal_folds, select, tie_breaker
from biasvar.numerics.sums.moments import Moments
from biasvar.numerics.sums.rows import Block, Rows, spaced

_MOST_CELLS = 2**23  # that are expanded at once on a worker
_MOST_FETCHED = 2**22  # cells; one worker joins a sample, and holds it about three times over
_SHAPING_ROWS = 100_000
_MOST_DEALT_TOGETHER = 5_000_000  # rows


@dataclass(frozen=True)
class _Expansion:
    """All that a worker needs to turn a part into the rows that a solver sees."""

    basis: Basis
    classes: NDArray[Any] | None
    maps: tuple[Callable[[FloatArray], FloatArray], ...] = ()

    def rows(self, part: Part) -> Rows:
        table = part.table()
        if self.classes is None:
            y = read_numbers(part.y, "y", table)
        else:
            own, codes = number_classes(part.y, table)
            y = np.searchsorted(self.classes, own).astype(np.float64)[codes.astype(np.intp)]
        return reduce(Rows.mapped, self.maps, Rows(self.basis.expand(table), y, part.weights))

    def pieces(self, part: Part) -> Iterator[tuple[int, Part]]:
        """A basis can make a part far larger, so it is expanded a piece at a time."""
        size = max(_MOST_CELLS // max(len(self.basis.terms_), 1), 1)
        return ((at, part.take(slice(at, at + size))) for at in range(0, len(part), size))


@dataclass(frozen=True)
class PartitionedRows:
    """`pilot` holds a few of the rows, which spare a pass where any few will do."""

    partitions: Partitions
    sizes: IntArray
    expansion: _Expansion
    pilot: Rows

    @property
    def shape(self) -> tuple[int, int]:
        return int(self.sizes.sum()), self.pilot.shape[1]

    @property
    def weighted(self) -> bool:
        return self.partitions.weighted

    def sum_pieces[Total](
        self,
        function: Callable[[Rows, int, Any], Total],
        add: Callable[[Total, Total], Total],
        extras: list[Any] | None = None,
    ) -> Total:
        """Add up `function(rows, start, extra)`, where `start` is the rows' place in their
        partition. By default `extra` is the partition's own place in the table."""
        expansion = self.expansion

        def total(part: Part, extra: Any) -> Total:
            pieces = expansion.pieces(part)
            return reduce(add, (function(expansion.rows(p), at, extra) for at, p in pieces))

        starts = np.cumsum(self.sizes) - self.sizes
        return self.partitions.sum(total, add, extras or starts.tolist())

    def sum[Total](
        self,
        function: Callable[[Block], Total],
        add: Callable[[Total, Total], Total] = operator.add,
        least_rows: int = 0,
    ) -> Total:
        return self.sum_pieces(lambda rows, *_: rows.sum(function, add, least_rows), add)

    def sample(self, count: int) -> Rows:
        rows, columns = self.shape
        if count <= min(Watch.rows, self.pilot.shape[0]):
            return self.pilot.sample(count)
        count = min(count, max(_MOST_FETCHED // max(columns, 1), 20 * columns))
        return self.expansion.rows(self.partitions.take(self.sizes, spaced(rows, count)))

    def block(self, rows: slice | IntArray) -> Block:
        places = np.arange(*rows.indices(self.shape[0])) if isinstance(rows, slice) else rows
        return self.expansion.rows(self.partitions.take(self.sizes, places)).block()

    def mapped(self, function: Callable[[FloatArray], FloatArray]) -> PartitionedRows:
        expansion = replace(self.expansion, maps=(*self.expansion.maps, function))
        return replace(self, expansion=expansion, pilot=self.pilot.mapped(function))

    def fold_moments(self, count: int) -> list[Moments]:
        """Deal the folds that memory would, which takes y and one more number from every row.

        Past a few million rows, where the luck of the deal is nothing, each part deals its own.
        """

        def add(a: list[Moments], b: list[Moments]) -> list[Moments]:
            return [*map(operator.add, a, b, strict=False), *a[len(b) :], *b[len(a) :]]

        def alone(rows: Rows, *_: Any) -> list[Moments]:
            return [Moments.of(select(rows, fold)) for fold in deal_folds(rows, count)]

        def as_dealt(rows: Rows, start: int, folds: list[Fold]) -> list[Moments]:
            return [Moments.of(select(rows, _within(f, start, rows.shape[0]))) for f in folds]

        def keys(rows: Rows, *_: Any) -> list[FloatArray]:
            X, y, weights = rows.block().X, rows.y, rows.weights
            return [np.array([y, X[:, 0], np.ones(len(y)) if weights is None else weights])]

        if self.shape[0] > _MOST_DEALT_TOGETHER:
            return self.sum_pieces(alone, add)
        key = tie_breaker(self)
        keyed = self.mapped(lambda X: key(X)[:, None])
        y, ties, weights = np.hstack(keyed.sum_pieces(keys, operator.add))
        folds = deal(np.lexsort((ties, y)), weights if self.weighted else None, count)
        spans = zip(np.cumsum(self.sizes) - self.sizes, self.sizes, strict=True)
        return self.sum_pieces(as_dealt, add, [[_within(f, *s) for f in folds] for s in spans])

    def require_finite(self) -> None:
        basis = self.expansion.basis
        pieces = self.expansion.pieces

        def check(part: Part) -> bool:
            for table in (piece.table() for _, piece in pieces(part)):
                table.require_finite_matrix(basis.expand(table), basis.terms_)
            return True

        self.partitions.sum(check, operator.and_)


def _within(fold: Fold, start: int, count: int) -> Fold:
    held = slice(*np.searchsorted(fold[0], [start, start + count]))
    return fold[0][held] - start, None if fold[1] is None else fold[1][held]


def prepare_partitions(
    basis: Basis,
    read_target: Callable[[NDArray[Any], Table], NDArray[Any]],
    classify: bool,
    partitions: Partitions,
    use: Use,
) -> tuple[Table, PartitionedRows]:
    """Shape the basis and classes on rows that show every label in the table."""
    shaped = type(basis) is not Plain
    survey = Survey.of(partitions, Watch(classes=classify, numbers=shaped))
    sizes, shown = partitions.sizes(survey.counts), survey.telling
    if shaped:
        shown += partitions.take(sizes, spaced(int(sizes.sum()), _SHAPING_ROWS))
        shown = shown.take(np.unique(shown.numbers, return_index=True)[1])
    table = shown.table()
    pilot = basis.prepare(table, read_target(shown.y, table), shown.weights, use)
    _count_labels(basis, partial(_shares, survey, table.names))
    expansion = _Expansion(basis, number_classes(shown.y, table)[0] if classify else None)
    return table, PartitionedRows(partitions, sizes, expansion, pilot.sample(Watch.rows))


def _count_labels(basis: Any, shares: Callable[[str, list[Any]], FloatArray]) -> None:
    """Replace the labels' shares of the rows that shaped a basis by those of all rows."""
    if hasattr(basis, "shares_"):
        for name, old in basis.shares_.items():
            basis.shares_[name] = dict(zip(old, shares(name, list(old)), strict=True))
    elif not isinstance(basis, Borrowed):
        encoder = basis.encoder_
        for j, (name, kind) in enumerate(zip(encoder.names, encoder.types, strict=True)):
            if kind.labels:
                encoder.types[j] = replace(kind, shares=shares(name, list(kind.labels)))


def _shares(survey: Survey, names: list[str], name: str, labels: list[Any]) -> FloatArray:
    totals = survey.totals.get(names.index(name) if name in names else 0)  # a formula's lone x
    if totals is None:
        raise InputError(
            f'Column "{name}" has over {MOST_LABELS:,} different labels, the limit for a Dask '
            "table, or its type differs between partitions. Leave it out, or merge rare labels."
        )
    weights: FloatArray = np.array([totals[spell(label)] for label in labels]) / totals.total()
    return weights
