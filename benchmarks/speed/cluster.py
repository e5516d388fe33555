"""Dask: how a diagnosis scales with workers, a table past their memory, and dask-ml beside it.

    python benchmarks/speed/cluster.py [--rows 5e7] [--peer-rows 4e6] [--memory 1GB] [JOB ...]

The jobs are forest, large and peers. Tables go to a temporary folder, 168 bytes a row, and are
removed. dask-ml holds its table on the workers, so it is raced on a smaller one that fits there.
"""

import argparse
import resource
import tempfile
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

import dask.dataframe as dd
import joblib
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from distributed import Client, LocalCluster
from sklearn.ensemble import RandomForestRegressor
from timing import HEADER, report, shown

import biasvar as bv

FEATURES = [f"x{j}" for j in range(20)]
SLOPES = np.linspace(-1, 1, len(FEATURES)) / 2
FILE_ROWS = 250_000


@contextmanager
def workers(count, memory="auto"):
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            n_workers=count,
            threads_per_worker=1,
            memory_limit=memory,
            scheduler_kwargs={"dashboard": False},
            **loopback,
        ) as cluster,
        Client(cluster) as client,
    ):
        client.run(warm_up)
        yield client


def warm_up():
    """Import and compile, which no later fit repeats."""
    X = np.random.default_rng(0).normal(size=(30_000, len(FEATURES)))
    bv.LeastSquares().fit(X, X[:, 0] ** 2)
    bv.Logistic().fit(X, X[:, 0] ** 2 > 1)
    bv.noise_floor(X[:100, :2], X[:100, 0] ** 2, n_jobs=1)
    import_module("biasvar.models.linear.partitioned_rows")
    RandomForestRegressor(1).fit(X[:10], X[:10, 0])


def timed(function, *arguments, **options):
    start = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - start, result


@contextmanager
def parquet(rows):
    """Columns that share a factor, so that they are correlated as real ones are."""

    def write(start):
        rng, count = np.random.default_rng(start), min(FILE_ROWS, rows - start)
        X = (rng.random((len(FEATURES), count)) + rng.random(count) - 1) * 6**0.5
        noise = rng.logistic(size=count)
        y = SLOPES @ X + noise
        table = pa.table({**dict(zip(FEATURES, X, strict=True)), "y": y, "sold": y > 0})
        plain = {"compression": "none", "use_dictionary": False, "write_statistics": False}
        pq.write_table(table, Path(folder) / f"{start:012}.parquet", **plain)

    with tempfile.TemporaryDirectory() as folder:
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(write, range(0, rows, FILE_ROWS)))
        yield dd.read_parquet(folder)


def forest(options):
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(options.forest_rows, 8))
    y = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 10 * X[:, 2] + rng.normal(size=len(X))
    runs = []
    for count in (1, 2):
        with workers(count), joblib.parallel_config(backend="dask"):
            runs.append(
                timed(bv.diagnose, RandomForestRegressor(options.trees), X, y, progress=False)
            )
    (one, first), (two, second) = runs
    assert first.to_dict() == second.to_dict()
    report(f"Diagnose a forest, {len(X):,} × 8, on 2 workers", two, "1 worker", one, goal=1.7)


def large(options):
    size = f"{options.rows:,} × 20 Parquet ({options.rows * 168 / 1e9:.1f} GB)"
    with parquet(options.rows) as table, workers(2, options.memory) as client:
        before = set(client.nthreads())
        for model, target in [(bv.LeastSquares(), "y"), (bv.Logistic(), "sold")]:
            seconds, _ = timed(model.fit, table[FEATURES], table[target])
            assert np.abs(model.coef_ - SLOPES).max() < 25 / options.rows**0.5
            assert set(client.nthreads()) == before, "a worker was restarted"
            usage = client.run(resource.getrusage, resource.RUSAGE_SELF).values()
            peak = max(each.ru_maxrss for each in usage) * 1024 / 1e6  # Linux counts in KiB
            job = f"{model}, {size}, workers capped at {options.memory} (peak {peak:.0f} MB)"
            print(f"| {job} | {shown(seconds)} | | | | fits |", flush=True)


def peers(options):
    from dask_ml.linear_model import LinearRegression, LogisticRegression

    jobs = [(bv.LeastSquares(), LinearRegression, "y"), (bv.Logistic(), LogisticRegression, "sold")]
    with parquet(options.peer_rows) as table, workers(2):
        for model, peer, target in jobs:
            X, y = table[FEATURES], table[target]
            ours = min(timed(model.fit, X, y)[0] for _ in range(2))
            times = {}
            for solver in options.solvers:
                other = peer(solver=solver, C=1e12)  # no penalty to speak of
                with warnings.catch_warnings(action="ignore"):
                    seconds, _ = timed(fit_arrays, other, table[[*FEATURES, target]])
                miss = np.abs(other.coef_ - model.coef_).max()
                times[f"dask-ml {solver} (coefficients off by {miss:.0e})"] = seconds
            fastest = min(times, key=times.get)
            report(f"{model}, {options.peer_rows:,} × 20 Parquet", ours, fastest, times[fastest])


def fit_arrays(model, frame):
    """dask-ml takes arrays of known chunks. It reads the files once, and keeps them in memory."""
    both = frame.astype(np.float64).to_dask_array().persist().compute_chunk_sizes()
    model.fit(both[:, :-1], both[:, -1])


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (forest, large, peers)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("jobs", nargs="*", default=list(jobs))
    for name, default in {"--rows": 5e7, "--peer-rows": 4e6, "--forest-rows": 3000}.items():
        parser.add_argument(name, type=lambda text: int(float(text)), default=int(default))
    parser.add_argument("--trees", type=int, default=50)
    parser.add_argument("--memory", default="1GB")
    parser.add_argument("--solvers", nargs="+", default=["lbfgs", "newton"], help="or admm")
    options = parser.parse_args()
    options.peer_rows = min(options.peer_rows, options.rows)
    print(HEADER)
    for name in options.jobs:
        jobs[name](options)
