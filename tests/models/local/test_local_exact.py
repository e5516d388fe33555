"""Fits and gradients equal plain weighted least squares, by every route that computes them."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from reference.local import KERNELS, exact_fit, local_fit, span_radius

from biasvar import LocalRegression

DESIGNS = {
    "even": lambda rng, shape: rng.random(shape),
    "ties": lambda rng, shape: rng.integers(0, 17, shape) / 1.0,
    "gaps": lambda rng, shape: rng.random(shape) + 3 * (rng.random(shape) < 0.5),
    "skewed": lambda rng, shape: np.exp(1.5 * rng.normal(size=shape)),
    "clustered": lambda rng, shape: rng.integers(0, 6, shape) + 1e-2 * rng.normal(size=shape),
    "timestamps": lambda rng, shape: 1.7e12 + 6e4 * rng.integers(0, 5000, shape),
}
seeds = st.integers(0, 2**32)


def cosine(u):
    return np.where(np.abs(u) < 1, np.cos(np.pi * u / 2), 0.0)


def draw(seed, design, rows, columns):
    rng = np.random.default_rng(seed)
    x = DESIGNS[design](rng, (rows, columns))
    y = np.sin(5 * (x - x.min(axis=0)) / np.ptp(x, axis=0)).sum(axis=1) + rng.normal(size=rows)
    at = np.vstack([x[:6], rng.uniform(x.min(axis=0), x.max(axis=0), (6, columns))])
    return rng, x, y, at


def compare(fits, slopes, x, y, at, radii, *model):
    """Return how many points were well enough conditioned for floats to check them."""
    checked, radii = 0, np.broadcast_to(radii, at.shape)
    for fit, slope, point, radius in zip(fits, slopes, at, radii, strict=False):
        expected, gradient, condition = local_fit(x, y, point, radius, *model)
        if condition < 1e4:
            assert_allclose(fit, expected, rtol=1e-10, atol=1e-9 * y.std())
            assert_allclose(slope * radius, gradient * radius, rtol=1e-10, atol=1e-9 * y.std())
            checked += 1
    return checked


@pytest.mark.parametrize("kernel", [*KERNELS, cosine])
@given(seed=seeds, design=st.sampled_from(list(DESIGNS)), degree=st.integers(0, 3))
def test_one_column(kernel, seed, design, degree):
    rng, x, y, at = draw(seed, design, 200, 1)
    h, weight = np.ptp(x) * 10 ** rng.uniform(-1.5, 0.5), rng.exponential(size=200)
    model = LocalRegression(h, degree=degree, kernel=kernel).fit(x, y, weight)
    compare(model.predict(at), model.gradient(at), x, y, at, h, degree, kernel, weight)


@given(
    seed=seeds,
    design=st.sampled_from(list(DESIGNS)),
    degree=st.integers(0, 2),
    kernel=st.sampled_from([*KERNELS, cosine]),
    columns=st.integers(2, 5),
)
def test_several_columns(seed, design, degree, kernel, columns):
    rng, x, y, at = draw(seed, design, 600, columns)
    h, weight = np.ptp(x, axis=0) * rng.uniform(0.15, 1.2, columns), rng.exponential(size=600)
    model = LocalRegression(h, degree=degree, kernel=kernel).fit(x, y, weight)
    compare(model.predict(at), model.gradient(at), x, y, at, h, degree, kernel, weight)


@given(seed=seeds, design=st.sampled_from(list(DESIGNS)), columns=st.integers(1, 4))
def test_span_reaches_to_the_nearest_rows_in_trimmed_units(seed, design, columns):
    rng, x, y, at = draw(seed, design, 300, columns)
    span, scale = rng.uniform(0.2, 1), np.sort(x, axis=0)[30:-30].std(axis=0)
    radii = [scale * span_radius((x - point) / scale, 0, span) for point in at]
    model = LocalRegression(span=span, kernel="tricube").fit(x, y)
    compare(model.predict(at), model.gradient(at), x, y, at, radii, 1, "tricube")
    assert_allclose(model.bandwidth_[:6].reshape(6, -1), radii[:6], rtol=1e-9)


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize(
    ("rows", "columns", "kernel"),
    [(100_000, 1, "epanechnikov"), (4000, 2, "tricube"), (4000, 3, "epanechnikov")],
)
def test_large_tables_take_the_unrolled_and_threaded_routes(design, rows, columns, kernel):
    _, x, y, _ = draw(0, design, rows, columns)
    h = 0.27 * np.ptp(x, axis=0)
    model = LocalRegression(h, kernel=kernel).fit(x, y)
    assert compare(model.predict(x), model.gradient(x), x, y, x[:12], h, 1, kernel) >= 10


@pytest.mark.parametrize("kernel", ["epanechnikov", "tricube"])
@pytest.mark.parametrize(("width", "degree"), [(1e-7, 1), (1e-3, 2), (1e-4, 3)])
@pytest.mark.parametrize("asked", [4, 60_000], ids=["row by row", "doubled precision"])
def test_tight_clusters_equal_rational_arithmetic(kernel, width, degree, asked):
    rng = np.random.default_rng(0)
    x = np.repeat([0.0, 1.0, 2.0], 30) + width * rng.normal(size=90)
    y = rng.normal(size=90)
    at = rng.integers(0, 3, asked) + width * rng.normal(size=asked)
    h = 1.3 if degree > 1 else 1 + width
    model = LocalRegression(h, degree=degree, kernel=kernel).fit(x[:, None], y)
    fits, slopes = model.predict(at[:, None]), model.gradient(at[:, None])[:, 0]
    expected = np.array([exact_fit(x, y, point, h, degree, kernel) for point in at[:3]])
    assert_allclose(fits[:3], expected[:, 0], rtol=0, atol=1e-9)
    assert_allclose(slopes[:3], expected[:, 1], rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize(
    "setting", [{"bandwidth": 0.3}, {"span": 0.3}, {"robust": True}, {"bandwidth": "adaptive"}]
)
def test_smoother_weights_give_the_fit_the_leverage_and_the_freedom(setting):
    rng = np.random.default_rng(0)
    x, weight = np.round(rng.random((80, 1)), 2), rng.integers(0, 4, 80)
    y = np.sin(6 * x[:, 0]) + 0.2 * rng.normal(size=80)
    model = LocalRegression(**setting).fit(x, y, weight)
    at = np.linspace(-0.5, 1.5, 9)[:, None]
    assert_allclose(model.smoother_weights(at) @ y, model.predict(at), atol=1e-10)
    own = np.diag(model.smoother_weights(x))
    factor = weight * np.nan_to_num(model.robustness_weights_)
    assert_allclose(model.leverage(x) * factor, own, atol=1e-10)
    assert model.degrees_of_freedom_ == pytest.approx(own.sum())


def test_an_automatic_fit_is_the_plain_fit_at_its_bandwidth():
    _, x, y, _ = draw(0, "even", 300, 2)
    model = LocalRegression().fit(x, y)
    assert compare(model.predict(x), model.gradient(x), x, y, x[:9], model.bandwidth_) == 9


def test_r_locfit_and_loess(outside_data):
    results = json.loads((outside_data / "reference.json").read_text())
    mcycle = pd.read_csv(outside_data / "real" / "mcycle.csv")
    for name, model in [
        ("locfit_mcycle", LocalRegression(4)),
        ("loess_mcycle", LocalRegression(span=0.3, kernel="tricube")),
    ]:
        values = results[name]["values"]
        model.fit(mcycle[["times"]], mcycle["accel"])
        fits = model.predict(pd.DataFrame({"times": values["points"]}))
        assert_allclose(fits, values["fit"], rtol=1e-12)
    ethanol, entry = pd.read_csv(outside_data / "real" / "ethanol.csv"), results["locfit_ethanol"]
    model = LocalRegression(1.5 * np.array(entry["values"]["scale"]))
    model.fit(ethanol[["C", "E"]].to_numpy(), ethanol["NOx"])
    fits = model.predict(entry["values"]["points_original"])
    assert_allclose(fits, entry["values"]["fit"], rtol=1e-8)
    assert_allclose(fits, entry["check"]["own_wls"], rtol=1e-12)
