"""How often shift is reported where there is none, and how well its two causes are told apart.

python benchmarks/accuracy/decisions.py --runs 20
"""

import argparse

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.signal import lfilter
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor
from yardsticks import generator

import biasvar as bv

ROWS, COLUMNS, NOISE_SD = 800, 3, 0.5
MODELS = (
    bv.LeastSquares(),
    DecisionTreeRegressor(max_depth=5),
    KNeighborsRegressor(8),
    bv.LeastSquares(bv.Polynomial(2)),
)
# Name: how rows are held out, the memory of inputs and of noise, and what is planted.
SCENARIOS = {
    "deployed, no shift": ("deployed", 0, 0, None),
    "time, independent rows": ("time", 0, 0, None),
    "time, autocorrelation 0.7": ("time", 0.7, 0.7, None),
    "time, autocorrelation 0.95": ("time", 0.95, 0.9, None),
    "time, clustered volatility": ("time", 0.5, "volatility", None),
    "deployed, inputs moved": ("deployed", 0, 0, "inputs"),
    "deployed, relation changed": ("deployed", 0, 0, "relation"),
    "time, inputs moved": ("time", 0.5, 0.5, "inputs"),
    "time, relation changed": ("time", 0.5, 0.5, "relation"),
}


def series(rng, memory, shape):
    steps = rng.standard_normal((shape[0] + 200, *shape[1:])) * np.sqrt(1 - memory**2)
    return lfilter([1], [1, -memory], steps, axis=0)[200:]


def trial(name, run):
    held_out, input_memory, noise_memory, planted = SCENARIOS[name]
    rng = generator("decisions", name, run)
    X, late = series(rng, input_memory, (ROWS, COLUMNS)), np.arange(ROWS) >= 0.65 * ROWS
    if planted == "inputs":  # in time they keep moving, or the model would catch up
        drift = np.linspace(0.3, 2, late.sum()) if held_out == "time" else 1
        X[late, 0] += drift * rng.uniform(1.5, 2.5)
    slope = np.where(late & (planted == "relation"), rng.uniform(-1.2, -0.4), 1)
    y = 0.4 * X[:, 0] ** 2 + np.sin(2 * X[:, 0]) + slope * X[:, 1]
    if noise_memory == "volatility":
        y += NOISE_SD * np.exp(0.5 * series(rng, 0.97, (ROWS,))) * rng.standard_normal(ROWS)
    else:
        y += NOISE_SD * series(rng, noise_memory, (ROWS,))
    # Only the verdict needs the noise floor, so it is estimated only where there is a shift.
    options = {"noise": None if planted else NOISE_SD**2, "remedy_seconds": 0, "n_jobs": 1}
    model = MODELS[run % len(MODELS)]
    if held_out == "time":
        dx = bv.diagnose(model, X, y, time=np.arange(ROWS), **options)
    else:
        dx = bv.diagnose(model, X[~late], y[~late], deployed=(X[late], y[late]), **options)
    causes = dx.shift_causes
    larger = "inputs" if causes.inputs.value > causes.relation.value else "relation"
    named = [moved.column for moved in causes.moved], list(causes.changed)
    wanted = {"inputs": (["x0"], []), "relation": ([], ["x1"]), None: ([], [])}[planted]
    return {
        "scenario": name,
        "shift reported": dx.shift.low > 0,
        "interval excludes 0": not dx.shift.low <= 0 <= dx.shift.high,
        "verdict is shift": dx.verdict == "shift",
        "cause right": larger == planted if planted else np.nan,
        "columns right": named == wanted,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--first", type=int, default=100, help="earlier runs were used for tuning")
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    runs = range(args.first, args.first + args.runs)
    trials = Parallel(args.jobs)(delayed(trial)(name, run) for name in SCENARIOS for run in runs)
    shares = pd.DataFrame(trials).set_index("scenario").astype(float).groupby(level=0, sort=False)
    print(shares.mean().to_string(float_format="{:.0%}".format, na_rep=""))
