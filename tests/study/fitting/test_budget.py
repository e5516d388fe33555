import re
import time

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import biasvar as bv

RNG = np.random.default_rng(0)
X = RNG.normal(size=(600, 2))
Y = X[:, 0] + RNG.normal(size=600) + 2 * (np.arange(600) > 400)


@pytest.fixture
def counting():
    class Counting(KNeighborsRegressor):
        rows = []  # noqa: RUF012 (clones share it)

        def fit(self, X, y):
            self.rows.append(len(y))
            return super().fit(X, y)

    return Counting


@pytest.mark.parametrize("budget", [6, 11, 25])
@pytest.mark.parametrize(
    "options", [{}, {"deployed": (X + 1, Y)}, {"time": np.arange(600)}], ids=["rows", "new", "time"]
)
def test_a_diagnosis_stays_within_its_budget(counting, budget, options):
    dx = bv.diagnose(counting(1), X, Y, budget=budget, noise=1, n_jobs=1, **options)
    assert budget / 2 < sum(counting.rows) / 600 <= budget
    assert dx.options["budget"] == str(budget)
    assert dx.remedies or budget < 25


def test_a_budget_that_is_too_small_says_what_would_do():
    with pytest.raises(bv.InputError, match=r"budget=5 is too few fits\. Allow 6\."):
        bv.diagnose(bv.Ridge(), X, Y, budget=5, deployed=(X, Y))


@pytest.mark.parametrize("piped", [False, True])
def test_a_search_is_tuned_once_and_held(counting, piped):
    search = GridSearchCV(counting(), {"n_neighbors": [1, 2]}, cv=2)
    model = make_pipeline(StandardScaler(), search) if piped else search
    dx = bv.diagnose(model, X, Y, tune_once=True, budget=12, noise=2, n_jobs=1)
    assert sum(counting.rows) / 600 <= 12 + 2  # the search's one fit makes three
    assert "held: n_neighbors=2" in dx.notes[0]
    exec(dx.remedies[0].code, names := {"model": model})
    assert repr(names["model"]) == repr(dx.remedies[0].model)


def test_the_bar_tells_the_whole_studys_time_after_the_first_fit(monkeypatch):
    shown = []
    monkeypatch.setattr(
        "rich.progress.Progress.update", lambda *_, **k: shown.append(k["description"])
    )
    clock, now = time.monotonic, [0.0]

    def fit(X, y):
        now[0] += len(y) / 2  # five minutes for all the rows
        return lambda rows: rows[:, 0]

    monkeypatch.setattr(time, "monotonic", lambda: clock() + now[0])
    bv.decompose(bv.Learner(fit), X, Y, noise=1, budget=6, n_jobs=1)
    assert re.search(r"about 25 min more", shown[0])
