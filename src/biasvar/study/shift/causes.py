"""How much worse a model does on new rows, and why."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from biasvar.errors import InputError
from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.study.data.copies import renumbered
from biasvar.study.data.extras import Extras, take_rows
from biasvar.study.data.sample import Sample, column_names
from biasvar.study.decompose.analysis import Analysis
from biasvar.study.inference.estimate import Estimate
from biasvar.study.inference.measured import Measured, exactly, mean_of
from biasvar.study.resampling.splits import Split
from biasvar.study.shift.covariates import Eras, Moved
from biasvar.study.shift.deployed import Deployed, joint_columns

MOST_COMPARED = 30_000  # rows of each side, for the causes; the shift itself uses all
_MOST_WEIGHT = 30
_SHARED = 0.95  # rows whose side is surer than this have no counterparts on the other
_LEAST_SHARED = 0.04


@dataclass(frozen=True)
class ShiftCauses:
    """`inputs` and `relation` add up to the shift. Without labels only `inputs` can be known.

    `outside` is the share of new rows that lie outside the old range in some column, and
    `changed` names the columns along which the relation changed. Unless `comparable`, too many
    new rows are unlike any old one to tell the causes apart, or without labels to bound the shift.
    """

    source: str
    rows: int
    inputs: Estimate
    relation: Estimate | None
    moved: tuple[Moved, ...]
    changed: tuple[str, ...]
    outside: float
    comparable: bool


@dataclass(frozen=True)
class Shift:
    amount: Measured
    error: Measured
    causes: ShiftCauses

    @property
    def unbounded(self) -> bool:
        return self.causes.inputs.high == np.inf

    def estimate(self, of: Measured) -> Estimate:
        return of.estimate().widened(up=np.inf if self.unbounded else 0)


def deployed_shift(model: Any, analysis: Analysis, deployed: Deployed) -> Shift:
    setting, risk, by_row = analysis.setting, analysis.terms.risk, analysis.trials.by_row()
    sample, count = setting.sample, len(deployed.X)
    rng = setting.rng("shift")
    old, new = (np.sort(rng.permutation(n)[:MOST_COMPARED]) for n in (len(sample), count))
    units = renumbered(np.append(sample.units[old], sample.unit_count + deployed.units[new]))
    eras = Eras(
        column_names(sample.X),
        joint_columns(sample.inputs(old), take_rows(deployed.X, new)),
        np.arange(len(old) + len(new)) >= len(old),
        units,
        units,
        None
        if deployed.weights is None
        else np.append(sample.weights_at(old), deployed.weights[new]),
    )
    if deployed.target is None:
        return _from_inputs_alone(analysis, eras, old, count)
    whole = Split(np.arange(len(sample)), np.arange(count))
    refit = setting.attempt(model, [[whole]], "Deployed rows", deployed.fed)[0][0]
    if refit.failure:
        raise InputError(f"The model could not predict the deployed rows: {refit.failure}")
    setting.loss.check(deployed.target)
    losses = setting.loss.value(deployed.target.values, refit.predictions)
    theirs = Sample(deployed.X, deployed.target, deployed.units, extras=Extras(deployed.weights))
    there = mean_of(losses, theirs, np.arange(count))
    ends = there.estimate()
    error = exactly(there.value, sample).with_error((ends.high - ends.low) / 2 / 1.96)
    residual = np.concatenate(
        [
            sample.target.take(old).matrix() - by_row.held_out.mean(axis=0)[old],
            deployed.target.take(new).matrix() - refit.predictions[new],
        ]
    )
    joint_losses = np.append(by_row.loss[old], losses[new])
    causes = find_causes(analysis, eras, joint_losses, residual, error - risk, "deployed", count)
    return Shift(error - risk, error, causes)


def find_causes(
    analysis: Analysis,
    eras: Eras,
    losses: FloatArray,
    residual: FloatArray,
    amount: Measured,
    source: str,
    rows: int,
) -> ShiftCauses:
    """Compare old and new rows where both occur. What differs there is the relation."""
    chance = eras.chance_of_new(analysis.setting)
    moved, outside = eras.moved()
    shared = np.abs(chance - 0.5) < _SHARED - 0.5
    if (
        min(shared[eras.new].mean(), shared[~eras.new].mean()) < _LEAST_SHARED
        or outside > 1 - _LEAST_SHARED / 2
    ):
        whole = amount.estimate()
        low, high = min(whole.low, 0), max(whole.high, 0)
        parts = Estimate(whole.value, low, high), Estimate(0, low, high)
        return ShiftCauses(source, rows, *parts, moved, (), outside, False)
    overlap = np.where(eras.new, 1 - chance, chance) + 1e-9
    joint = Sample(
        None, analysis.setting.sample.target, eras.error_units, extras=Extras(eras.weights)
    )

    def rise(weights: FloatArray) -> Measured:
        old, new = np.flatnonzero(~eras.new), np.flatnonzero(eras.new)
        return mean_of(losses[new], joint, new, weights[new]) - mean_of(
            losses[old], joint, old, weights[old]
        )

    relation = rise(overlap)
    inputs = rise(np.ones(len(losses))) - relation
    # The shift is measured from the risk, not from the old rows alone; the two share the gap.
    gap = amount.value - inputs.value - relation.value
    part = abs(inputs.value) / (abs(inputs.value) + abs(relation.value) + 1e-300)
    inputs, relation = (
        inputs.at(inputs.value + gap * part),
        relation.at(relation.value + gap * (1 - part)),
    )
    doubt = 0.1 * abs(inputs.value)  # the weights are estimates too
    busiest = np.argmax(residual[eras.new].var(axis=0))
    changed = eras.changed(residual[:, busiest], overlap) if relation.estimate().low > 0 else ()
    return ShiftCauses(
        source,
        rows,
        inputs.with_error(doubt).estimate(),
        relation.with_error(doubt).estimate(),
        moved,
        changed,
        outside,
        True,
    )


def _from_inputs_alone(analysis: Analysis, eras: Eras, old: IntArray, count: int) -> Shift:
    """Weight the old rows to look like the new ones."""
    sample, losses = analysis.setting.sample, analysis.trials.by_row().loss[old]
    chance = eras.chance_of_new(analysis.setting)[: len(old)]
    odds = chance / (1 - chance)
    weights = np.minimum(odds, _MOST_WEIGHT * odds.mean())
    amount = mean_of(losses, sample, old, weights) - mean_of(losses, sample, old)
    amount = amount.with_error(0.2 * amount.value).with_error(losses.std() / np.sqrt(count))
    moved, outside = eras.moved()
    by_chance = 2 * len(eras.columns) / len(old)
    comparable = outside < by_chance + _LEAST_SHARED
    ends = amount.estimate().widened(up=0 if comparable else np.inf)
    causes = ShiftCauses("unlabelled", count, ends, None, moved, (), outside, comparable)
    return Shift(amount, analysis.terms.risk + amount, causes)
