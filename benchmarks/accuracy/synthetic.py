"""The scorecard: how far biasvar's terms are from the true ones, and whether its intervals cover.

    python benchmarks/accuracy/synthetic.py regression --rows 200 1000 5000 --runs 3
    python benchmarks/accuracy/synthetic.py classes --runs 3

Errors and widths are shares of the true risk. Truths held aside were never used for tuning.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from class_truths import CLASS_TRUTHS, CLASSIFIERS, classifiers_for
from joblib import Parallel, delayed
from truths import LEARNERS, TRUTHS, build_learner
from yardsticks import (
    mlxtend_terms,
    power_law_forecast,
    table,
    true_class_terms,
    true_growth,
    true_terms,
)

import biasvar as bv

TERMS = ("bias2", "variance", "noise")
FIRST_RUN = 10  # the tables of earlier runs were used for tuning
FORECAST_ROWS = 1000


def score(result, true):
    scores = {}
    for term in TERMS:
        found = getattr(result, term)
        scores[f"error {term}"] = abs(found.value - true[term]) / true["risk"]
        scores[f"cover {term}"] = found.low <= true[term] <= found.high
        scores[f"width {term}"] = (found.high - found.low) / true["risk"]
    return scores


def clear_verdict(true):
    """The verdict that the true terms leave no doubt about, if there is one."""
    bias2, variance = true["bias2"] / true["risk"], true["variance"] / true["risk"]
    if bias2 + variance < 0.07:
        return "noise"
    if max(bias2, variance) > max(0.25, 2 * min(bias2, variance)):
        return "bias" if bias2 > variance else "variance"
    return None


def regression(truth, n, run):
    X, y = table(truth, n, run)
    options = {"n_jobs": 1, "random_state": run}
    floor, rows = bv.noise_floor(X, y, **options), []
    for learner in LEARNERS:
        model, true = build_learner(learner, X), true_terms(truth, learner, n)
        dx = bv.diagnose(model, X, y, noise=floor, remedy_seconds=0, **options)
        row = {"case": f"{n:,} rows", "learner": learner, **score(dx, true)}
        if verdict := clear_verdict(true):
            row["verdict right"] = dx.verdict == verdict
            row["verdict wrong"] = dx.verdict not in (verdict, "unclear")
        if run == FIRST_RUN:  # the peers are slow, so they get one table of each truth
            peer = mlxtend_terms(truth, learner, n, run)
            row |= {f"mlxtend {t}": abs(peer[t] - true[t]) / true["risk"] for t in peer}
        if n == FORECAST_ROWS:
            change, wanted = dx.curve.change(4 * n), true_growth(truth, learner, n) - 1
            row["forecast error"] = abs(change.value - wanted)
            row["forecast cover"] = change.low <= wanted <= change.high
            if run == FIRST_RUN:
                row["a + b n^-c"] = abs(power_law_forecast(truth, learner, n, run) - 1 - wanted)
        rows.append(row | {"truth": truth, "aside": TRUTHS[truth].held_aside})
    return rows


def classes(truth, n, run):
    X, y = table(truth, n, run)
    rows = []
    for loss in ("brier", "log", "zero_one"):
        models = {name: CLASSIFIERS[name]() for name in classifiers_for(loss)}
        results = bv.compare(models, X, y, loss=loss, n_jobs=1, random_state=run).results
        rows += [
            {"case": f"{loss}, {n:,} rows", "learner": name, "truth": truth}
            | {"aside": CLASS_TRUTHS[truth].held_aside}
            | score(result, true_class_terms(truth, name, n)[loss])
            for name, result in results.items()
        ]
    return rows


def summary(scores):
    def cell(prefix, average, form):
        columns = [name for name in scores if name.startswith(prefix)]
        values = [average(scores[name].dropna().astype(float)) for name in columns]
        return " / ".join(format(value, form) for value in values if np.isfinite(value))

    mean, median = pd.Series.mean, pd.Series.median
    return [
        str(len(scores)),
        cell("error", mean, ".1%"),
        cell("cover", mean, ".0%"),
        cell("width", median, ".0%"),
        cell("mlxtend", mean, ".1%"),
        cell("forecast error", mean, ".4f"),
        cell("forecast cover", mean, ".0%"),
        cell("a + b", mean, ".4f"),
        cell("verdict", mean, ".1%"),
        cell("verdict right", lambda column: len(column) or np.nan, ".0f"),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["regression", "classes"])
    parser.add_argument("--rows", type=int, nargs="+", default=[1000])
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--csv", help="where to save every run's scores")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    job, truths = (regression, TRUTHS) if args.job == "regression" else (classes, CLASS_TRUTHS)
    runs = range(FIRST_RUN, FIRST_RUN + args.runs)
    tasks = (delayed(job)(truth, n, run) for n in args.rows for run in runs for truth in truths)
    scores = pd.DataFrame([row for rows in Parallel(args.jobs)(tasks) for row in rows])
    if args.csv:
        scores.to_csv(args.csv, index=False)
    print("Error, coverage and width are of bias² / variance / noise; mlxtend's of the first two.")
    print(
        "| Case | Truths | Runs | Error | Coverage | Width | mlxtend's error | Forecast's error "
        "| Its coverage | Power law's error | Verdicts right / wrong | Clear cases |"
    )
    for case, part in scores.groupby("case", sort=False):
        subsets = {"all": part, "tuning": part[~part["aside"]], "held aside": part[part["aside"]]}
        for name, subset in subsets.items():
            print("|", " | ".join([case, name, *summary(subset)]), "|")


if __name__ == "__main__":
    main()
