"""Figures draw what the result holds."""

import numpy as np
import pytest
from matplotlib import pyplot as plt
from matplotlib.figure import Figure
from sklearn.linear_model import LinearRegression

import biasvar as bv
from biasvar.present.figures.views import views
from biasvar.present.fits import presentable


def drawn(result, **options):
    return bv.plot(result, Figure().subplots(), **options)


def line(ax, label):
    return next(each for each in ax.lines if each.get_label().strip() == label).get_xydata().T


def test_every_figure_renders_on_the_axes_given(result):
    # The names hold $a^$, which stops the drawing wherever it is read as mathematics.
    for kind in {view.kind for view in views(presentable(result))}:
        ax = drawn(result, kind=kind)
        box = ax.get_tightbbox()
        assert ax.figure.bbox.padded(1).contains(*box.min), "a label is cut off"
        assert ax.figure.bbox.padded(1).contains(*box.max), "a label is cut off"
        assert ax.figure.axes == [ax]
        assert ax.has_data()
        assert ax.get_xlabel()
    assert not plt.get_fignums()


def test_without_axes_a_figure_is_opened(made):
    ax = bv.plot(made("decomposition"))
    assert plt.gcf() is ax.figure
    plt.close(ax.figure)


def test_the_steps_lead_from_noise_to_the_error_in_use(made):
    dx = made("shift")
    bars = [(bar.get_x(), bar.get_x() + bar.get_width()) for bar in drawn(dx).patches]
    noise, risk, in_use = dx.noise.value, dx.risk.value, dx.deployed_error.value
    middle = noise + dx.bias2.value
    steps = [(0, noise), (noise, middle), (middle, risk), (0, risk), (risk, in_use), (0, in_use)]
    np.testing.assert_allclose(bars, [(0, dx.train_error.value), *steps], atol=1e-12)


def test_fits_surround_the_truth(made):
    ax = drawn(made("simulation"))
    for label in ("truth", "average fit"):  # a parabola is fitted without bias
        x, y = line(ax, label)
        np.testing.assert_allclose(y, 0.5 * x**2 - x, atol=1e-9)
    assert len(ax.lines) > 10


def test_wild_fits_do_not_flatten_the_rest(made):
    assert np.ptp(drawn(made("wild")).get_ylim()) < 15
    ax = drawn(made("complexity"))
    assert ax.get_ylim()[1] < 2
    assert line(ax, "off the scale")[0].tolist() == [15]
    assert line(ax, "best")[0].tolist() == [2]


def test_the_forecast_continues_the_curve(made):
    curve = made("learning")
    rows, risks = line(drawn(curve), "forecast")
    assert rows[[0, -1]].tolist() == [150, 1500]
    assert risks[[0, -1]] == pytest.approx([curve.risks[-1].value, curve.forecast(1500).value])


@pytest.mark.parametrize(
    "options", [{}, {"span": 0.4}, {"bandwidth": "adaptive"}, {"robust": True}]
)
def test_a_local_fit_is_drawn_as_it_predicts(table, options):
    x, y = table[0][:, :1].to_numpy().round(1), table[1]
    model = bv.LocalRegression(**options).fit(x, y)
    at, fit = line(drawn(model), "fit")
    np.testing.assert_allclose(fit, model.predict(at[:, None]))


def test_a_local_fit_keeps_its_dates():
    days = np.datetime64("2024-01-01") + np.arange(60)
    ax = drawn(bv.LocalRegression(10).fit(days[:, None], np.arange(60.0) % 7))
    assert (ax.lines[0].get_xdata() == days).all()


def test_thinning_keeps_the_outlier():
    rng = np.random.default_rng(1)
    x, y = rng.normal(size=(2, 30_000))
    y[12_345] = 50
    ax = drawn(bv.LeastSquares().fit(x[:, None], y))
    assert len(ax.collections[0].get_offsets()) < 5000
    assert ax.collections[0].get_offsets()[:, 1].max() > 49
    assert "12345" in [text.get_text() for text in ax.texts]


def test_a_column_is_chosen_by_its_name(made, table):
    name = table[0].columns[1]
    assert drawn(made("diagnosis"), column=name).get_ylabel() == name
    labels = [text.get_text().strip() for text in drawn(made("lasso")).get_legend().get_texts()]
    assert name in labels


def test_slips_are_told(made):
    dx = made("diagnosis")
    for call, message in [
        (lambda: bv.plot(dx, kind="learn"), 'Did you mean "learning"'),
        (lambda: bv.plot(dx, kind="steps", column="age"), "not drawn along a column"),
        (lambda: bv.plot(dx, Figure()), "one matplotlib Axes"),
        (lambda: bv.plot(bv.Ridge()), "not fitted"),
        (lambda: bv.plot(LinearRegression()), "LinearRegression cannot be shown"),
    ]:
        with pytest.raises(bv.InputError, match=message):
            call()
    assert not plt.get_fignums()
