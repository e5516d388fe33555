"""Vary each constant of the bandwidth's search, on the tuning cases only.

Run `python benchmarks/accuracy/models/local_tuning.py [ROUNDS] [ROWS]`. Figures are the error over
the best fixed bandwidth's, as geometric means over the cases. `local.py` judges on the other cases.
"""

import sys
from unittest.mock import patch

import numpy as np
from local import CURVES, samples
from local_cases import TUNING, TUNING_COLUMNS, best_error, error, uneven_samples
from scipy.stats import gmean

from biasvar.numerics.local.bandwidth import adaptive, noise, pilot, search_columns

CONSTANTS = {
    pilot: ("_PENALTY", "_ERRORS", "_SOFTNESS", "_MOST_EXCESS"),
    noise: ("_FLOOR", "_POWER"),
    search_columns: ("_PENALTY", "_ENTRY"),
}


def summary(cases, bandwidth="auto"):
    ratios = [[error(bandwidth, *rows) / best for rows, best in case] for case in cases]
    return "{:.2f}, {:.2f}".format(*gmean(np.quantile(ratios, [0.5, 0.9], axis=1), axis=1))


def main(rounds=30, rows=400):
    groups = [
        [
            [
                ((x, y, truth), best_error(x, y, truth))
                for x, y, _, truth in draw(name, rounds, rows)
            ]
            for name in names
        ]
        for names, draw in (
            (CURVES, samples),
            (TUNING, uneven_samples),
            (TUNING_COLUMNS, uneven_samples),
        )
    ]
    print("| Constant | Curves: median, 90% | Uneven noise | Several columns |\n|---|---|---|---|")
    print("| as they are |", " | ".join(map(summary, groups)), "|")
    for module, names in CONSTANTS.items():
        for name in names:
            for value in getattr(module, name) * np.array([2 / 3, 3 / 2]):
                with patch.object(module, name, value):
                    label = f"{module.__name__.rpartition('.')[2]}.{name} = {value:.3g}"
                    print("|", " | ".join([label, *map(summary, groups)]), "|")
    for name in ("_PENALTY", "_ERRORS"):
        for value in getattr(adaptive, name) * np.array([2 / 3, 1, 3 / 2]):
            with patch.object(adaptive, name, value):
                cells = [summary(cases, "adaptive") for cases in groups[:2]]
                print("|", " | ".join([f"adaptive.{name} = {value:.3g}", *cells]), "| |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
