"""One real cluster for the session: two worker processes, on loopback only."""

from itertools import pairwise

import dask
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster


@pytest.fixture(scope="session")
def cluster():
    quiet = {"distributed.worker.profile.enabled": False, "distributed.admin.tick.interval": "1s"}
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        dask.config.set(quiet),
        LocalCluster(
            n_workers=2, threads_per_worker=1, scheduler_kwargs={"dashboard": False}, **loopback
        ) as started,
    ):
        yield started


@pytest.fixture
def client(cluster):
    with Client(cluster) as connected:
        yield connected


@pytest.fixture
def on_cluster(client):
    return lambda: joblib.parallel_config(backend="dask")


@pytest.fixture(scope="session")
def awkward():
    """Rows in order of time, with dates, raw timestamps, and a town that only the end has."""
    rng, rows = np.random.default_rng(0), 6000
    stamp = 1.7e9 + np.sort(rng.uniform(0, 3e6, rows))
    town = rng.choice(["north", "south"], rows).astype(object)
    town[-150:] = "east"
    frame = pd.DataFrame(
        {
            "stamp": stamp,
            "born": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, rows), "D"),
            "size": rng.normal(size=rows),
            "rooms": rng.integers(1, 6, rows),
            "town": town,
        }
    )
    signal = (stamp - stamp.mean()) / 2e6 + frame["size"] + 0.7 * (town == "east")
    return frame.assign(
        price=(signal + rng.normal(size=rows)).round(1),
        sold=np.where(signal + rng.logistic(size=rows) > 0, "yes", "no"),
        grade=np.digitize(signal + rng.logistic(size=rows), [-1, 1]),
        weight=rng.integers(0, 4, rows),
    )


@pytest.fixture(scope="session")
def cut():
    """Uneven partitions, of which the first and one more are empty, and one has a single row."""

    def partitioned(frame):
        ends = [0, 0, 1, len(frame) // 3, len(frame) // 3, len(frame) - 500, len(frame)]
        parts = [dask.delayed(frame.iloc[a:b]) for a, b in pairwise(ends)]
        return dd.from_delayed(parts, meta=frame.iloc[:0])

    return partitioned
