"""The scorecard on real tables: diagnose draws from populations whose truth is known.

    python benchmarks/accuracy/real.py
    python benchmarks/accuracy/real.py --cases 1000 --draws 6 --by population
    python benchmarks/accuracy/real.py --cases 1000 --budget 6

The truths are those of real_truths.py, and a case that has none is skipped. Errors and widths are
shares of the true risk; the forecast's are points of change in the risk. The noise's excess is how
far it is above the ceiling, or 0, and its interval is refuted if all of it is above. "Fits" counts
the rows that the learner was fitted on, in whole tables. `reachable` is beaten if its whole
interval is above the true risk of one of the learners.

The refits are kept, as refits.py says. With the calibration that was fitted to these populations,
the scores may flatter: calibrate.py gives them with each population left out.
"""

import argparse
import json
import warnings
from functools import cache, partial

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from populations import LEARNERS, SOURCES, build_learner, population
from real_truths import TRUTHS
from refits import refit_all, stored_refits, within_budget
from yardsticks import generator

from biasvar.study.inference.calibration import Calibration

# Each case's design, rows and draws.
CASES = {
    "1000": ("rows", 1000, 3),
    "300": ("rows", 300, 1),
    "12000": ("rows", 12_000, 1),
    "groups": ("groups", 1000, 3),
    "time": ("time", 1000, 3),
}
GROWTHS = (4, 16)
# Each line of the table: its score, how that is averaged, and its form.
LINES = {
    "Runs": ("learner", "count", "d"),
    "Change at 4n: error": ("error 4n", "mean", ".1%"),
    "Change at 4n: coverage": ("cover 4n", "mean", ".0%"),
    "Change at 4n: width": ("width 4n", "median", ".0%"),
    "Change at 16n: error": ("error 16n", "mean", ".1%"),
    "Change at 16n: coverage": ("cover 16n", "mean", ".0%"),
    "Change at 16n: width": ("width 16n", "median", ".0%"),
    "Variance: error": ("error variance", "mean", ".1%"),
    "Variance: over the truth": ("variance ratio", "median", ".2f"),
    "Variance: coverage": ("cover variance", "mean", ".0%"),
    "Variance: width": ("width variance", "median", ".0%"),
    "Risk: error": ("error risk", "mean", ".1%"),
    "Risk: coverage": ("cover risk", "mean", ".0%"),
    "Risk: width": ("width risk", "median", ".0%"),
    "Noise: excess": ("error noise", "mean", ".1%"),
    "Noise: not refuted": ("cover noise", "mean", ".0%"),
    "Noise: width": ("width noise", "median", ".0%"),
    "Reachable: over the best learner's risk": ("reachable ratio", "median", ".2f"),
    "Reachable: beaten": ("reachable beaten", "mean", ".0%"),
    'Verdicts of "noise"': ("noise verdict", "sum", ".0f"),
    "Of those, a learner or 16× the rows gains a fifth": ("noise verdict wrong", "sum", ".0f"),
    "Fits": ("fits", "mean", ".0f"),
}


@cache
def truths():
    return json.loads(TRUTHS.read_text())


def learners(name):
    return {learner: build_learner(learner, SOURCES[name].classes) for learner in LEARNERS}


def refit_draw(name, design, n, draw):
    table, options = population(name), {}
    rows = table.shuffled(design, generator("table", name, design, n, draw))[:n]
    if design == "time":
        rows = rows[np.argsort(table.time[rows], kind="stable")]
        options["time"] = table.time[rows]
    elif design == "groups":
        options["groups"] = table.groups[rows]
    X, y = table.X.iloc[rows].reset_index(drop=True), table.y[rows]
    loss = "brier" if table.classes else "squared"
    return refit_all(X, y, learners(name), loss, random_state=draw, **options)


def all_refits(cases=CASES, draws=None, label=None):
    """Return the refits of every draw that has a truth, by case, population and draw."""
    tasks = {
        (case, name, draw): delayed(stored_refits)(
            f"{name}-{case}-{draw}", partial(refit_draw, name, design, n, draw), label
        )
        for case, (design, n, count) in CASES.items()
        for draw in range(draws or count)
        for name in SOURCES
        if case in cases and f"{name}/{design}/linear/{n}" in truths()
    }
    return dict(zip(tasks, Parallel(-1)(tasks.values()), strict=True))


def judged(what, found, true, scale):
    return {
        f"error {what}": abs(found.value - true) / scale,
        f"cover {what}": float(found.low <= true <= found.high),
        f"width {what}": (found.high - found.low) / scale,
    }


def score(found, case, name, learner):
    """Score whichever figures were found."""
    design, n, _ = CASES[case]
    true = truths()[f"{name}/{design}/{learner}/{n}"]
    risk, ceiling = true["risk"][0], truths()[f"{name}/{design}"]["ceiling"][0]
    best = min(truths()[f"{name}/{design}/{other}/{n}"]["risk"][0] for other in LEARNERS)
    scores, gains = {}, [1 - best / risk]
    if noise := found.get("noise"):
        scores |= {
            "variance ratio": found["variance"].value / true["variance"][0],
            "error noise": max(noise.value - ceiling, 0) / risk,
            "cover noise": float(noise.low <= ceiling),
            "width noise": (noise.high - noise.low) / risk,
        }
        for term in ("risk", "variance"):
            scores |= judged(term, found[term], true[term][0], risk)
    for growth in GROWTHS if "4n" in found else ():
        if later := truths().get(f"{name}/{design}/{learner}/{growth * n}"):
            scores |= judged(f"{growth}n", found[f"{growth}n"], later["change"][0], 1)
            gains.append(-later["change"][0])
    if "verdict" in found:
        scores |= {
            "fits": found["fits"],
            "reachable ratio": found["reachable"].value / best,
            "reachable beaten": float(found["reachable"].low > best),
            "noise verdict": found["verdict"] == "noise",
            "noise verdict wrong": found["verdict"] == "noise" and max(gains) > 0.2,
        }
    return scores


def scored(key, figures):
    case, name, draw = key
    return [
        {"case": case, "population": name, "learner": learner, "draw": draw}
        | score(found, case, name, learner)
        for learner, found in figures.items()
    ]


def print_table(title, parts):
    print(f"\n| {title} |", " | ".join(parts), "|")
    print("|---" * (len(parts) + 1) + "|")
    for line, (column, average, form) in LINES.items():
        values = [part[column].agg(average) if column in part else None for part in parts.values()]
        if not pd.isna(values).all():
            cells = ("" if pd.isna(value) else format(value, form) for value in values)
            print(f"| {line} |", " | ".join(cells), "|")


def print_scores(scores, by="learner"):
    by_case = dict(list(scores.groupby("case", sort=False)))
    print_table("All learners", by_case)
    for case, part in by_case.items():
        print_table(case, dict(list(part.groupby(by, sort=False))))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--draws", type=int, help="in place of each case's own number")
    parser.add_argument("--by", choices=["learner", "population"], default="learner")
    parser.add_argument("--label", help="keep the refits under this name")
    parser.add_argument("--budget", type=float, help="the fits that each learner may take")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    refits = all_refits(args.cases, args.draws, args.label)
    if args.budget:
        refits = within_budget(refits, lambda key, _: learners(key[1]), args.budget, args.label)
    runs = (scored(key, each.figures(Calibration())) for key, each in refits.items())
    print_scores(pd.DataFrame([run for table in runs for run in table]), args.by)


if __name__ == "__main__":
    main()
