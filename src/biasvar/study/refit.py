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
from threadpoolctl import threadpool_limits

from biasvar.errors import InputError
from biasvar.numerics.arrays import FloatArray
from biasvar.study.progress import ProgressBar
from biasvar.study.sample import Sample
from biasvar.study.splits import Panel, Split

_WORTH_WORKERS_SECONDS = 4.0  # starting them takes about half of this
_BATCH_SECONDS = 0.5

Predict = Callable[[Any, Any], FloatArray]


@dataclass(frozen=True)
class Refit:
    """Predictions at a split's test rows, or what went wrong."""

    split: Split
    predictions: FloatArray | None
    failure: str = ""
    warned: frozenset[str] = frozenset()


@dataclass(frozen=True)
class _Job:
    model: Any
    sample: Sample
    predict: Predict

    def run(self, tasks: list[tuple[Split, int]]) -> list[Refit]:
        # One inner thread everywhere: sums then round the same way whatever n_jobs is.
        with threadpool_limits(1):
            return [self.run_one(split, seed) for split, seed in tasks]

    def run_one(self, split: Split, seed: int) -> Refit:
        with warnings.catch_warnings(record=True) as caught, parallel_config("sequential"):
            warnings.simplefilter("always")
            warnings.simplefilter("ignore", DeprecationWarning)
            try:
                model = _seeded_clone(self.model, seed)
                model.fit(self.sample.inputs(split.train), self.sample.y[split.train])
                predictions = self.predict(model, self.sample.inputs(split.test))
            except Exception as error:
                return Refit(split, None, f"{type(error).__name__}: {error}")
        if not np.isfinite(predictions).all():
            return Refit(split, None, "it predicted NaN or infinity")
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
        self,
        model: Any,
        sample: Sample,
        panels: list[Panel],
        predict: Predict,
        rng: np.random.Generator,
        label: str,
    ) -> list[list[Refit]]:
        """Refit a clone of `model` on every split, and return the refits panel by panel."""
        tasks = [(split, int(rng.integers(2**63))) for panel in panels for split in panel]
        refits: list[Refit] = []
        # The outer contexts restore process-wide state that worker threads would race on.
        with (
            ProgressBar(label, len(tasks), self.progress) as bar,
            threadpool_limits(1),
            warnings.catch_warnings(),
        ):
            for batch in self._batches(_Job(model, sample, predict), tasks):
                refits += batch
                bar.advance(len(batch))
        in_order = iter(refits)
        return [[next(in_order) for _ in panel] for panel in panels]

    def _batches(self, job: _Job, tasks: list[tuple[Split, int]]) -> Iterator[list[Refit]]:
        workers = effective_n_jobs(-1 if self.n_jobs is None else self.n_jobs)
        done, fastest = 0, np.inf
        while done < len(tasks) and not self._wants_workers(workers, done, len(tasks), fastest):
            start = time.perf_counter()
            refit = job.run_one(*tasks[done])
            # The fastest so far, since a first fit may include imports or compiling.
            done, fastest = done + 1, min(fastest, time.perf_counter() - start)
            yield [refit]
        if left := tasks[done:]:
            self._workers_started = True
            size = int(np.clip(_BATCH_SECONDS / fastest, 1, max(1, len(left) / (2 * workers))))
            yield from Parallel(workers, return_as="generator")(
                delayed(job.run)(left[start : start + size]) for start in range(0, len(left), size)
            )

    def _wants_workers(self, workers: int, done: int, total: int, seconds_each: float) -> bool:
        if workers == 1 or done == 0:
            return False
        if self.n_jobs is not None:
            return True
        least = _BATCH_SECONDS if self._workers_started else _WORTH_WORKERS_SECONDS
        return (total - done) * seconds_each > least


def describe_failures(refits: list[Refit]) -> str:
    """Count the failed refits and quote the commonest cause; empty if none failed."""
    failures = Counter(refit.failure for refit in refits if refit.failure)
    if not failures:
        return ""
    cause = failures.most_common(1)[0][0]
    rows = max(len(refit.split.train) for refit in refits if refit.failure)
    return f"{failures.total()} of {len(refits)} refits, on up to {rows:,} rows, failed: {cause}"


def stack_predictions(panel: list[Refit], rows: int) -> FloatArray:
    """Return a panel's predictions as fits × rows: column i holds every prediction of row i."""
    tested = np.concatenate([refit.split.test for refit in panel])
    predictions = np.concatenate([r.predictions for r in panel if r.predictions is not None])
    by_row = predictions[np.argsort(tested, kind="stable")]
    return np.swapaxes(by_row.reshape(rows, -1, *predictions.shape[1:]), 0, 1)
