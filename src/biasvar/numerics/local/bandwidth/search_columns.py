"""Choose a bandwidth for each of several columns, one column at a time, from the widest down."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import orth
from scipy.spatial.distance import cdist

from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.numerics.local.bandwidth.noise import fit_noise, tempered_precision
from biasvar.numerics.local.bandwidth.pilot import WIDE
from biasvar.numerics.local.bandwidth.search import Search
from biasvar.numerics.local.solvers.kernels import PolynomialKernel
from biasvar.numerics.local.solvers.normal import products, solve_normal
from biasvar.numerics.local.solvers.points import Points
from biasvar.numerics.local.solvers.terms import LocalTerms, evaluate

_MOST_ROWS = 2000
_CACHED = 1 << 16
_WORK = 3e7  # multiplications in one trial, at most; fewer fits are scored to stay below it
_MOST_CANDIDATES = 6
_STEP = 2**0.25
_ENTRY = 0.5  # standard errors by which a column must lower the score
_PENALTY = 2.3  # Mallows's is 2, but too narrow a bandwidth costs more than one too wide

Levels = tuple[int | None, ...]  # each candidate's bandwidth in steps below its range; None is wide


def search_columns(
    points: Points, kernel: PolynomialKernel, terms: LocalTerms, owners: Sequence[int]
) -> list[Search]:
    """One search for each of the user's columns, which `owners` maps the columns of x to."""
    ranges = np.ptp(points.x, axis=0)
    groups = [np.flatnonzero(np.equal(owners, column)) for column in range(owners[-1] + 1)]
    widths = np.array([ranges[group].max() or 1.0 for group in groups])
    sample = points.take(_spread(len(points), _MOST_ROWS)).standardized()
    x = (sample.x - sample.x.mean(axis=0)) / widths[list(owners)]
    root = np.sqrt(sample.weight)
    basis = orth((evaluate(terms, x.T) * root).T)
    residual = root * (sample.y * root - basis @ (basis.T @ (sample.y * root)))
    candidates = _candidates(x, root, residual, groups)
    chosen, leverage = [groups[column] for column in candidates], (basis**2).sum(axis=1)
    trials = _Trials(x, sample, kernel, terms, chosen, leverage)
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
    """Scores of settings, by the fits at some of the points, which `counts` scale up to all."""

    def __init__(
        self,
        x: FloatArray,
        points: Points,
        kernel: PolynomialKernel,
        terms: LocalTerms,
        groups: list[IntArray],
        leverage: FloatArray,
    ) -> None:
        self.kernel, self.rows = kernel, len(points) + points.spare.sum()
        self.products = products(terms, x.T, points.y, points.weight).T
        most = int(np.clip(_WORK / self.products.size, 128, 500))
        # Much of the error lies at the few outlying rows, which an even draw would miss.
        scored, self.counts = _in_proportion(1 + leverage / leverage.mean(), most)
        self.scored = points.take(scored)
        self.wanted = np.ascontiguousarray(evaluate(terms, x[scored].T).T[:, None])
        self.x, self.at, self.groups = x, x[scored], groups
        self.fits: dict[Levels, tuple[FloatArray, FloatArray]] = {}
        self.measure_noise((None,) * len(groups))

    def sums(self, levels: Levels) -> FloatArray:
        stretch = np.zeros(self.x.shape[1])
        for group, level in zip(self.groups, levels, strict=True):
            stretch[group] = 0.0 if level is None else _STEP**level
        x, at = ((rows * stretch)[:, stretch > 0] for rows in (self.x, self.at))
        step = 1 + _CACHED // len(x)
        blocks = (cdist(at[k : k + step], x, "sqeuclidean") for k in range(0, len(at), step))
        return np.vstack([self.kernel.of_squares(block) @ self.products for block in blocks])

    def fit(self, levels: Levels) -> tuple[FloatArray, FloatArray]:
        """The fit at each scored point, and the point's own share in it."""
        if levels not in self.fits:
            solved, fit, _ = solve_normal(self.sums(levels), self.wanted)
            own = self.scored.own_shares((solved * self.wanted).sum(axis=(1, 2)))
            self.fits[levels] = fit[:, 0], own
        return self.fits[levels]

    def measure_noise(self, levels: Levels) -> None:
        """Take each point's variance from the residuals of this setting."""
        scored, (fit, own) = self.scored, self.fit(levels)
        squares = scored.scatter + scored.weight * (scored.y - fit) ** 2
        freedom = scored.spare + np.maximum(1 - own, 1e-3)
        # The noise may follow the mean, as for counts, or the weights, so those are columns too.
        heavy = scored.weight / (1 + scored.spare)
        columns = [fit, heavy, *(self.at[:, group[0]] for group in self.groups)]
        smooth = np.maximum(fit_noise(columns, squares, freedom).at(columns)[0], 1e-18)
        self.level = float(np.average(smooth, weights=self.counts))
        self.noise = np.maximum(smooth, squares / freedom) / self.level
        self.say = self.counts * tempered_precision(smooth / self.level)
        self.say *= self.counts.sum() / (self.say @ (smooth / self.level))
        self.scores: dict[Levels, float] = {}

    def score(self, levels: Levels) -> float:
        """Mallows's Cp in units of the noise, with each leverage charged at its own variance."""
        if levels not in self.scores:
            scored, (fit, own) = self.scored, self.fit(levels)
            # As in corrected AIC, the charge grows as the fit uses up the rows.
            left = max(1 - (float(self.counts @ own) + 2) / self.rows, 1e-9)
            squares = scored.weight * (scored.y - fit) ** 2 / self.level
            score = self.say @ (squares + _PENALTY * self.noise * own / np.sqrt(left))
            self.scores[levels] = round(float(score), 6)  # so that rounding decides nothing
        return self.scores[levels]

    def gains(self, new: Levels, old: Levels) -> bool:
        """Whether the score falls by more than chance would make it."""
        change = self.say * (self.fit(new)[0] - self.fit(old)[0])
        error = 2 * np.sqrt(change**2 @ (self.scored.weight * self.noise) / self.level)
        return bool(self.score(old) - self.score(new) > _ENTRY * error + 1e-3)

    def descend(self) -> Levels:
        """Narrow the most useful column, adjust those narrowed so far, and repeat."""
        levels: Levels = (None,) * len(self.groups)
        while wide := [place for place, level in enumerate(levels) if level is None]:
            # A newcomer thins the neighbourhoods, so the others make room for it.
            eased = tuple(None if level is None else level - 1 for level in levels)
            steps = (2, 7, 12) if len(wide) == len(levels) else (0, 5)
            tries = [_changed(eased, place, level) for place in wide for level in steps]
            best = self._adjusted(min(tries, key=self.score), (4, 2) if len(steps) > 2 else (2,))
            if not self.gains(best, levels):
                break
            self.measure_noise(best)
            levels = self._adjusted(best, (2,))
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


def _in_proportion(sizes: FloatArray, most: int) -> tuple[IntArray, FloatArray]:
    """Draw about `most` rows with chances that follow their sizes, and say what each stands for."""
    if len(sizes) <= most:
        return np.arange(len(sizes)), np.ones(len(sizes))
    chances = np.minimum(most * sizes / sizes.sum(), 1)
    rows = np.flatnonzero(np.random.default_rng(0).random(len(sizes)) < chances)
    return rows, 1 / chances[rows]


def _candidates(
    x: FloatArray, root: FloatArray, residual: FloatArray, groups: list[IntArray]
) -> list[int]:
    """The columns along which the residuals of one global fit show the most pattern."""
    if len(groups) <= _MOST_CANDIDATES:
        return list(range(len(groups)))
    # The best correlation with a product of two columns, or with a wave along one.
    crossed = (x.T @ (x * residual[:, None])) ** 2 / (x.T**2 @ (x**2 * root[:, None] ** 2) + 1e-300)
    ranks = np.array([np.searchsorted(np.sort(column), column) for column in x.T]) / len(x)
    waves = [2 * (np.cos(np.pi * k * ranks) @ residual) ** 2 / len(x) for k in range(1, 13)]
    pattern = np.maximum(crossed.max(axis=1), np.max(waves, axis=0))
    best = np.argsort([-pattern[group].max() for group in groups], kind="stable")
    return sorted(best[:_MOST_CANDIDATES].tolist())
