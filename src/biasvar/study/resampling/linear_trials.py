"""A linear model's trials without a refit: each fit and each error is a sum over bundles of rows.

Only what plain refits would give to rounding qualifies. A polynomial's span does not depend on the
rows that shaped its basis, and ridge's scaling is taken from each split's own sums.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from biasvar.errors import InputError
from biasvar.frames.encoding import Use
from biasvar.frames.table import Table
from biasvar.models.bases.basis import fresh_basis
from biasvar.models.bases.polynomial import Polynomial
from biasvar.models.linear.least_squares import LeastSquares
from biasvar.models.linear.ridge import Ridge
from biasvar.numerics.arrays import BoolArray, FloatArray, IntArray
from biasvar.numerics.sums.matrices import Matrix
from biasvar.study.data.sample import LARGE, Sample
from biasvar.study.inference.measured import mean_from_sums
from biasvar.study.resampling.splits import Panel, Plan
from biasvar.study.resampling.trials import Level, RowTerms, Trials, spread_between

_MOST_TERMS = 300
_LEAST_PIVOT = 1e-7  # of a column's squares; below it, sums of squares lose too many digits


@dataclass(frozen=True)
class _Fits:
    """A panel's fits as vectors r, for which r · [1, terms, y] is a residual."""

    residuals: FloatArray
    tested: BoolArray
    rows: float

    @property
    def count(self) -> int:
        return int(self.tested[:, 0].sum())

    def of_bundles(self) -> FloatArray:
        """Return fits × bundles × r: the fits that test each bundle."""
        splits = np.nonzero(self.tested.T)[1].reshape(-1, self.count).T
        return self.residuals[splits]


def linear_trials(models: list[Any], sample: Sample, plan: Plan) -> list[Trials | None]:
    """Return None for each model that needs plain refits."""
    if sample.unit_count <= LARGE or sample.timeline is not None:
        return [None] * len(models)
    # A polynomial's sums hold those of every lower degree.
    degrees = {i: m.basis.degree for i, m in enumerate(models) if has_fixed_span(m) and m.basis}
    degrees = {i: degree for i, degree in degrees.items() if type(degree) is int and degree > 0}
    highest = _sums(models[max(degrees, key=lambda i: degrees[i])], sample) if degrees else None
    found: list[Trials | None] = []
    for i, model in enumerate(models):
        if highest and i in degrees:
            grams, powers = highest
            kept = np.flatnonzero(np.array([0, *powers, 0]) <= degrees[i])
            found.append(_trials(model, grams[:, kept][:, :, kept], sample, plan))
        else:
            own = _sums(model, sample) if _qualifies(model) else None
            found.append(_trials(model, own[0], sample, plan) if own else None)
    return found


def _sums(model: Any, sample: Sample) -> tuple[FloatArray, list[int]] | None:
    """Return each bundle's Gram matrix, and for a polynomial the degree of each term."""
    try:
        design = _Design(model, sample)
    except InputError:  # plain refits will name the cause
        return None
    if design.terms.shape[1] > _MOST_TERMS:
        return None
    terms = design.basis.polynomials_.terms.terms if model.basis else []
    grams = np.array([Z.T @ Z for Z in map(design.block, range(len(design.sizes)))])
    return grams, [sum(power for _, power in term) for term in terms]


def _trials(model: Any, grams: FloatArray, sample: Sample, plan: Plan) -> Trials | None:
    try:
        whole = _solve(grams.sum(axis=0)[None], model)
        folds, *smaller = (_fit(size[0], grams, sample, model) for size in plan.sizes)
    except np.linalg.LinAlgError:
        return None
    sizes = sample.bundle_sizes

    def level(fits: _Fits) -> Level:
        vectors = fits.of_bundles()
        variance = _squares(vectors - vectors.mean(axis=0), grams).sum(axis=0) / (fits.count - 1)
        risk = _squares(vectors, grams).mean(axis=0)
        return level_from_sums(fits.rows, risk, variance, fits.tested, sizes)

    return Trials(
        folds.rows,
        mean_from_sums(_squares(folds.of_bundles(), grams)[0], sizes),
        mean_from_sums(_squares(np.tile(whole, (1, len(sizes), 1)), grams)[0], sizes),
        [level(fits) for fits in smaller],
        cache(lambda: _by_row(_Design(model, sample), sample, folds, smaller[0])),
        [],
    )


def level_from_sums(
    rows: float, risk: FloatArray, variance: FloatArray, tested: BoolArray, sizes: IntArray
) -> Level:
    """Measure a level from each bundle's sums, and the bundles that each split tests."""
    spread = spread_between((tested @ variance) / (tested @ sizes), int(tested[:, 0].sum()))
    return Level(rows, mean_from_sums(risk, sizes), mean_from_sums(variance, sizes), spread)


def rows_met(trained: BoolArray, tested: BoolArray, sizes: IntArray) -> float:
    """The training size that the average tested row met, as a harmonic mean."""
    return 1 / float(np.average(1 / (trained @ sizes), weights=tested @ sizes))


def bundles_in(sets: list[IntArray], sample: Sample) -> BoolArray:
    """Mark the bundles that each set of ascending rows holds: sets × bundles."""
    witnesses = sample.by_bundle[np.cumsum(sample.bundle_sizes) - 1]
    found = [rows[np.minimum(np.searchsorted(rows, witnesses), len(rows) - 1)] for rows in sets]
    held: BoolArray = np.array(found) == witnesses
    return held


def _qualifies(model: Any) -> bool:
    if type(model) is Ridge:
        return model.basis is None and isinstance(model.alpha, int | float) and model.alpha > 0
    return has_fixed_span(model)


def has_fixed_span(model: Any) -> bool:
    """Whether the model is least squares on functions that no training rows can change."""
    if type(model) is not LeastSquares or model.fit_intercept is not True:
        return False
    return model.basis is None or type(model.basis) is Polynomial


class _Design:
    """The rows in order of their bundles, as [1, terms, y] about a point near their mean."""

    def __init__(self, model: Any, sample: Sample) -> None:
        self.y, self.sizes = sample.target.values[sample.by_bundle], sample.bundle_sizes
        use = Use(penalised=type(model) is Ridge)
        table = Table(sample.inputs(sample.by_bundle))
        self.basis: Any = fresh_basis(model.basis)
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


def _fit(panel: Panel, grams: FloatArray, sample: Sample, model: Any) -> _Fits:
    trained = bundles_in([split.train for split in panel], sample)
    sums = np.tensordot(trained.astype(np.float64), grams, 1)
    tested = bundles_in([split.test for split in panel], sample)
    return _Fits(_solve(sums, model), tested, rows_met(trained, tested, sample.bundle_sizes))


def _solve(sums: FloatArray, model: Any) -> FloatArray:
    if not np.isfinite(sums).all():
        raise np.linalg.LinAlgError
    system, terms = sums.copy(), np.arange(1, sums.shape[1] - 1)
    if type(model) is Ridge:
        rows = sums[:, :1, 0]
        variances = sums[:, terms, terms] / rows - (sums[:, 0, terms] / rows) ** 2
        system[:, terms, terms] += float(model.alpha) * (variances if model.standardize else 1)
    pivots = np.diagonal(np.linalg.cholesky(system), axis1=1, axis2=2) ** 2
    if np.any(pivots <= _LEAST_PIVOT * np.diagonal(system, axis1=1, axis2=2)):
        raise np.linalg.LinAlgError
    coef = np.linalg.solve(system[:, :-1, :-1], system[:, :-1, -1:])[..., 0]
    return np.column_stack([-coef, np.ones(len(coef))])


def _squares(vectors: FloatArray, grams: FloatArray) -> FloatArray:
    squares: FloatArray = np.sum((vectors[..., None, :] @ grams)[..., 0, :] * vectors, axis=-1)
    return squares


def _by_row(design: _Design, sample: Sample, folds: _Fits, halves: _Fits) -> RowTerms:
    vectors = np.concatenate([folds.of_bundles(), halves.of_bundles()])
    residuals = np.empty((len(vectors), len(sample)))
    residuals[:, sample.by_bundle] = np.hstack(
        [vectors[:, bundle] @ design.block(bundle).T for bundle in range(len(design.sizes))]
    )
    held_out = (sample.target.values - residuals[0])[None, :, None]
    return RowTerms(held_out, residuals[0] ** 2, residuals[1:].var(axis=0, ddof=1))
