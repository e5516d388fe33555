"""A Dask table in a study: a stated sample of its rows, and for a linear model all of them."""

import operator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from biasvar.errors import InputError
from biasvar.frames.inputs import is_partitioned
from biasvar.study.data.sample import ROLES
from biasvar.study.decompose.analysis import Analysis, analysis_of
from biasvar.study.decompose.learning_curve import learning_curve_of
from biasvar.study.inference.measured import Measured
from biasvar.study.resampling.setting import Options, check_seed
from biasvar.study.resampling.sums import trials_on_partitions

SAMPLE_ROWS = 100_000
_SAMPLE_CELLS = 10**7
_FEWEST_ROWS = 10_000  # however wide the table


@dataclass(frozen=True)
class Drawn:
    """`X` and `y` are in memory, and were drawn from the `rows` rows of the Dask pair `whole`.

    A table that was in memory from the start has no `whole`.
    """

    X: Any
    y: Any
    rows: int = 0
    whole: tuple[Any, ...] = ()

    def restate(self, analysis: Analysis, same_rows: bool = False) -> Analysis:
        """Turn the sample's analysis into the table's, or else say that it is the sample's.

        `same_rows` says that another figure must be paired with these rows.
        """
        if not self.whole or self.rows == len(self.y):
            return analysis
        sample = f"a random sample of {len(self.y):,}"
        setting = analysis.setting
        plain = setting.sample.independent and not (setting.sample.extras or setting.metric)
        if plain and not same_rows and (whole := self._on_all_rows(analysis)):
            return _noted(
                whole,
                f"The risk and the variance are from all {self.rows:,} rows. The noise floor, "
                f"and any remedies, findings and profiles, are from {sample}.",
            )
        return _noted(
            analysis,
            f"These figures are for {sample} of the {self.rows:,} rows. Trained on all of them, "
            f"the risk is forecast to be {learning_curve_of(analysis).forecast(self.rows)}.",
        )

    def _on_all_rows(self, analysis: Analysis) -> Analysis | None:
        model = analysis.model
        trials = trials_on_partitions(model, self.whole, analysis.setting, analysis.trials.by_row)
        if trials is None:
            return None
        # The floor's rows are too few of the table's for their errors to cancel.
        level = analysis.floor.level
        apart = Measured(level.value, np.zeros_like(trials.validation.influence)).with_error(
            level.error
        )
        floor = replace(analysis.floor, level=apart)
        counted = replace(analysis.setting.sample, units=np.broadcast_to(0, self.rows))
        setting = replace(analysis.setting, sample=counted)  # from here on only its length counts
        plan = analysis.plan.with_twin_rows(0)
        return analysis_of(model, setting, plan, floor, analysis.twin, trials)


def _noted(analysis: Analysis, note: str) -> Analysis:
    return replace(analysis, result=replace(analysis.result, notes=(note, *analysis.result.notes)))


def draw(X: Any, y: Any, options: Options) -> Drawn:
    """Fetch rows at random: all of them, if they are few. Partitioning does not change which."""
    if isinstance(X, Drawn):
        return X
    if not is_partitioned(X):
        return Drawn(X, y)
    import pandas as pd  # type: ignore[import-untyped]

    from biasvar.frames.partitions import Partitions  # Dask is optional

    for role in ROLES:
        if not isinstance(options.get(role), str | None):
            raise InputError(f"With a Dask table, {role} must be the name of one of its columns.")
    partitions = Partitions(X, y)
    sizes = partitions.sizes(partitions.sum(lambda part: {part.partition: len(part)}, operator.or_))
    rows, width = int(sizes.sum()), X.shape[1] if X.ndim == 2 else 1
    size = min(rows, SAMPLE_ROWS, max(_SAMPLE_CELLS // max(width, 1), _FEWEST_ROWS))
    rng = np.random.default_rng(check_seed(options.get("random_state", 0)))
    part = partitions.take(sizes, np.sort(rng.choice(rows, size, replace=False)))
    if hasattr(y, "to_frame"):  # a series, whose name the result reports
        return Drawn(part.X, pd.Series(part.y, name=y.name), rows, (X, y))
    return Drawn(part.X, part.y, rows, (X, y))
