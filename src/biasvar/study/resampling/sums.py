"""A linear model's trials with no refit: splits are sets of bundles, and fits come from their sums.

In memory, the sums are Gram matrices, which also give every squared error. On a Dask table, one
pass sums each bundle's derivatives at the fit to all rows, and a second scores the fits.
"""

import operator
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from biasvar.errors import InputError
from biasvar.frames.encoding import Use
from biasvar.frames.table import Table
from biasvar.models.bases.basis import fresh_basis
from biasvar.models.bases.polynomial import Polynomial
from biasvar.models.linear.expansion import Expansion, newton_step
from biasvar.models.shortcut import Shortcut, shortcut_of
from biasvar.numerics.arrays import BoolArray, FloatArray, IntArray
from biasvar.numerics.sums.matrices import Matrix
from biasvar.numerics.sums.rows import Block, Rows
from biasvar.study.data.sample import LARGE, Sample
from biasvar.study.data.target import Target
from biasvar.study.inference.measured import mean_from_sums
from biasvar.study.inference.scores import outputs_of
from biasvar.study.losses.loss import Loss
from biasvar.study.resampling.plan import Plan, plan_refits
from biasvar.study.resampling.setting import Setting
from biasvar.study.resampling.trials import Level, RowTerms, Trials, rows_met, spread_between

_MOST_TERMS = 300
_MOST_COEFFICIENTS = 200  # on a Dask table
_LEAST_PIVOT = 1e-7  # of a column's squares; below it, sums of squares lose too many digits


def closed_forms(model: Any, loss: Loss) -> Shortcut:
    """The model's shortcut if the loss is squared error, which its closed forms assume."""
    return shortcut_of(model) if loss.quadratic and not loss.classify else Shortcut()


@dataclass(frozen=True)
class _Fits:
    """A panel's fits, and the bundles that each trains on and tests: fits × bundles."""

    fits: Any
    trained: BoolArray
    tested: BoolArray

    def of_bundles(self) -> Any:
        """Return the fits that test each bundle, along a leading axis."""
        bundles = self.tested.shape[1]
        return self.fits[np.nonzero(self.tested.T)[1].reshape(bundles, -1).T]

    def level(self, sizes: IntArray, risk: FloatArray, variance: FloatArray) -> Level:
        """Measure the panel from each bundle's sums."""
        tested = self.tested @ sizes
        rows = rows_met(self.trained @ sizes, tested)
        spread = spread_between(self.tested @ variance / tested, int(self.tested[:, 0].sum()))
        return Level(rows, mean_from_sums(risk, sizes), mean_from_sums(variance, sizes), spread)


def _fit(plan: Plan, sample: Sample, sums: FloatArray, solve: Callable[..., Any]) -> list[_Fits]:
    """Fit one panel of each size, by solving the sums over each split's bundles."""
    witnesses = sample.by_bundle[np.cumsum(sample.bundle_sizes) - 1]

    def holds(rows: IntArray) -> Any:
        return rows[np.minimum(np.searchsorted(rows, witnesses), len(rows) - 1)] == witnesses

    panels = []
    for panel, *_ in plan.sizes:
        trained = np.array([holds(split.train) for split in panel])
        tested = np.array([holds(split.test) for split in panel])
        panels.append(_Fits(solve(np.tensordot(trained * 1.0, sums, 1)), trained, tested))
    return panels


def trials_in_memory(models: list[Any], setting: Setting, plan: Plan) -> list[Trials | None]:
    """Return what plain refits would give, to rounding, or None for a model that needs them."""
    sample = setting.sample
    found: list[Trials | None] = [None] * len(models)
    if sample.unit_count <= LARGE or sample.timeline is not None or sample.extras or sample.sparse:
        return found
    shortcuts = [closed_forms(model, setting.loss) for model in models]
    # A polynomial's sums hold those of every lower degree.
    degrees = [_degree(shortcut) for shortcut in shortcuts]
    highest = _grams(shortcuts[np.argmax(degrees)], sample) if any(degrees) else None
    for i, (shortcut, degree) in enumerate(zip(shortcuts, degrees, strict=True)):
        with suppress(np.linalg.LinAlgError):
            if highest and degree:
                kept = np.flatnonzero(np.array([0, *highest[1], 0]) <= degree)
                found[i] = _from_grams(shortcut, highest[0][:, kept][:, :, kept], sample, plan)
            elif shortcut.basis is not None and (own := _grams(shortcut, sample)):
                found[i] = _from_grams(shortcut, own[0], sample, plan)
    return found


def _degree(shortcut: Shortcut) -> int:
    degree = shortcut.basis.degree if type(shortcut.basis) is Polynomial else 0
    return max(degree, 0) if type(degree) is int else 0


class _Design:
    """The rows in order of their bundles, as [1, terms, y] about a point near their mean."""

    def __init__(self, shortcut: Shortcut, sample: Sample) -> None:
        self.y, self.sizes = sample.target.values[sample.by_bundle], sample.bundle_sizes
        table, use = Table(sample.inputs(sample.by_bundle)), Use(penalised=shortcut.alpha > 0)
        self.basis: Any = fresh_basis(shortcut.basis)
        self.terms: Matrix = self.basis.prepare(table, self.y, None, use).X
        self.ends = np.cumsum(self.sizes)
        self.origin = self.terms[: self.ends[0]].mean(axis=0, dtype=np.float64), self.y.mean()

    def block(self, bundle: int) -> FloatArray:
        rows = slice(self.ends[bundle] - self.sizes[bundle], self.ends[bundle])
        terms = self.terms[rows]
        Z = np.empty_like(terms, np.float64, shape=(len(terms), terms.shape[1] + 2))
        Z[:, 0], Z[:, -1] = 1, self.y[rows] - self.origin[1]
        np.subtract(terms, self.origin[0], out=Z[:, 1:-1])
        return Z


def _grams(shortcut: Shortcut, sample: Sample) -> tuple[FloatArray, list[int]] | None:
    """Return each bundle's Gram matrix, and for a polynomial the degree of each term."""
    try:
        design = _Design(shortcut, sample)
    except InputError:  # plain refits will name the cause
        return None
    if design.terms.shape[1] > _MOST_TERMS:
        return None
    terms = design.basis.polynomials_.terms.terms if _degree(shortcut) else []
    grams = np.array([Z.T @ Z for Z in map(design.block, range(len(design.sizes)))])
    return grams, [sum(power for _, power in term) for term in terms]


def _from_grams(shortcut: Shortcut, grams: FloatArray, sample: Sample, plan: Plan) -> Trials:
    def squares(vectors: FloatArray) -> Any:
        return np.sum((vectors[..., None, :] @ grams)[..., 0, :] * vectors, axis=(0, 2))

    def level(panel: _Fits) -> Level:
        vectors = panel.of_bundles()
        variance = squares(vectors - vectors.mean(axis=0)) / max(len(vectors) - 1, 1)
        return panel.level(sample.bundle_sizes, squares(vectors) / len(vectors), variance)

    panels = _fit(plan, sample, grams, partial(_residual_vectors, shortcut))
    by_row = cache(lambda: _by_row(_Design(shortcut, sample), sample, *panels[1:3]))
    return Trials.of([level(panel) for panel in panels], by_row, [])


def _residual_vectors(shortcut: Shortcut, sums: FloatArray) -> FloatArray:
    """Return each split's fit as the r for which r · [1, terms, y] is a residual."""
    if not np.isfinite(sums).all():
        raise np.linalg.LinAlgError
    if shortcut.alpha:  # the terms' scales are each split's own
        rows, terms = sums[:, :1, 0], np.arange(1, sums.shape[1] - 1)
        variances = sums[:, terms, terms] / rows - (sums[:, 0, terms] / rows) ** 2
        sums[:, terms, terms] += shortcut.alpha * (variances if shortcut.standardize else 1)
    pivots = np.diagonal(np.linalg.cholesky(sums), axis1=1, axis2=2) ** 2
    if np.any(pivots <= _LEAST_PIVOT * np.diagonal(sums, axis1=1, axis2=2)):
        raise np.linalg.LinAlgError
    # The last row is the gradient at zero for a target of −y, so the step is minus the fit.
    zero = np.zeros((1, sums.shape[1] - 1))
    return np.column_stack([[newton_step(zero, s[:, :-1])[0] for s in sums], np.ones(len(sums))])


def _by_row(design: _Design, sample: Sample, folds: _Fits, halves: _Fits) -> RowTerms:
    vectors = np.concatenate([folds.of_bundles(), halves.of_bundles()])
    residuals = np.empty((len(vectors), len(sample)))
    residuals[:, sample.by_bundle] = np.hstack(
        [vectors[:, bundle] @ design.block(bundle).T for bundle in range(len(design.sizes))]
    )
    held_out, half = (sample.target.values - residuals[:2])[..., None]
    variance = residuals[1:].var(axis=0, ddof=1)
    return RowTerms(held_out[None], residuals[0] ** 2, variance, outputs_of(held_out), [half])


def trials_on_partitions(
    model: Any, table: tuple[Any, ...], setting: Setting, by_row: Callable[[], RowTerms]
) -> Trials | None:
    """Return None for a model with no expansion, or a fit that is too wide or is no minimum.

    The rows of the Dask pair stay on the workers, so `by_row` gives those of the setting's sample.
    """
    sample, fitted = setting.sample, clone(model)
    if (expand := shortcut_of(fitted).expand) is None or len(sample) <= LARGE:
        return None
    fitted.fit(*table)
    whole, rows = expand()
    if whole.theta.size > _MOST_COEFFICIENTS or getattr(fitted, "separated_", False):
        return None
    # The study's own plan, for rows that no class or copy ties together.
    target = replace(sample.target, classes=())
    sample = replace(sample, units=np.arange(len(sample)), target=target)
    plan, count = (
        plan_refits(replace(setting, sample=sample, budget=np.inf)),
        len(sample.bundle_sizes),
    )

    def by_bundle(function: Callable[[int, Block], Any]) -> Any:
        return rows.sum_pieces(partial(_by_bundle, function, setting.seed, count), operator.add)

    # The last row of a bundle's sums counts its rows.
    sums = by_bundle(lambda _, b: np.vstack([whole.derivatives(b), [len(b.y)] * whole.theta.size]))
    panels = _fit(plan, sample, sums, lambda each: [whole.refit(s[:-1], s[-1, 0]) for s in each])
    scores = by_bundle(partial(_score, setting.loss, panels)).transpose(1, 2, 0)
    sizes, notes = sums[:, -1, 0].astype(np.intp), []
    if getattr(fitted, "alpha", None) == "auto":
        notes.append(f"Every split used alpha {fitted.alpha_:.3g}, which all rows chose.")
    levels = [panel.level(sizes, *both) for panel, both in zip(panels, scores, strict=True)]
    return Trials.of(levels, by_row, notes)


def bundles_of(seed: int, count: int, start: int, rows: int) -> NDArray[np.uint8]:
    """A row's bundle follows from its place in the table, however that is partitioned."""
    draws = np.random.Generator(np.random.PCG64([seed, count]).advance(start)).random(rows)
    return (draws * count).astype(np.uint8)


def _by_bundle(
    function: Callable[[int, Block], Any], seed: int, count: int, rows: Rows, start: int, first: int
) -> FloatArray:
    """Apply a function to each bundle's share of a piece of a partition. An empty one gives 0."""
    bundles = bundles_of(seed, count, first + start, rows.shape[0])
    X, order = np.ascontiguousarray(rows.block().X), np.argsort(bundles, kind="stable")
    shares = np.split(order, np.cumsum(np.bincount(bundles, minlength=count))[:-1])
    sums = [
        function(bundle, Block(X.take(held, axis=0), rows.y[held])) if len(held) else 0.0
        for bundle, held in enumerate(shares)
    ]
    return np.array(np.broadcast_arrays(*sums))


def _score(loss: Loss, panels: list[_Fits], bundle: int, block: Block) -> FloatArray:
    """Sum a bundle's loss and variance under each panel's fits that test it."""
    whole: Expansion = panels[0].fits[0]
    Z, y = whole.design(block), block.y.astype(np.intp) if whole.classes_ else block.y
    target, sums = Target("", y, y, whole.classes_), []
    for panel in panels:
        testing = np.flatnonzero(panel.tested[:, bundle])
        made = np.array([loss.predict(panel.fits[k], Z, target) for k in testing])
        variance = loss.variance(y, made).sum() if len(made) > 1 else 0.0
        sums.append((loss.value(y, made).mean(axis=0).sum(), variance))
    return np.array(sums)
