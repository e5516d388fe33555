"""Turn splits into predictions. This is the one place where a study runs in parallel."""

import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs, parallel_config
from sklearn.base import clone

from biasvar.errors import InputError
from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.study.one_thread import one_thread
from biasvar.study.progress import ProgressBar
from biasvar.study.sample import Sample, take_rows
from biasvar.study.splits import Panel, Split
from biasvar.study.target import Target

_WORTH_WORKERS_SECONDS = 4.0  # starting them takes about half of this
_BATCH_SECONDS = 0.5

Predict = Callable[[Any, Any, Target], FloatArray]
Task = tuple[Split, int]


@dataclass(frozen=True)
class Refit:
    """Predictions at a split's test rows, or what went wrong."""

    split: Split
    predictions: FloatArray
    failure: str = ""
    warned: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Job:
    """What to refit. Test rows index `tested_on` where it is given, and else the sample."""

    model: Any
    sample: Sample
    predict: Predict
    tested_on: Any = None
    releases_gil: bool = False

    def run(self, tasks: list[Task]) -> list[Refit]:
        with one_thread():
            return [self.run_one(split, seed) for split, seed in tasks]

    def run_one(self, split: Split, seed: int) -> Refit:
        sample = self.sample
        tested_on = sample.X if self.tested_on is None else self.tested_on
        with warnings.catch_warnings(record=True) as caught, parallel_config("sequential"):
            warnings.simplefilter("always")
            warnings.simplefilter("ignore", DeprecationWarning)
            try:
                model = _seeded_clone(self.model, seed)
                model.fit(sample.inputs(split.train), sample.target.given[split.train])
                predictions = self.predict(model, take_rows(tested_on, split.test), sample.target)
            except Exception as error:
                return Refit(split, np.empty(0), f"{type(error).__name__}: {error}")
        if not np.isfinite(predictions).all():
            return Refit(split, np.empty(0), "it predicted NaN or infinity")
        warned = (f"{w.category.__name__}: {w.message}".splitlines()[0] for w in caught)
        return Refit(split, predictions, warned=frozenset(warned))


def _seeded_clone(model: Any, seed: int) -> Any:
    """Seed whatever the user left unseeded. A seed of their own is part of their learner."""
    model, seeds = clone(model), np.random.default_rng(seed)
    for name, value in sorted(model.get_params().items()):
        if name.rpartition("__")[2] == "random_state" and value is None:
            model.set_params(**{name: int(seeds.integers(2**31))})
        elif hasattr(value, "get_n_splits") and getattr(value, "random_state", 0) is None:
            value.random_state = int(seeds.integers(2**31))
    return model


@dataclass
class Refitter:
    """Runs one study's refits. Timing decides where they run, never what they compute."""

    n_jobs: int | None
    progress: bool | None
    _workers_started: bool = field(default=False, init=False)

    def __post_init__(self) -> None:
        if self.n_jobs is not None and (
            not isinstance(self.n_jobs, int | np.integer) or self.n_jobs == 0
        ):
            raise InputError(f"n_jobs must be a count of workers, or -1, not {self.n_jobs!r}.")

    def refit(
        self, job: Job, panels: list[Panel], rng: np.random.Generator, label: str
    ) -> list[list[Refit]]:
        """Refit a clone of the model on every split, and return the refits panel by panel."""
        tasks = [(split, int(rng.integers(2**63))) for panel in panels for split in panel]
        refits: list[Refit] = []
        # The outer contexts restore process-wide state that worker threads would race on.
        with (
            ProgressBar(label, len(tasks), self.progress) as bar,
            one_thread(),
            warnings.catch_warnings(),
        ):
            for batch in self._batches(job, tasks):
                refits += batch
                bar.advance(len(batch))
        in_order = iter(refits)
        return [[next(in_order) for _ in panel] for panel in panels]

    def _batches(self, job: Job, tasks: list[Task]) -> Iterator[list[Refit]]:
        workers = effective_n_jobs(-1 if self.n_jobs is None else self.n_jobs)
        done, fastest = 0, np.inf
        while done < len(tasks) and not self._wants_workers(job, workers, done, tasks, fastest):
            start = time.perf_counter()
            refit = job.run_one(*tasks[done])
            # The fastest so far, since a first fit may include imports or compiling.
            done, fastest = done + 1, min(fastest, time.perf_counter() - start)
            yield [refit]
        if left := tasks[done:]:
            self._workers_started |= not job.releases_gil
            size = int(np.clip(_BATCH_SECONDS / fastest, 1, max(1, len(left) / (4 * workers))))
            prefer = "threads" if job.releases_gil else "processes"
            yield from Parallel(workers, prefer=prefer, return_as="generator")(
                delayed(job.run)(left[start : start + size]) for start in range(0, len(left), size)
            )

    def _wants_workers(
        self, job: Job, workers: int, done: int, tasks: list[Task], seconds_each: float
    ) -> bool:
        if workers == 1 or len(tasks) - done == 1:
            return False
        if job.releases_gil or self.n_jobs is not None:
            return True
        least = _BATCH_SECONDS if self._workers_started else _WORTH_WORKERS_SECONDS
        return done > 0 and (len(tasks) - done) * seconds_each > least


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
