"""The plain definitions of the linear models: slow, obvious, and for well-scaled data."""

from fractions import Fraction

import numpy as np
from scipy.optimize import linprog
from scipy.special import softmax


def with_ones(X):
    return np.column_stack([np.ones(len(X)), X])


def ridge(X, y, weights, penalty):
    """Return the intercept and slopes that minimise Σw(y − fit)² + Σ penalty·slope²."""
    A = with_ones(X)
    diagonal = np.diag(np.append(0, np.broadcast_to(penalty, X.shape[1])))
    return np.linalg.solve(A.T @ (A * weights[:, None]) + diagonal, A.T @ (weights * y))


def left_out_residuals(X, y, weights, penalty=0.0):
    fits = (ridge(X, y, weights * (np.arange(len(y)) != i), penalty) for i in range(len(y)))
    return y - np.array([row @ fit for row, fit in zip(with_ones(X), fits, strict=True)])


def newey_west(X, residuals, weights, lags):
    A = with_ones(X)
    apart = np.abs(np.subtract.outer(np.arange(len(A)), np.arange(len(A))))
    scores = A * (weights * residuals)[:, None]
    bread = np.linalg.inv(A.T @ (A * weights[:, None]))
    return bread @ scores.T @ np.maximum(1 - apart / (lags + 1), 0) @ scores @ bread


def exact_polynomial(x, y, degree):
    """Solve the normal equations in rational arithmetic; return the coefficients and the fit."""
    A = np.array([[Fraction(value) ** k for k in range(degree + 1)] for value in x.tolist()])
    system = np.column_stack([A.T @ A, A.T @ np.array([Fraction(value) for value in y.tolist()])])
    for k in range(degree + 1):
        pivot = system[k] / system[k, k]
        system -= np.outer(system[:, k], pivot)
        system[k] = pivot
    return system[:, -1].astype(float), (A @ system[:, -1]).astype(float)


def cross_entropy_gradient(X, y, weights, intercept, coef):
    """Return the gradient of the summed loss, classes × (1 + columns); one row for two classes."""
    scores = X @ coef.T + intercept
    scores = np.column_stack([0 * y, scores]) if len(coef) == 1 else scores
    residuals = softmax(scores, axis=1) - np.eye(scores.shape[1])[y]
    return ((residuals.T * weights) @ with_ones(X))[-len(coef) :]


def is_separated(X, y, classes):
    """Is there a direction that harms no row's own class against any other, and helps one?"""
    own_less_other = [
        np.kron(np.eye(classes)[label] - np.eye(classes)[other], row)
        for row, label in zip(with_ones(X), y, strict=True)
        for other in range(classes)
        if other != label
    ]
    A = np.array(own_less_other)
    return linprog(-A.sum(axis=0), -A, np.zeros(len(A)), bounds=(-1, 1)).fun < -1e-6


def assert_l1_optimal(pull, coef, cost, tolerance):
    """At an L1 optimum, minus the gradient is cost·sign where coef ≠ 0, and no larger elsewhere."""
    miss = np.where(coef != 0, np.abs(pull - cost * np.sign(coef)), np.abs(pull) - cost)
    assert miss.max() <= tolerance
