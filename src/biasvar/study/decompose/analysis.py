"""A model's decomposition on one table, with the measurements behind it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from biasvar.models.prepare import unprepared
from biasvar.study.data.parts import uses_a_kernel
from biasvar.study.decompose.extrapolation import sizes_needed
from biasvar.study.decompose.scoring import ScoreLaw, score_law
from biasvar.study.decompose.terms import Terms, split_error
from biasvar.study.decompose.twin import Point, Twin
from biasvar.study.inference.estimate import Estimate
from biasvar.study.inference.result import Result
from biasvar.study.losses.loss import LossWords
from biasvar.study.noise.floor import Floor, floor_for
from biasvar.study.resampling.arguments import stops_early, weight_keyword
from biasvar.study.resampling.levels import try_model
from biasvar.study.resampling.plan import Plan, plan_refits
from biasvar.study.resampling.setting import Setting
from biasvar.study.resampling.sums import closed_forms, trials_in_memory
from biasvar.study.resampling.trials import Trials

_DOMINANT = 0.25  # of the whole error
_SLIGHT = 0.02  # of the risk: a variance that no way of extrapolating can miss by much
_PARAMETRIC = 0.1
_LONGEST_NAME = 200
_MOST_KERNEL_ROWS = 4000  # in a twin: their time grows with the square or the cube of the rows


@dataclass(frozen=True, repr=False, kw_only=True)
class Decomposition(Result):
    """risk = noise + bias2 + variance, for the model trained on as many rows as the table has.

    `noise_is_bound` says that a notable part of the noise may be bias². The intervals allow for it.
    `heavy_tailed` says that a few predictions make most of the error, so every mean is rough.
    `exact` says that the error is only rounding. `options` are those that shaped the numbers.
    `score` is the model's under the `scoring` that was asked for. Higher is better.
    """

    kind = "decomposition"
    model: str
    target: str
    features: tuple[str, ...]
    rows: int
    loss: str
    loss_words: LossWords
    seed: int
    options: Mapping[str, str]
    risk: Estimate
    bias2: Estimate
    variance: Estimate
    noise: Estimate
    train_error: Estimate
    noise_is_bound: bool
    heavy_tailed: bool
    exact: bool
    scoring: str | None = None
    score: Estimate | None = None


@dataclass(frozen=True)
class Analysis:
    """A decomposition with the measurements behind it, on which further studies build.

    `twinned` are the model's points in the `twin`, if it was tried there. The `plan` is its own.
    """

    model: Any
    setting: Setting
    plan: Plan
    floor: Floor
    twin: Twin
    trials: Trials
    twinned: list[Point] | None
    terms: Terms
    score: ScoreLaw | None
    result: Decomposition


def analyse(
    models: list[Any],
    setting: Setting,
    noise: Estimate | float | None,
    forecasts: bool = False,
    reserved: float = 0.0,
) -> list[Analysis]:
    """Decompose each model's error, on the same splits and above one noise floor.

    The caller says if it will make `forecasts`, and how many fits are `reserved` for other work.
    """
    plan = plan_refits(setting, reserved)
    plan = plan if forecasts else replace(plan, growths=())
    pace, cost = setting.workers.pace, len(models) * plan.cost() + reserved
    pace.expected = pace.fitted + cost * len(setting.sample)
    labels = [f"Model {i + 1} of {len(models)}" for i in range(len(models))]
    labels = labels if len(models) > 1 else ["Refitting"]
    shortcuts = trials_in_memory(models, setting, plan)
    # The models go first, so that one that cannot be fitted is reported at once.
    tried = [
        shortcut or try_model(model, setting, plan, label)
        for model, label, shortcut in zip(models, labels, shortcuts, strict=True)
    ]
    floor = floor_for(setting, noise)
    twin = Twin(setting, floor.blend)
    return [
        analysis_of(model, setting, plan, floor, twin, trials, label)
        for model, label, trials in zip(models, labels, tried, strict=True)
    ]


def model_name(model: Any) -> str:
    model = unprepared(model)
    if hasattr(model, "steps"):
        before = ", ".join(type(step).__name__ for _, step in model.steps[:-1])
        return model_name(model.steps[-1][1]) + (f" after {before}" if before else "")
    text = " ".join(repr(model).split())
    return text if len(text) <= _LONGEST_NAME else f"{type(model).__name__}(...)"


def _plan_for(model: Any, setting: Setting, plan: Plan, trials: Trials) -> Plan:
    """Leave out the twin's fits that would add nothing for this model, or take too long."""
    if trials.validation.value <= setting.loss.rounding(setting.sample.target.values):
        return plan.with_twin_rows(0)
    # The bias of plain least squares stays, and a small variance follows its power law.
    shortcut = closed_forms(model, setting.loss)
    if shortcut.basis is not None and not shortcut.alpha and trials.varies_less_than(_PARAMETRIC):
        return plan.with_twin_rows(0)
    if uses_a_kernel(model):
        return plan.with_twin_rows(max(_MOST_KERNEL_ROWS / len(setting.sample), 1))
    return plan


def _fitting_notes(model: Any, setting: Setting) -> Iterator[str]:
    sample = setting.sample
    if sample.weights is not None and not weight_keyword(model):
        yield "The model takes no weights, so they count only in its error."
    if stops_early(model, sample.extras):
        which = "the latest fifth" if sample.timeline else "a fifth"
        yield f"Each fit set aside {which} of its training rows, and stopped early on those."


def analysis_of(
    model: Any,
    setting: Setting,
    plan: Plan,
    floor: Floor,
    twin: Twin,
    trials: Trials,
    label: str = "Refitting",
) -> Analysis:
    sample, plan = setting.sample, _plan_for(model, setting, plan, trials)
    twinned, notes = None, [*setting.notes, *_fitting_notes(model, setting), *trials.notes]
    if plan.twin_fits and not trials.varies_less_than(_SLIGHT):
        sizes = sizes_needed(trials, len(sample))
        twinned = twin.measure(model, sizes, plan.twin_fits, f"{label}, on simulated rows")
        if twinned is None:
            plan = plan.with_twin_rows(0)
            notes.append(
                "Refits on rows simulated from the table failed, so the variance and the forecast "
                "are extrapolated from smaller sizes."
            )
    terms = split_error(trials, twinned, floor, setting)
    notes += [*terms.notes, *setting.loss.notes(lambda: trials.by_row().loss)]
    metric = setting.metric
    score = score_law(metric, trials.by_row(), terms.risk.value, setting) if metric else None
    result = Decomposition(
        model=model_name(model),
        target=sample.target.name,
        features=sample.feature_names,
        rows=len(sample),
        loss=setting.loss.name,
        loss_words=setting.loss.words,
        seed=setting.seed,
        options={**setting.options, **({"noise": f"{floor.level.value:g}"} if floor.given else {})},
        risk=(ends := terms.estimates())["risk"],
        bias2=ends["bias2"],
        variance=ends["variance"],
        noise=ends["noise"],
        train_error=trials.train_error.estimate().within(0),
        noise_is_bound=terms.noise_is_bound,
        heavy_tailed=bool(trials.validation.influence.max() > _DOMINANT * trials.validation.value),
        exact=terms.risk.value <= terms.rounding,
        scoring=metric.name if metric else None,
        score=score.estimate() if score else None,
        notes=tuple(notes),
    )
    return Analysis(model, setting, plan, floor, twin, trials, twinned, terms, score, result)
