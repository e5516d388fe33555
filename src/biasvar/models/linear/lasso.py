"""The lasso."""

import numpy as np

from biasvar.models.linear.penalised import PenalisedRegressor
from biasvar.models.linear.summary import PenaltyPath, Prior
from biasvar.models.shortcut import Shortcut
from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.glm.penalties import Penalty
from biasvar.numerics.linear.doubled import widen
from biasvar.numerics.linear.lasso import FOLDS, Problem, cross_validate
from biasvar.numerics.linear.least_squares import solve
from biasvar.numerics.sums.rows import Source


class Lasso(PenalisedRegressor):
    """Minimise Σ w (y − intercept − b · x)² / 2Σw + alpha Σ |b|, with x standardised by default.

    `alpha="auto"` takes the alpha of least 10-fold cross-validated error. The solver is exact, so
    there is no tolerance to set, and a coefficient that is left out is exactly zero.
    """

    __module__ = "biasvar"

    def _solve(self, rows: Source) -> None:
        if self._fixed is None:
            problem, self._path, slopes = self._search(rows)
            self.alpha_ = self._path.best_alpha
            coef = slopes[np.argmax(self._path.alphas == self.alpha_)]
        else:
            problem, self.alpha_ = Problem.of_rows(rows, self.standardize), self._fixed
            coef = problem.path(np.array([self.alpha_]))[0] if self.alpha_ else solve(rows).coef
        self._spread = problem.spread
        self._keep(widen(np.append(problem.y_mean, coef)), problem.spread.mean)

    def refit_shortcut(self) -> Shortcut:
        def penalty() -> Penalty:
            return Penalty(self.alpha_, self._spread.scale(self.standardize), True)

        return Shortcut(expand=lambda: self._expand(penalty=penalty(), per_row=True))

    @property
    def prior_(self) -> Prior:
        """The prior under which this fit is the most probable."""
        self._require_fitted()
        rows, predict = self._training.source(), self._predict_block
        total = rows.sum(lambda block: block.weighted((block.y - predict(block.held)) ** 2).sum())
        freedom = rows.shape[0] - 1 - np.count_nonzero(self._slopes)
        variance = total / freedom if freedom > 0 else np.nan
        width = variance / (self._spread.weight * self.alpha_) if self.alpha_ else np.nan
        scale = width / self._spread.scale(self.standardize)
        return Prior("Laplace", self.terms_, scale, float(np.sqrt(variance)))

    def _trace(self, rows: Source) -> PenaltyPath:
        return self._search(rows)[1]

    def _search(self, rows: Source) -> tuple[Problem, PenaltyPath, FloatArray]:
        problem, alphas, error = cross_validate(rows, self.standardize)
        slopes = problem.path(alphas)
        title = f"Lasso path, with {FOLDS}-fold mean squared error"
        through = problem.spread.mean, problem.y_mean
        parameters = 1.0 + np.count_nonzero(slopes, axis=1)
        return problem, self._as_path(title, alphas, slopes.T, through, parameters, error), slopes
