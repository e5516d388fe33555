"""Ridge regression."""

import numpy as np

from biasvar.models.penalised import PenalisedRegressor
from biasvar.models.regressor import LinearSmoother
from biasvar.models.summary import PenaltyPath, Prior
from biasvar.numerics.factor import factorise
from biasvar.numerics.folds import are_repeats
from biasvar.numerics.least_squares import solve
from biasvar.numerics.moments import Moments, Spread
from biasvar.numerics.ridge import Spectrum, ridge_penalty
from biasvar.numerics.rows import Source


class Ridge(PenalisedRegressor, LinearSmoother):
    """Minimise Σ w (y − intercept − b · x)² + alpha Σ b², with x standardised by default.

    `alpha="auto"` takes the alpha of least exact leave-one-out error. `predict_interval` is the
    posterior interval under the Gaussian prior that the penalty stands for, which is `prior_`.
    """

    def _solve(self, rows: Source) -> None:
        moments, spread = _measure(rows)
        self._scale = spread.scale(self.standardize)
        alpha, spectrum = self._fixed, None
        if alpha is None:
            spectrum = self._spectrum(rows, moments, spread)
            self._path = self._search(rows, spectrum)
            alpha = self._path.best_alpha
        if moments is None and alpha > 0:
            spectrum = spectrum or self._spectrum(rows, moments, spread)
            self._keep_solution(spectrum.solution(rows.shape[0], alpha))
        else:
            penalty = ridge_penalty(alpha, self._scale) if alpha else None
            self._keep_solution(solve(rows, moments, penalty=penalty))
        self.alpha_ = alpha

    @property
    def prior_(self) -> Prior:
        """The prior under which this fit is the most probable."""
        self._require_fitted()
        noise_sd = np.sqrt(self._solution.noise_variance)
        scale = (
            noise_sd / np.sqrt(self.alpha_) / self._scale if self.alpha_ else np.inf * self._scale
        )
        return Prior("Gaussian", self.terms_, scale, float(noise_sd))

    def _spectrum(self, rows: Source, moments: Moments | None, spread: Spread) -> Spectrum:
        if moments is None:
            return Spectrum.of_wide(rows.sample(rows.shape[0]), spread, self._scale)
        return Spectrum.of_factor(factorise(rows, moments), self._scale)

    def _trace(self, rows: Source) -> PenaltyPath:
        return self._search(rows, self._spectrum(rows, *_measure(rows)))

    def _search(self, rows: Source, spectrum: Spectrum) -> PenaltyPath:
        alphas = spectrum.alphas()
        repeats = not rows.weighted or rows.sum(lambda block: are_repeats(block.weights), min)
        return self._as_path(
            "Ridge path, with leave-one-out mean squared error",
            alphas,
            spectrum.axes @ spectrum.shrunk(alphas),
            (spectrum.spread.mean, spectrum.y_mean),
            spectrum.parameters(alphas),
            spectrum.leave_one_out(rows, alphas, repeats),
        )


def _measure(rows: Source) -> tuple[Moments | None, Spread]:
    """Take the cross products too, unless there are more of them than cells in the table."""
    if rows.shape[0] <= rows.shape[1]:
        return None, Spread.of(rows)
    moments = Moments.of(rows)
    return moments, moments.spread
