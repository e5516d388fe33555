"""Fits and studies give the same numbers inside the caller's threads, processes and forks."""

import multiprocessing
import os
import runpy
import signal
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from joblib import Parallel, delayed
from numpy.testing import assert_allclose
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_info, threadpool_limits

import biasvar as bv


def table(rows, columns):
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(rows, columns))
    return X, np.sin(4 * X[:, 0]) + rng.normal(size=rows)


def large_fits():
    """Each is large enough to be shared among the pool's threads."""
    X, y = table(50_000, 8)
    local = bv.LocalRegression(0.05).fit(X[:, :1], y).predict(X[:, :1])
    linear = bv.LeastSquares().fit(X, y), bv.Lasso().fit(X, y), bv.Logistic().fit(X, y > 0)
    return np.concatenate([local, *(model.coef_.ravel() for model in linear)])


def study(**options):
    return bv.decompose(DecisionTreeRegressor(max_features=1), *table(60, 2), **options)


def work(**options):
    return large_fits(), study(**options)


def check(results, expected):
    for fits, found in results:
        assert_allclose(fits, expected[0], rtol=1e-9, atol=1e-12)
        assert found == expected[1]


def pool_is_running():
    return any(thread.name.startswith("biasvar") for thread in threading.enumerate())


@pytest.fixture(scope="module")
def expected():
    return work(n_jobs=1)


def test_inside_joblib_threads(expected):
    with threadpool_limits(2, "blas"), warnings.catch_warnings():
        results = Parallel(2, backend="threading")(delayed(work)() for _ in range(2))
    for fits, found in results:
        assert_allclose(fits, expected[0], rtol=1e-9, atol=1e-12)
        # BLAS has one limit for all threads, and this one holds it at two, so sums round otherwise.
        for term in "risk", "bias2", "variance", "noise":
            ours, theirs = (getattr(d, term).to_dict() for d in (found, expected[1]))
            assert ours == pytest.approx(theirs, rel=1e-9)


def test_studies_in_threads_leave_the_thread_limits_and_warnings_as_they_were(expected):
    def state():
        return [library["num_threads"] for library in threadpool_info()], warnings.filters[:]

    before = state()
    for _ in range(3):
        Parallel(3, backend="threading")(delayed(study)(noise=1) for _ in range(3))
        assert state() == before


def test_inside_joblib_processes(expected):
    def by_path():  # workers cannot import a test module
        return runpy.run_path(__file__)["work"]()

    check(Parallel(2, backend="loky")(delayed(by_path)() for _ in range(2)), expected)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux's own libraries survive a fork")
def test_after_a_fork():
    # In a session of its own, so that a hang can be ended with all of its children.
    with subprocess.Popen([sys.executable, __file__], start_new_session=True) as parent:
        try:
            assert parent.wait(timeout=180) == 0
        except subprocess.TimeoutExpired:
            os.killpg(parent.pid, signal.SIGKILL)
            raise


def work_in_child():
    assert not pool_is_running()
    result = work(n_jobs=2)
    assert pool_is_running()
    return result


def work_on_both_sides_of_a_fork():
    threadpool_limits(2)
    before = work(n_jobs=2)  # this starts joblib's processes too
    assert pool_is_running()
    HistGradientBoostingRegressor(max_iter=2).fit(*table(60, 2))  # starts OpenMP's threads
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
        check([child.submit(work_in_child).result(), work()], before)


if __name__ == "__main__":
    work_on_both_sides_of_a_fork()
