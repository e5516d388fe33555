"""What every part of one study shares: the table, the loss, the seed and the workers."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypedDict, Unpack

import numpy as np

from biasvar.errors import InputError, unknown_name
from biasvar.study.data.sample import Sample, check_sample
from biasvar.study.inference.calibration import Calibration
from biasvar.study.losses.loss import Loss
from biasvar.study.resampling.refit import Job, Refit, refit
from biasvar.study.resampling.splits import Panel, Splitter
from biasvar.study.resampling.workers import Workers


class Options(TypedDict, total=False):
    """The keyword options of every study on a table; `decompose` explains them."""

    groups: Any
    time: Any
    gap: Any
    n_jobs: int | None
    random_state: int | None
    progress: bool | None


@dataclass(frozen=True)
class Setting:
    sample: Sample
    loss: Loss
    seed: int
    workers: Workers
    options: Mapping[str, str]
    calibration: Calibration = field(default_factory=Calibration)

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
    sample = check_sample(
        X, y, loss.classify, options.get("groups"), options.get("time"), options.get("gap")
    )
    if loss.classify and not loss.symmetric:
        sample = replace(sample, target=sample.target.in_sorted_order())
    told = {
        name: given if isinstance(given, str) else "given as values"
        for name in ("time", "groups")
        if (given := options.get(name)) is not None
    }
    if sample.timeline is not None:
        told["gap"] = str(options.get("gap") or int(sample.timeline.gap))
    workers = Workers(options.get("n_jobs"), options.get("progress"))
    return Setting(sample, loss, check_seed(options.get("random_state", 0)), workers, told)


def check_seed(random_state: int | None) -> int:
    if random_state is None:
        return int(np.random.default_rng().integers(2**31))
    if not isinstance(random_state, int | np.integer) or random_state < 0:
        raise InputError(f"random_state must be a whole number from 0, not {random_state!r}.")
    return int(random_state)
