import numpy as np
import pytest

import biasvar as bv


@pytest.fixture(scope="session")
def parabola():
    """The textbook's truth. A line's bias² is 16/45 and the noise is 0.25."""
    return bv.Truth(
        mean=lambda X: 0.5 * X[:, 0] ** 2 - X[:, 0],
        inputs=lambda rng, n: rng.uniform(0, 4, (n, 1)),
        noise_sd=0.5,
    )


@pytest.fixture(scope="session")
def table(parabola):
    return parabola.sample(600, random_state=1)


@pytest.fixture(scope="session")
def floor(table):
    return bv.noise_floor(*table)


@pytest.fixture(scope="session")
def two_classes():
    rng = np.random.default_rng(25)
    X = rng.standard_normal((200, 5))
    return X, X[:, 0] + 2 * rng.standard_normal(200) > 0
