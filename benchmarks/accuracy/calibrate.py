"""Fit the numbers of study/inference/calibration.py, and judge them on populations left out.

    python benchmarks/accuracy/calibrate.py

The numbers are fitted a few at a time, on a grid, from the stored refits of both scorecards. One
that moves an estimate is set for the least mean error, the real tables and the synthetic tuning
truths counting alike; the floor, for the least error beside each scorecard's goal. One that widens
an interval is set for the least mean width that covers 95% on each scorecard; and on the real one
90% for each learner and each case, or for the noise every table of 1,000 rows.

It prints the numbers to copy into that file, what each correction gains over none, and the real
scorecard with the numbers fitted anew without each population. While a few numbers are searched,
the others stay as all populations set them.
"""

import argparse
import warnings
from dataclasses import asdict, dataclass, field, replace
from itertools import product

import numpy as np
import pandas as pd
import real
import synthetic
from joblib import Parallel, delayed

from biasvar.study.inference.calibration import Calibration


@dataclass(frozen=True)
class Step:
    """`grid` is searched to suit `figures`. `neutral` has the value that undoes a correction."""

    figures: tuple[str, ...]
    grid: dict[str, list[float]]
    neutral: dict[str, float] = field(default_factory=dict)
    interval: bool = False
    twinned: bool = True


AHEAD = ("4n", "16n")
NOISE_GOALS = {"real": 0.08, "synthetic": 0.035}  # mean errors at 1,000 rows
STEPS = [
    Step(
        ("noise",),
        {"variance_price": [0.1, 0.3, 1], "floor_power": [0, 0.9, 1, 1.1, 1.2, 1.3]},
        {"variance_price": 1, "floor_power": 0},
    ),
    Step(
        ("noise",),
        {"floor_reach": [3, 3.5, 4, 4.5, 5, 6], "hidden_share": [0, 0.05, 0.1, 0.15]},
        interval=True,
    ),
    Step(("risk",), {"risk_error": [0, 0.4, 0.6, 0.8, 1, 1.2]}, interval=True),
    Step(("variance",), {"variance_error": [0.02, 0.04, 0.06, 0.08, 0.1]}, interval=True),
    Step(
        ("variance",),
        {"untwinned_variance_error": [0.2, 0.3, 0.4, 0.5, 0.7, 1]},
        interval=True,
        twinned=False,
    ),
    Step(
        AHEAD,
        {
            "forecast_scale": [0.7, 0.75, 0.8, 0.85, 1],
            "misfit_power": [0, 0.75, 1, 1.25, 1.5],
            "unlearnt_gain": [0, 0.2, 0.3, 0.4],
        },
        {"forecast_scale": 1, "misfit_power": 0, "unlearnt_gain": 0},
    ),
    Step(AHEAD, {"slowest_decay": [0.2, 0.3, 0.4, 0.5, 0.6]}),
    Step(
        AHEAD,
        {
            "forecast_error": [0.005, 0.01, 0.015, 0.02],
            "forecast_relative_error": [0.15, 0.2, 0.25, 0.3, 0.35],
            "unlearnt_error": [0, 0.25, 0.5],
        },
        interval=True,
    ),
    Step(
        AHEAD,
        {"untwinned_forecast_error": [0.5, 0.6, 0.7, 0.85, 1, 1.2]},
        interval=True,
        twinned=False,
    ),
]


def try_table(scorecard, key, refits, step, start, trials):
    """Score one table under each trial, and compute only what the step can change."""
    floor = refits.floor(start)
    terms, rows = refits.terms(start, floor, step.twinned), []
    for number, trial in enumerate(trials):
        if step.figures == AHEAD:
            found = refits.forecasts(trial, terms, step.twinned)
        else:
            floor = refits.floor(trial) if "noise" in step.figures else floor
            made = refits.terms(trial, floor, step.twinned)
            found = {name: each.estimates() for name, each in made.items()}
        for row in (real if scorecard == "real" else synthetic).scored(key, found):
            rows += [
                {"trial": number, "scorecard": scorecard}
                | {name: row[name] for name in ("case", "population", "learner")}
                | {name: float(row[f"{name} {figure}"]) for name in ("error", "cover", "width")}
                for figure in step.figures
                if f"error {figure}" in row and not row.get("aside")
            ]
    return rows


def costs(scores, step):
    """Return each trial's cost. An interval that covers too little comes after all that do."""
    if step.figures == ("noise",) and not step.interval:
        # An error that is only seen from one side would reward a floor of zero.
        usual = scores[~scores["case"].isin(["200", "300", "12000", "groups", "time"])]
        by_case = usual.groupby(["trial", "scorecard", "case"])["error"].mean()
        errors = by_case.groupby(["trial", "scorecard"]).max().unstack()
        return (errors / pd.Series(NOISE_GOALS)).max(axis=1)
    means = scores.groupby(["trial", "scorecard"])[["error", "cover", "width"]].mean()
    if not step.interval:
        return means["error"].groupby("trial").mean()
    cover = means["cover"].unstack()
    on_real = scores[scores["scorecard"] == "real"]

    def worst(part):
        return on_real.groupby(["trial", part])["cover"].mean().groupby("trial").min()

    shortfalls = [0.95 - cover["real"], 0.95 - cover["synthetic"]]
    if step.figures == ("noise",):  # learners share it, so there are only as many trials as tables
        shortfalls.append(1 - on_real[on_real["case"] == "1000"].groupby("trial")["cover"].mean())
    else:
        shortfalls += [0.9 - worst("learner"), 0.9 - worst("case")]
    return means["width"].groupby("trial").mean() + 1e3 * np.max(shortfalls, axis=0).clip(0)


def fit_step(step, tables, start):
    """Return the best numbers: for all populations under None, and without each."""
    grid = [dict(zip(step.grid, point, strict=True)) for point in product(*step.grid.values())]
    trials = [replace(start, **point) for point in grid]
    tasks = (delayed(try_table)(*table, step, start, trials) for table in tables)
    scores = pd.DataFrame([row for rows in Parallel(-1)(tasks) for row in rows])
    best = {
        name: costs(scores[scores["population"] != name], step).idxmin()
        for name in (None, *real.SOURCES)
    }

    def show(title, trial):
        means = scores[scores["trial"] == trial].groupby("scorecard").mean(numeric_only=True)
        shown = ("cover", "width") if step.interval else ("error",)
        told = (
            f"{name} {means[name]['real']:.2%} / {means[name]['synthetic']:.2%}" for name in shown
        )
        print(f"{title}: {', '.join(told)}", flush=True)

    show(grid[best[None]], best[None])
    for name, value in step.neutral.items():
        without = [number for number, point in enumerate(grid) if point[name] == value]
        show(f"  with {name} = {value}", costs(scores, step)[without].idxmin())
    return {name: grid[trial] for name, trial in best.items()}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--label", help="the name under which the refits are kept")
    label = parser.parse_args().label
    warnings.simplefilter("ignore")
    on_real = real.all_refits(label=label)
    on_synthetic = synthetic.all_refits(("200", "1000", "brier", "log", "zero_one"), label=label)
    tables = [("real", *table) for table in on_real.items()]
    tables += [("synthetic", *table) for table in on_synthetic.items()]
    fitted = dict.fromkeys((None, *real.SOURCES), Calibration())
    print("Scores are real / synthetic.")
    for step in STEPS:
        for name, numbers in fit_step(step, tables, fitted[None]).items():
            fitted[name] = replace(fitted[name], **numbers)
    print(asdict(fitted[None]), "\nWith each population left out of the fitting:")
    runs = (real.scored(key, refits.figures(fitted[key[1]])) for key, refits in on_real.items())
    real.print_scores(pd.DataFrame([run for table in runs for run in table]))


if __name__ == "__main__":
    main()
