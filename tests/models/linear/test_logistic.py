import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import linear as plain
from scipy.special import expit, softmax
from sklearn.metrics import log_loss

import biasvar as bv

separation = pytest.mark.filterwarnings("ignore:The classes are separated")


def draw(seed, rows, columns, classes, strength=1.0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 1))
    scores = strength * X @ rng.normal(size=(columns, classes)) / np.sqrt(columns)
    return X, (scores + rng.gumbel(size=scores.shape)).argmax(axis=1), rng.uniform(0.5, 2, rows)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(("rows", "columns"), [(300, 5), (40_000, 5), (30, 200)])
@pytest.mark.parametrize(("alpha", "penalty"), [(0, "l2"), (2.0, "l2"), (2.0, "l1")])
def test_the_fit_is_the_optimum(classes, rows, columns, alpha, penalty):
    alpha = alpha or (1e-3 if rows < columns else 0)
    X, y, weights = draw(1, rows, columns, classes)
    X = X * np.geomspace(0.1, 10, columns) + 3
    model = bv.Logistic(alpha, penalty).fit(X, y, weights)
    pull = -plain.cross_entropy_gradient(X, y, weights, model.intercept_, model.coef_)
    sd = np.sqrt(np.cov(X.T, aweights=weights, ddof=0).diagonal())
    assert_allclose(pull[:, 0], 0, atol=1e-9 * rows)
    if penalty == "l1":
        plain.assert_l1_optimal(pull[:, 1:] / sd, model.coef_, alpha, 1e-8 * rows)
    else:
        assert_allclose(pull[:, 1:] / sd, alpha * model.coef_ * sd, atol=1e-8 * rows)


@pytest.mark.parametrize("change", ["sorted", "timestamps", "rare column", "aliased", "rare class"])
@pytest.mark.parametrize("columns", [3, 32])
def test_a_sample_that_misleads_changes_nothing(change, columns):
    X, y, _ = draw(2, 15_000, columns, 2)
    if change == "rare column":
        X[:, 2] = np.isin(np.arange(len(y)), [np.flatnonzero(y == k)[7] for k in (0, 1)])
    if change == "aliased":
        X[:, 2] = X[:, 0] - X[:, 1]
    if change == "rare class":
        y = np.isin(np.arange(len(y)), np.arange(5, 5 + columns)).astype(int)
    order = np.argsort(y if change == "sorted" else np.zeros(len(y)), kind="stable")
    seen = 1.7e12 + 1e6 * X if change == "timestamps" else X
    model = bv.Logistic().fit(seen[order], y[order])
    assert not model.separated_
    assert model.aliased_ == ["x2"] * (change == "aliased")
    assert_allclose((model.predict_proba(seen)[:, 1] - y) @ plain.with_ones(X), 0, atol=1e-4)


def test_a_timestamp_is_as_good_as_its_offset():
    rng = np.random.default_rng(11)
    u = rng.uniform(-1, 1, 300)
    y, X = rng.uniform(size=300) < expit(3 * u), (1.7e9 + 1e6 * u)[:, None]
    assert log_loss(y, bv.Logistic().fit(X, y).predict_proba(X)) == pytest.approx(
        0.518635, abs=1e-6
    )


def test_quasi_separation_is_named_and_tested_by_likelihood_ratio():
    X = pd.DataFrame({"dose": [0] * 40 + [1] * 10})
    y = np.append(np.arange(40) % 2, np.ones(10))
    with pytest.warns(UserWarning, match="separated by dose"):
        model = bv.Logistic().fit(X, y)
    summary = model.summary()
    assert model.separated_
    assert summary.p_value[1] == pytest.approx(0.000577, abs=5e-7)
    assert "MAP estimate" in " ".join(str(summary).split())
    assert_allclose(model.coef_, bv.Logistic(alpha=2.5**-2).fit(X, y).coef_)


@separation
def test_separated_softmax_gives_finite_probabilities():
    X, y = np.arange(30)[:, None], np.arange(30) // 10
    model = bv.Logistic().fit(X, y)
    assert model.separated_
    assert (model.predict_proba(X) > 0).all()
    assert_array_equal(model.predict(X), y)


@separation
@pytest.mark.parametrize(("rows", "columns"), [(200, 4), (20_000, 4), (12_000, 32)])
def test_only_the_separating_columns_are_named(rows, columns):
    X, y, _ = draw(3, rows, columns, 2)
    assert bv.Logistic().fit(X, X[:, 2] > 0.3).separating_ == ["x2"]
    X[:, 1] = (np.arange(rows) < 9) & (y == 1)
    assert bv.Logistic().fit(X, y).separating_ == ["x1"]


@separation
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("discrete", [False, True])
def test_separation_agrees_with_a_linear_program(classes, discrete):
    verdicts = []
    for seed in range(40):
        X, y, _ = draw(seed, 24, 3, classes, strength=2.5)
        X = np.round(X / 2) if discrete else X
        if len(set(y)) == classes:
            verdicts.append(bv.Logistic().fit(X, y).separated_)
            assert verdicts[-1] == plain.is_separated(X, y, classes), seed
    assert 0 < np.mean(verdicts) < 1


@pytest.mark.parametrize("far", [1e2, 1e4, 1e6])
def test_a_far_outlier_on_its_own_side_is_not_separation(far):
    X, y, _ = draw(4, 200, 1, 2, strength=3)
    near = bv.Logistic().fit(X, y)
    model = bv.Logistic().fit(np.vstack([X, far * np.sign(near.coef_)]), np.append(y, 1))
    assert not model.separated_
    assert_allclose(model.coef_, near.coef_, rtol=1e-6)


def test_softmax_standard_errors_invert_the_information():
    X, y, weights = draw(5, 300, 2, 3)
    model = bv.Logistic().fit(X, y, weights)
    p, A = softmax(model.decision_function(X), axis=1)[:, 1:], plain.with_ones(X)
    information = sum(
        w * np.kron(np.diag(q) - np.outer(q, q), np.outer(a, a))
        for w, q, a in zip(weights, p, A, strict=True)
    )
    summary = model.summary()
    assert_allclose(
        summary.std_error.ravel() ** 2, np.linalg.inv(information).diagonal(), rtol=1e-9
    )
    loss = log_loss(y, model.predict_proba(X), sample_weight=weights, normalize=False)
    assert summary.aic == pytest.approx(2 * loss + 12, rel=1e-12)
    assert json.loads(json.dumps(summary.to_dict()))["classes"] == [0, 1, 2]


@pytest.mark.parametrize("penalty", ["l1", "l2"])
def test_a_penalised_summary_claims_no_p_values(penalty):
    X, y, _ = draw(6, 200, 3, 3)
    summary = bv.Logistic(1.0, penalty).fit(X, y).summary()
    assert np.isnan(summary.p_value).all()
    assert "MAP" in str(summary)


@pytest.mark.parametrize("labels", [["no", "yes"], [-1, 1], [False, True], ["0", "1"], [0.5, 1.5]])
def test_any_two_labels_and_a_threshold(labels):
    X, y, _ = draw(7, 100, 2, 2)
    model = bv.Logistic(threshold=0.8).fit(X, pd.Series(np.array(labels)[y]))
    chance = bv.Logistic().fit(X, y).predict_proba(X)[:, 1]
    assert_array_equal(model.predict(X), np.array(labels)[(chance > 0.8).astype(int)])


def test_a_constant_column_leaves_the_base_rate():
    model = bv.Logistic().fit(np.ones((8, 1)), [0, 0, 0, 1] * 2)
    assert model.aliased_ == ["x0"]
    assert_allclose(model.predict_proba([[1.0]]), [[0.75, 0.25]])
    assert np.isnan(model.summary().std_error[1])


def test_a_label_whose_rows_are_all_but_certain_does_not_separate():
    x = [-1, -0.5, -0.02, 0.01, -0.01, 0.02, 0.5, 1, -1, -0.8, 0.8, 1]
    X, y = np.c_[x, np.arange(12) >= 8], np.array([0, 0, 0, 0, 1, 1, 1, 1, 0, 0, 1, 1])
    model = bv.Logistic().fit(X, y)
    assert not model.separated_
    assert_allclose(model.coef_[0, 0], bv.Logistic().fit(X[:8, :1], y[:8]).coef_[0, 0], rtol=1e-6)
