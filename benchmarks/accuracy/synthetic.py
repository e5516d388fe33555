"""The scorecard: how far biasvar's terms are from the true ones, and whether its intervals cover.

    python benchmarks/accuracy/synthetic.py
    python benchmarks/accuracy/synthetic.py --cases 1000 brier --runs 6 --peers

Errors and widths are shares of the true risk. Truths held aside were never used for tuning.
The refits are kept, as refits.py says.
"""

import argparse
import warnings
from functools import cache, partial

import numpy as np
import pandas as pd
from class_truths import CLASS_TRUTHS, CLASSIFIERS, classifiers_for
from joblib import Parallel, delayed
from loss_truths import COST, OBJECTIVES, learners_for, sample, true_loss_terms, truths_for
from real import judged
from refits import refit_all, stored_refits, within_budget
from truths import LEARNERS, TRUTHS, build_learner
from yardsticks import (
    generator,
    mlxtend_terms,
    power_law_forecast,
    table,
    true_class_terms,
    true_growth,
    true_terms,
)

from biasvar.study.inference.calibration import Calibration

TERMS = ("bias2", "variance", "noise")
FIRST_RUN = 10
OTHER_LOSSES = (*OBJECTIVES, COST)
FORECAST_ROWS = 1000
# Each case's loss, rows and runs.
CASES = {
    "200": ("squared", 200, 2),
    "1000": ("squared", 1000, 2),
    "5000": ("squared", 5000, 1),
    "brier": ("brier", 1000, 3),
    "log": ("log", 1000, 3),
    "zero_one": ("zero_one", 1000, 3),
} | {loss: (loss, 1000, 3) for loss in OTHER_LOSSES}


def truths_of(loss):
    return (
        truths_for(loss) if loss in OTHER_LOSSES else TRUTHS if loss == "squared" else CLASS_TRUTHS
    )


def learners(loss, X):
    if loss in OTHER_LOSSES:
        return learners_for(loss)
    if loss == "squared":
        return {learner: build_learner(learner, X) for learner in LEARNERS}
    return {learner: CLASSIFIERS[learner]() for learner in classifiers_for(loss)}


def refit_run(loss, truth, n, run):
    if loss in OTHER_LOSSES:
        X, y = sample(loss, truth, generator("table", loss, truth, run), n)
    else:
        X, y = table(truth, n, run)
    return refit_all(X, y, learners(loss, X), loss, random_state=run)


def all_refits(cases=CASES, runs=None, label=None):
    """Return the refits of every table, by case, truth and run."""
    tasks = {
        (case, truth, run): delayed(stored_refits)(
            f"{truth}-{case.partition(':')[0]}-{run}",
            partial(refit_run, loss, truth, n, run),
            label,
        )
        for case, (loss, n, count) in CASES.items()
        for run in range(FIRST_RUN, FIRST_RUN + (runs or count))
        for truth in truths_of(loss)
        if case in cases
    }
    return dict(zip(tasks, Parallel(-1)(tasks.values()), strict=True))


@cache
def truth_of(case, truth, learner):
    loss, n, _ = CASES[case]
    if loss in OTHER_LOSSES:
        return true_loss_terms(loss, truth, learner, n)
    if loss != "squared":
        return true_class_terms(truth, learner, n)[loss]
    ahead = {"4n": true_growth(truth, learner, n) - 1} if n == FORECAST_ROWS else {}
    return true_terms(truth, learner, n) | ahead


def clear_verdict(true):
    """The verdict that the true terms leave no doubt about, if there is one."""
    bias2, variance = true["bias2"] / true["risk"], true["variance"] / true["risk"]
    if bias2 + variance < 0.07:
        return "noise"
    if max(bias2, variance) > max(0.25, 2 * min(bias2, variance)):
        return "bias" if bias2 > variance else "variance"
    return None


def scored(key, figures):
    case, truth, run = key
    rows = []
    for learner, found in figures.items():
        true = truth_of(case, truth, learner)
        row = {"case": case, "population": truth, "learner": learner, "run": run}
        row["aside"] = truths_of(CASES[case][0])[truth].held_aside
        for what in found.keys() & true.keys():
            row |= judged(what, found[what], true[what], 1 if what == "4n" else true["risk"])
        if "verdict" in found and (verdict := clear_verdict(true)):
            row["verdict right"] = found["verdict"] == verdict
            row["verdict wrong"] = found["verdict"] not in (verdict, "unclear")
        rows.append(row)
    return rows


def peers(row):
    """They are slow, so they get one table of each truth."""
    loss, n, _ = CASES[row["case"]]
    if loss != "squared" or row["run"] != FIRST_RUN:
        return {}
    case = row["population"], row["learner"], n, FIRST_RUN
    true, found = truth_of(row["case"], *case[:2]), mlxtend_terms(*case)
    errors = {f"mlxtend {term}": abs(found[term] - true[term]) / true["risk"] for term in found}
    if "4n" in true:
        errors["power law"] = abs(power_law_forecast(*case) - 1 - true["4n"])
    return errors


def summary(scores):
    def cell(columns, average, form):
        values = [
            average(scores[name].dropna().astype(float)) for name in columns if name in scores
        ]
        return " / ".join(format(value, form) for value in values if np.isfinite(value))

    mean, median = pd.Series.mean, pd.Series.median
    return [
        str(len(scores)),
        cell([f"error {term}" for term in TERMS], mean, ".1%"),
        cell([f"cover {term}" for term in (*TERMS, "risk")], mean, ".0%"),
        cell([f"width {term}" for term in TERMS], median, ".0%"),
        cell(["error 4n", "cover 4n"], mean, ".1%"),
        cell(["verdict right", "verdict wrong"], mean, ".1%"),
        cell(["mlxtend bias2", "mlxtend variance", "power law"], mean, ".1%"),
    ]


def print_scores(scores):
    print("\nError, coverage and width are of bias² / variance / noise; coverage also of the risk.")
    print(
        "| Case | Truths | Runs | Error | Coverage | Width | Forecast's error / coverage "
        "| Clear verdicts right / wrong | Errors of mlxtend's bias² / variance / a power law |"
    )
    for case, part in scores.groupby("case", sort=False):
        for name, subset in {"all": part, "held aside": part[part["aside"]]}.items():
            print("|", " | ".join([case, name, *summary(subset)]), "|")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--runs", type=int, help="in place of each case's own number")
    parser.add_argument("--peers", action="store_true", help="also score mlxtend and a power law")
    parser.add_argument("--label", help="keep the refits under this name")
    parser.add_argument("--budget", type=float, help="the fits that each learner may take")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    refits = all_refits(args.cases, args.runs, args.label)
    if args.budget:
        refits = within_budget(
            refits, lambda key, X: learners(CASES[key[0]][0], X), args.budget, args.label
        )
    rows = [row for key, each in refits.items() for row in scored(key, each.figures(Calibration()))]
    print_scores(pd.DataFrame([row | peers(row) if args.peers else row for row in rows]))


if __name__ == "__main__":
    main()
