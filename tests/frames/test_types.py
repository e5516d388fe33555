"""A column has one type and one meaning, wherever it is read."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import biasvar as bv


@pytest.fixture(scope="module")
def shops():
    rng = np.random.default_rng(0)
    shop, errors = rng.integers(150, size=1500), rng.normal(size=1500)
    return shop, 2 * rng.normal(size=150)[shop] + errors, np.mean(errors**2)


def test_categories_of_integers_are_labels_in_a_study(shops):
    shop, y, noise = shops
    coded, named = (
        bv.diagnose(bv.LeastSquares(), pd.DataFrame({"store": store}), y, remedy_seconds=0)
        for store in (pd.Categorical(shop), [f"s{k}" for k in shop])
    )
    assert coded.noise.value == pytest.approx(noise, rel=0.1)
    assert coded.noise.value == pytest.approx(named.noise.value, rel=1e-9)
    labels = [region.label for region in coded.profiles[0].regions]
    assert [f"s{label}" for label in labels[:-1]] == [
        r.label for r in named.profiles[0].regions[:-1]
    ]


def test_serial_numbers_as_text_are_labels_in_every_refit(shops):
    shop, y, _ = shops
    serial, named = (
        bv.diagnose(bv.Ridge(1.0), pd.DataFrame({"store": store}), y, noise=1, remedy_seconds=0)
        for store in (shop.astype(str), [f"s{k}" for k in shop])
    )
    assert serial.notes == ()
    assert serial.variance.value == pytest.approx(named.variance.value)


INSTANTS = pd.date_range("2024-03-30", periods=60, freq="h", tz="UTC")
ZONED = {
    "Tokyo": pd.DataFrame({"t": INSTANTS.tz_convert("Asia/Tokyo")}),
    "summer time begins": pl.from_pandas(pd.DataFrame({"t": INSTANTS.tz_convert("Europe/Paris")})),
    "text": pl.DataFrame({"t": [t.isoformat() for t in INSTANTS.tz_convert("Europe/Paris")]}),
    "objects": np.array([[t.tz_convert(f"Etc/GMT+{t.hour % 9}")] for t in INSTANTS], dtype=object),
}


@pytest.mark.parametrize("form", ZONED)
@pytest.mark.parametrize("model", [bv.LeastSquares(), bv.LocalRegression(0.5)])
def test_an_instant_is_the_same_in_every_zone(form, model):
    utc, hours = pd.DataFrame({"t": INSTANTS}), np.arange(60.0)
    assert_allclose(model.fit(utc, hours).predict(ZONED[form]), hours, atol=1e-6)
    assert_allclose(model.fit(ZONED[form], hours).predict(utc), hours, atol=1e-6)


def test_times_with_and_without_a_zone_are_not_mixed():
    model = bv.LeastSquares().fit(pd.DataFrame({"t": INSTANTS}), np.arange(60))
    with pytest.raises(
        bv.InputError, match="held times in a zone in training, but now holds dates"
    ):
        model.predict(pd.DataFrame({"t": INSTANTS.tz_localize(None)}))
    with pytest.raises(bv.InputError, match="name a zone and some do not"):
        model.fit(pd.DataFrame({"t": ["2024-01-01T09:00Z", "2024-01-01T10:00"]}), [1, 2])


QUARTERS = pd.period_range("2005Q1", periods=60, freq="Q")
CLOCK = [datetime.time(8 + k // 6, 10 * (k % 6)) for k in range(60)]
DAYS, SECONDS = (QUARTERS.start_time - QUARTERS[0].start_time).days, 600.0 * np.arange(60)
TIMES = {
    "periods": (pd.DataFrame({"t": QUARTERS}), DAYS),
    "quarters": (pd.DataFrame({"t": QUARTERS.strftime("Q%q %Y")}), DAYS),
    "months": (pd.DataFrame({"t": QUARTERS.start_time.strftime("%b %Y")}), DAYS),
    "polars times": (pl.DataFrame({"t": CLOCK}), SECONDS),
    "pandas times": (pd.DataFrame({"t": CLOCK}), SECONDS),
    "clock text": (pl.DataFrame({"t": [f"{t.hour}:{t.minute:02}" for t in CLOCK]}), SECONDS),
    "mixed offsets": (pd.DataFrame({"t": map(str, ZONED["objects"][:, 0])}), np.arange(60) / 24),
}


@pytest.mark.parametrize("form", TIMES)
def test_periods_and_times_of_day_are_times(form):
    X, elapsed = TIMES[form]
    assert_allclose(bv.LeastSquares().fit(X, 2.0 * elapsed).coef_, [2])
    x, y = np.random.default_rng(1).normal(size=(2, 60))
    by_form, by_order = (
        bv.decompose(bv.LeastSquares(), x, y, time=time, noise=0.5)
        for time in (X["t"], np.arange(60))
    )
    assert by_form.risk == by_order.risk


@pytest.mark.parametrize("ticks", [1, 1000])
def test_unix_times_show_their_daily_cycle(ticks):
    rng = np.random.default_rng(2)
    seconds, errors = 1_700_000_000 + rng.integers(90 * 86_400, size=600), rng.normal(size=600)
    floor = bv.noise_floor(ticks * seconds, 10 * np.sin(2 * np.pi * seconds / 86_400) + errors)
    assert floor.value == pytest.approx(np.mean(errors**2), rel=0.1)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([f"{k / 7:.2f}" for k in range(160)], "numbers as text"),
        ([str(18 + k % 50) for k in range(159)] + ["?"], 'numbers as text.*beside "[?]"'),
        ([f"${1000 + 37 * k:,}" for k in range(160)], "numbers as text"),
        (pd.date_range("2024", periods=160).strftime("%d/%m/%Y").tolist(), "dates as text"),
        ([*pd.date_range("2024", periods=159).strftime("%Y-%m-%d"), "soon"], "dates as text"),
    ],
)
@pytest.mark.parametrize("wrap", [pd.DataFrame, pl.DataFrame])
def test_quantities_held_as_text_are_refused_by_name(cells, message, wrap):
    X, y = wrap({"price": cells}), np.arange(160.0)
    for use in (bv.LeastSquares().fit, bv.LocalRegression().fit, bv.noise_floor):
        with pytest.raises(bv.InputError, match=f'"price" holds {message}'):
            use(X, y)


@pytest.mark.parametrize("labels", [list("123"), [f"0{2100 + k}" for k in range(40)]])
def test_a_few_digits_and_padded_codes_are_labels(labels):
    y = np.random.default_rng(3).normal(size=len(labels))
    X = pd.DataFrame({"code": labels})
    assert_allclose(bv.LeastSquares().fit(X, y).predict(X), y)


@pytest.mark.parametrize("saved", ["{:.6g}".format, "{:.6f}".format, np.float32])
def test_rows_that_were_saved_with_fewer_digits_have_not_moved(saved):
    rng = np.random.default_rng(4)
    X = np.c_[rng.normal(size=600).clip(-2 / 3, 2 / 3), rng.integers(1, 4, 600) / 7]
    y = X[:, 0] + rng.normal(size=600)
    new = np.vectorize(lambda value: float(saved(value)))(X[300:])
    dx = bv.diagnose(bv.LeastSquares(), X[:300], y[:300], deployed=new, noise=1, remedy_seconds=0)
    assert (dx.shift_causes.outside, dx.shift_causes.moved) == (0, ())
    assert dx.shift.low <= 0 <= dx.shift.high < np.inf


AGES = pd.DataFrame({"age": np.random.default_rng(5).uniform(20, 70, 50)})


@pytest.mark.parametrize(
    "term",
    [
        "I((age - np.mean(age))**2)",
        "I(age**2 / age.max())",
        "I(age > np.median(age))",
        "log(age / np.std(age))",
        "np.minimum(age, np.quantile(age, 0.9))",
        "age.rank()",
    ],
)
def test_a_term_that_depends_on_the_other_rows_is_refused(term):
    with pytest.raises(bv.InputError, match=r"depends on the other rows.*center"):
        bv.LeastSquares(bv.Formula(f"age + {term}")).fit(AGES, np.arange(50))


def test_center_keeps_the_training_mean():
    y = (AGES["age"] - AGES["age"].mean()) ** 2 + np.maximum(AGES["age"], 40)
    model = bv.LeastSquares(bv.Formula("I(center(age)**2) + np.maximum(age, 40)")).fit(AGES, y)
    assert_allclose(model.predict(AGES[:3]), y[:3])
