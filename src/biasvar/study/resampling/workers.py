"""The one place where a study runs in parallel. Timing decides where, never the result."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs, parallel_config
from joblib.parallel import get_active_backend
from sklearn import config_context, get_config

from biasvar.errors import InputError
from biasvar.numerics.runtime.held import held
from biasvar.study.resampling.one_thread import one_thread
from biasvar.study.resampling.progress import Pace, ProgressBar

_WORTH_PROCESSES_SECONDS = 5.0  # starting them takes about half of this
_BATCH_SECONDS = 0.5
_started_processes: set[int] = set()  # ids of this process, or of those that it was forked from


@dataclass
class Workers:
    n_jobs: int | None
    progress: bool | None
    pace: Pace = field(default_factory=Pace, init=False)
    _processes_started: bool = field(default=False, init=False)
    _cluster: Any = field(default=None, init=False)

    def __post_init__(self) -> None:
        if self.n_jobs is not None and (
            not isinstance(self.n_jobs, int | np.integer) or self.n_jobs == 0
        ):
            raise InputError(f"n_jobs must be a count of workers, or -1, not {self.n_jobs!r}.")

    def map[Task, Output](
        self,
        work: Callable[[Task], Output],
        tasks: list[Task],
        label: str,
        threads: bool = False,
        sizes: list[int] | None = None,
    ) -> list[Output]:
        """Do the tasks in order. `threads` says that the work releases the GIL.

        `sizes` are the rows to which each task fits the user's model.
        """
        outcomes: list[Output] = []
        work = partial(_configured, get_config(), work)
        start = time.monotonic() - self.pace.seconds
        # The outer contexts restore process-wide state that worker threads would race on.
        with (
            ProgressBar(label, len(tasks), self.progress) as bar,
            one_thread(),
            held("warnings", warnings.catch_warnings),
        ):
            for batch in self._batches(work, tasks, threads):
                if sizes:
                    self.pace.fitted += sum(sizes[len(outcomes) : len(outcomes) + len(batch)])
                    self.pace.seconds = time.monotonic() - start
                outcomes += batch
                bar.advance(len(batch), self.pace.outlook())
        return outcomes

    def _batches[Task, Output](
        self, work: Callable[[Task], Output], tasks: list[Task], threads: bool
    ) -> Iterator[list[Output]]:
        if hasattr(backend := get_active_backend()[0], "client"):  # the caller chose Dask
            from biasvar.study.resampling.cluster import Cluster

            self._cluster = self._cluster or Cluster(backend)
            yield from self._cluster.run(_run, work, tasks)
            return
        # With a preference for threads, joblib would report 1 in place of the caller's count.
        asked = self.n_jobs or get_active_backend(prefer=None, require=None)[1]
        count = effective_n_jobs(asked or -1)
        if not threads and _started_processes - {os.getpid()}:
            count = 1  # joblib would wait for ever on the workers of the fork's parent
        done, fastest = 0, np.inf
        while done < len(tasks) and not (
            count > 1 and self._worth_workers(done, len(tasks) - done, fastest, threads, asked)
        ):
            start = time.perf_counter()
            with parallel_config("sequential"):
                outcome = work(tasks[done])
            # The fastest so far, since a first fit may include imports or compiling.
            done, fastest = done + 1, min(fastest, time.perf_counter() - start)
            yield [outcome]
        if left := tasks[done:]:
            if not threads:
                self._processes_started = True
                _started_processes.add(os.getpid())
            size = int(np.clip(_BATCH_SECONDS / fastest, 1, max(1, len(left) / (4 * count))))
            batches = (left[start : start + size] for start in range(0, len(left), size))
            options = {"prefer": "threads", "require": "sharedmem"} if threads else {}
            streams = threads or backend.supports_return_generator
            with _interrupts_ignored() if streams else nullcontext():
                running = Parallel(count, return_as="generator" if streams else "list", **options)(
                    delayed(_run_for)(os.getpid(), work, batch) for batch in batches
                )
            yield from running

    def _worth_workers(
        self, done: int, left: int, seconds_each: float, threads: bool, asked: int | None
    ) -> bool:
        if left == 1 or threads:
            return left > 1
        # Time a second task too, unless the first took longer than imports could explain.
        if done == 0 or (done == 1 and seconds_each < _WORTH_PROCESSES_SECONDS / 2):
            return False
        least = _BATCH_SECONDS if self._processes_started else _WORTH_PROCESSES_SECONDS
        return asked is not None or left * seconds_each > least


@contextmanager
def _interrupts_ignored() -> Iterator[None]:
    """Workers inherit this as they start, so Ctrl-C reaches only the parent, which stops them."""
    handler = signal.getsignal(signal.SIGINT)
    if handler is None or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def _configured[Task, Output](
    config: dict[str, Any], work: Callable[[Task], Output], task: Task
) -> Output:
    """scikit-learn's config is each thread's own, so the caller's travels with the work."""
    with config_context(**config):
        return work(task)


def _run_for[Task, Output](
    caller: int, work: Callable[[Task], Output], tasks: list[Task]
) -> list[Output]:
    if os.getppid() == caller:
        _end_with(caller)
    return _run(work, tasks)


@cache
def _end_with(parent: int) -> None:
    """A parent that is killed cannot stop its workers, and joblib's files stay while they live."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_BATCH_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _run[Task, Output](work: Callable[[Task], Output], tasks: list[Task]) -> list[Output]:
    with one_thread(), parallel_config("sequential"):
        return [work(task) for task in tasks]
