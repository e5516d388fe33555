"""Try the changes that fit the split, and measure what each one gains on held-out rows."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any

import numpy as np

from biasvar.errors import InputError
from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.study.advice.changes import Change, changes_for
from biasvar.study.advice.decisions import move_threshold
from biasvar.study.advice.targeted import targeted_changes, with_threshold
from biasvar.study.data.extras import Extras
from biasvar.study.decompose.analysis import Analysis
from biasvar.study.inference.estimate import Estimate
from biasvar.study.inference.measured import mean_of
from biasvar.study.inference.result import UNLISTED
from biasvar.study.inference.scores import AUC, Metric
from biasvar.study.resampling.refit import describe_failures, stack_outputs, stack_predictions
from biasvar.study.resampling.setting import Setting
from biasvar.study.resampling.splits import Panel, thin

_MOST_BY_SPLIT = 4
_MOST_TRIED = 6
_MOST_ROWS = 50_000
_PICKING_FOLDS = 5
_HARM = 0.005  # of AUC: the least that shows in two decimals

Restate = Callable[[Change], Change]
Aimed = list[tuple[str, Change]]  # each change with the term that it is against


@dataclass(frozen=True)
class Remedy:
    """A change that was tried. `gain` is the fall in the risk, and `share` that as a fraction.

    `code` is Python, with its imports, that replaces a variable called model by this `model`, an
    unfitted estimator. On the command line it needs no such variable, and `spec` is the `--model`
    that builds the same, if one can. `luck` is the part of `share` that the first remedy likely
    owes to being picked as the best of several. `score_gain` is the rise in any `scoring`'s score,
    and `auc_gain` that in a classifier's AUC.
    """

    description: str
    against: str
    code: str
    gain: Estimate
    share: Estimate
    model: Any = field(repr=False, compare=False, metadata=UNLISTED)
    luck: float = 0.0
    spec: str | None = None
    score_gain: Estimate | None = None
    auc_gain: Estimate | None = None

    @property
    def merit(self) -> Estimate:
        """The gain in the user's own measure."""
        return self.score_gain or self.share

    @property
    def harms_ranking(self) -> bool:
        return bool(self.auc_gain and self.auc_gain.high < 0 and self.auc_gain.value < -_HARM)


@dataclass(frozen=True)
class _HeldOut:
    """A model's cross-validation: each row's loss, and its outputs."""

    losses: FloatArray
    outputs: FloatArray


def try_remedies(
    analysis: Analysis, miscalibrated: bool, seconds: float, restate: Restate
) -> tuple[list[Remedy], list[str]]:
    """Return the remedies, the best first, and notes on any that were left out."""
    if not seconds:
        return [], []
    model, setting, deadline = analysis.model, analysis.setting, time.monotonic() + seconds
    sample, (planned, otherwise) = setting.sample, _plan(analysis, miscalibrated)
    panel, rows, notes = analysis.plan.folds[0], np.arange(len(sample)), []
    by_row = analysis.trials.by_row()
    before: _HeldOut | str = _HeldOut(
        setting.loss.value(sample.target.values, by_row.held_out[0]), by_row.outputs
    )
    kept = setting.rng("remedies").permutation(len(sample)) < _MOST_ROWS
    if planned and not kept.all() and setting.affords(thinned := thin(panel, kept, kept), 2):
        panel, rows = thinned, np.flatnonzero(kept)
        notes.append(f"Remedies were tried on {_MOST_ROWS:,} of the rows.")
        before = _cross_validate(model, setting, panel, "Trying remedies")
    if isinstance(before, str):
        return [], [f"No remedy was tried, since on fewer rows {before}"]
    tried, too_dear = [], 0
    if moved := move_threshold(before.outputs, rows, setting):
        losses = before.losses
        if not setting.loss.probabilities:
            losses = setting.loss.value(sample.target.values[rows], moved[1][:, 1])
        change, decided = with_threshold(analysis, moved[0]), _HeldOut(losses, moved[1])
        if change.model is not None:
            tried.append(("bias", restate(change), decided))
        else:
            notes += _threshold_note(
                _ranked(analysis, before, [("bias", change, decided)], rows)[0]
            )
    for number, (against, change) in enumerate(planned):
        if time.monotonic() > deadline:
            notes.append(f"Time ran out after {number} of {len(planned)} remedies.")
            break
        if not setting.affords(panel, change.fits):
            too_dear += 1
            continue
        label, restated = f"Remedy {number + 1} of {len(planned)}", restate(change)
        after = _cross_validate(restated.model, _setting_for(change, setting), panel, label)
        setting.workers.pace.fitted += (change.fits - 1) * sum(len(split.train) for split in panel)
        if isinstance(after, str):
            notes.append(f"Could not try {change.description}: {after.splitlines()[0]}")
        else:
            tried.append((against, restated, after))
        if change is planned[-1][1] and otherwise:
            now = _merit(before, setting, rows)
            if all(_merit(each, setting, rows) <= now for *_, each in tried):
                planned += otherwise
                otherwise = []
    if too_dear:
        notes.append(f"The budget had no room for {too_dear} of {len(planned)} remedies.")
    return _ranked(analysis, before, tried, rows) if tried else [], notes


def _merit(held_out: _HeldOut, setting: Setting, rows: IntArray) -> float:
    if setting.metric:
        return setting.metric.of(held_out.outputs, setting.sample, rows)
    return -float(setting.sample.weights_at(rows) @ held_out.losses)


def _threshold_note(remedy: Remedy) -> list[str]:
    gain = (
        f"raises the score by {remedy.merit}"
        if remedy.score_gain
        else f"lowers the error by {remedy.share:.0%}"
    )
    text = f"Deciding by {remedy.description} {gain}. Apply it to the model's own output."
    return [text] if remedy.merit.low > 0 else []


def _plan(analysis: Analysis, miscalibrated: bool) -> tuple[Aimed, Aimed]:
    """Return the changes to try, and those the other way, for when none of them gains."""
    terms, setting = analysis.terms, analysis.setting
    sizes = {"bias": terms.bias2.value + terms.reach / 2, "variance": terms.variance.value}
    # A model that fits its own rows below the noise may gain by steadiness, whatever the split.
    if (
        analysis.result.heavy_tailed
        or analysis.trials.train_error.value < terms.estimates()["noise"].low
    ):
        sizes["variance"] = max(sizes.values())
    largest, other = sorted(sizes, key=lambda name: -sizes[name])
    first, second = (
        [
            (name, c)
            for c in changes_for(analysis.model, name == "bias", setting.loss, setting.sample)
        ]
        for name in (largest, other)
    )
    if sizes[other] >= 0.5 * sizes[largest]:
        first, second = [item for pair in zip_longest(first, second) for item in pair if item], []
    targeted = [(largest, change) for change in targeted_changes(analysis, miscalibrated)]
    planned = (targeted + first[:_MOST_BY_SPLIT])[:_MOST_TRIED]
    return (planned, second[:1]) if planned else (second[:1], [])


def _setting_for(change: Change, setting: Setting) -> Setting:
    """The user's fit parameters are for their own learner, and would be refused by another."""
    if change.same_learner or not setting.sample.extras:
        return setting
    return replace(setting, sample=replace(setting.sample, extras=Extras(setting.sample.weights)))


def _cross_validate(model: Any, setting: Setting, panel: Panel, label: str) -> _HeldOut | str:
    refits = setting.refit(model, [panel], label)[0]
    if failures := describe_failures(refits):
        return failures
    rows, predictions = stack_predictions(refits, len(setting.sample))
    outputs = stack_outputs(refits)
    try:
        if setting.metric:
            setting.metric.of(outputs, setting.sample, rows)
        return _HeldOut(
            setting.loss.value(setting.sample.target.values[rows], predictions[0]), outputs
        )
    except InputError as error:  # the change predicts what cannot be scored
        return str(error)


def _ranked(
    analysis: Analysis, before: _HeldOut, tried: list[tuple[str, Change, _HeldOut]], rows: IntArray
) -> list[Remedy]:
    setting, sample = analysis.setting, analysis.setting.sample
    base = mean_of(before.losses, sample, rows)
    # The intervals hold all at once, so they hold for whichever comes out best.
    level = 1 - 0.05 / len(tried)
    training_luck = analysis.terms.variance.value / np.sqrt(sample.unit_count)

    def score_gains(metric: Metric | None, level: float) -> list[Estimate | None]:
        if metric is None:
            return [None] * len(tried)
        now = metric.measure(before.outputs, sample, rows)
        luck = np.nan_to_num(
            training_luck / (base.value or 1) * (metric.perfect(sample) - now.value)
        )
        gains = (metric.measure(after.outputs, sample, rows) - now for *_, after in tried)
        return [gain.with_error(luck).estimate(level) for gain in gains]

    scores = (
        score_gains(setting.metric, level),
        score_gains(AUC if setting.loss.classify else None, 0.95),
    )
    remedies = []
    for (against, change, after), *gains in zip(tried, *scores, strict=True):
        gain = mean_of(before.losses - after.losses, sample, rows).with_error(training_luck)
        share = gain.share_of(base).estimate(level).within(most=1)
        told = change.description, against, change.code, gain.estimate(level), share, change.model
        remedies.append(Remedy(*told, 0.0, change.spec, *gains))
    first, *others = sorted(remedies, key=lambda r: (r.harms_ranking, -r.merit.value))
    falls = np.array([before.losses - after.losses for *_, after in tried]) * sample.weights_at(
        rows
    )
    picked = _gain_of_picking(falls, sample.units[rows]) / sample.weights_at(rows).mean()
    fair = float(np.clip(picked / (base.value or 1), first.share.low, first.share.value))
    return [replace(first, luck=0.0 if setting.metric else first.share.value - fair), *others]


def _gain_of_picking(gains: FloatArray, units: IntArray) -> float:
    """Pick the best change on some rows and score it on the rest, so that luck earns nothing."""
    totals = np.array([np.bincount(units % _PICKING_FOLDS, row, _PICKING_FOLDS) for row in gains])
    picked = np.argmax(totals.sum(axis=1, keepdims=True) - totals, axis=0)
    return float(totals[picked, np.arange(_PICKING_FOLDS)].sum() / gains.shape[1])
