"""Turn splits into predictions."""

import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from sklearn import config_context

from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.study.clones import Clones
from biasvar.study.sample import Sample, take_rows
from biasvar.study.splits import Panel, Split
from biasvar.study.target import Target
from biasvar.study.workers import Workers

Predict = Callable[[Any, Any, Target], FloatArray]


@dataclass(frozen=True)
class Refit:
    """Predictions at a split's test rows, or what went wrong."""

    split: Split
    predictions: FloatArray
    failure: str = ""
    warned: dict[str, str] = field(default_factory=dict)  # a text for each category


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
        sample = self.sample
        tested_on = sample.X if self.tested_on is None else self.tested_on
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            warnings.simplefilter("ignore", DeprecationWarning)
            try:
                model = self._clones(seed)
                with config_context(skip_parameter_validation=self._clones.proven or None):
                    model.fit(sample.inputs(split.train), sample.target.given[split.train])
                    tested = take_rows(tested_on, split.test)
                    predictions = self.predict(model, tested, sample.target)
                self._clones.proven = True
            except Exception as error:
                return Refit(split, np.empty(0), f"{type(error).__name__}: {error}")
        if not np.isfinite(predictions).all():
            return Refit(split, np.empty(0), "it predicted NaN or infinity")
        warned = {w.category.__name__: str(w.message).strip().partition("\n")[0] for w in caught}
        return Refit(split, predictions, warned=warned)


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
