"""Whether a diagnosis's scores and remedies hold on fresh rows of the real populations.

    python benchmarks/accuracy/advice.py --draws 1

Each learner is diagnosed on 1,000 rows, under its loss and under scores that suit the population.
Then it and its remedies are refitted on fresh draws of as many rows, and tested on yet others. A
remedy is "no worse" if it loses under 0.005: of the score, or as a share of the loss. Every run is
kept in .cache/advice; delete that folder after a change to the product.
"""

import argparse
import warnings
from functools import partial

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from populations import LEARNERS, SOURCES, build_learner, population
from sklearn.base import clone
from sklearn.metrics import get_scorer
from stored import stored
from yardsticks import generator

import biasvar as bv

ROWS, TESTED, FRESH_DRAWS = 1000, 4000, 6
CLASS_SCORES = ("roc_auc", "average_precision", "f1")
POSITIVE = ("hotel_rates", "storms", "star")
MAPE = "neg_mean_absolute_percentage_error"


def scorings(name):
    return (None, *CLASS_SCORES) if SOURCES[name].classes else (None, *[MAPE] * (name in POSITIVE))


def fresh_scores(table, model, scorings, rows, draws):
    """Return draws × scorings. Every model meets the same rows."""
    found = []
    for draw in range(draws):
        order = table.shuffled("rows", generator("fresh", draw))
        train, test = order[TESTED : TESTED + rows], order[:TESTED]
        fit = clone(model).fit(table.X.iloc[train], table.y[train])
        found.append(
            [get_scorer(each)(fit, table.X.iloc[test], table.y[test]) for each in scorings]
        )
    return np.array(found)


def ends(estimate):
    return [estimate.value, estimate.low, estimate.high]


def judge(table, model, dx):
    own = dx.scoring or ("neg_brier_score" if table.classes else "neg_mean_squared_error")
    now, *auc = fresh_scores(
        table, model, [own, "roc_auc"][: 1 + table.classes], ROWS, FRESH_DRAWS
    ).T
    run = {"remedies": [], "scale": 1 if dx.scoring else -now.mean()}
    if auc:
        run["AUC"] = [auc[0].mean(), *ends(dx.auc)]
    if dx.scoring:
        later = fresh_scores(table, model, [own], 10 * ROWS, 2)[:, 0]
        run["Score"] = [now.mean(), *ends(dx.score)]
        run["Score at 10n"] = [
            now.mean() + np.mean(later - now[:2]),
            *ends(dx.curve.outlook[1].score),
        ]
    for remedy in dx.remedies[:1]:
        gains = (fresh_scores(table, remedy.model, [own], ROWS, FRESH_DRAWS)[:, 0] - now) / run[
            "scale"
        ]
        true = gains.mean(), gains.std(ddof=1) / np.sqrt(FRESH_DRAWS)
        run["remedies"].append([remedy.description, *true, *ends(remedy.merit)])
    return run


def run_table(name, scoring, draw):
    warnings.simplefilter("ignore")
    table = population(name)
    rows = table.shuffled("rows", generator("advice", name, scoring, draw))[:ROWS]
    X, y = table.X.iloc[rows].reset_index(drop=True), table.y[rows]
    options, runs = {"n_jobs": 1, "random_state": draw}, {}
    floor = bv.noise_floor(X, y, loss="brier" if table.classes else "squared", **options)
    for learner in LEARNERS:
        model = build_learner(learner, table.classes, draw)
        runs[learner] = judge(
            table, model, bv.diagnose(model, X, y, scoring=scoring, noise=floor, **options)
        )
    return runs


def scored(run):
    row = {}
    for what in run.keys() & {"AUC", "Score", "Score at 10n"}:
        true, value, low, high = run[what]
        row |= {f"{what}: error": abs(value - true), f"{what}: coverage": low <= true <= high}
    for _, true, _, _, low, high in run["remedies"]:
        row["First remedy: no loss at all"] = true >= 0
        row["First remedy: no worse"] = true > -0.005
        row["First remedy: coverage"] = low <= true <= high
        if low > 0:
            row["Recommended: no worse"] = true > -0.005
    return row


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--draws", type=int, default=1)
    draws = parser.parse_args().draws
    keys = [
        (name, each, draw) for draw in range(draws) for name in SOURCES for each in scorings(name)
    ]
    tasks = (
        delayed(stored)("advice/{}-{}-{}".format(*key), partial(run_table, *key)) for key in keys
    )
    rows = [
        {"measure": key[1] or "loss"} | scored(runs[learner])
        for key, runs in zip(keys, Parallel(-1)(tasks), strict=True)
        for learner in LEARNERS
    ]
    scores = pd.DataFrame(rows).set_index("measure").astype(float).sort_index(axis=1)
    table = scores.groupby("measure").mean().T.assign(all=scores.mean(), runs=scores.count())
    print(table.round(3).to_string())


if __name__ == "__main__":
    main()
