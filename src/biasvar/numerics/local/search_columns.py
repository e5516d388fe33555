"""Choose a bandwidth for each of several columns, one column at a time, from the widest down."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist

from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.numerics.local.kernels import PolynomialKernel
from biasvar.numerics.local.normal import products, solve_normal
from biasvar.numerics.local.points import Points
from biasvar.numerics.local.search import WIDE, Search, corrected_aic
from biasvar.numerics.local.terms import Terms, evaluate

_MOST_ROWS = 2000
_CACHED = 1 << 16
_WORK = 3e7  # multiplications in one trial, at most; fewer fits are scored to stay below it
_MOST_CANDIDATES = 6
_STEP = 2**0.25
_ENTRY = 4.0  # the fall in AIC that a column must bring, as chance alone often brings 2

Levels = tuple[int | None, ...]  # each candidate's bandwidth in steps below its range; None is wide


def search_columns(
    points: Points, kernel: PolynomialKernel, terms: Terms, owners: Sequence[int]
) -> list[Search]:
    """One search for each of the user's columns, which `owners` maps the columns of x to."""
    ranges = np.ptp(points.x, axis=0)
    groups = [np.flatnonzero(np.equal(owners, column)) for column in range(owners[-1] + 1)]
    widths = np.array([ranges[group].max() or 1.0 for group in groups])
    sample = points.take(_spread(len(points), _MOST_ROWS)).standardized()
    x = (sample.x - sample.x.mean(axis=0)) / widths[list(owners)]
    candidates = _candidates(x, sample, terms, groups)
    trials = _Trials(x, sample, kernel, terms, [groups[column] for column in candidates])
    levels = trials.descend()
    narrowed = sum(level is not None for level in levels)
    # More rows than the search saw call for narrower bandwidths, at the usual rate.
    order = 4 if len(terms[-1]) < 2 else 8
    shrink = (len(sample) / len(points)) ** (1 / (order + narrowed))
    score = np.array([trials.score(levels)])
    searches = [Search(np.array([WIDE * width]), score, WIDE * width) for width in widths]
    for place, column in enumerate(candidates):
        profile = trials.profile(levels, place)
        width = widths[column]
        radius = {k: WIDE * width if k is None else width * shrink * _STEP**-k for k in profile}
        tried = sorted(profile, key=radius.__getitem__)
        curve = np.array([(radius[level], profile[level]) for level in tried]).T
        searches[column] = Search(curve[0], curve[1], float(radius[levels[place]]))
    return searches


class _Trials:
    """Scores of settings, by the corrected AIC of the fits at some of the points."""

    def __init__(
        self,
        x: FloatArray,
        points: Points,
        kernel: PolynomialKernel,
        terms: Terms,
        groups: list[IntArray],
    ) -> None:
        self.kernel, self.rows = kernel, len(points) + points.spare.sum()
        self.products = products(terms, x.T, points.y, points.weight).T
        scored = _spread(len(x), int(np.clip(_WORK / self.products.size, 128, 500)))
        self.scored, self.share = points.take(scored), len(scored) / len(x)
        self.wanted = np.ascontiguousarray(evaluate(terms, x[scored].T).T[:, None])
        self.x, self.at, self.groups = x, x[scored], groups
        self.scores: dict[Levels, float] = {}

    def sums(self, levels: Levels) -> FloatArray:
        stretch = np.zeros(self.x.shape[1])
        for group, level in zip(self.groups, levels, strict=True):
            stretch[group] = 0.0 if level is None else _STEP**level
        x, at = ((rows * stretch)[:, stretch > 0] for rows in (self.x, self.at))
        step = 1 + _CACHED // len(x)
        blocks = (cdist(at[k : k + step], x, "sqeuclidean") for k in range(0, len(at), step))
        return np.vstack([self.kernel.of_squares(block) @ self.products for block in blocks])

    def score(self, levels: Levels) -> float:
        if levels not in self.scores:
            solved, fit, _ = solve_normal(self.sums(levels), self.wanted)
            own = self.scored.own_shares((solved * self.wanted).sum(axis=(1, 2)))
            scored, freedom = self.scored, own.sum() / self.share
            squares = scored.scatter.sum() + scored.weight @ (scored.y - fit[:, 0]) ** 2
            score = corrected_aic(squares / self.share, freedom, self.rows)
            self.scores[levels] = round(score, 6)  # so that rounding decides nothing
        return self.scores[levels]

    def descend(self) -> Levels:
        """Narrow the most useful column, adjust those narrowed so far, and repeat."""
        levels: Levels = (None,) * len(self.groups)
        entry = _ENTRY / self.share
        while wide := [place for place, level in enumerate(levels) if level is None]:
            # A newcomer thins the neighbourhoods, so the others make room for it.
            eased = tuple(None if level is None else level - 1 for level in levels)
            steps = (2, 7, 12) if len(wide) == len(levels) else (0, 5)
            tries = [_changed(eased, place, level) for place in wide for level in steps]
            best = self._adjusted(min(tries, key=self.score), (4, 2) if len(steps) > 2 else (2,))
            if not self.score(best) < self.score(levels) - entry:
                break
            levels = best
        return self._adjusted(levels, (1,))

    def profile(self, levels: Levels, place: int) -> dict[int | None, float]:
        """The scores of one column's levels, with the other columns held as they are."""
        level = levels[place]
        for other in (None, *(() if level is None else (level - 4, level + 4))):
            self.score(_changed(levels, place, other))
        return {k[place]: s for k, s in self.scores.items() if _changed(k, place, level) == levels}

    def _adjusted(self, levels: Levels, strides: tuple[int, ...]) -> Levels:
        narrowed = [place for place, level in enumerate(levels) if level is not None]
        for stride in strides:
            for place in narrowed:
                for move in (stride, -stride):
                    while -8 <= (level := (levels[place] or 0) + move) <= 60:
                        if not self.score(moved := _changed(levels, place, level)) < self.score(
                            levels
                        ):
                            break
                        levels = moved
        return levels


def _changed(levels: Levels, place: int, level: int | None) -> Levels:
    return (*levels[:place], level, *levels[place + 1 :])


def _spread(count: int, most: int) -> IntArray:
    """Rows from all over a sorted table, in no rhythm that a lattice could share."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))


def _candidates(x: FloatArray, points: Points, terms: Terms, groups: list[IntArray]) -> list[int]:
    """The columns along which the residuals of one global fit show the most pattern."""
    if len(groups) <= _MOST_CANDIDATES:
        return list(range(len(groups)))
    root = np.sqrt(points.weight)
    design = (evaluate(terms, x.T) * root).T
    residual = root * (points.y * root - design @ np.linalg.lstsq(design, points.y * root)[0])
    # The best correlation with a product of two columns, or with a wave along one.
    crossed = (x.T @ (x * residual[:, None])) ** 2 / (x.T**2 @ (x**2 * root[:, None] ** 2) + 1e-300)
    ranks = np.array([np.searchsorted(np.sort(column), column) for column in x.T]) / len(x)
    waves = [2 * (np.cos(np.pi * k * ranks) @ residual) ** 2 / len(x) for k in range(1, 13)]
    pattern = np.maximum(crossed.max(axis=1), np.max(waves, axis=0))
    best = np.argsort([-pattern[group].max() for group in groups], kind="stable")
    return sorted(best[:_MOST_CANDIDATES].tolist())
