"""The known class probabilities and the classifiers that the scorecard crosses."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from truths import normal, uniform


@dataclass(frozen=True)
class ClassTruth:
    inputs: Callable
    logits: Callable  # of each class but the first, from the columns of X
    held_aside: bool = False

    def probabilities(self, X):
        return softmax(np.column_stack([np.zeros(len(X)), *self.logits(X.T)]), axis=1)

    def sample(self, rng, n):
        X = self.inputs(rng, n)
        return X, np.sum(self.probabilities(X).cumsum(axis=1) < rng.random((n, 1)), axis=1)


CLASS_TRUTHS = {
    "logit": ClassTruth(normal(6, 0.4), lambda x: [x[0] - 0.8 * x[2] + 0.5 * x[3]]),
    "ring": ClassTruth(uniform(3, -2, 2), lambda x: [2 - 0.9 * (x[0] ** 2 + x[1] ** 2)]),
    "imbalanced": ClassTruth(normal(5), lambda x: [-2.6 + x[0] + 0.7 * np.abs(x[1])]),
    "checkers": ClassTruth(uniform(6, -1, 1), lambda x: [4 * x[0] * x[1] + 1.2 * (x[2] > 0.3)]),
    "five classes": ClassTruth(
        normal(4), lambda x: [1.5 * x[0], -1.5 * x[0] + x[1], 1.5 * x[1], x[2] ** 2 - 1]
    ),
    "weak logit": ClassTruth(normal(12), lambda x: [0.4 * x[0] - 0.3 * x[1]], held_aside=True),
    "three regions": ClassTruth(
        uniform(5, -1, 1),
        lambda x: [2 * np.sin(3 * x[0]), 2.5 * (x[1] > 0) * x[2] - 0.5],
        held_aside=True,
    ),
}

CLASSIFIERS = {
    "logistic": lambda: LogisticRegression(),
    "quadratic": lambda: make_pipeline(PolynomialFeatures(2), LogisticRegression(max_iter=500)),
    "naive Bayes": lambda: GaussianNB(),
    "boosting": lambda: HistGradientBoostingClassifier(max_iter=20, max_depth=3, learning_rate=0.2),
    "shallow tree": lambda: DecisionTreeClassifier(max_depth=3),
    "full tree": lambda: DecisionTreeClassifier(),
    "10-NN": lambda: KNeighborsClassifier(10),
    "forest": lambda: RandomForestClassifier(15),
    "SVM": lambda: LinearSVC(),
}
FINITE_LOG_LOSS = ("logistic", "quadratic", "naive Bayes", "boosting")


def classifiers_for(loss):
    if loss == "log":
        return FINITE_LOG_LOSS
    return tuple(name for name in CLASSIFIERS if name != "SVM" or loss == "zero_one")
