"""Ridge regression."""

from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from biasvar.models.bases.basis import Plain
from biasvar.models.linear.model import NoRowsError
from biasvar.models.linear.penalised import PenalisedRegressor
from biasvar.models.linear.regressor import LinearSmoother
from biasvar.models.linear.summary import PenaltyPath, Prior
from biasvar.models.shortcut import Shortcut
from biasvar.numerics.glm.penalties import Penalty
from biasvar.numerics.linear.copies import units_of
from biasvar.numerics.linear.factor import factorise
from biasvar.numerics.linear.least_squares import Solution, solve
from biasvar.numerics.linear.ridge import Spectrum, WideSolution, ridge_penalty
from biasvar.numerics.linear.wide import Wide
from biasvar.numerics.sums.moments import Moments
from biasvar.numerics.sums.rows import Source


class Ridge(PenalisedRegressor, LinearSmoother):
    """Minimise Σ w (y − intercept − b · x)² + alpha Σ b², with x standardised by default.

    `alpha="auto"` takes the alpha of least exact leave-one-out error. `predict_interval` is the
    posterior interval under the Gaussian prior that the penalty stands for, which is `prior_`.
    """

    __module__ = "biasvar"

    def _solve(self, rows: Source) -> None:
        measured, alpha, spectrum = self._measure(rows), self._fixed, None
        self._scale = measured.spread.scale(self.standardize)
        if alpha is None:
            spectrum = self._spectrum(rows, measured)
            self._path = self._search(rows, spectrum)
            alpha = self._path.best_alpha
        self.alpha_ = alpha
        if isinstance(measured, Moments):
            penalty = ridge_penalty(alpha, self._scale) if alpha else None
            self._keep_solution(solve(rows, measured, penalty=penalty))
        else:
            self._keep_solution(WideSolution(measured, alpha, spectrum) if alpha else solve(rows))

    def _to_store(self) -> dict[str, Any]:
        """With more columns than rows, the solution is made of the rows."""
        stored = super()._to_store()
        return {name: part for name, part in stored.items() if not isinstance(part, WideSolution)}

    @cached_property
    def _solution(self) -> Solution:  # type: ignore[override]
        raise NoRowsError

    def refit_shortcut(self) -> Shortcut:
        alpha = float(self.alpha) if (given := isinstance(self.alpha, Real)) else 0.0
        return Shortcut(
            basis=Plain() if self.basis is None and alpha > 0 else None,
            alpha=alpha,
            standardize=self.standardize,
            linear_in_y=given and self._basis_ignores_y(),
            expand=lambda: self._expand(penalty=Penalty(self.alpha_, self._scale)),
        )

    @property
    def prior_(self) -> Prior:
        """The prior under which this fit is the most probable."""
        self._require_fitted()
        noise_sd = np.sqrt(self._solution.noise_variance)
        scale = (
            noise_sd / np.sqrt(self.alpha_) / self._scale if self.alpha_ else np.inf * self._scale
        )
        return Prior("Gaussian", self.terms_, scale, float(noise_sd))

    def _measure(self, rows: Source) -> Moments | Wide:
        """Take the cross products, unless there are more of them than cells in the table."""
        if rows.shape[0] > rows.shape[1]:
            return Moments.of(rows)
        return Wide.of(rows, lambda spread: spread.scale(self.standardize))

    def _spectrum(self, rows: Source, measured: Moments | Wide) -> Spectrum:
        if isinstance(measured, Wide):
            return Spectrum.of_wide(measured)
        return Spectrum.of_factor(factorise(rows, measured), self._scale)

    def _trace(self, rows: Source) -> PenaltyPath:
        return self._search(rows, self._spectrum(rows, self._measure(rows)))

    def _search(self, rows: Source, spectrum: Spectrum) -> PenaltyPath:
        units = units_of(rows)
        if units.rows.shape != rows.shape:
            spectrum = self._spectrum(units.rows, self._measure(units.rows))
        alphas = spectrum.alphas()
        return self._as_path(
            "Ridge path, with leave-one-out mean squared error",
            alphas,
            spectrum.slopes(spectrum.shrunk(alphas)),
            (spectrum.spread.mean, spectrum.y_mean),
            spectrum.parameters(alphas),
            spectrum.leave_one_out(units.rows, alphas, units.tally),
        )
