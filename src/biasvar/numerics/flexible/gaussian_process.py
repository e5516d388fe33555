"""Gaussian-process regression with one length scale a column, set by marginal likelihood."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack
from scipy.optimize import minimize

from biasvar.numerics.arrays import FloatArray

_TUNING_ROWS = 300
_TUNING_STEPS = 20
_MOST_CENTRES = 500
_BLOCK_ROWS = 512


def _similarity(A: FloatArray, B: FloatArray) -> FloatArray:
    exponent = A @ B.T
    exponent -= 0.5 * np.sum(A * A, axis=1)[:, None]
    exponent -= 0.5 * np.sum(B * B, axis=1)
    # The floor keeps denormal numbers, which are slow, out of the factorisation.
    np.exp(np.clip(exponent, -40.0, 0.0, out=exponent), out=exponent)
    return exponent


def negative_log_evidence(
    parameters: FloatArray, X: FloatArray, y: FloatArray
) -> tuple[float, FloatArray]:
    """Return the objective and its gradient, with the signal's variance profiled out.

    The parameters are the logs of each column's inverse length scale, then of noise / signal.
    """
    Z, nugget = X * np.exp(parameters[:-1]), np.exp(parameters[-1])
    similarity = _similarity(Z, Z)
    covariance = similarity.copy()
    covariance.flat[:: len(y) + 1] += nugget
    root, _ = lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)
    weights = cho_solve((root, True), y, check_finite=False)
    signal = np.sum(y * weights) / len(y) + 1e-300
    value = 0.5 * len(y) * np.log(signal) + np.log(np.diag(root)).sum()
    lower, _ = lapack.dpotri(root, lower=True, overwrite_c=True)
    by_nugget = 0.5 * nugget * (np.trace(lower) - np.sum(weights**2) / signal)
    # The doubled diagonal is harmless: a row is at distance zero from itself.
    pull = (weights @ (weights.T / signal) - lower - lower.T) * similarity
    by_scale = pull.sum(axis=1) @ (Z * Z) - np.sum(Z * (pull @ Z), axis=0)
    return float(value), np.append(by_scale, by_nugget)


@dataclass(frozen=True)
class GaussianProcess:
    """A fitted process: a weighted sum of bumps, in columns multiplied by `scales`."""

    scales: FloatArray
    centres: FloatArray
    weights: FloatArray

    def predict(self, X: FloatArray) -> FloatArray:
        blocks = np.split(X * self.scales, range(_BLOCK_ROWS, len(X), _BLOCK_ROWS))
        return np.concatenate([_similarity(Z, self.centres) @ self.weights for Z in blocks])


def fit_gaussian_process(X: FloatArray, y: FloatArray, scales: FloatArray) -> GaussianProcess:
    """Fit the centred columns of y, starting from `scales`. Rows must come in random order."""
    tuned = minimize(
        negative_log_evidence,
        np.log(np.append(scales, 0.1)),
        args=(X[:_TUNING_ROWS], y[:_TUNING_ROWS]),
        jac=True,
        method="L-BFGS-B",
        bounds=[(-7.0, 4.0)] * X.shape[1] + [(-14.0, 5.0)],
        options={"maxfun": _TUNING_STEPS, "ftol": 1e-4},
    ).x
    scales, nugget = np.exp(tuned[:-1]), np.exp(tuned[-1])
    Z = X * scales
    centres = Z[:_MOST_CENTRES]
    among = _similarity(centres, centres)
    if len(Z) == len(centres):
        system, right = among + nugget * np.eye(len(Z)), y
    else:  # Nyström: every row informs the weights of a subset of the bumps
        system, right = nugget * among, np.zeros((len(centres), y.shape[1]))
        for start in range(0, len(Z), _BLOCK_ROWS):
            block = _similarity(Z[start : start + _BLOCK_ROWS], centres)
            system += block.T @ block
            right += block.T @ y[start : start + _BLOCK_ROWS]
        # A distance is a difference of squares, whose rounding can leave `among` indefinite.
        rounding = np.finfo(np.float64).eps * np.sum(centres**2)
        system += max(1e-14 * np.trace(system), nugget * rounding) * np.eye(len(centres))
    return GaussianProcess(scales, centres, cho_solve(cho_factor(system), right))
