"""Ordinary and weighted least squares."""

from typing import Any

import numpy as np
from scipy.special import stdtr, stdtrit

from biasvar.checks import check_whole
from biasvar.errors import InputError, unknown_name
from biasvar.frames.encoding import Use
from biasvar.models.bases.basis import fresh_basis
from biasvar.models.bases.polynomial import Polynomial
from biasvar.models.linear.model import INTERCEPT
from biasvar.models.linear.regressor import LinearSmoother
from biasvar.models.linear.summary import Influence, LeastSquaresSummary, listed
from biasvar.models.shortcut import Shortcut
from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.linear import sandwich
from biasvar.numerics.linear.least_squares import solve
from biasvar.numerics.linear.row_order import Order, judge_order, some_runs
from biasvar.numerics.linear.serial import Serial, serial_covariance
from biasvar.numerics.sums.rows import Block, Rows, Source, map_parts

_COVARIANCES = ("classical", "HC3", "HAC", "serial")
_MOST_COVARIANCE_TERMS = 5000
_ORDER_NOTES = {
    "dependent": "The errors are dependent: neighbouring rows have similar residuals, as in a time "
    "series. The standard errors, p-values and intervals here allow for that. If the rows are "
    "independent and only sorted, set cov to classical.",
    "alike": "Neighbouring rows have similar residuals. These standard errors hold if the rows are "
    "independent and only sorted. If they are in order of time, set cov to serial.",
}
_WANDER_NOTE = (
    "The residuals may wander like a random walk, so the intercept has no standard error. Series "
    "that both trend can look related when they are not: fit their changes from row to row too."
)


def _log_weights(block: Block) -> float:
    return float(np.log(block.weighted(np.ones(len(block.y)))).sum())


def _root(covariance: FloatArray) -> FloatArray:
    values, vectors = np.linalg.eigh(covariance)
    root: FloatArray = vectors * np.sqrt(np.maximum(values, 0))
    return root


class LeastSquares(LinearSmoother):
    """Minimise Σ w (y − intercept − coef · basis(x))².

    A term that earlier terms determine is named in `aliased_`, and its coefficient is 0. In
    standard errors and intervals, a row of weight w has noise variance σ²/w.
    """

    __module__ = "biasvar"
    _order: Order = "independent"
    _serial: Serial | None = None

    def __init__(self, basis: Any = None, fit_intercept: bool = True) -> None:
        self.basis = basis
        self.fit_intercept = fit_intercept

    def _use(self) -> Use:
        if self.fit_intercept not in (True, False):
            raise InputError(f"fit_intercept must be True or False, not {self.fit_intercept!r}.")
        return Use(intercept=bool(self.fit_intercept))

    def _solve(self, rows: Source) -> None:
        refine = isinstance(rows, Rows) and rows.low is not None
        solution = solve(rows, intercept=bool(self.fit_intercept), refine=refine)
        self._keep_solution(solution)
        self.aliased_ = self._named(~solution.factor.kept)
        self._log_weights = rows.sum(_log_weights) if rows.weighted else 0.0
        self._order, self._serial = "independent", None
        if solution.freedom and not solution.is_exact:  # now, so that a summary needs no rows
            runs = some_runs(rows)
            self._order = judge_order(runs, solution.predict(runs.held))
        if self._order == "dependent":
            self._serial = serial_covariance(solution, rows, self._directions())

    def refit_shortcut(self) -> Shortcut:
        # A polynomial's span does not depend on the rows that shaped its basis.
        fixed = self.basis is None or type(self.basis) is Polynomial
        return Shortcut(
            basis=fresh_basis(self.basis) if fixed and self.fit_intercept is True else None,
            linear_in_y=self._basis_ignores_y(),
            expand=lambda: self._expand(intercept=bool(self.fit_intercept)),
        )

    def summary(self, cov: str | None = None, lags: int | None = None) -> LeastSquaresSummary:
        """Return the coefficient table.

        `cov` is "classical", "HC3" (uneven noise), "serial" (noise correlated along the rows) or
        "HAC" (the same up to `lags` rows apart, by Newey and West's method). By default it is
        "serial" if the residuals show such correlation, and else "classical".
        """
        self._require_fitted()
        solution, factor = self._solution, self._solution.factor
        first, freedom, count = int(not factor.intercept), int(solution.freedom), solution.count
        terms = [INTERCEPT, *self.terms_][first:]
        coef = np.append(self.intercept_, self.coef_)[first:]
        notes = []
        if cov is None:
            cov = "serial" if self._order == "dependent" else "classical"
            notes = [_ORDER_NOTES[self._order]] if self._order in _ORDER_NOTES else []
        root, t_freedom, described = self._covariance_root(cov, lags, notes)
        root[1:][~factor.kept] = np.nan
        root, t_freedom = root[first:], t_freedom[first:]
        std_error = np.linalg.norm(root, axis=1)
        if freedom == 0:
            notes.append("The terms use up all the rows, so the noise is unknown. Try Ridge.")
        elif solution.is_exact:
            notes.append("The fit is exact up to rounding, so there is no noise to test against.")
        with np.errstate(divide="ignore", invalid="ignore"):
            statistic = coef / (np.nan if solution.is_exact else std_error)
            left = np.float64(solution.residual_squares) if freedom else np.nan
            log_likelihood = (
                self._log_weights - count * (np.log(2 * np.pi * left / count) + 1)
            ) / 2
            unexplained = solution.residual_squares / (factor.y_squares or np.nan)
        reach = stdtrit(t_freedom, 0.975) * std_error
        parameters = solution.parameters + 1  # the noise variance counts, as in R
        return LeastSquaresSummary(
            title=f"Least squares on {count:,} rows, with {described}",
            rows=count,
            terms=terms,
            coef=coef,
            std_error=std_error,
            statistic=statistic,
            p_value=2 * stdtr(t_freedom, -np.abs(statistic)),
            low=coef - reach,
            high=coef + reach,
            log_likelihood=float(log_likelihood),
            aic=float(2 * parameters - 2 * log_likelihood),
            bic=float(np.log(count) * parameters - 2 * log_likelihood),
            aliased=self.aliased_,
            notes=notes,
            cov=cov,
            covariance=root @ root.T if len(root) <= _MOST_COVARIANCE_TERMS else np.empty((0, 0)),
            freedom=freedom,
            sigma=float(np.sqrt(solution.noise_variance)),
            r2=float(1 - unexplained),
            adjusted_r2=float(1 - unexplained * (count - factor.intercept) / (freedom or np.nan)),
        )

    def _covariance_root(
        self, cov: str, lags: int | None, notes: list[str]
    ) -> tuple[FloatArray, FloatArray, str]:
        """Return C such that CC' is the coefficients' covariance, the degrees of freedom of each
        one's t, and the covariance's name. Add to the notes."""
        if cov not in _COVARIANCES:
            raise unknown_name("covariance", str(cov), _COVARIANCES)
        if lags is not None and cov != "HAC":
            raise InputError('lags applies only to cov="HAC". Pass that, or leave lags out.')
        solution, directions = self._solution, self._directions()
        name, freedom = f"{cov} standard errors", np.full(len(directions), solution.freedom)
        if cov == "classical" or solution.freedom == 0 or (cov == "serial" and solution.is_exact):
            return directions * np.sqrt(solution.noise_variance), freedom, name
        if cov == "serial":
            serial = self._serial or serial_covariance(
                solution, self._training.source(), directions
            )
            root = directions @ _root(serial.covariance)
            if serial.wander and solution.factor.intercept:
                root[0] = np.nan
                notes.append(_WANDER_NOTE)
            return root, serial.freedom, "standard errors for serial correlation"
        middle, unseen = sandwich.hc3(solution, self._training.source())
        if cov == "HAC":
            rows = self._training.rows()
            lags = sandwich.newey_west_lags(solution.count) if lags is None else lags
            middle = sandwich.hac(solution, rows, check_whole(lags, "lags", 0, solution.count - 1))
            name += f" ({lags:,} lags)"
        root = directions @ _root(middle)
        rests = np.sum(directions @ unseen * directions, axis=1) > 1e-12 * np.sum(directions**2, 1)
        root[rests] = np.nan
        if names := listed([INTERCEPT] * int(rests[0]) + self._named(rests[1:])):
            notes.append(f"These rest on a single row, whose noise no residual shows: {names}.")
        return root, freedom, name

    def influence(self) -> Influence:
        """Return the residual, leverage, leave-one-out error and Cook's distance of each row."""
        self._require_fitted()
        solution, rows, numbers = self._solution, self._training.rows(), self._training.numbers
        weights = np.ones(solution.count) if rows.weights is None else rows.weights
        fitted = map_parts(solution.predict, rows.X)
        leverage = np.minimum(weights * map_parts(solution.leverage, rows.X), 1)
        residuals = rows.y - fitted
        left_out = residuals / np.where(leverage < sandwich.DECIDES_ITS_FIT, 1 - leverage, np.nan)
        variance = np.nan if solution.is_exact else solution.noise_variance
        rest = np.maximum(variance * solution.freedom - weights * residuals * left_out, 0)
        with np.errstate(divide="ignore", invalid="ignore"):
            without = rest / (solution.freedom - 1 or np.nan)
            studentized = left_out * np.sqrt(weights * (1 - leverage) / without)
            cooks_distance = weights * left_out**2 * leverage / (solution.parameters * variance)
        return Influence(
            row=np.arange(solution.count) if numbers is None else numbers,
            fitted=fitted,
            residuals=residuals,
            leverage=leverage,
            loo_residuals=left_out,
            studentized=studentized,
            cooks_distance=cooks_distance,
            loo_error=float(np.average(left_out**2, weights=weights)),
        )
