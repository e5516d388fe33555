"""Sorting and nearest distances, against numpy's own."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from biasvar.numerics.local.solvers.balls import nearest_distances
from biasvar.numerics.local.solvers.sorting import sort_values
from biasvar.numerics.local.solvers.tiles import Tiles

DRAWS = [
    lambda rng, shape: rng.normal(size=shape),
    lambda rng, shape: rng.integers(-2, 3, shape) * rng.choice([-1.0, 1.0], shape),
    lambda rng, shape: np.exp(8 * rng.normal(size=shape)),
    lambda rng, shape: rng.integers(0, 2, shape) + 1e-13 * rng.normal(size=shape),
]


@pytest.mark.parametrize("draw", DRAWS)
@pytest.mark.parametrize("rows", [1, 100, 4096, 300_000])
def test_sorting(draw, rows):
    values = draw(np.random.default_rng(0), rows)
    order, ordered = sort_values(values)
    assert_array_equal(ordered, np.sort(values))
    assert_array_equal(values[order], ordered)
    assert_array_equal(np.sort(order), np.arange(rows))


@pytest.mark.parametrize("draw", DRAWS)
@given(rows=st.integers(1, 500), columns=st.integers(2, 6), share=st.floats(0, 1))
def test_nearest_distances(draw, rows, columns, share):
    rng = np.random.default_rng(rows)
    x, rank = draw(rng, (rows, columns)), max(1, int(share * rows))
    at = np.vstack([x[:40], 2 * draw(rng, (20, columns))])
    found = nearest_distances(Tiles.of(np.ascontiguousarray(x.T), 16), at, rank)
    assert_allclose(found, np.sort(cdist(at, x))[:, rank - 1], rtol=1e-12)
