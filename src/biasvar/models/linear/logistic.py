"""Logistic regression: the sigmoid for two classes, and softmax for more."""

import warnings
from typing import Any

import numpy as np
from scipy.special import chdtrc, logit, ndtr, ndtri, softmax

from biasvar.checks import check_alpha, check_memory, check_share
from biasvar.errors import InputError, unknown_name
from biasvar.frames.encoding import Use
from biasvar.models.linear.classifier import LinearClassifier, warn_unconverged
from biasvar.models.linear.expansion import Expansion
from biasvar.models.linear.model import INTERCEPT
from biasvar.models.linear.summary import LogisticSummary, listed
from biasvar.models.shortcut import Shortcut
from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.glm import logistic
from biasvar.numerics.glm.logistic_inference import covariance_root, refit, separating_columns
from biasvar.numerics.glm.penalties import Penalty
from biasvar.numerics.linear.row_order import Order, judge_order, some_runs
from biasvar.numerics.sums.matrices import Matrix
from biasvar.numerics.sums.moments import Spread
from biasvar.numerics.sums.rows import Source

PRIOR_SD = 2.5  # of a standardised column's coefficient, when the classes are separated
_PENALTIES = ("l2", "l1")
_MOST_RATIO_TESTS = 50
_ORDER_NOTE = (
    "Neighbouring rows have similar residuals. The standard errors, p-values and intervals assume "
    "independent rows, so if these are in order of time or in groups, they may overstate the "
    "evidence."
)


class SeparationWarning(UserWarning):
    """Some columns predict some classes perfectly, so no maximum likelihood estimate exists."""


def _sigmoid_pair(log_odds: FloatArray) -> FloatArray:
    """Both classes' probabilities, each to full relative precision, from one exponential."""
    against = np.exp(-np.maximum(log_odds, -700.0))
    chances = np.empty((2, len(against)))
    np.divide(1.0, 1 + against, out=chances[1])
    np.multiply(against, chances[1], out=chances[0])
    return chances.T


class Logistic(LinearClassifier):
    """Minimise the summed cross-entropy, plus alpha Σ b² / 2 ("l2") or alpha Σ |b| ("l1").

    The penalty is on the coefficients of standardised columns, unless `standardize=False`. With
    two classes, `predict` gives the second where its probability is above `threshold`.

    If alpha is 0 and the classes are separated, `separated_` is True, `separating_` names the
    columns, and the fit is the most probable under a N(0, 2.5²) prior on standardised columns.
    """

    __module__ = "biasvar"
    _order: Order = "independent"
    _summary: LogisticSummary | None = None

    def __init__(
        self,
        alpha: float = 0.0,
        penalty: str = "l2",
        basis: Any = None,
        threshold: float = 0.5,
        standardize: bool = True,
    ) -> None:
        self.alpha = alpha
        self.penalty = penalty
        self.basis = basis
        self.threshold = threshold
        self.standardize = standardize

    def _use(self) -> Use:
        if self.penalty not in _PENALTIES:
            raise unknown_name("penalty", str(self.penalty), _PENALTIES)
        check_share(self.threshold, "threshold")
        penalised = check_alpha(self.alpha) > 0
        return Use(penalised=penalised, standardize=bool(self.standardize) or not penalised)

    def _solve(self, rows: Source) -> None:
        classes, penalty = len(self.classes_), None
        if classes > 2 and self.threshold != 0.5:
            raise InputError(f"threshold needs two classes, and y has {classes}. Leave it at 0.5.")
        absolute = self.penalty == "l1" and self.alpha > 0
        size = (min(rows.shape) + 1) * (classes - 1)
        what = f"The Hessian of {size:,} coefficients"
        check_memory(8 * size**2, what, "Use fewer columns or classes.")
        if self.alpha > 0:
            penalty = Penalty(self.alpha, Spread.of(rows).scale(self.standardize), absolute)
        self._limit = fit = logistic.fit_logistic(rows, classes, penalty)
        self.separated_ = fit.status in ("separated", "diverging")
        self.separating_: list[str] = []
        if self.separated_:
            self.separating_ = self._named(separating_columns(rows, classes, fit))
            penalty = Penalty(PRIOR_SD**-2, Spread.of(rows).scale())
            fit = logistic.fit_logistic(rows, classes, penalty)
            warnings.warn(self._separation_note(), SeparationWarning, stacklevel=4)
        if fit.status != "converged":
            warn_unconverged()
        self._fit, self._penalty, self._summary = fit, penalty, None
        self.aliased_ = self._named(~fit.kept)
        scores = fit.log_odds
        if classes > 2:
            scores = np.pad(scores, ((1, 0), (0, 0)))
            if self.alpha > 0:  # the penalty singles out one of the equivalent sets of scores
                scores = fit.coef.copy() if absolute else scores - scores.mean(axis=0)
                scores[:, 0] -= scores[:, 0].mean()
        self._keep(scores, fit.centre)
        runs = some_runs(rows)  # a class's number stands for it, so any that persists will show
        expected = self._chances(runs.held) @ np.arange(classes)
        self._order = judge_order(runs, expected)

    def refit_shortcut(self) -> Shortcut:
        return Shortcut(expand=self._expand)

    def _expand(self) -> tuple[Expansion, Source]:
        fit, cut = self._fit, self._cut()
        whole = Expansion(fit.coef, fit.centre, self._penalty, contrast=fit.contrast, cut=cut)
        return whole, self._training.source()

    def _cut(self) -> float:
        return float(logit(check_share(self.threshold, "threshold")))

    def predict_proba(self, X: Any) -> FloatArray:
        return self._map(self._chances, X, lean=True)

    def _chances(self, X: Matrix) -> FloatArray:
        scores = self._score_block(X).T
        if len(scores) == 1:
            return _sigmoid_pair(scores[0])
        return np.asarray(softmax(scores, axis=0).T)

    def summary(self) -> LogisticSummary:
        """Return the table of log odds against the first class. A weight counts a row's trials."""
        self._require_fitted()
        self._summary = self._summary or self._summarise()
        return self._summary

    def _to_store(self) -> dict[str, Any]:
        """The summary needs the rows, so it is made now where that is quick."""
        quick = self.__sklearn_is_fitted__() and self._training.copied
        return super()._to_store() | ({"_summary": self.summary()} if quick else {})

    def _summarise(self) -> LogisticSummary:
        rows, fit, classes = self._training.source(), self._fit, self.classes_.tolist()
        coef = self._in_user_units(fit.log_odds.T, fit.centre).T
        std_error, parameters = self._std_error(rows)
        statistic = coef / (np.nan if self._penalty else std_error)
        weights = logistic.class_weights(rows, len(classes))
        null_loss = float(-weights @ np.log(weights / weights.sum()))
        p_value = (
            self._ratio_tests(rows, null_loss) if self.separated_ else 2 * ndtr(-abs(statistic))
        )
        arrays = [coef, std_error, statistic, p_value]
        arrays += [coef + side * ndtri(0.975) * std_error for side in (-1, 1)]
        subject = f'"{classes[1]}"' if len(classes) == 2 else "each class"
        coef, std_error, statistic, p_value, low, high = (
            a[0] if len(a) == 1 else a for a in arrays
        )
        return LogisticSummary(
            title=f'Log odds of {subject} against "{classes[0]}", from {rows.shape[0]:,} rows',
            rows=rows.shape[0],
            terms=[INTERCEPT, *self.terms_],
            coef=coef,
            std_error=std_error,
            statistic=statistic,
            p_value=p_value,
            low=low,
            high=high,
            log_likelihood=-float(fit.loss),
            aic=float(2 * fit.loss + 2 * parameters),
            bic=float(2 * fit.loss + np.log(weights.sum()) * parameters),
            aliased=self.aliased_,
            notes=self._notes() + [_ORDER_NOTE] * (self._order != "independent"),
            classes=classes,
            deviance=2 * float(fit.loss),
            null_deviance=2 * null_loss,
            separated=self.separated_,
            separating=self.separating_,
        )

    def _std_error(self, rows: Source) -> tuple[FloatArray, float]:
        """Return the standard errors, or posterior SDs, and the effective number of parameters."""
        fit, penalty = self._fit, self._penalty
        if penalty and penalty.absolute:
            chosen = len(fit.contrast) + int(np.count_nonzero(fit.coef[:, 1:]))
            return np.full(fit.log_odds.shape, np.nan), chosen
        root, parameters = covariance_root(rows, fit, penalty)
        std_error = np.array(
            [np.linalg.norm(self._in_user_units(r, fit.centre), axis=1) for r in root]
        )
        std_error[:, 1:][:, ~fit.kept] = np.nan
        if rows.shape[0] <= rows.shape[1] and penalty:  # the root covers only the rows' span
            std_error[:] = np.nan
        return std_error, parameters

    def _ratio_tests(self, rows: Source, null_loss: float) -> FloatArray:
        """Test each term by the likelihood ratio, which has a limit where Wald's test fails."""
        p_value, limit = np.full(self._fit.log_odds.shape, np.nan), self._limit
        if len(limit.kept) <= _MOST_RATIO_TESTS:
            for j in np.flatnonzero(limit.kept):
                others = limit.kept & (np.arange(len(limit.kept)) != j)
                loss = refit(rows, len(self.classes_), others).loss if others.any() else null_loss
                p_value[:, j + 1] = chdtrc(len(p_value), max(2 * (loss - limit.loss), 0))
        return p_value

    def _separation_note(self) -> str:
        return (
            f"The classes are separated by {listed(self.separating_)}, so the likelihood has no "
            f"maximum. This is the MAP estimate under a Gaussian prior with SD {PRIOR_SD} on each "
            "standardised column's coefficient. Set alpha to choose another prior."
        )

    def _notes(self) -> list[str]:
        if self.separated_:
            tests = "Errors are posterior SDs. A p-value tests its whole term by likelihood ratio."
            return [self._separation_note(), tests]
        if self._penalty is None:
            return []
        if self._penalty.absolute:
            prior = f"Laplace prior with scale {1 / self._penalty.alpha:.3g}"
            errors = "Terms chosen by the data have no valid standard errors or p-values."
        else:
            prior = f"Gaussian prior with SD {self._penalty.alpha**-0.5:.3g}"
            errors = "Errors are posterior SDs, and there are no p-values."
        on = "standardised column's coefficient" if self.standardize else "coefficient"
        return [f"This is the MAP estimate under a {prior} on each {on}. {errors}"]
