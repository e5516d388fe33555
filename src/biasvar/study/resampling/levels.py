"""Refit a model at several training sizes, and measure its risk and variance at each."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from biasvar.errors import InputError
from biasvar.numerics.arrays import BoolArray, FloatArray
from biasvar.study.inference.measured import mean_of
from biasvar.study.resampling.plan import Plan
from biasvar.study.resampling.refit import (
    Refit,
    describe_failures,
    stack_outputs,
    stack_predictions,
)
from biasvar.study.resampling.setting import Setting
from biasvar.study.resampling.splits import Panel, Split
from biasvar.study.resampling.trials import Level, RowTerms, Trials, rows_met, spread_between

_MOST_WARNINGS = 3
_FINER_FOLDS = 50
# Eight of nine hands of nine of ten folds are as many rows as 5-fold cross-validation trains on.
_OVERLAP_FOLDS = 10
_OVERLAP_HANDS = (3, 5, 9)

Size = list[list[Refit]]  # the refits of one training size, a panel a round


def try_model(model: Any, setting: Setting, plan: Plan, label: str = "Refitting") -> Trials:
    sample = setting.sample
    panels = iter(setting.attempt(model, [panel for size in plan.sizes for panel in size], label))
    whole, folds, halves, *smaller = sizes = [[next(panels) for _ in size] for size in plan.sizes]
    attempts = [refit for size in sizes for panel in size for refit in panel]
    if attempts[0].failure:
        require_success(attempts)
    folds = [require_success(setting.retry(model, panel, label)) for panel in folds]
    held_out = np.concatenate([stack_predictions(panel, len(sample))[1] for panel in folds])
    row_loss = setting.loss.value(sample.target.values, held_out).mean(axis=0)
    largest, hands = _largest_level(model, setting, halves, label)
    usable = [size for size in smaller if _all_fitted(size) and _mostly_tested(size, len(sample))]
    levels = [_level(size, setting, held_out[0], row_loss)[0] for size in (whole, folds, *usable)]
    level, variance = _level(largest, setting, held_out[0], row_loss, hands)
    fewer = (stack_predictions(size[0], len(sample))[1][0] for size in (largest, *usable))
    filled = [np.where(np.isnan(each), held_out[0], each) for each in fewer]
    by_row = RowTerms(held_out, row_loss, variance, stack_outputs(folds[0]), filled)
    notes = _failure_notes(attempts, len(usable) < len(smaller), hands) + _warning_notes(attempts)
    trials = Trials.of([*levels[:2], level, *levels[2:]], lambda: by_row, notes)
    trials = replace(trials, tuned=attempts[0].tuned)
    if not _peaks(trials):
        return trials
    panel = setting.splitter("finer folds").folds(_FINER_FOLDS)
    if plan.cost(panel) > plan.budget:
        return trials
    finer = setting.loss.value(sample.target.values, predict_held_out(model, setting, panel, label))
    validation = mean_of(finer, sample, np.arange(len(sample)))
    return replace(trials, validation_rows=training_rows(panel), validation=validation)


def predict_held_out(model: Any, setting: Setting, panel: Panel, label: str) -> FloatArray:
    """Return the one prediction of each row that the panel tests."""
    refits = require_success(setting.refit(model, [panel], label)[0])
    predictions: FloatArray = stack_predictions(refits, len(setting.sample))[1][0]
    return predictions


def _peaks(trials: Trials) -> bool:
    """Whether the error rises with the rows, for a fit that all but passes through them."""
    (half, *smaller), risk = trials.levels, trials.validation.value
    rising = any(half.variance.value > 1.5 * level.variance.value for level in smaller[:1])
    passed = rising and half.variance.value > 0.75 * half.risk.value
    return trials.train_error.value < 0.5 * risk and (risk > 1.3 * half.risk.value or passed)


def require_success(refits: list[Refit]) -> list[Refit]:
    if failures := describe_failures([r for r in refits if r.overflowed or not r.failure]):
        raise InputError(f"The model's predictions overflow. {failures}")
    if failures := describe_failures(refits):
        raise InputError(f"The model could not be fitted. {failures}")
    return refits


def training_rows(splits: list[Split]) -> float:
    return rows_met([len(s.train) for s in splits], [len(s.test) for s in splits])


def _tested(panel: list[Refit], rows: int) -> BoolArray:
    """Mark the rows that every fit which was asked could predict."""
    tested = np.ones(rows, dtype=bool)
    for refit in panel:
        tested[refit.split.test] &= ~np.isnan(refit.predictions).any(axis=1)
    return tested


def _all_fitted(size: Size) -> bool:
    return not any(np.isnan(refit.predictions).all() for panel in size for refit in panel)


def _mostly_tested(size: Size, rows: int) -> bool:
    failed = [refit for panel in size for refit in panel if refit.failure]
    return not failed or (
        not any(refit.overflowed for refit in failed)
        and all(_tested(panel, rows).mean() >= 0.5 for panel in size)
    )


def _largest_level(model: Any, setting: Setting, disjoint: Size, label: str) -> tuple[Size, int]:
    """Return the refits that measure the variance, and the hands of `overlapping_folds`, or 2.

    A model that needs more rows than disjoint parts hold gets the least overlap that will do.
    """
    size, hands, rows = disjoint, 2, len(setting.sample)
    for more in sorted({min(h, setting.sample.unit_count - 1) for h in _OVERLAP_HANDS}):
        if _mostly_tested(size, rows):
            return size, hands
        splitter, parts = setting.splitter(f"{more} hands"), setting.loss.fits_compared
        panels = [splitter.overlapping_folds(_OVERLAP_FOLDS, parts, more) for _ in disjoint]
        size, hands = setting.attempt(model, panels, label), more
    refits = [refit for panel in size for refit in panel]
    size = [panel for panel in size if _tested(panel, rows).any()]
    if not size or any(refit.overflowed for refit in refits):
        require_success(refits)
    return size, hands


def _level(
    panels: Size, setting: Setting, held_out: FloatArray, row_loss: FloatArray, hands: int = 2
) -> tuple[Level, FloatArray]:
    sample, loss, y = setting.sample, setting.loss, setting.sample.target.values
    risk, variance = np.zeros((2, len(sample)))
    by_split = []
    for panel in panels:
        rows, fits = stack_predictions(panel, len(sample))
        tested = _tested(panel, len(sample))
        fits[:, ~tested] = held_out[~tested]  # any prediction that the loss can score
        losses, terms = loss.value(y, fits).mean(axis=0), np.zeros(len(sample))
        # The delete-d jackknife: fits disagree in proportion to the rows that they do not share.
        if len(fits) > 1:
            terms = loss.variance(y, fits) * (hands - 1)
        # A row without predictions may be a hard one, so it keeps its own cross-validated loss.
        losses[~tested] = row_loss[~tested] + np.mean((losses - row_loss)[tested])
        terms[~tested] = terms[tested].mean()
        risk += losses / len(panels)
        variance += terms / len(panels)
        tests = (refit.split.test for refit in panel if tested[refit.split.test].any())
        by_split += [np.average(terms[test], weights=sample.weights_at(test)) for test in tests]
    measured = mean_of(variance, sample, rows)
    if hands > 2:  # the jackknife is an upper bound, and the plain disagreement a lower one
        measured = measured.with_error(measured.value * (1 - 1 / (hands - 1)) / 1.96)
    size = training_rows([refit.split for panel in panels for refit in panel])
    spread = spread_between(np.array(by_split), len(fits))
    return Level(size, mean_of(risk, sample, rows), measured, spread), variance


def _failure_notes(refits: list[Refit], sizes_left_out: bool, hands: int) -> list[str]:
    if not (failures := describe_failures(refits)):
        return []
    if hands > 2:
        outcome = "The variance is a rough one, from fits that share rows"
    elif sizes_left_out:
        outcome = "Small training sizes were left out"
    else:
        outcome = "Some splits were changed or left out"
    return [f"{outcome}, because {failures}"]


def _warning_notes(refits: list[Refit]) -> list[str]:
    warned = Counter(category for refit in refits for category in refit.warned)
    texts = {category: text for refit in refits[::-1] for category, text in refit.warned.items()}
    return [
        f"{count} of {len(refits)} refits warned: {category}: {texts[category]}"
        for category, count in warned.most_common(_MOST_WARNINGS)
    ]
