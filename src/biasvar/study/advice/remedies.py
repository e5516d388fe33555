"""Try the changes that fit the split, and measure what each one gains on held-out rows."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

import numpy as np

from biasvar.errors import InputError
from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.study.advice.changes import Change, changes_for
from biasvar.study.decompose.analysis import Analysis
from biasvar.study.inference.estimate import Estimate
from biasvar.study.inference.measured import mean_of
from biasvar.study.inference.result import UNLISTED
from biasvar.study.resampling.refit import describe_failures, stack_predictions
from biasvar.study.resampling.setting import Setting
from biasvar.study.resampling.splits import Panel, thin

_MOST_TRIED = 4
_MOST_ROWS = 50_000
_PICKING_FOLDS = 5

Restate = Callable[[Change], Change]


@dataclass(frozen=True)
class Remedy:
    """A change that was tried. `gain` is the fall in the risk, and `share` that as a fraction.

    `code` is Python, with its imports, that replaces a variable called model by this `model`, an
    unfitted estimator. On the command line it needs no such variable, and `spec` is the `--model`
    that builds the same, if one can. `luck` is the part of `share` that the first remedy likely
    owes to being picked as the best of several.
    """

    description: str
    against: str
    code: str
    gain: Estimate
    share: Estimate
    model: Any = field(repr=False, compare=False, metadata=UNLISTED)
    luck: float = 0.0
    spec: str | None = None


def try_remedies(
    model: Any, analysis: Analysis, seconds: float, restate: Restate | None
) -> tuple[list[Remedy], list[str]]:
    """Return the remedies, the best first, and notes on any that were left out."""
    setting, deadline = analysis.setting, time.monotonic() + seconds
    sample, planned = setting.sample, _plan(model, analysis) if seconds else []
    if not planned:
        return [], []
    panel, rows, notes = analysis.plan.folds[0], np.arange(len(sample)), []
    if len(sample) > _MOST_ROWS:
        kept = setting.rng("remedies").permutation(len(sample)) < _MOST_ROWS
        panel, rows = thin(panel, kept, kept), np.flatnonzero(kept)
        notes.append(f"Remedies were tried on {_MOST_ROWS:,} of the rows.")
        before = _losses(model, setting, panel, "Trying remedies")
    else:
        before = setting.loss.value(sample.target.values, analysis.trials.by_row().held_out[0])
    if isinstance(before, str):
        return [], [f"No remedy was tried, since on fewer rows {before}"]
    tried = []
    for number, (against, change) in enumerate(planned):
        if time.monotonic() > deadline:
            notes.append(f"Time ran out after {number} of {len(planned)} remedies.")
            break
        change = restate(change) if restate else change
        after = _losses(change.model, setting, panel, f"Remedy {number + 1} of {len(planned)}")
        if isinstance(after, str):
            notes.append(f"Could not try {change.description}: {after.splitlines()[0]}")
        else:
            tried.append((against, change, before - after))
    if not tried:
        return [], notes
    base = mean_of(before, sample, rows)
    # The intervals hold all at once, so they hold for whichever comes out best.
    level = 1 - 0.05 / len(tried)
    picked = _gain_of_picking(np.array([terms for _, _, terms in tried]), sample.units[rows])
    remedies: list[Remedy] = []
    for against, change, terms in sorted(tried, key=lambda each: -each[2].mean()):
        gain = mean_of(terms, sample, rows)
        gain = gain.with_error(analysis.terms.variance.value / np.sqrt(sample.unit_count))
        share = gain.share_of(base).estimate(level).within(most=1)
        fair = float(np.clip(picked / (base.value or 1), share.low, share.value))
        luck = 0.0 if remedies else share.value - fair
        remedies.append(
            Remedy(
                **vars(change), against=against, gain=gain.estimate(level), share=share, luck=luck
            )
        )
    return remedies, notes


def _plan(model: Any, analysis: Analysis) -> list[tuple[str, Change]]:
    terms, setting = analysis.terms, analysis.setting
    sizes = {"bias": terms.bias2.value + terms.reach / 2, "variance": terms.variance.value}
    if analysis.result.heavy_tailed:
        sizes["variance"] = max(sizes.values())
    classify, X = setting.loss.classify, setting.sample.X
    lists = [
        [(name, change) for change in changes_for(model, name == "bias", classify, X)]
        for name in sorted(sizes, key=lambda name: -sizes[name])
        if sizes[name] >= 0.5 * max(sizes.values())
    ]
    return [item for items in zip_longest(*lists) for item in items if item][:_MOST_TRIED]


def _losses(model: Any, setting: Setting, panel: Panel, label: str) -> FloatArray | str:
    refits = setting.refit(model, [panel], label)[0]
    if failures := describe_failures(refits):
        return failures
    rows, predictions = stack_predictions(refits, len(setting.sample))
    try:
        return setting.loss.value(setting.sample.target.values[rows], predictions[0])
    except InputError as error:  # the change predicts what the loss cannot score
        return str(error)


def _gain_of_picking(gains: FloatArray, units: IntArray) -> float:
    """Pick the best change on some rows and score it on the rest, so that luck earns nothing."""
    totals = np.array([np.bincount(units % _PICKING_FOLDS, row, _PICKING_FOLDS) for row in gains])
    picked = np.argmax(totals.sum(axis=1, keepdims=True) - totals, axis=0)
    return float(totals[picked, np.arange(_PICKING_FOLDS)].sum() / gains.shape[1])
