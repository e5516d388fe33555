"""The hook by which a model spares a study its refits."""

import ast
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import biasvar as bv
from biasvar import study
from biasvar.study.losses.choice import as_loss
from biasvar.study.resampling.plan import plan_refits
from biasvar.study.resampling.setting import prepare
from biasvar.study.resampling.sums import closed_forms, trials_in_memory

TRUTH = bv.Truth(lambda X: X[:, 0] ** 2, lambda rng, n: rng.uniform(0, 3, (n, 1)), 0.5)
X, Y = TRUTH.sample(6000)
TERMS = ("risk", "bias2", "variance", "train_error")


def waves(X):
    return np.hstack([np.sin(X), np.cos(X)])


class Seasonal(RegressorMixin, BaseEstimator):
    fits = 0

    def __init__(self, alpha=0.0):
        self.alpha = alpha

    def fit(self, X, y):
        Seasonal.fits += 1
        Z = self.design(X)
        self.weights_ = np.linalg.solve(Z.T @ Z + self.alpha * np.diag([0, 1, 1]), Z.T)
        self.y_ = y
        return self

    def design(self, X):
        return np.column_stack([np.ones(len(X)), waves(X)])

    def predict(self, X):
        return self.design(X) @ (self.weights_ @ self.y_)

    def prediction_moments(self, X, mean, variance):
        L = self.design(X) @ self.weights_
        return L @ mean, L**2 @ variance

    def refit_shortcut(self):
        return bv.Shortcut(basis=FunctionTransformer(waves), alpha=self.alpha, linear_in_y=True)


def assert_same(a, b):
    for term in TERMS:
        assert vars(getattr(a, term)) == pytest.approx(vars(getattr(b, term)), rel=1e-8)


@pytest.mark.parametrize("alpha", [0.0, 200.0])
def test_an_outside_model_gets_the_study_of_plain_refits_with_no_fit(alpha):
    before = Seasonal.fits
    fast = bv.decompose(Seasonal(alpha), X, Y, noise=0.25, n_jobs=1)
    assert Seasonal.fits == before
    assert_same(fast, bv.decompose(make_pipeline(Seasonal(alpha)), X, Y, noise=0.25, n_jobs=1))


def test_an_outside_model_has_the_noise_averaged_out():
    fixed = bv.Truth(TRUTH.mean, X[:50], 0.5)
    found = bv.simulate(Seasonal(), fixed, rounds=20)
    assert found.variance.value == pytest.approx(0.5**2 * 3 / 50, rel=1e-9)
    assert bv.simulate(Seasonal(), TRUTH, 50, rounds=20).coefficients is None


class Shifted(bv.LeastSquares):
    def predict(self, X):
        return super().predict(X) + 3


class Doubled(bv.Ridge):
    def fit(self, X, y):
        return super().fit(X, 2 * y)


@pytest.mark.parametrize("model", [Shifted(), Doubled(1.0)], ids=str)
def test_a_subclass_inherits_no_shortcut(model):
    assert_same(*(bv.decompose(m, X, Y, noise=0.25) for m in (model, make_pipeline(model))))
    assert_same(*(bv.simulate(m, TRUTH, 30, rounds=20) for m in (model, make_pipeline(model))))


def test_a_subclass_can_keep_the_shortcut():
    class Named(bv.Ridge):
        refit_shortcut = bv.Ridge.refit_shortcut

    assert closed_forms(Named(3.0), as_loss("squared")).alpha == 3


@pytest.mark.parametrize("model", [bv.LeastSquares(), bv.Ridge(1.0), bv.LocalRegression(1.0)])
def test_closed_forms_are_for_squared_error_only(model):
    class Other(type(as_loss("squared"))):
        quadratic = False

    setting = replace(prepare(X, Y, as_loss("squared")), loss=Other())
    assert closed_forms(model, setting.loss) == bv.Shortcut()
    assert trials_in_memory([model], setting, plan_refits(setting)) == [None]


def private_reads(source):
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Attribute(value=owner, attr=name):
                pass
            case ast.Call(ast.Name("getattr" | "hasattr"), [owner, ast.Constant(name), *_]):
                pass
            case _:
                continue
        private = name.startswith("_") and not name.endswith("__")
        if private and ast.unparse(owner) not in ("self", "cls", "super()", "os"):
            yield ast.unparse(node)


def test_studies_read_no_private_attribute_of_another_object():
    assert len([*private_reads("self.model._fit, getattr(m, '_fit', 0), self._own")]) == 2
    paths = sorted(Path(study.__file__).parent.rglob("*.py"))
    found = {path.name: [*private_reads(path.read_text(encoding="utf-8"))] for path in paths}
    assert not {name: reads for name, reads in found.items() if reads}
