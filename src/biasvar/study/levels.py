"""Refit a model at several training sizes, and measure its risk and variance at each."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from biasvar.errors import InputError
from biasvar.numerics.arrays import FloatArray
from biasvar.study.measured import mean_of
from biasvar.study.refit import Refit, describe_failures, stack_predictions
from biasvar.study.sample import LARGE
from biasvar.study.setting import Setting
from biasvar.study.splits import Panel, Plan, Split, require_training_rows
from biasvar.study.trials import Level, RowTerms, Trials, spread_between

_MOST_WARNINGS = 3
_FINER_FOLDS = 50


def plan_refits(setting: Setting) -> Plan:
    """Small tables get more rounds, since there the luck of a split matters and fits are cheap."""
    rows, splitter = len(setting.sample), setting.splitter("splits")
    rounds = range(3 if rows <= 500 else 2 if rows <= 2500 else 1)
    count = 10 if rows <= LARGE else 5
    sizes = [
        [require_training_rows(splitter.folds(count, parts)) for _ in rounds]
        for parts in (1, setting.loss.fits_compared)
    ]
    for slices in (5, 10) if setting.sample.unit_count >= 10 else (5,):
        sizes.append([splitter.slices(slices) for _ in rounds])
    return Plan(sizes)


def try_model(model: Any, setting: Setting, plan: Plan, label: str = "Refitting") -> Trials:
    sample, everything = setting.sample, np.arange(len(setting.sample))
    panels = [[Split(everything, everything)], *(p for size in plan.sizes for p in size)]
    refitted = setting.refit(model, panels, label)
    rounds = len(plan.folds)
    folds, *smaller = (refitted[i : i + rounds] for i in range(1, len(refitted), rounds))
    require_success([refit for panel in refitted[: 1 + 2 * rounds] for refit in panel])
    usable = [size for size in smaller if not any(r.failure for panel in size for r in panel)]
    measured = [_level(size, setting) for size in usable]
    held_out = np.concatenate([stack_predictions(panel, len(sample))[1] for panel in folds])
    row_loss = setting.loss.value(sample.target.values, held_out).mean(axis=0)
    fitted = setting.loss.value(sample.target.values, refitted[0][0].predictions)
    by_row = RowTerms(held_out, row_loss, measured[0][1])
    trials = Trials(
        training_rows([split for panel in plan.folds for split in panel]),
        mean_of(row_loss, sample, everything),
        mean_of(fitted, sample, everything),
        [level for level, _ in measured],
        lambda: by_row,
        _notes([refit for panel in refitted for refit in panel]),
    )
    if not _peaks(trials):
        return trials
    panel = setting.splitter("finer folds").folds(_FINER_FOLDS)
    finer = setting.loss.value(sample.target.values, predict_held_out(model, setting, panel, label))
    validation = mean_of(finer, sample, everything)
    return replace(trials, validation_rows=training_rows(panel), validation=validation, peaked=True)


def predict_held_out(model: Any, setting: Setting, panel: Panel, label: str) -> FloatArray:
    """Return the one prediction of each row that the panel tests."""
    refits = setting.refit(model, [panel], label)[0]
    require_success(refits)
    predictions: FloatArray = stack_predictions(refits, len(setting.sample))[1][0]
    return predictions


def _peaks(trials: Trials) -> bool:
    half, *smaller = trials.levels
    risk, train = trials.validation.value, trials.train_error.value
    rising = bool(smaller) and half.variance.value > 1.5 * smaller[0].variance.value
    return train < 0.5 * risk and (
        risk > 1.3 * half.risk.value or (rising and half.variance.value > 0.3 * half.risk.value)
    )


def require_success(refits: list[Refit]) -> None:
    if failures := describe_failures(refits):
        raise InputError(f"The model could not be fitted. {failures}")


def training_rows(splits: list[Split]) -> float:
    """The training size that the average tested row met. Errors go as 1 / rows: a harmonic mean."""
    return 1 / float(
        np.average([1 / len(s.train) for s in splits], weights=[len(s.test) for s in splits])
    )


def _level(panels: list[list[Refit]], setting: Setting) -> tuple[Level, FloatArray]:
    sample, loss, y = setting.sample, setting.loss, setting.sample.target.values
    risk, variance = np.zeros((2, len(sample)))
    by_split = []
    for panel in panels:
        rows, fits = stack_predictions(panel, len(sample))
        terms = loss.variance(y, fits)
        risk += loss.value(y, fits).mean(axis=0) / len(panels)
        variance += terms / len(panels)
        by_split += [terms[refit.split.test].mean() for refit in panel]
    measures = mean_of(risk, sample, rows), mean_of(variance, sample, rows)
    size = training_rows([refit.split for panel in panels for refit in panel])
    return Level(size, *measures, spread_between(np.array(by_split), len(fits))), variance


def _notes(refits: list[Refit]) -> list[str]:
    warned = Counter(category for refit in refits for category in refit.warned)
    texts = {category: text for refit in refits[::-1] for category, text in refit.warned.items()}
    notes = [
        f"{count} of {len(refits)} refits warned: {category}: {texts[category]}"
        for category, count in warned.most_common(_MOST_WARNINGS)
    ]
    if failures := describe_failures(refits):
        notes.insert(0, f"Small training sizes were left out, because {failures}")
    return notes
