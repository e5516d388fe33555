"""The scorecard on real tables: diagnose draws from populations whose truth is known.

    python benchmarks/accuracy/real.py                   # three draws of 1,000 rows
    python benchmarks/accuracy/real.py --rows 300 1000 12000 --designs rows groups time --draws 1

The truths are those of real_truths.py, and a case that has none is skipped. Errors and widths are
shares of the true risk; the forecast's are points of change in the risk. The noise's excess is how
far it is above the ceiling, or 0, and its interval is refuted if all of it is above. "Fits" counts
the rows that the learner was fitted on, in whole tables.

Each run is kept in .cache/real_accuracy under a digest of biasvar's source, so a stopped scorecard
resumes, and changed code is run afresh.
"""

import argparse
import hashlib
import json
import warnings
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd
from populations import LEARNERS, SOURCES, build_learner, population
from real_truths import TRUTHS
from sklearn.pipeline import Pipeline
from stored import stored
from threadpoolctl import threadpool_limits
from yardsticks import generator

import biasvar as bv

GROWTHS = (4, 16)
TERMS = ("risk", "variance", "bias2", "noise")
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
    "Noise: excess": ("noise excess", "mean", ".1%"),
    "Noise: refuted": ("noise refuted", "mean", ".0%"),
    "Noise: width": ("noise width", "median", ".0%"),
    "Fits": ("fits", "mean", ".0f"),
}


class Counted(Pipeline):
    """Notes the rows of each fit on the class, which clones share within one process."""

    sizes: ClassVar[list[int]] = []

    def fit(self, X, y=None, **params):
        self.sizes.append(len(X))
        return super().fit(X, y, **params)


@cache
def drawn(name, design, n, draw):
    """Return a draw's X, y and options, with its noise floor among them."""
    table = population(name)
    rows = table.shuffled(design, generator("table", name, design, n, draw))[:n]
    loss = "brier" if table.classes else "squared"
    options = {"loss": loss, "n_jobs": 1, "random_state": draw, "progress": False}
    if design == "time":
        rows = rows[np.argsort(table.time[rows], kind="stable")]
        options["time"] = table.time[rows]
    elif design == "groups":
        options["groups"] = table.groups[rows]
    X, y = table.X.iloc[rows].reset_index(drop=True), table.y[rows]
    return X, y, options | {"noise": bv.noise_floor(X, y, **options)}


def ends(estimate):
    return [estimate.value, estimate.low, estimate.high]


def diagnosed(name, design, n, draw, learner):
    X, y, options = drawn(name, design, n, draw)
    model = Counted(build_learner(learner, population(name).classes).steps)
    Counted.sizes.clear()
    result = bv.diagnose(model, X, y, remedy_seconds=0, **options)
    figures = {"fits": sum(Counted.sizes) / n, "verdict": result.verdict}
    if result.curve.rows == n:
        figures |= {f"{growth}n": ends(result.curve.change(growth * n)) for growth in GROWTHS}
    else:  # after a change in time it splits the earlier half, and the truth is of the whole
        result = bv.decompose(model, X, y, **options)
    return figures | {term: ends(getattr(result, term)) for term in TERMS}


def judged(what, found, true, scale):
    value, low, high = found
    return {
        f"error {what}": abs(value - true) / scale,
        f"cover {what}": float(low <= true <= high),
        f"width {what}": (high - low) / scale,
    }


def score(found, truths, name, design, n, learner):
    true = truths[f"{name}/{design}/{learner}/{n}"]
    risk, ceiling = true["risk"][0], truths[f"{name}/{design}"]["ceiling"][0]
    noise, low, high = found["noise"]
    scores = {
        "fits": found["fits"],
        "variance ratio": found["variance"][0] / true["variance"][0],
        "noise excess": max(noise - ceiling, 0) / risk,
        "noise refuted": float(low > ceiling),
        "noise width": (high - low) / risk,
    }
    for term in ("risk", "variance"):
        scores |= judged(term, found[term], true[term][0], risk)
    for growth in GROWTHS:
        later = truths.get(f"{name}/{design}/{learner}/{growth * n}")
        if later and f"{growth}n" in found:
            scores |= judged(f"{growth}n", found[f"{growth}n"], later["change"][0], 1)
    return scores


def print_table(title, parts):
    print(f"\n| {title} |", " | ".join(parts), "|")
    print("|---" * (len(parts) + 1) + "|")
    for line, (column, average, form) in LINES.items():
        values = [part[column].agg(average) if column in part else None for part in parts.values()]
        if not pd.isna(values).all():
            cells = ("" if pd.isna(value) else format(value, form) for value in values)
            print(f"| {line} |", " | ".join(cells), "|")


def source_digest():
    files = sorted(Path(bv.__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:10]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--populations", nargs="+", choices=SOURCES, default=list(SOURCES))
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=list(LEARNERS))
    parser.add_argument("--rows", nargs="+", type=int, choices=[300, 1000, 12_000], default=[1000])
    parser.add_argument(
        "--designs", nargs="+", choices=["rows", "groups", "time"], default=["rows"]
    )
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--by", choices=["learner", "population"], default="learner")
    parser.add_argument("--label", default=source_digest(), help="keep runs under this name")
    parser.add_argument("--csv", help="where to save every run's scores")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    truths, runs = json.loads(TRUTHS.read_text()), []
    cases = product(range(args.draws), args.designs, args.rows, args.populations, args.learners)
    with threadpool_limits(1):
        for draw, design, n, name, learner in cases:
            if f"{name}/{design}/{learner}/{n}" in truths:
                key = f"real_accuracy/{args.label}/{name}-{design}-{n}-{draw}-{learner}"
                found = stored(key, partial(diagnosed, name, design, n, draw, learner))
                case = f"{n:,} rows" + ("" if design == "rows" else f", with {design}")
                run = {"case": case, "population": name, "learner": learner, "draw": draw}
                runs.append(run | score(found, truths, name, design, n, learner))
    if not runs:
        parser.error("None of these cases has a truth.")
    scores = pd.DataFrame(runs)
    if args.csv:
        scores.to_csv(args.csv, index=False)
    print(f"Runs kept under {args.label}.")
    by_case = dict(list(scores.groupby("case", sort=False)))
    print_table("All learners", by_case)
    for case, part in by_case.items():
        print_table(case, dict(list(part.groupby(args.by, sort=False))))


if __name__ == "__main__":
    main()
