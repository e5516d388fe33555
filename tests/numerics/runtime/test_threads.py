"""Work is shared among no more threads than there are cores to use, whatever BLAS says."""

import threading

import pytest
from threadpoolctl import ThreadpoolController

from biasvar.numerics.runtime import threads
from biasvar.study.resampling.one_thread import one_thread


@pytest.fixture
def no_blas(monkeypatch):
    """As on a Mac with Accelerate."""
    nothing = ThreadpoolController().select(user_api="none")
    monkeypatch.setattr(threads, "_blas", lambda: nothing)
    monkeypatch.setattr(threads, "_cores", lambda: 2)


def test_nested_work_stays_on_its_own_thread(no_blas):
    both_started = threading.Barrier(2, timeout=30)

    def outer(_):
        both_started.wait()
        assert threads.thread_count() == 1  # or the next line may wait for ever
        return set(threads.map_threads(lambda _: threading.get_ident(), range(9)))

    first, second = threads.map_threads(outer, range(2))
    assert len(first) == len(second) == 1
    assert first != second


def test_a_refit_takes_one_thread(no_blas):
    with one_thread():
        assert threads.thread_count() == 1
    assert threads.thread_count() == 2


def test_a_limit_on_cores_holds_though_blas_sees_more(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # joblib reads this with a container's quota
    monkeypatch.setattr(threads, "_cores", threads._cores.__wrapped__)
    assert threads.thread_count() == 1
