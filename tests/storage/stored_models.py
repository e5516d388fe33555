"""Models of every shape, to be pickled by each release that changes the format.

`python tests/storage/stored_models.py tests/storage/samples/format_N.joblib` stores them with their
predictions. A sample is never made again: later releases must open it as it is.
"""

import sys
import warnings

import joblib
import numpy as np
import pandas as pd

import biasvar as bv

ROWS = 40
draws = np.random.RandomState(0)  # numpy keeps this stream the same in every version
numbers = draws.normal(size=(ROWS, 50))
two = numbers[:, :2]
frame = pd.DataFrame(two, columns=["a", "b"]).assign(
    label=draws.choice(["p", "q", "r"], ROWS),
    day=pd.date_range("2024-01-01", periods=ROWS, freq="29h"),
    zoned=pd.date_range("2024-03-20", periods=ROWS, freq="17h", tz="Europe/Paris"),
    wait=pd.to_timedelta(draws.uniform(1, 90, ROWS), unit="h"),
    flag=draws.rand(ROWS) > 0.5,
)
y = two[:, 0] + np.sin(two[:, 1]) + np.arange(ROWS) / 20 + 0.3 * draws.normal(size=ROWS)
weights, classes = draws.randint(0, 3, ROWS), np.digitize(y, [0.5, 1.5])

CASES = {
    "types": (bv.LeastSquares(), frame[["a", "label", "day", "wait", "flag"]], y),
    "zoned": (bv.LeastSquares(), frame[["a", "zoned"]], y),
    "weights": (bv.LeastSquares(), two, y, weights),
    "no intercept": (bv.LeastSquares(fit_intercept=False), frame[["label", "a"]], y),
    "polynomial": (bv.LeastSquares(bv.Polynomial(2)), frame[["a", "label", "day"]], y),
    "spline": (bv.Ridge(0.1, bv.Spline(3)), frame[["a", "label"]], y),
    "formula": (bv.LeastSquares(bv.Formula("label * a + bs(b, df=4) + zoned")), frame, y),
    "formula of an array": (bv.Ridge(basis=bv.Formula("x + I(x**2)")), two[:, :1], y),
    "wide ridge": (bv.Ridge(), numbers, y),
    "wide lasso": (bv.Lasso(0.05), numbers, y),
    "softmax": (bv.Logistic(1.0), two, classes),
    "absolute penalty": (bv.Logistic(1.0, "l1"), two, classes),
    "separated": (bv.Logistic(), two, two[:, 0] > 0),
    "svm": (bv.LinearSVM(), frame[["a", "label"]], classes),
    "adaptive": (bv.LocalRegression("adaptive"), two[:, :1], y),
    "robust span": (bv.LocalRegression(span=0.5, robust=True, kernel="tricube"), two[:, :1], y),
    "surface": (bv.LocalRegression(), two, y, weights),
    "local dates": (bv.LocalRegression(9.0), frame[["zoned"]], y),
    "local labels": (bv.LocalRegression(), frame[["a", "label"]], y),
}


def scores(model, X):
    return getattr(model, "decision_function", model.predict)(X)


def fitted(name):
    model, X, *rest = CASES[name]
    with warnings.catch_warnings(action="ignore"):
        model.fit(X, *rest)
    if hasattr(model, "predict_interval"):  # what it caches must not get in the way
        model.predict_interval(X)
    return model


if __name__ == "__main__":
    stored = {name: (model := fitted(name), scores(model, CASES[name][1])) for name in CASES}
    joblib.dump(stored, sys.argv[1], compress=9)
