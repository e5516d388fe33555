import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import LinearSVC

import biasvar as bv

RNG = np.random.default_rng(0)
X, Y = RNG.standard_normal((60, 2)), RNG.standard_normal(60)
FRAME = pd.DataFrame(X, columns=["price", "day"])


class Fragile(LinearRegression):
    """Fails on any table that holds the first row."""

    def fit(self, inputs, y):
        if Y[0] in y:
            raise RuntimeError("the solver gave up")
        return super().fit(inputs, y)


class Noisy(LinearRegression):
    def fit(self, inputs, y):
        warnings.warn("did not converge", UserWarning, stacklevel=1)
        return super().fit(inputs, y)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": X[:10], "y": Y[:10]}, "Too few rows: 10"),
        ({"y": np.ones(60)}, "constant"),
        ({"y": None}, "target is missing"),
        ({"y": np.where(np.arange(60) == 7, np.nan, Y)}, "row 7"),
        ({"y": Y[:50]}, "60 rows but y has 50"),
        ({"y": X}, "one column"),
        ({"y": ["a", "b"] * 30}, "pass a classifier"),
        ({"model": Fragile()}, r"\d+ of \d+ refits.*the solver gave up"),
        ({"model": LinearRegression}, "not its class"),
        ({"model": "linear"}, "scikit-learn estimator"),
        ({"model": LogisticRegression()}, "pass a regressor"),
        ({"model": LogisticRegression(), "y": np.arange(60) < 2}, "too few rows: 2"),
        ({"model": LinearSVC(), "y": Y > 0, "loss": "log"}, "predict_proba"),
        ({"loss": "brier"}, "for classifiers"),
        ({"loss": "sqared"}, 'Did you mean "squared"'),
        ({"X": FRAME, "time": "Day"}, 'Did you mean "day"'),
        ({"groups": "shop"}, "X has no names"),
        ({"groups": np.arange(60) % 3}, "Too few groups: 3"),
        ({"time": np.arange(59)}, "time has 59"),
        ({"time": ["soon"] * 60}, "not ISO dates"),
        ({"time": np.arange(60), "gap": 30}, "gap must be"),
        ({"gap": 2}, "needs time"),
        ({"noise": -1}, "noise must be"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"random_state": "a"}, "random_state"),
        ({"njobs": 2}, 'Did you mean "n_jobs"'),
        ({"deployed": (X[:, :1], Y)}, "1 columns, but X has 2"),
        ({"X": FRAME, "deployed": FRAME[["day"]]}, 'no column "price"'),
        ({"deployed": (X, Y[:20])}, "its y has 20"),
    ],
)
def test_the_error_names_the_cause(arguments, message):
    with pytest.raises(bv.InputError, match=message):
        bv.diagnose(**{"model": LinearRegression(), "X": X, "y": Y, "noise": 1, **arguments})


def test_failures_on_the_smallest_sizes_are_counted_and_those_sizes_left_out():
    d = bv.decompose(KNeighborsRegressor(10), X, Y, noise=0.5)
    assert "20 of 91 refits" in d.notes[0]
    assert d.variance.low <= 0.1 <= d.variance.high


def test_a_models_warnings_become_one_note():
    assert bv.decompose(Noisy(), X, Y, noise=0.5).notes == (
        "91 of 91 refits warned: UserWarning: did not converge",
    )
