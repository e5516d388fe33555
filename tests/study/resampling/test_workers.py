"""The caller's settings for scikit-learn and joblib hold in a study's workers."""

import os
import threading

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from sklearn import config_context, get_config
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import biasvar as bv
from biasvar.study.resampling.workers import Workers


def test_columns_are_picked_by_name_in_the_workers_too():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(60, 2)), columns=["a", "b"])
    y = X["a"] + rng.normal(size=60)
    picker = make_column_transformer(("passthrough", ["a"]))
    model = make_pipeline(StandardScaler(), picker, LinearRegression())
    with config_context(transform_output="pandas"):
        found = bv.decompose(model, X, y, noise=0.5, n_jobs=2)
        alone = bv.decompose(model, X, y, noise=0.5, n_jobs=1)
    plain = bv.decompose(LinearRegression(), X[["a"]], y, noise=0.5)
    assert found.train_error.value == pytest.approx(plain.train_error.value)
    assert found == alone
    assert not found.notes


@pytest.mark.parametrize("output", ["pandas", "polars"])
def test_the_noise_floor_does_not_depend_on_the_config(parabola, output):
    X, y = parabola.sample(40)
    X = pd.DataFrame({"x": X[:, 0], "shop": list("abcd") * 10})
    with config_context(transform_output=output):
        found = bv.noise_floor(X, y, n_jobs=2)
    assert found.value == pytest.approx(bv.noise_floor(X, y).value)


def place(_):
    return os.getpid(), threading.get_ident(), get_config()["working_memory"]


@pytest.mark.parametrize(
    ("config", "threads", "elsewhere"),
    [
        ({"n_jobs": 1}, True, False),
        ({"backend": "sequential"}, True, False),
        ({"backend": "threading", "n_jobs": 2}, False, True),
        ({"prefer": "threads", "n_jobs": 2}, False, True),
        ({"backend": "multiprocessing", "n_jobs": 2}, True, True),
        ({"prefer": "processes", "n_jobs": 2}, True, True),
    ],
)
def test_joblibs_config_chooses_the_workers(config, threads, elsewhere):
    with parallel_config(**config), config_context(working_memory=7):
        process, thread, memory = Workers(None, False).map(place, [0] * 8, "", threads)[-1]
    assert (process, thread != threading.get_ident(), memory) == (os.getpid(), elsewhere, 7)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_backend_that_returns_all_results_at_once():
    with parallel_config("multiprocessing", n_jobs=2):
        assert Workers(None, False).map(abs, [-1, -2, -3, -4, -5], "") == [1, 2, 3, 4, 5]
