"""A classifier's decisions: its mistakes, and the threshold that would serve it best."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from biasvar.numerics.arrays import FloatArray, IntArray
from biasvar.study.data.target import Target
from biasvar.study.resampling.setting import Setting

_FOLDS = 5
_THRESHOLDS = 40
_MOST_CHOOSING = 20_000


@dataclass(frozen=True)
class Mistakes:
    """Of a class's `rows`, so many were `missed`. `false_alarms` are other rows taken for it."""

    label: str
    rows: int
    missed: int
    false_alarms: int


def count_mistakes(outputs: FloatArray, target: Target) -> tuple[Mistakes, ...]:
    decided = outputs[:, 1].argmax(axis=1)
    wrong, classes = decided != target.values, len(target.classes)
    counts = [
        np.bincount(c, None, classes) for c in (target.values, target.values[wrong], decided[wrong])
    ]
    return tuple(
        Mistakes(str(target.classes[code]), *(int(count[code]) for count in counts))
        for code in np.argsort(target.classes)
    )


def move_threshold(
    outputs: FloatArray, rows: IntArray, setting: Setting
) -> tuple[float, FloatArray] | None:
    """Return the best threshold, and the outputs under thresholds that other rows chose.

    There is none unless there are two classes, and the user's measure looks at the decisions.
    """
    sample, metric, loss = setting.sample, setting.metric, setting.loss
    if len(sample.target.classes) != 2 or (metric is None and loss.probabilities):
        return None
    positive = int(np.argsort(sample.target.classes)[1])
    scores, y = outputs[:, 0, positive], sample.target.values[rows]
    # Steps are even among the rows, and also among the rarer class's.
    steps, rare = np.arange(1, _THRESHOLDS) / _THRESHOLDS, y == np.argmin(np.bincount(y))
    cuts = np.append(np.quantile(scores, steps[::2]), np.quantile(scores[rare], steps[1::2]))
    cuts = np.unique([float(f"{cut:.3g}") for cut in cuts])

    def under(cut: FloatArray | float, at: IntArray) -> FloatArray:
        decisions = np.eye(2)[np.where(scores[at] >= cut, positive, 1 - positive)]
        return np.stack([outputs[at, 0], decisions], axis=1)

    def merit(cut: float, at: IntArray) -> float:
        if metric:
            return metric.of(under(cut, at), sample, rows[at])
        return -float(sample.weights_at(rows[at]) @ loss.value(y[at], under(cut, at)[:, 1]))

    everything, rng = np.arange(len(rows)), setting.rng("thresholds")
    some = np.sort(rng.permutation(everything)[:_MOST_CHOOSING])
    if len(cuts) < 3 or len({merit(cut, some) for cut in cuts[[0, len(cuts) // 2, -1]]}) == 1:
        return None
    fold = sample.deal(rows, _FOLDS, rng)
    crossed = np.array([_best(cuts, merit, some[fold[some] != i]) for i in range(_FOLDS)])
    best = _best(cuts, merit, some)
    if metric and best in (cuts[0], cuts[-1]):  # as for recall, which saying yes to all would win
        return None
    return best, under(crossed[fold], everything)


def _best(cuts: FloatArray, merit: Callable[[float, IntArray], float], at: IntArray) -> float:
    """Neighbouring thresholds are averaged, since a peak of one alone is luck."""
    merits = np.pad(np.nan_to_num([merit(cut, at) for cut in cuts]), 2, "edge")
    return float(cuts[np.argmax(np.convolve(merits, [1, 2, 3, 2, 1], "valid"))])
