"""The true risk, variance and noise ceiling of real populations, by brute force.

    python benchmarks/accuracy/real_truths.py                     # remakes real_truths.json
    python benchmarks/accuracy/real_truths.py rows --replicates 20 --populations diamonds

Each figure is [value, Monte Carlo standard error]. Every replicate is kept in .cache/real_truths,
so a stopped run resumes; delete that folder after changing a population or a learner.

A replicate shuffles the population, fits on two disjoint draws, and tests on rows in neither.
Draws that overlapped would agree too much; for disjoint ones ½(h₁ − h₂)² is unbiased for the
variance. The sizes are nested and share their test rows, so that luck cancels in their ratios.

- rows: single rows are drawn. The job "large" does so at 12,000 rows.
- groups: whole groups are drawn, the last cut short, and other groups are tested.
- time: the period is cut into 20 blocks and dealt into 10 folds. Rows are drawn from nine folds
  and tested in the tenth, each in turn, with no gap. That is the risk of `decompose(time=)`: the
  error in an unseen stretch of the same period. The period is fixed, so the variance is that of
  drawing rows from it, and what another history would change counts as bias.

The ceiling is the cross-validated error of tuned boosting on the whole population, with the same
units held out. The noise is at most that.
"""

import argparse
import json
import warnings
from functools import partial
from itertools import product
from pathlib import Path

import lightgbm
import numpy as np
from populations import LEARNERS, SOURCES, allows, build_learner, population
from stored import all_stored, stored
from threadpoolctl import threadpool_limits
from yardsticks import generator

TRUTHS = Path(__file__).with_suffix(".json")
# Each job's design, its sizes with two draws, its sizes with one, and its replicates.
JOBS = {
    "rows": ("rows", (300, 1000), (4000, 16_000), 12),
    "groups": ("groups", (1000,), (4000, 16_000), 12),
    "time": ("time", (1000,), (4000,), 3),
    "large": ("rows", (12_000,), (), 6),
}
# These are cheap, and one outlier or one split can move their risk far, so they get more.
MORE_REPLICATES = {"linear": 3, "tree": 3}
LARGE_POPULATION = 40_000
FEWEST_TESTED, MOST_TESTED = 3000, 5000  # in one replicate; each tests other rows
TIME_FOLDS = 10
CEILING_FOLDS = 5
CEILING_TESTED = 50_000  # no further fold is fitted after so many rows
CEILING_LEAVES = (6, 48)


def predict(model, X):
    """For two classes the Brier loss is the squared error of this probability."""
    return model.predict_proba(X)[:, 1] if hasattr(model, "predict_proba") else model.predict(X)


def splits(name, design, replicate, most_drawn):
    """Return pairs of shuffled rows to draw from, and test rows that share no unit with them."""
    table = population(name)
    order, units = table.shuffled(design, generator(name, design, replicate)), table.units(design)
    if design == "time":
        fold = generator(name, "folds", replicate).permutation(units.max() + 1)[units] % TIME_FOLDS
        tested = order[: 4 * MOST_TESTED]  # shared among ten folds
        return [(order[fold[order] != i], tested[fold[tested] == i]) for i in range(TIME_FOLDS)]
    pool, test = np.split(order, [max(most_drawn, len(order) - MOST_TESTED)])
    return [(pool, test[units[test] != units[pool[-1]]])]


def refits(job, name, learner, replicate):
    """One replicate's risk at each size, and its variance at those with two draws."""
    design, paired, single, _ = JOBS[job]
    table, rng = population(name), generator(name, learner, replicate)
    sizes = [n for n in paired + single if n + FEWEST_TESTED <= len(table.y)]
    pairs = splits(name, design, replicate, max(sizes))

    def refit(train, test):
        model = build_learner(learner, table.classes, int(rng.integers(2**31)))
        return predict(model.fit(table.X.iloc[train], table.y[train]), table.X.iloc[test])

    test = np.concatenate([test for _, test in pairs])
    spread = (table.y - table.y.mean()) ** 2
    figures = {"risk": {}, "variance": {}}
    for n in sizes:
        ends = [np.s_[:n], np.s_[-n:]] if n in paired else [np.s_[:n]]
        fits = [np.concatenate([refit(pool[end], rows) for pool, rows in pairs]) for end in ends]
        loss = np.mean((table.y[test] - fits) ** 2, axis=0)
        # A control variate: y's spread is known for all rows, and tells how lucky these were.
        slope = np.polyfit(spread[test], loss, 1)[0]
        figures["risk"][n] = loss.mean() - slope * (spread[test].mean() - spread.mean())
        if n in paired:
            figures["variance"][n] = np.mean((fits[0] - fits[1]) ** 2) / 2
    return figures


def boosted(table, train, stopping, leaves):
    model = (lightgbm.LGBMClassifier if table.classes else lightgbm.LGBMRegressor)(
        n_estimators=2000, num_leaves=leaves, colsample_bytree=0.8, n_jobs=1, verbose=-1
    )
    return model.fit(
        table.X.iloc[train],
        table.y[train],
        eval_set=[(table.X.iloc[stopping], table.y[stopping])],
        callbacks=[lightgbm.early_stopping(30, verbose=False)],
    )


def ceiling(name, design):
    """The best of shallow boosting, deep boosting and their mean, each stopped early."""
    table, rng = population(name), generator(name, design, "ceiling")
    units = table.units(design)
    folds = TIME_FOLDS if design == "time" else CEILING_FOLDS
    place = rng.permutation(units.max() + 1)[units]
    losses = np.full((len(CEILING_LEAVES) + 1, len(units)), np.nan)
    for fold in range(folds):
        test, rest = np.flatnonzero(place % folds == fold), place % folds != fold
        stops = np.isin(place, np.unique(place[rest])[::10])
        train, stopping = np.flatnonzero(rest & ~stops), np.flatnonzero(stops)
        models = (boosted(table, train, stopping, leaves) for leaves in CEILING_LEAVES)
        fits = [predict(model, table.X.iloc[test]) for model in models]
        losses[:, test] = (table.y[test] - [*fits, np.mean(fits, axis=0)]) ** 2
        tested = np.isfinite(losses[0])
        if design != "time" and tested.sum() >= CEILING_TESTED:
            break
    best = min(losses[:, tested], key=np.mean)
    influence = np.bincount(units[tested], best - best.mean()) / len(best)
    return {"ceiling": [best.mean(), np.linalg.norm(influence)]}


def rounded(value, error):
    return [float(f"{value:.5g}"), float(f"{error:.2g}")]


def mean_and_error(values):
    return rounded(np.mean(values), np.std(values, ddof=1) / np.sqrt(len(values)))


def summarise(replicates):
    """Yield each size with its figures. `change` is risk(n) / risk(1,000) − 1."""
    risks = {n: np.array([r["risk"][n] for r in replicates]) for n in replicates[0]["risk"]}
    for n, risk in risks.items():
        figures = {"replicates": len(replicates), "risk": mean_and_error(risk)}
        if n in replicates[0]["variance"]:
            figures["variance"] = mean_and_error([r["variance"][n] for r in replicates])
        else:
            base = risks["1000"]
            ratio = risk.mean() / base.mean()
            figures["change"] = mean_and_error(ratio - 1 + (risk - ratio * base) / base.mean())
        yield n, figures


def write_truths():
    """Bring real_truths.json up to date with the cache. Figures from more replicates stay."""
    truths = json.loads(TRUTHS.read_text()) if TRUTHS.exists() else {}
    for job, (design, *_) in JOBS.items():
        for name in SOURCES:
            for found in all_stored(f"real_truths/ceilings/{name}-{design}"):
                truths[f"{name}/{design}"] = {"ceiling": rounded(*found["ceiling"])}
            for learner in LEARNERS:
                replicates = all_stored(f"real_truths/{job}/{name}-{learner}-*")
                for n, figures in summarise(replicates) if len(replicates) > 1 else ():
                    key = f"{name}/{design}/{learner}/{n}"
                    if len(replicates) >= truths.get(key, figures)["replicates"]:
                        truths[key] = figures
    lines = (f"{json.dumps(key)}: {json.dumps(truths[key])}" for key in sorted(truths))
    TRUTHS.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def run(job, args):
    if job == "ceilings":
        for design in ("rows", "groups", "time"):
            for name in (name for name in args.populations if allows(name, design)):
                stored(f"real_truths/ceilings/{name}-{design}", partial(ceiling, name, design))
        return
    design, *_, replicates = JOBS[job]
    names = [name for name in args.populations if allows(name, design)]
    if job == "large":
        names = [name for name in names if len(population(name).y) >= LARGE_POPULATION]
    for step in range(args.replicates or replicates):
        for name, learner in product(names, args.learners):
            more = MORE_REPLICATES.get(learner, 1)
            for replicate in range(more * step, more * (step + 1)):
                work = partial(refits, job, name, learner, replicate)
                stored(f"real_truths/{job}/{name}-{learner}-{replicate}", work)
        print(f"{job}: {step + 1} of {args.replicates or replicates}", flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("jobs", nargs="*", metavar="job", help=f"{', '.join(JOBS)} or ceilings")
    parser.add_argument("--populations", nargs="+", choices=SOURCES, default=list(SOURCES))
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=list(LEARNERS))
    parser.add_argument("--replicates", type=int, help="in place of each job's own number")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        for job in args.jobs or ["ceilings", *JOBS]:
            run(job, args)
            write_truths()


if __name__ == "__main__":
    main()
