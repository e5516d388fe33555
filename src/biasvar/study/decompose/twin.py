"""A simulated twin of the table, in which rows are free, and a model's refits there.

Learners change their habits with the rows: boosting gets to split finer, or starts to stop early.
No curve through smaller sizes can see that, but a refit at the larger size can.
"""

import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from biasvar.errors import InputError
from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.numerics.runtime.held import held
from biasvar.study.data.sample import Sample
from biasvar.study.data.sparse import SparseInputs
from biasvar.study.data.target import Target
from biasvar.study.decompose.mixing import Mixed, Mixer
from biasvar.study.noise.blend import (
    ReferenceBlend,
    blend_of,
    fit_references,
    most_trained,
    references_for,
)
from biasvar.study.resampling.one_thread import one_thread
from biasvar.study.resampling.refit import Job, refit
from biasvar.study.resampling.setting import Setting
from biasvar.study.resampling.splits import Split

TESTED_ROWS = 2000
_OUTCOMES = 16  # draws of y at each tested row, so that its noise all but cancels
_LEAST_POOL = 100  # residuals from which a row's noise is drawn
_BLOCK_ROWS = 4096
_DETAIL_RANGE = 0.25, 4.0  # of a positive mean's factor


@dataclass(frozen=True)
class Point:
    """A model's risk and variance at one size. `error` is the risk's standard error by chance."""

    rows: float
    risk: float
    variance: float = np.nan
    error: float = 0.0

    @property
    def systematic(self) -> float:
        return self.risk - self.variance

    @property
    def share(self) -> float:
        """Shares of the risk carry over from a twin far better than its own units do."""
        return self.variance / self.risk


class Twin:
    """Inputs are mixtures of real rows. y is the blend of references, with real residuals.

    Nothing is built until a model is tried, and all the models of a study meet the same rows.
    """

    def __init__(self, setting: Setting, blend: ReferenceBlend | None) -> None:
        self._setting, self._floors_blend = setting, blend
        self._samples: dict[int, Sample] = {}

    @cached_property
    def found_blend(self) -> ReferenceBlend | None:
        """The floor's blend, or a quicker one if the noise was given. None if there can be none."""
        setting = self._setting
        with suppress(InputError):
            return self._floors_blend or blend_of(fit_references(setting, thorough=False), setting)
        return None

    @property
    def _blend(self) -> ReferenceBlend:
        assert self.found_blend is not None
        return self.found_blend

    def measure(self, model: Any, sizes: list[float], fits: int, label: str) -> list[Point] | None:
        """Fit at each size, `fits` times on disjoint rows, or return None if the model fails.

        The sizes are nested, so that luck cancels in their ratios.
        """
        if self.found_blend is None:
            return None
        setting, (tested, outcomes) = self._setting, self._tested
        most, test = round(max(sizes)), np.arange(TESTED_ROWS)
        panels = [
            [Split(most * i + np.arange(round(size)), test) for i in range(fits)] for size in sizes
        ]
        job = Job(model, self._sample(most * fits), setting.loss.predict, tested)
        refitted = refit(job, panels, setting.workers, setting.rng("twin seeds"), label)
        if any(each.overflowed for panel in refitted for each in panel):
            return None
        predictions = np.array([[each.predictions for each in panel] for panel in refitted])
        # A fit may lack a rare label, and then refuse the rows that have it.
        known = ~np.isnan(predictions).any(axis=(0, 1, 3))
        if known.mean() >= 0.5:
            with suppress(InputError):  # a prediction that the loss cannot score
                pairs = zip(sizes, predictions[:, :, known], strict=True)
                return [self._point(size, made, outcomes[:, known]) for size, made in pairs]
        return None

    def _point(self, rows: float, fits: FloatArray, outcomes: Any) -> Point:
        loss = self._setting.loss
        risks = np.mean([loss.value(y, fits).mean(axis=1) for y in outcomes], axis=0)
        if len(fits) == 1:
            return Point(rows, float(risks[0]))
        sets = np.array_split(fits, max(len(fits) // 3, 1))  # a vote is of three
        variance = np.mean([loss.variance(y, each).mean() for y in outcomes for each in sets])
        error = risks.std(ddof=1) / np.sqrt(len(fits))
        return Point(rows, float(risks.mean()), float(variance), float(error))

    @cached_property
    def _order(self) -> IntArray:
        """The blend's rows by unit, so that shuffling the table gives the same twin."""
        return np.argsort(self._setting.sample.units[self._blend.rows], kind="stable")

    @cached_property
    def _mixer(self) -> Mixer:
        sample, features = self._setting.sample, self._blend.features
        rows = self._blend.rows[self._order]
        ordered = replace(features, matrix=features.matrix[self._order])
        with one_thread():
            return Mixer(sample.inputs(rows), ordered, sample.extras.take(rows).weights)

    @cached_property
    def _references(self) -> tuple[Any, float, float]:
        setting, blend = self._setting, self._blend
        references, y, centre, scale = references_for(setting, blend.features)
        kept = setting.rng("twin truth").permutation(self._order)[: most_trained(setting)]
        references.set_params(random_state=setting.seed % 2**32)
        # scikit-learn swaps the warnings' filters, which studies in other threads would race on.
        with one_thread(), held("warnings", warnings.catch_warnings):
            weights = setting.sample.extras.take(rows := blend.rows[kept]).weights
            return references.fit(blend.features.matrix[kept], y[rows], weights), centre, scale

    @cached_property
    def _residuals(self) -> FloatArray:
        """Under a loss of positive predictions, they are shares of those."""
        Y, held_out = (
            self._setting.sample.target.take(self._blend.rows).matrix(),
            self._blend.held_out,
        )
        return np.asarray(Y / held_out - 1 if self._setting.loss.positive else Y - held_out)[
            self._order
        ]

    def _truth(self, mixed: Mixed) -> FloatArray:
        """The references are smoother than the truth: what they miss is in their residuals."""
        references, centre, scale = self._references
        blocks = np.split(mixed.features, range(_BLOCK_ROWS, len(mixed.features), _BLOCK_ROWS))
        blend = partial(_blended, references, self._blend.weights)
        learners = self._setting.workers.map(blend, blocks, "Simulating rows", threads=True)
        detail = np.sqrt(self._blend.unlearnt / 2) * self._residuals[mixed.parents].sum(axis=0)
        smooth = centre + scale * np.concatenate(learners)
        if self._setting.loss.positive:
            return np.asarray(smooth * (1 + detail).clip(*_DETAIL_RANGE))
        return np.asarray(smooth + detail)

    def _outcomes(self, truth: FloatArray, count: int, rng: np.random.Generator) -> Any:
        """Draw y so many times for each row: draws × rows."""
        target = self._setting.sample.target
        if target.classes:
            ends = np.cumsum(np.maximum(truth, 0), axis=1)
            draws = rng.random((count, len(truth))) * ends[:, -1]
            return np.array([np.sum(ends < draw[:, None], axis=1) for draw in draws])
        # Noise is taken from rows with like predictions, so that its size and skew follow them.
        # Rows are matched by rank, and mirrored at the ends, so that each residual is as likely.
        order = np.argsort(self._blend.held_out[self._order, 0], kind="stable")
        if (weights := self._setting.sample.weights) is not None:  # a row recurs by its weight
            ends = np.cumsum(weights[self._blend.rows[self._order[order]]])
            order = order[np.searchsorted(ends, np.linspace(0, ends[-1], 10 * len(order), False))]
        pool = (
            len(order)
            * min(max(_LEAST_POOL, len(self._order) // 10), len(self._order))
            // len(self._order)
        )
        rank = np.argsort(np.argsort(truth[:, 0], kind="stable")) * len(order) // len(truth)
        offset = rng.integers(pool, size=(count, len(truth)))
        drawn = np.pad(order, (pool // 2, pool), "symmetric")[rank + offset]
        noise = np.sqrt(1 - self._blend.unlearnt) * self._residuals[drawn, 0]
        y = truth[:, 0] * (1 + noise) if self._setting.loss.positive else truth[:, 0] + noise
        return np.clip(y, *_bounds(target.values))

    @cached_property
    def _tested(self) -> tuple[Any, Any]:
        rng = self._setting.rng("twin test")
        mixed = self._mixer.draw(TESTED_ROWS, rng, tested=True)
        X = self._sparse(mixed.X)
        return X.matrix if X else mixed.X, self._outcomes(self._truth(mixed), _OUTCOMES, rng)

    def _sample(self, rows: int) -> Sample:
        if rows not in self._samples:
            rng, real = self._setting.rng(f"{rows} twin rows"), self._setting.sample.target
            mixed = self._mixer.draw(rows, rng)
            given = y = self._outcomes(self._truth(mixed), 1, rng)[0]
            if real.classes:
                given = real.given[np.unique(real.values, return_index=True)[1]][y]
            target = Target(real.name, y, given, real.classes)
            self._samples[rows] = self._like_the_real(mixed, target)
        return self._samples[rows]

    def _like_the_real(self, mixed: Mixed, target: Target) -> Sample:
        """Give the rows all that a fit takes. They were drawn by weight, and so weigh alike."""
        real, units = self._setting.sample, np.arange(len(mixed.X))
        extras = real.extras.take(self._blend.rows[self._order[mixed.parents[0]]])
        if real.weights is not None:
            extras = replace(extras, weights=np.full(len(units), real.weights.mean()))
        groups = real.groups_to_split
        groups = None if groups is None else units % (groups.max() + 1)
        return Sample(mixed.X, target, units, groups, None, extras, self._sparse(mixed.X))

    def _sparse(self, X: Any) -> SparseInputs | None:
        real = self._setting.sample.sparse
        return real and replace(real, matrix=type(real.matrix)(X))


def _blended(references: Any, weights: FloatArray, rows: FloatArray) -> FloatArray:
    return np.asarray(np.einsum("rlc,l->rc", references.predict(rows), weights))


def _bounds(y: FloatArray) -> tuple[float, float]:
    """An end that several rows share is a bound, and an amount stays above 0.

    Any other end is chance: cutting y off there would make outliers in a table with little noise.
    """
    low, high = float(y.min()), float(y.max())
    if np.sum(y == low) == 1:
        low = low / 2 if low >= 0 else -np.inf
    return low, high if np.sum(y == high) > 1 else np.inf
