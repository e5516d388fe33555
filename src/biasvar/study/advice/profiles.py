"""Where in the inputs the bias² and the variance lie."""

from dataclasses import dataclass

import numpy as np

from biasvar.frames.columns import Column
from biasvar.frames.table import read_columns
from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.study.data.sample import column_names
from biasvar.study.decompose.analysis import Analysis
from biasvar.study.inference.bins import SURE, bin_means, chance_of_spread, cut

_MOST_ROWS = 20_000
_MOST_BINS = 10
_MOST_PROFILES = 4


@dataclass(frozen=True)
class Region:
    """A range of one column, or one of its labels, with the mean terms of its rows."""

    label: str
    share_of_rows: float
    bias2: float
    variance: float


@dataclass(frozen=True)
class Profile:
    """The terms along one column. `uneven` names those that differ by more than chance."""

    column: str
    regions: tuple[Region, ...]
    uneven: tuple[str, ...]


def profile_inputs(analysis: Analysis) -> tuple[Profile, ...]:
    """Return the columns along which the reducible error differs most, that one first."""
    setting, terms, by_row = analysis.setting, analysis.terms, analysis.trials.by_row()
    sample = setting.sample
    rows = np.sort(setting.rng("profiles").permutation(len(sample))[:_MOST_ROWS])
    weights, names = sample.weights_at(rows), column_names(sample.X)
    variance = _scaled(by_row.variance[rows], terms.variance.value, weights)
    floor = analysis.floor.row_terms
    bias2 = by_row.loss[rows] - variance - (terms.noise.value if floor is None else floor[rows])
    bias2 += terms.bias2.value - np.average(bias2, weights=weights)
    ranked = []
    for j, column in enumerate(read_columns(sample.inputs(rows))):
        bins = cut(column, int(np.clip(len(rows) // 60, 3, _MOST_BINS)))
        shares = np.bincount(bins, weights) / weights.sum()
        if len(shares) < 2:
            continue
        along, uneven, contrast = [], [], 0.0
        for name, values, total in (
            ("bias2", bias2, terms.bias2),
            ("variance", variance, terms.variance),
        ):
            means, doubts = bin_means(values, bins, len(shares), sample.units[rows], weights)
            kept = means if terms.signed else _scaled(np.maximum(means, 0), total.value, shares)
            along.append(kept)
            if chance_of_spread(means, doubts) < SURE / len(names):
                uneven.append(name)
                contrast += float(shares @ np.abs(kept - total.value))
        ranked.append((-contrast, j, column, bins, shares, along, uneven))
    return tuple(
        Profile(
            names[j],
            tuple(
                Region(_label(column, np.flatnonzero(bins == i)), *map(float, numbers))
                for i, numbers in enumerate(zip(shares, *along, strict=True))
            ),
            tuple(uneven),
        )
        for _, j, column, bins, shares, along, uneven in sorted(ranked, key=lambda r: r[:2])[
            :_MOST_PROFILES
        ]
    )


def _scaled(values: FloatArray, mean: float, weights: FloatArray | None = None) -> FloatArray:
    now = float(np.average(values, weights=weights))
    return values * (mean / now) if now > 0 and mean >= 0 else values - now + mean


def _label(column: Column, rows: IntArray) -> str:
    low, high = column.clock[rows].min(), column.clock[rows].max()
    if not np.isfinite(low):
        return "missing"
    if column.kind == "label":
        return column.labels[int(low)] if low == high else "rarer labels"
    if column.kind == "date":
        ends = [str(np.datetime64(int(end), "s")).removesuffix("T00:00:00") for end in (low, high)]
    else:
        digits = 3 + int(np.log10(max(abs(low), abs(high)) / (high - low))) if high > low else 6
        ends = [f"{float(f'{end:.{max(digits, 3)}g}'):.12g}" for end in (low, high)]
    return " to ".join(dict.fromkeys(ends))
