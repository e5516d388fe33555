import datetime
from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from biasvar.study.data.sample import check_sample
from biasvar.study.resampling.splits import Splitter


@st.composite
def samples(draw):
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    rows = draw(st.integers(120, 300))
    time = rng.integers(100, size=rows) if draw(st.booleans()) else None
    groups = draw(st.sampled_from([None, rng.integers(12, size=rows), time]))
    gap = None if time is None else draw(st.integers(0, 2))
    X, y = rng.normal(size=(rows, 1)), rng.normal(size=rows)
    return check_sample(X, y, False, {"groups": groups, "time": time, "gap": gap}), rng


@given(samples())
def test_panels_test_every_row_equally_with_fits_that_share_nothing(drawn):
    sample, rng = drawn
    splitter = Splitter(sample, rng)
    for panel, fits in [
        (splitter.folds(10), 1),
        (splitter.folds(10, 2), 2),
        (splitter.slices(5), 3),
    ]:
        assert set(np.bincount(np.concatenate([split.test for split in panel]))) == {fits}
        for a, b in combinations(panel, 2):
            assert not (np.isin(a.test, b.test).any() and np.isin(a.train, b.train).any())


@given(samples())
def test_no_group_or_moment_straddles_a_split(drawn):
    sample, rng = drawn
    splitter = Splitter(sample, rng)
    for split in splitter.folds(10, 2) + splitter.slices(5):
        assert not np.isin(split.train, split.test).any()
        if sample.groups is not None:
            assert not np.isin(sample.groups[split.train], sample.groups[split.test]).any()
        if line := sample.timeline:
            assert np.all(np.abs(line.clock[split.train, None] - line.clock[split.test]) > line.gap)


def test_walking_forward_trains_only_on_the_past_less_the_gap():
    rng = np.random.default_rng(0)
    days = rng.permutation(400)
    time = np.datetime64("2024-01-01") + days
    sample = check_sample(
        days[:, None], rng.normal(size=400), False, {"time": time, "gap": datetime.timedelta(5)}
    )
    for split in Splitter(sample, rng).forward(5):
        assert sample.X[split.train].max() == sample.X[split.test].min() - 6


def test_the_default_gap_outlasts_an_overlapping_target():
    steps = np.random.default_rng(0).normal(size=2004)
    y = np.convolve(steps, np.ones(5), "valid")
    assert check_sample(y[:, None], y, False, {"time": np.arange(2000)}).timeline.gap in (3, 4)
    assert (
        check_sample(y[:, None], steps[:2000], False, {"time": np.arange(2000)}).timeline.gap == 0
    )


def test_sorted_classes_are_spread_evenly():
    y = np.arange(150) // 50
    sample = check_sample(np.arange(150.0)[:, None], y, True, {})
    for split in Splitter(sample, np.random.default_rng(27)).slices(10):
        assert list(np.bincount(y[split.train])) == [5, 5, 5]
