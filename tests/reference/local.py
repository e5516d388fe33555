"""Local regression by its definition: one weighted least-squares problem for each point."""

from fractions import Fraction
from itertools import combinations_with_replacement

import numpy as np

KERNELS = {
    "epanechnikov": lambda u: 0.75 * (1 - u**2),
    "tricube": lambda u: (1 - u**3) ** 3,
    "biweight": lambda u: (1 - u**2) ** 2,
    "triweight": lambda u: (1 - u**2) ** 3,
    "triangular": lambda u: 1 - u,
    "uniform": lambda u: 1 + 0 * u,
}


def local_fit(x, y, point, bandwidth, degree=1, kernel="epanechnikov", weight=1.0):
    """Return the fit and the gradient at one point, and the design's condition number."""
    offsets = (x - point) / bandwidth
    u = np.linalg.norm(offsets, axis=1)
    inside = u < 1
    root = np.sqrt(np.broadcast_to(weight, len(y))[inside] * KERNELS.get(kernel, kernel)(u[inside]))
    columns = range(x.shape[1])
    terms = [t for size in range(degree + 1) for t in combinations_with_replacement(columns, size)]
    design = np.column_stack([offsets[inside][:, list(term)].prod(axis=1) for term in terms])
    if len(design) < len(terms):
        return np.nan, np.full(x.shape[1], np.nan), np.inf
    design *= root[:, None]
    coefficients = np.linalg.lstsq(design, root * y[inside], rcond=1e-15)[0]
    slopes = coefficients[1 : 1 + x.shape[1]] if degree else np.zeros(x.shape[1])
    return coefficients[0], slopes / bandwidth, np.linalg.cond(design)


def exact_fit(x, y, point, bandwidth, degree, kernel):
    """The fit and the slope in one column, in rational arithmetic, where nothing is rounded."""
    size = degree + 1
    system = np.zeros((size, size + 1), dtype=object)
    for value, target in zip(x.tolist(), y.tolist(), strict=True):
        u = (Fraction(value) - Fraction(point)) / Fraction(bandwidth)
        if abs(u) < 1:
            weight = 1 - u**2 if kernel == "epanechnikov" else KERNELS[kernel](abs(u))
            row = np.array([*(u**k for k in range(size)), Fraction(target)])
            system += np.outer(weight * row[:-1], row)
    for k in range(size):
        pivot = system[k] / system[k, k]
        system -= np.outer(system[:, k], pivot)
        system[k] = pivot
    return float(system[0, -1]), float(system[1, -1]) / bandwidth


def span_radius(x, point, span):
    return np.sort(np.linalg.norm(x - point, axis=1))[int(span * len(x) + 1e-5) - 1]
