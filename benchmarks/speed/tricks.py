"""Time a whole job with each speed trick, and with its plain form in its place.

    python benchmarks/speed/tricks.py [part of a name ...]

A trick earns its lines by a gain of 1.5× on a job of over 50 ms, or where a large job would fall
under 2× its fastest peer without it.
"""

import sys
from functools import partial
from unittest.mock import patch

import numpy as np
from scipy.spatial import KDTree
from timing import best_seconds, ratio, shown

import biasvar as bv
from biasvar.numerics.local.solvers import cloud, points
from biasvar.numerics.sums import gram, moments, products


def table(rows, columns):
    rng = np.random.default_rng(0)
    X = rng.random((rows, columns))
    return X, np.sin(6 * X[:, :3]).sum(axis=1) + 0.3 * rng.normal(size=rows)


def fit(rows, columns):
    return partial(bv.LeastSquares().fit, *table(rows, columns))


def predict(rows, columns):
    X, y = table(rows, columns)
    return partial(bv.LeastSquares().fit(X, y).predict, X)


def smooth(rows, columns, **setting):
    X, y = table(rows, columns)
    return lambda: bv.LocalRegression(**setting).fit(X, y).predict(X)


def plain_dots(X, centre, M):
    return (X - centre) @ M


def plain_sort(values):
    order = np.argsort(values)
    return order, values[order]


def plain_distances(tiles, at, count):
    return KDTree(tiles.columns.T).query(at, [count], workers=-1)[0][:, 0]


PLAIN_PRODUCTS = patch.object(moments, "way_to_products", lambda rows: (gram.by_blas, 0))
# The job, and the patch that puts the plain form in the trick's place.
TRICKS = {
    "`by_kernel`: least squares, 6e6 × 5": (partial(fit, 6 * 10**6, 5), PLAIN_PRODUCTS),
    "`by_kernel`: least squares, 1e6 × 50": (partial(fit, 10**6, 50), PLAIN_PRODUCTS),
    "`centred_dots`: `predict`, 2e6 × 50": (
        partial(predict, 2 * 10**6, 50),
        patch.object(products, "centred_dots", plain_dots),
    ),
    "`sort_values`: local fit, 1e7 × 1": (
        partial(smooth, 10**7, 1, bandwidth=0.05),
        patch.object(points, "sort_values", plain_sort),
    ),
    "`plane_sums`: local fit, 3e4 × 3": (
        partial(smooth, 30_000, 3, bandwidth=0.26),
        patch.object(cloud, "PolynomialKernel", type(None)),  # so that no kernel is one
    ),
    "`nearest_distances`: span, 3e4 × 2": (
        partial(smooth, 30_000, 2, span=0.05),
        patch.object(cloud, "nearest_distances", plain_distances),
    ),
}

if __name__ == "__main__":
    print("| Trick and job | With | Without | Gain |\n|---|---|---|---|")
    for name, (make, plain) in TRICKS.items():
        if sys.argv[1:] and not any(part in name for part in sys.argv[1:]):
            continue
        job, times = make(), []
        job()  # compile first
        for _ in range(3):  # in turns, so that a busy spell slows both
            fast = best_seconds(job, 0.3, 1)
            with plain:
                times.append((fast, best_seconds(job, 0.3, 1)))
        fast, slow = np.min(times, axis=0)
        print(f"| {name} | {shown(fast)} | {shown(slow)} | {ratio(slow / fast)} |", flush=True)
