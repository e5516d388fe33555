import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor

import biasvar as bv

QUICK = {"noise": 0.25, "remedy_seconds": 0}


def rows(seed, n=400, centre=0.0, slope=1.0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"a": rng.normal(centre, 1, n), "b": rng.normal(size=n)})
    return X, 0.4 * X.a**2 + slope * X.b + 0.5 * rng.standard_normal(n)


def test_rows_from_the_same_source_show_no_shift():
    dx = bv.diagnose(bv.LeastSquares(), *rows(0), deployed=rows(1), **QUICK)
    assert dx.shift.low < 0 < dx.shift.high
    assert not dx.shift_causes.moved


def test_moved_inputs_are_named():
    (X, y), (X_new, y_new) = rows(0), rows(1, centre=1.5)
    dx = bv.diagnose(bv.LeastSquares(), X, y, deployed=(X_new[["b", "a"]], y_new), **QUICK)
    causes = dx.shift_causes
    assert dx.verdict == "shift"
    in_use = np.mean((bv.LeastSquares().fit(X, y).predict(X_new) - y_new) ** 2)
    assert dx.risk.value + dx.shift.value == pytest.approx(in_use)
    assert causes.inputs.value + causes.relation.value == pytest.approx(dx.shift.value)
    assert causes.relation.low < 0 < causes.relation.high < causes.inputs.value
    assert [moved.column for moved in causes.moved] == ["a"]
    assert causes.outside == np.mean(((X_new < X.min()) | (X_new > X.max())).any(axis=1))


def test_a_changed_relation_is_named():
    dx = bv.diagnose(bv.LeastSquares(), *rows(0), deployed=rows(1, slope=-0.5), **QUICK)
    assert dx.shift_causes.relation.low < 1.5**2 < dx.shift_causes.relation.high
    assert dx.shift_causes.changed == ("b",)


def test_unlabelled_rows_show_what_the_inputs_imply():
    dx = bv.diagnose(bv.LeastSquares(), *rows(0), deployed=rows(1, centre=1.2)[0], **QUICK)
    assert dx.shift.value > 0.2
    assert dx.shift_causes.relation is None
    assert dx.shift_causes.moved[0].column == "a"


def test_time_finds_a_break_in_any_row_order_and_is_no_feature():
    X, y = (
        pd.concat(pair, ignore_index=True)
        for pair in zip(rows(0), rows(1, 200, slope=-1), strict=True)
    )
    X["day"] = pd.date_range("2024-01-01", periods=600)
    dx = bv.diagnose(bv.LeastSquares(), X, y, time="day", **QUICK)
    order = np.random.default_rng(0).permutation(600)
    shuffled = bv.diagnose(bv.LeastSquares(), X.iloc[order], y[order], time="day", **QUICK)
    assert shuffled.to_dict() == dx.to_dict()
    assert dx.features == ("a", "b")
    assert dx.shift.low > 0
    assert dx.shift_causes.relation.value > dx.shift_causes.inputs.value


@pytest.mark.parametrize("timed", [True, False])
def test_the_vix_does_not_predict_the_next_days_return(outside_data, timed):
    market = pd.read_csv(outside_data / "market" / "nifty_vix.csv")
    X, y = market.filter(like="vix"), market["next_day_return_pct"]
    options = {"time": market["date"]} if timed else {}
    floor = bv.noise_floor(X, y, **options)
    line = bv.diagnose(bv.LeastSquares(), X, y, noise=floor, **options)
    assert line.verdict == "noise"
    assert "constant" in {finding.kind for finding in line.findings}
    wiggly = bv.diagnose(bv.LeastSquares(bv.Polynomial(10)), X, y, noise=floor, **options)
    assert wiggly.verdict not in ("noise", "bias")
    simpler = next(remedy for remedy in wiggly.remedies if "simplify" in remedy.description)
    assert simpler.share.value == pytest.approx(wiggly.remedies[0].share.value, abs=0.002)


def test_later_cars_are_a_shift(outside_data):
    cars = pd.read_csv(outside_data / "real" / "Auto.csv").drop(columns="name")
    y, old = cars.pop("mpg"), cars["year"] <= 78
    deployed = cars[~old], y[~old]
    dx = bv.diagnose(bv.LeastSquares(), cars[old], y[old], deployed=deployed, remedy_seconds=0)
    assert dx.verdict == "shift"
    assert dx.shift_causes.moved[0].column == "year"


def test_groups_raise_the_risk_of_a_forest_that_knows_the_subject(outside_data):
    X = pd.read_csv(outside_data / "real" / "sleepstudy.csv")
    y, forest = X.pop("Reaction"), RandomForestRegressor(8)
    grouped = bv.decompose(forest, X, y, groups=X["Subject"], noise=0)
    assert grouped.risk.value > 1.5 * bv.decompose(forest, X, y, noise=0).risk.value


def test_rows_unlike_any_old_one_leave_the_cause_open():
    rng = np.random.default_rng(0)
    old, new = rng.uniform(0, 1, 200), rng.uniform(2, 3, 200)
    y, y_new = (x**2 + 0.5 * rng.normal(size=200) for x in (old, new))
    causes = bv.diagnose(bv.LeastSquares(), old, y, deployed=(new, y_new), **QUICK).shift_causes
    assert not causes.comparable
    assert causes.inputs.value > 10
    assert causes.inputs.low == causes.relation.value == 0
    blind = bv.diagnose(bv.LeastSquares(), old, y, deployed=new, **QUICK)
    assert blind.verdict != "noise"
    assert blind.deployed_error.high == np.inf
    assert "could be far higher" in " ".join(str(blind).split())
    assert "<svg" in bv.to_html(blind) or "<img" in bv.to_html(blind)
