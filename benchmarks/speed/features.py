"""Every public feature as a job on a table of `shapes`, with the peers that do the same work.

A job is a function of a table. One that returns a `partial` is timed on that, after its set-up.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import shapes
import statsmodels.api as sm
import statsmodels.formula.api as smf
from fastloess import Loess
from fastlowess import Lowess
from glum import GeneralizedLinearRegressor
from mlxtend.evaluate import bias_variance_decomp
from shapes import classes
from sklearn import linear_model as sk
from sklearn import model_selection
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    OneHotEncoder,
    PolynomialFeatures,
    SplineTransformer,
    StandardScaler,
)
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import biasvar as bv


class Feature(NamedTuple):
    name: str
    shape: Callable
    rows: tuple[int, int, int]
    ours: Callable
    peers: dict[str, Callable]


LONG, MEDIUM, SHORT = (700, 60_000, 600_000), (700, 20_000, 200_000), (400, 3_000, 30_000)
WIDE = (40, 220, 700)  # the cells grow tenfold
FORMULA = "x0 + I(x0**2) + np.log(x1) + x1:x2"
LOESS = {"iterations": 0, "boundary_policy": "noboundary"}


def fit(*steps):
    model = steps[0] if len(steps) == 1 else make_pipeline(*steps)
    name = "sample_weight" if len(steps) == 1 else f"{model.steps[-1][0]}__sample_weight"
    return lambda X, y, weights: model.fit(X, y, **{} if weights is None else {name: weights})


def after(fitting, method, *arguments):
    """Time a fitted model's method, on the training rows."""
    return lambda X, y, weights: partial(getattr(fitting(X, y, weights), method), X, *arguments)


def one_hot(sparse):
    labels = (
        OneHotEncoder(drop="first", sparse_output=sparse),
        make_column_selector(None, dtype_exclude="number"),
    )
    return make_column_transformer(labels, remainder=StandardScaler(), sparse_threshold=sparse)


def glum(family, **options):
    model = GeneralizedLinearRegressor(
        family=family, drop_first=True, gradient_tol=1e-6, **{"alpha": 0} | options
    )

    def job(X, y, weights):
        if isinstance(X, pd.DataFrame):
            X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
        return model.fit(X, y, weights)

    return job


def ols(X, y, weights=None, **options):
    return sm.OLS(y, sm.add_constant(np.asarray(X))).fit(**options)


def ols_interval(X, y, weights):
    return partial(lambda fitted: fitted.get_prediction(sm.add_constant(X)).conf_int(), ols(X, y))


def cholesky():
    return sk.Ridge(1e-10, solver="cholesky")


# liblinear penalises the intercept, which only a large `intercept_scaling` makes harmless.
def logistic(C=np.inf, solvers=("newton-cholesky", "lbfgs"), first=(), **options):
    """These tolerances bring the coefficients within about 1e-6 of the optimum."""
    return {
        solver: fit(
            *first,
            sk.LogisticRegression(alpha=1 / C, solver=solver, tol=1e-8, max_iter=1000, **options),
        )
        for solver in solvers
    }


def least_squares():
    ours, plain = fit(bv.LeastSquares()), fit(sk.LinearRegression())
    dense = {"LinearRegression": plain, "Cholesky Ridge": fit(cholesky())}
    labelled = {"Cholesky Ridge": fit(one_hot(False), cholesky()), "glum": glum("normal")}
    yield Feature("Least squares, skewed", shapes.skewed, LONG, ours, dense)
    yield Feature(
        "Least squares, sorted and weighted", shapes.sorted_and_weighted, LONG, ours, dense
    )
    yield Feature("Least squares, diamonds", shapes.diamonds, LONG, ours, labelled)
    yield Feature("Least squares, many categories", shapes.categories, MEDIUM, ours, labelled)
    yield Feature("Least squares, wide", shapes.wide, WIDE, ours, {"LinearRegression": plain})
    peers = {"LinearRegression": after(plain, "predict")}
    yield Feature("`predict`, skewed", shapes.skewed, LONG, after(ours, "predict"), peers)
    peers = {"one-hot pipeline": after(fit(one_hot(True), sk.Ridge()), "predict")}
    yield Feature(
        "`predict`, many categories", shapes.categories, MEDIUM, after(ours, "predict"), peers
    )
    yield Feature(
        "Fit and HC3 errors, skewed",
        shapes.skewed,
        LONG,
        lambda *table: ours(*table).summary("HC3"),
        {"statsmodels": lambda *table: ols(*table, cov_type="HC3").bse},
    )
    peers = {"statsmodels": ols_interval}
    yield Feature(
        "`predict_interval`, skewed", shapes.skewed, LONG, after(ours, "predict_interval"), peers
    )


def bases():
    peers = {"PolynomialFeatures": fit(PolynomialFeatures(4), StandardScaler(), cholesky())}
    yield Feature(
        "`Polynomial(4)`, skewed", shapes.few, LONG, fit(bv.LeastSquares(bv.Polynomial(4))), peers
    )
    peers = {"SplineTransformer": fit(SplineTransformer(6, knots="quantile"), cholesky())}
    yield Feature(
        "`Spline(7)`, skewed", shapes.few, LONG, fit(bv.LeastSquares(bv.Spline(7))), peers
    )
    yield Feature(
        "`Formula`, skewed",
        shapes.few,
        LONG,
        fit(bv.LeastSquares(bv.Formula(FORMULA))),
        {
            "statsmodels": lambda X, y, _: smf.ols(
                f"y ~ {FORMULA}", shapes.HOLDERS["pandas"](np.asarray(X)).assign(y=y)
            ).fit()
        },
    )


def penalised():
    for name, shape, rows in [
        ("sorted and weighted", shapes.sorted_and_weighted, MEDIUM),
        ("wide", shapes.wide, WIDE),
    ]:
        peers = {"Ridge": fit(sk.Ridge(5.0))}
        yield Feature(f"Ridge, {name}", shape, rows, fit(bv.Ridge(5.0, standardize=False)), peers)
        peers = {"RidgeCV": fit(StandardScaler(), sk.RidgeCV(np.geomspace(1e-3, 1e5, 50)))}
        yield Feature(f"Automatic ridge, {name}", shape, rows, fit(bv.Ridge()), peers)
        peers = {"Lasso": fit(sk.Lasso(0.1, tol=1e-8))}
        yield Feature(f"Lasso, {name}", shape, rows, fit(bv.Lasso(0.1, standardize=False)), peers)
        peers = {"LassoCV": fit(StandardScaler(), sk.LassoCV(cv=10))}
        yield Feature(f"Automatic lasso, {name}", shape, rows, fit(bv.Lasso()), peers)


def classifiers():
    ours, two = fit(bv.Logistic()), classes(shapes.skewed, 0.5)
    binary = logistic() | {"glum": glum("binomial")}
    yield Feature("Logistic, 2% positive", classes(shapes.skewed, 0.98), LONG, ours, binary)
    shape = classes(shapes.sorted_and_weighted, 0.6)
    yield Feature("Logistic, sorted and weighted", shape, LONG, ours, binary)
    shape = classes(shapes.skewed, 0.02, 0.3, 0.6, 0.97)
    yield Feature("Logistic, 5 uneven classes", shape, MEDIUM, ours, logistic())
    peers = logistic(solvers=["newton-cholesky"], first=[one_hot(True)]) | {
        "glum": glum("binomial")
    }
    yield Feature("Logistic, diamonds", classes(shapes.diamonds, 0.7), LONG, ours, peers)
    yield Feature("Logistic, many categories", classes(shapes.categories, 0.5), MEDIUM, ours, peers)
    peers = logistic()
    yield Feature("Logistic, separated", shapes.separated, MEDIUM, ours, peers)
    broad = classes(shapes.wide, 0.5, blur=0.1)
    ours = fit(bv.Logistic(3.0, standardize=False))
    yield Feature(
        "Logistic with L2, wide", broad, WIDE, ours, logistic(1 / 3, ["lbfgs", "newton-cg"])
    )
    ours, peers = (
        fit(bv.Logistic(3.0, "l1", standardize=False)),
        logistic(1 / 3, ["liblinear"], l1_ratio=1, intercept_scaling=1000),
    )
    yield Feature("Logistic with L1, skewed", two, MEDIUM, ours, peers)
    yield Feature("Logistic with L1, wide", broad, WIDE, ours, peers)
    yield Feature(
        "`predict_proba`, skewed",
        two,
        LONG,
        after(fit(bv.Logistic()), "predict_proba"),
        {"LogisticRegression": after(fit(sk.LogisticRegression()), "predict_proba")},
    )
    peers = {"liblinear": fit(StandardScaler(), LinearSVC(loss="hinge", tol=1e-2, max_iter=10**5))}
    yield Feature("Linear SVM, skewed", two, SHORT, fit(bv.LinearSVM()), peers)


def smooth(**setting):
    return lambda X, y, _: bv.LocalRegression(**setting).fit(X, y).predict(X)


def lowess(**setting):
    return lambda X, y, _: Lowess(fraction=0.2, delta=0.0, **LOESS | setting).fit(
        np.asarray(X, float)[:, 0], y
    )


def local():
    tricube = {"span": 0.2, "kernel": "tricube"}
    peers = {"fastlowess": lowess()}
    yield Feature("Local, span, clustered", shapes.clustered, SHORT, smooth(**tricube), peers)
    yield Feature("Local, span, long-tailed", shapes.long_tailed, SHORT, smooth(**tricube), peers)
    ours, peers = smooth(robust=True, **tricube), {"fastlowess": lowess(iterations=3)}
    yield Feature("Local, robust, long-tailed", shapes.long_tailed, SHORT, ours, peers)
    peer = Loess(0.1, dimensions=2, surface_mode="direct", **LOESS)
    peers = {"fastloess": lambda X, y, _: peer.fit(np.asarray(X, float).ravel(), y)}
    ours = smooth(span=0.1, kernel="tricube")
    yield Feature(
        "Local, span, 2 clustered columns", shapes.surface, (400, 2000, 20_000), ours, peers
    )
    for name, shape in [("clustered", shapes.clustered), ("long-tailed", shapes.long_tailed)]:
        yield Feature(f"Local, automatic, {name}", shape, LONG, smooth(), {})
        yield Feature(f"Local, adaptive, {name}", shape, LONG, smooth(bandwidth="adaptive"), {})
        yield Feature(
            f"Local, automatic with a band, {name}",
            shape,
            LONG,
            lambda X, y, _: bv.LocalRegression().fit(X, y).predict_interval(X),
            {},
        )
    yield Feature("Local, automatic, 2 clustered columns", shapes.surface, SHORT, smooth(), {})


def study(function, *models, **options):
    return lambda X, y, _: function(*models, X, y, **options)


def mlxtend(model, loss):
    def job(X, y, _):
        X, cut = np.asarray(X), int(0.7 * len(y))
        bias_variance_decomp(model, X[:cut], y[:cut], X[cut:], y[cut:], loss)

    return job


def studies():
    line, tree = bv.LeastSquares(), DecisionTreeRegressor(max_depth=6)
    few, two = (300, 2_000, 20_000), classes(shapes.few, 0.9, blur=0.2)
    peers = {"mlxtend": mlxtend(sk.LinearRegression(), "mse")}
    yield Feature(
        "`decompose`, least squares, noise given",
        shapes.skewed,
        MEDIUM,
        study(bv.decompose, line, noise=1.0),
        peers,
    )
    model = DecisionTreeClassifier(max_depth=6)
    ours = study(bv.decompose, model, loss="zero_one", noise=0.05)
    yield Feature(
        "`decompose`, tree, 10% positive, noise given",
        two,
        few,
        ours,
        {"mlxtend": mlxtend(model, "0-1_loss")},
    )
    ours = study(bv.learning_curve, line, noise=1.0)
    peers = {"scikit-learn": study(model_selection.learning_curve, sk.LinearRegression(), cv=10)}
    yield Feature(
        "`learning_curve`, least squares, noise given", shapes.skewed, MEDIUM, ours, peers
    )
    models = {"line": line, "tree": tree}
    yield Feature(
        "`compare`, a line and a tree, noise given",
        shapes.few,
        few,
        study(bv.compare, models, noise=1.0),
        {},
    )
    yield Feature("`noise_floor`, skewed", shapes.skewed, few, study(bv.noise_floor), {})
    yield Feature("`noise_floor`, 10% positive", two, few, study(bv.noise_floor), {})
    yield Feature("`diagnose`, diamonds", shapes.diamonds, few, study(bv.diagnose, line), {})
    yield Feature(
        "`diagnose`, many categories", shapes.categories, few, study(bv.diagnose, line), {}
    )
    yield Feature(
        "`diagnose`, ridge, wide", shapes.wide, (30, 45, 140), study(bv.diagnose, bv.Ridge()), {}
    )


GROUPS = least_squares, bases, penalised, classifiers, local, studies
