import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from reference import linear as plain

from biasvar.numerics.linear.factor import by_cholesky
from biasvar.numerics.linear.least_squares import solve_factor
from biasvar.numerics.sums.moments import Moments
from biasvar.numerics.sums.one_pass import by_kernel
from biasvar.numerics.sums.rows import Block, Rows


@given(st.lists(st.integers(0, 60), max_size=4), st.sampled_from([0, 1.7e15]))
def test_the_parts_add_up_to_the_whole_even_for_sorted_timestamps(cuts, origin):
    rng = np.random.default_rng(0)
    X = np.column_stack([np.arange(60.0), rng.integers(100, size=60)])
    y, weights = rng.normal(size=60), rng.uniform(0.1, 9, 60)
    parts = [
        Rows(X[at] + origin, y[at], weights[at]) for at in np.split(np.arange(60), sorted(cuts))
    ]
    first, *rest = map(Moments.of, parts)
    total = sum(rest, first)
    truth = np.cov(np.c_[X, y].T, aweights=weights, ddof=0) * weights.sum()
    assert total.count == 60
    assert_allclose(total.cross, truth, rtol=1e-12)
    coef = solve_factor(by_cholesky(total), total.count).coef
    assert_allclose(coef, plain.ridge(X, y, weights, 0)[1:], rtol=1e-10)


@given(st.integers(1, 600), st.integers(1, 9), st.sampled_from("CF"), st.sampled_from([1, 2, -1]))
def test_the_kernel_equals_the_matrix_product_in_any_layout(rows, columns, order, step):
    rng = np.random.default_rng(rows)
    X = np.asarray(rng.normal(size=(2 * rows, columns + 1)), order=order)[::step][:rows, 1:]
    y, weights, origin = rng.normal(size=rows), rng.random(rows), rng.normal(size=columns + 1)
    Z = np.c_[np.c_[X, y] - origin, np.ones(rows)]
    assert_allclose(by_kernel(Block(X, y, weights), origin), Z.T * weights @ Z, atol=1e-11)


def test_one_row_with_nearly_all_the_weight_costs_no_digits():
    X, weights = np.arange(100.0)[:, None], np.append(1e15, np.ones(99))
    cross = Moments.of(Rows(X, X[:, 0], weights)).cross
    assert_allclose(cross, np.sum(X**2) - np.sum(X) ** 2 / weights.sum(), rtol=1e-13)


def test_sums_alone_are_refused_where_they_would_lose_digits():
    X = np.arange(1980.0, 2025)[:, None] ** [1, 2, 3]
    assert by_cholesky(Moments.of(Rows(X, X[:, 0]))) is None
