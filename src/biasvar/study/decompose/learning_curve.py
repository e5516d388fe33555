"""The learning curve: the risk against the number of training rows, measured and forecast."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Unpack

from biasvar.errors import InputError
from biasvar.study.decompose.analysis import Analysis, analyse
from biasvar.study.decompose.extrapolation import sizes_needed
from biasvar.study.decompose.forecast import Forecaster, TwinCurve, forecaster
from biasvar.study.inference.estimate import Estimate
from biasvar.study.inference.result import UNLISTED, Result
from biasvar.study.losses.loss import Loss, LossWords
from biasvar.study.noise.floor import check_noise
from biasvar.study.resampling.opening import open_study
from biasvar.study.resampling.setting import Options
from biasvar.study.resampling.sums import closed_forms

_GROWTHS = (2, 10)
_ROUNDING = 0.01  # of a fit, since each takes whole rows
_PEAK = 1.25  # times the risk


@dataclass(frozen=True)
class Outlook:
    """The risk at more rows, its change from now as a fraction, and any `scoring`'s score."""

    rows: int
    risk: Estimate
    change: Estimate
    score: Estimate | None = None


@dataclass(frozen=True, repr=False, kw_only=True)
class LearningCurve(Result):
    """`risks` were measured at `sizes`; the last is carried to the table's own `rows`."""

    kind = "learning curve"
    model: str
    target: str
    loss: str
    loss_words: LossWords
    seed: int
    options: Mapping[str, str]
    rows: int
    sizes: tuple[int, ...]
    risks: tuple[Estimate, ...]
    noise: Estimate
    outlook: tuple[Outlook, ...]
    forecaster: Forecaster = field(metadata=UNLISTED)
    scoring: str | None = None
    score: Estimate | None = None

    def forecast(self, rows: float) -> Estimate:
        """Estimate the risk of this model when it is trained on that many rows."""
        return self.forecaster.risk(rows)

    def change(self, rows: float) -> Estimate:
        """Estimate risk(rows) / risk(now) − 1 for more rows, which is surer than either risk."""
        if self.forecast(rows) and rows < self.rows:
            raise InputError(f"rows must be at least the table's {self.rows:,}. Use forecast.")
        return self.forecaster.change(rows)

    def rows_for(self, error: float) -> int | None:
        """Return the rows forecast to bring the risk down to `error`, or None if none would."""
        return self.forecaster.rows_for(error)


def learning_curve(
    model: Any,
    X: Any,
    y: Any,
    *,
    loss: str | Loss | None = None,
    noise: Estimate | float | None = None,
    **options: Unpack[Options],
) -> LearningCurve:
    """Measure how the risk falls with the rows, and forecast it. The options are `decompose`'s."""
    check_noise(noise)
    opened = open_study([model], X, y, loss, options)
    return learning_curve_of(analyse(opened.models, opened.setting, noise, forecasts=True)[0])


def twin_curve(analysis: Analysis) -> TwinCurve | None:
    """Refit in the twin at larger sizes, unless the plan has none, or they fail."""
    model, trials, twin, plan = analysis.model, analysis.trials, analysis.twin, analysis.plan
    rows, cost = len(analysis.setting.sample), sum(plan.growths)
    cost += 0 if analysis.twinned else 2 * plan.twin_fits
    if not plan.growths or cost > analysis.setting.fits_left + _ROUNDING:
        return None
    label, sizes = "Refitting on more rows", [rows * growth for growth in plan.growths]
    near = analysis.twinned or twin.measure(
        model, sizes_needed(trials, rows)[1:], plan.twin_fits, label
    )
    later = near and twin.measure(model, sizes, 1, label)
    if not (near and later and twin.found_blend):
        return None
    fixed = closed_forms(model, analysis.setting.loss).basis is not None  # so it finds no more
    return TwinCurve(near[-2], near[-1], later, 0 if fixed else twin.found_blend.unlearnt)


def learning_curve_of(analysis: Analysis) -> LearningCurve:
    result = analysis.result
    rows = len(analysis.setting.sample)
    twin, notes = twin_curve(analysis), result.notes
    law = forecaster(analysis.trials, twin, analysis.terms, analysis.setting)
    if (
        twin
        and (worst := max(twin.later, key=lambda point: point.risk)).risk > _PEAK * twin.now.risk
    ):
        notes += (
            f"On simulated rows the error was {worst.risk / twin.now.risk:.2g} times as high with "
            f"{worst.rows:,.0f} rows. The forecast does not follow such a peak.",
        )
    outlook, score = [], analysis.score
    for more in (growth * rows for growth in _GROWTHS):
        change = law.change(more)
        outlook.append(
            Outlook(more, law.risk(more), change, score.after(change) if score else None)
        )
    return LearningCurve(
        model=result.model,
        target=result.target,
        loss=result.loss,
        loss_words=result.loss_words,
        seed=result.seed,
        options=result.options,
        rows=rows,
        sizes=tuple(round(size) for size in law.sizes),
        risks=law.risks,
        noise=result.noise,
        outlook=tuple(outlook),
        forecaster=law,
        scoring=result.scoring,
        score=result.score,
        notes=notes,
    )
