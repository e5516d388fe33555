"""Things about a table or a model that put the whole diagnosis in another light."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from biasvar.frames.table import read_columns
from biasvar.numerics.arrays import FloatArray
from biasvar.study.data.sample import column_names
from biasvar.study.decompose.analysis import Analysis
from biasvar.study.inference.measured import Measured, mean_of
from biasvar.study.resampling.setting import Setting

_GIVEAWAY = 0.02  # the share of the target's variance that one column leaves unexplained
_GIVEAWAY_ROWS = 5000
_RELATED = 0.15
_MANY_COPIES = 0.01


@dataclass(frozen=True)
class Finding:
    kind: Literal["constant", "giveaway", "ordered", "copies"]
    text: str


def constant_risk(setting: Setting) -> Measured:
    """The error of always predicting what is best for the training rows, whatever the inputs."""
    sample, Y = setting.sample, setting.sample.target.matrix()
    weights = sample.weights_at(np.arange(len(sample)))
    sizes = np.bincount(sample.bundles, weights)[:, None]
    sums = np.column_stack([np.bincount(sample.bundles, weights * y) for y in Y.T])
    others = (sums.sum(axis=0) - sums) / (sizes.sum() - sizes)
    if sample.target.classes:  # leaving one out would turn the vote against it in a near tie
        others[:] = setting.loss.best_prediction(sums.sum(axis=0)[None] / sizes.sum())
    elif setting.loss.positive:  # the others may all be 0
        others[:] = sums.sum() / sizes.sum()
    elif not setting.loss.aims_at_mean:
        places = (np.arange(len(Y)) + 0.5) / len(Y)
        equally_likely = np.quantile(Y[:, 0], places, weights=weights, method="inverted_cdf")
        others[:] = setting.loss.best_prediction(equally_likely[None])
    losses = setting.loss.value(sample.target.values, others[sample.bundles])
    return mean_of(losses, sample, np.arange(len(sample)))


def find(analysis: Analysis, constant: Measured) -> tuple[Finding, ...]:
    found, gain = [], (constant - analysis.terms.risk).estimate()
    if gain.low <= 0:
        ratio = analysis.terms.risk.value / constant.value
        found.append(Finding("constant", against_a_constant(ratio, surely_worse=gain.high < 0)))
    return (*found, *_giveaways(analysis), *_dependence(analysis))


def against_a_constant(ratio: float, surely_worse: bool) -> str:
    """Describe a model that is not surely the better, from its risk over a constant's."""
    ratio = round(ratio, 2)
    if ratio < 1:
        return (
            f"The model is better than a constant by a rough {1 - ratio:.0%}, "
            "but chance could explain that."
        )
    how = "worse than" if ratio > 2 or (surely_worse and ratio > 1) else "no better than"
    times = f"{ratio:.2f} times" if ratio <= 100 else "over 100 times"
    return f"The model is {how} a constant: its error is {times} a constant's."


def _giveaways(analysis: Analysis) -> Iterator[Finding]:
    sample = analysis.setting.sample
    if len(analysis.result.features) == 1:  # then it is the model's only source, and no surprise
        return
    originals = np.unique(sample.units, return_index=True)[1] if sample.independent else len(sample)
    rows = analysis.setting.rng("giveaways").permutation(originals)[:_GIVEAWAY_ROWS]
    Y = sample.target.take(rows).matrix()
    for name, column in zip(column_names(sample.X), read_columns(sample.inputs(rows)), strict=True):
        # Neighbours along a column differ by twice the variance that it leaves.
        left = np.diff(Y[np.argsort(column.values, kind="stable")], axis=0) ** 2 / 2
        if column.kind == "label":  # the step from one label to the next says nothing
            within = np.diff(np.sort(column.values)) == 0
            left = left[within] if within.mean() > 0.5 else left
        steps = max(Y.shape[1] - 1, 0) / len(Y) if column.kind != "label" else 0
        spread = Y.var(axis=0).sum()
        if left.sum(axis=1).mean() < min(_GIVEAWAY * spread + steps, 0.1 * spread):
            yield Finding(
                "giveaway",
                f'Column "{name}" alone all but gives the target away. If it will not be known '
                "when the model is used, drop it.",
            )


def _dependence(analysis: Analysis) -> Iterator[Finding]:
    sample = analysis.setting.sample
    if not sample.independent:
        return
    if (copies := len(sample) - sample.unit_count) > _MANY_COPIES * len(sample):
        yield Finding(
            "copies",
            f"{copies:,} rows are copies of others. Each was kept with its original in every "
            "split. If near copies share a source too, pass it as groups.",
        )
    rows = np.sort(np.unique(sample.units, return_index=True)[1])
    Y = sample.target.take(rows).matrix()
    steps = np.diff(sample.target.values[rows])
    if np.all(steps >= 0) or np.all(steps <= 0):  # merely sorted by the target
        return
    residual = Y - analysis.trials.by_row().held_out.mean(axis=0)[rows]
    least = max(_RELATED, 4 / np.sqrt(len(rows)))
    # A flexible model can hide related errors by recalling neighbours, but not a related target.
    related, errors_related = _lag_one(Y), _lag_one(residual)
    if errors_related > least or (related > max(least, 0.5) and not _sorted_by_input(analysis)):
        yield Finding(
            "ordered",
            f"Neighbouring rows are alike (correlation {max(related, errors_related):.2f}), as "
            "rows in time order or in groups are. If so, pass time or groups: without them the "
            "error is likely too low.",
        )


def _lag_one(values: FloatArray) -> float:
    values = values - values.mean(axis=0)
    return float(np.sum(values[1:] * values[:-1]) / (np.sum(values**2) + 1e-300))


def _sorted_by_input(analysis: Analysis) -> bool:
    columns = (c for c in read_columns(analysis.setting.sample.X) if c.kind == "number")
    steps = (np.diff(column.values) for column in columns)
    return any(s.any() and (np.all(s >= 0) or np.all(s <= 0)) for s in steps)
