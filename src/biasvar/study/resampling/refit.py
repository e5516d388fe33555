"""Turn splits into predictions."""

import warnings
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
from sklearn import config_context

from biasvar.frames.text import labels_judged
from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.study.data.clones import Clones
from biasvar.study.data.extras import take_rows
from biasvar.study.data.parts import last_step
from biasvar.study.data.sample import Sample
from biasvar.study.inference.scores import decide, outputs_of, rank_classes
from biasvar.study.resampling.arguments import Arguments
from biasvar.study.resampling.fitting import (
    LARGEST_PREDICTION,
    Predict,
    describe_error,
    fit_predictor,
    overflow_in,
)
from biasvar.study.resampling.splits import Panel, Split
from biasvar.study.resampling.workers import Workers

_MOST_HALVINGS = 5  # so a failed prediction costs at most 62 more


@dataclass(frozen=True)
class Refit:
    """Predictions at a split's test rows: NaN where there is none, and then `failure` says why.

    A scored split has `outputs` too, and a search what it `tuned`.
    """

    split: Split
    predictions: FloatArray
    failure: str = ""
    warned: dict[str, str] = field(default_factory=dict)  # a text for each category
    outputs: FloatArray | None = None
    tuned: dict[str, Any] = field(default_factory=dict)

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

    @cached_property
    def _arguments(self) -> Arguments:
        return Arguments.of(self.model, self.sample)

    def run(self, task: tuple[Split, int]) -> Refit:
        split, seed = task
        sample, target, count = self.sample, self.sample.target.take(split.train), len(split.test)
        tested = (
            sample.fed(split.test)
            if self.tested_on is None
            else take_rows(self.tested_on, split.test)
        )
        model, predictor, outputs, failure = None, None, None, ""
        with labels_judged(), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            warnings.simplefilter("ignore", DeprecationWarning)
            try:
                with config_context(skip_parameter_validation=self._clones.proven or None):
                    new_model, a_row = (
                        partial(self._clones, seed),
                        partial(sample.fed, split.train[:1]),
                    )
                    fit = partial(self._arguments.fit, rows=split.train)
                    model, predictor = fit_predictor(new_model, fit, target, self.predict, a_row)
                    predictions = predictor(tested, self.predict)
                    if split.scored and target.classes:
                        outputs = np.stack(
                            [predictor(tested, f) for f in (rank_classes, decide)], 1
                        )
                    elif split.scored:
                        outputs = outputs_of(predictions)
                self._clones.proven |= model is not None
            except Exception as error:
                failure = describe_error(error)
                predictions = np.full((count, len(target.classes) or 1), np.nan)
                if (partly := predictor) is not None:
                    with suppress(Exception):  # if a training row fails too, so will every row
                        partly(a_row(), self.predict)
                        rows = np.arange(count)
                        _predict_in_halves(
                            lambda X: partly(X, self.predict), tested, predictions, rows
                        )
        if not failure and np.isnan(predictions).any():
            failure = "it predicted NaN"
        warned = {w.category.__name__: str(w.message).strip().partition("\n")[0] for w in caught}
        tuned = getattr(last_step(model)[1], "best_params_", {})
        return Refit(
            split, predictions, overflow_in(predictions) or failure, warned, outputs, tuned
        )


def _predict_in_halves(
    predictor: Callable[[Any], FloatArray],
    X: Any,
    out: FloatArray,
    rows: IntArray,
    halvings: int = _MOST_HALVINGS,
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
    sizes = None if job.releases_gil else [len(split.train) for split, _ in tasks]
    refits = iter(workers.map(job.run, tasks, label, job.releases_gil, sizes))
    return [[next(refits) for _ in panel] for panel in panels]


def describe_failures(refits: list[Refit]) -> str:
    """Count the failed refits and quote the commonest cause; empty if none failed."""
    failures = Counter(refit.failure for refit in refits if refit.failure)
    if not failures:
        return ""
    cause = failures.most_common(1)[0][0]
    rows = max(len(refit.split.train) for refit in refits if refit.failure)
    return f"{failures.total()} of {len(refits)} refits, on up to {rows:,} rows, failed: {cause}"


def stack_outputs(folds: list[Refit]) -> FloatArray:
    """Return the outputs of scored folds, in the order of their rows."""
    order = np.argsort(np.concatenate([refit.split.test for refit in folds]))
    return np.concatenate([refit.outputs for refit in folds if refit.outputs is not None])[order]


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
