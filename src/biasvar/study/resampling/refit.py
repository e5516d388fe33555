"""Turn splits into predictions."""

import warnings
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
from sklearn import config_context

from biasvar.frames.text import labels_judged
from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.study.data.clones import Clones
from biasvar.study.data.sample import Sample, take_rows
from biasvar.study.resampling.fitting import (
    LARGEST_PREDICTION,
    Predict,
    Predictor,
    describe_error,
    fit_predictor,
    overflow_in,
)
from biasvar.study.resampling.splits import Panel, Split
from biasvar.study.resampling.workers import Workers

_MOST_HALVINGS = 5  # so a failed prediction costs at most 62 more


@dataclass(frozen=True)
class Refit:
    """Predictions at a split's test rows: NaN where there is none, and then `failure` says why."""

    split: Split
    predictions: FloatArray
    failure: str = ""
    warned: dict[str, str] = field(default_factory=dict)  # a text for each category

    @property
    def overflowed(self) -> bool:
        """Such a fit is no accident to work around: its error is real, and cannot be measured."""
        return bool((np.abs(self.predictions) > LARGEST_PREDICTION).any())


@dataclass(frozen=True)
class Job:
    """What to refit. Test rows index `tested_on` where it is given, and else the sample."""

    model: Any
    sample: Sample
    predict: Predict
    tested_on: Any = None
    releases_gil: bool = False

    @cached_property
    def _clones(self) -> Clones:
        return Clones(self.model)

    def run(self, task: tuple[Split, int]) -> Refit:
        split, seed = task
        sample, target = self.sample, self.sample.target.take(split.train)
        tested = take_rows(sample.X if self.tested_on is None else self.tested_on, split.test)
        predictor, failure = None, ""
        with labels_judged(), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            warnings.simplefilter("ignore", DeprecationWarning)
            try:
                with config_context(skip_parameter_validation=self._clones.proven or None):
                    new_model, X = partial(self._clones, seed), sample.inputs(split.train)
                    model, predictor = fit_predictor(new_model, X, target, self.predict)
                    predictions = predictor(tested)
                self._clones.proven |= model is not None
            except Exception as error:
                failure = describe_error(error)
                predictions = np.full((len(tested), len(target.classes) or 1), np.nan)
                if predictor is not None:
                    with suppress(Exception):  # if a training row fails too, so will every row
                        predictor(sample.inputs(split.train[:1]))
                        _predict_in_halves(predictor, tested, predictions, np.arange(len(tested)))
        if not failure and np.isnan(predictions).any():
            failure = "it predicted NaN"
        warned = {w.category.__name__: str(w.message).strip().partition("\n")[0] for w in caught}
        return Refit(split, predictions, overflow_in(predictions) or failure, warned)


def _predict_in_halves(
    predictor: Predictor, X: Any, out: FloatArray, rows: IntArray, halvings: int = _MOST_HALVINGS
) -> None:
    """Fill in what can be predicted, since one label that the fit never saw fails a whole call."""
    if halvings and len(rows) > 1:
        for half in np.array_split(rows, 2):
            try:
                out[half] = predictor(take_rows(X, half))
            except Exception:
                _predict_in_halves(predictor, X, out, half, halvings - 1)


def refit(
    job: Job, panels: list[Panel], workers: Workers, rng: np.random.Generator, label: str
) -> list[list[Refit]]:
    """Refit a clone of the model on every split, and return the refits panel by panel."""
    tasks = [(split, int(rng.integers(2**63))) for panel in panels for split in panel]
    refits = iter(workers.map(job.run, tasks, label, job.releases_gil))
    return [[next(refits) for _ in panel] for panel in panels]


def describe_failures(refits: list[Refit]) -> str:
    """Count the failed refits and quote the commonest cause; empty if none failed."""
    failures = Counter(refit.failure for refit in refits if refit.failure)
    if not failures:
        return ""
    cause = failures.most_common(1)[0][0]
    rows = max(len(refit.split.train) for refit in refits if refit.failure)
    return f"{failures.total()} of {len(refits)} refits, on up to {rows:,} rows, failed: {cause}"


def stack_predictions(panel: list[Refit], rows: int) -> tuple[IntArray, FloatArray]:
    """Return the rows that a panel tested, and their predictions with a leading axis of fits."""
    seen = np.zeros(rows, dtype=np.intp)
    fits = []
    for refit in panel:
        fits.append(seen[refit.split.test])
        seen[refit.split.test] += 1
    stacked = np.empty((seen.max(), rows, *panel[0].predictions.shape[1:]))
    for fit, refit in zip(fits, panel, strict=True):
        stacked[fit, refit.split.test] = refit.predictions
    tested = np.flatnonzero(seen)
    return tested, stacked if len(tested) == rows else stacked[:, tested]
