"""What every part of one study shares: the table, the loss, the seed and the workers."""

import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, TypedDict, Unpack

import numpy as np

from biasvar.errors import InputError, unknown_name
from biasvar.study.data.sample import ROLES, Sample, check_sample
from biasvar.study.inference.calibration import Calibration
from biasvar.study.inference.scores import Metric, Scoring, as_metric
from biasvar.study.losses.loss import Loss
from biasvar.study.resampling.refit import Job, Refit, refit
from biasvar.study.resampling.splits import Panel, Splitter
from biasvar.study.resampling.workers import Workers

_ONE_SIDED = re.compile(r"^cost:| (f1|precision|recall|jaccard|average_precision|\w+_ratio)$", re.I)


class Options(TypedDict, total=False):
    """The keyword options of every study on a table; `decompose` explains them."""

    groups: Any
    time: Any
    gap: Any
    sample_weight: Any
    fit_params: Mapping[str, Any] | None
    scoring: Scoring | None
    budget: float | None
    tune_once: bool
    n_jobs: int | None
    random_state: int | None
    progress: bool | None


@dataclass(frozen=True)
class Setting:
    """The `budget` counts fits to the table's `rows`, of which the sample may be a part."""

    sample: Sample
    loss: Loss
    seed: int
    workers: Workers
    options: Mapping[str, str]
    calibration: Calibration = field(default_factory=Calibration)
    metric: Metric | None = None
    budget: float = np.inf
    rows: int = 1
    notes: tuple[str, ...] = ()

    @property
    def fits_left(self) -> float:
        """What is left of the budget, in fits to the whole sample."""
        if self.budget == np.inf:
            return np.inf
        return (self.budget * self.rows - self.workers.pace.fitted) / len(self.sample)

    def affords(self, panel: Panel, fits_each: float = 1.0) -> bool:
        return fits_each * sum(len(s.train) for s in panel) / len(self.sample) <= self.fits_left

    def rng(self, purpose: str) -> np.random.Generator:
        """Each purpose has its own stream, so that no part's draws depend on another's."""
        return np.random.default_rng([self.seed, zlib.crc32(purpose.encode())])

    def splitter(self, purpose: str) -> Splitter:
        return Splitter(self.sample, self.rng(purpose))

    def attempt(
        self, model: Any, panels: list[Panel], label: str, tested_on: Any = None
    ) -> list[list[Refit]]:
        """Refit once on each split."""
        job = Job(model, self.sample, self.loss.predict, tested_on)
        return refit(job, panels, self.workers, self.rng("seeds"), label)

    def refit(self, model: Any, panels: list[Panel], label: str) -> list[list[Refit]]:
        """Cross-validate on each panel of folds."""
        return [self.retry(model, each, label) for each in self.attempt(model, panels, label)]

    def retry(self, model: Any, folds: list[Refit], label: str) -> list[Refit]:
        """Replace each fold that failed by its halves, which may train on what it lacked.

        It goes depth first and stops at a unit that fails alone, so a hopeless model costs little.
        """
        done, failed = [r for r in folds if not r.failure], [r for r in folds if r.failure]
        if not failed:
            return folds
        splitter = self.splitter("retries")
        while failed and not any(r.overflowed for r in failed):
            if not (halves := splitter.halve(failed[-1].split)):
                break
            failed.pop()
            for half in self.attempt(model, [halves], label)[0]:
                (failed if half.failure else done).append(half)
        return done + failed


def prepare(X: Any, y: Any, loss: Loss, **options: Unpack[Options]) -> Setting:
    for name in options:
        if name not in Options.__annotations__:
            raise unknown_name("option", name, ["loss", "noise", *Options.__annotations__])
    sample = check_sample(X, y, loss.classify, options)
    loss.check(sample.target)
    if loss.classify and not loss.symmetric:
        sample = replace(sample, target=sample.target.in_sorted_order())
    told = {
        name: given if isinstance(given, str) else "given as values"
        for name in ROLES
        if (given := options.get(name)) is not None
    }
    if sample.timeline is not None:
        told["gap"] = str(options.get("gap") or int(sample.timeline.gap))
    if (budget := options.get("budget")) is None:
        budget = np.inf
    elif isinstance(budget, Real) and budget > 0:
        told["budget"] = f"{budget:g}"
    else:
        raise InputError(f"budget must be a number of fits, not {budget!r}.")
    notes = _positive_class(sample, f"{loss.name} {options.get('scoring')}")
    workers = Workers(options.get("n_jobs"), options.get("progress"))
    seed, metric = (
        check_seed(options.get("random_state", 0)),
        as_metric(options.get("scoring"), sample),
    )
    return Setting(
        sample, loss, seed, workers, told, Calibration(), metric, budget, len(sample), notes
    )


def _positive_class(sample: Sample, measures: str) -> tuple[str, ...]:
    """Name it where the order of the labels decides, and a measure treats the two unlike."""
    classes = sample.target.classes
    if len(classes) != 2 or set(classes) == {0, 1} or not _ONE_SIDED.search(measures):
        return ()
    return (
        f'"{max(classes)}" counts as the positive class, since it is the later in sorted order.',
    )


def check_seed(random_state: int | None) -> int:
    if random_state is None:
        return int(np.random.default_rng().integers(2**31))
    if not isinstance(random_state, int | np.integer) or random_state < 0:
        raise InputError(f"random_state must be a whole number from 0, not {random_state!r}.")
    return int(random_state)
