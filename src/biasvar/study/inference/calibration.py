"""Every number of the split that is fitted and not derived.

benchmarks/accuracy/calibrate.py fits them on the scorecards, and judges them on populations that
it leaves out. docs/methods.md has the formulas in which they stand.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Calibration:
    # The noise floor
    variance_price: float = 0.3  # in the stack's weights, for a unit of bias²
    floor_power: float = 1.1  # of the share of the references' error that is not variance
    floor_reach: float = 4.5  # how far the floor may fall, for what the references have to learn
    hidden_share: float = 0.1  # of the floor, which only far more rows would show to be a pattern
    # Standard errors of the risk and the variance
    risk_error: float = 1.0  # from the training rows, for a unit of that from the tested rows
    variance_error: float = 0.04  # of its share of the risk, times √share (1 − share)
    untwinned_variance_error: float = 0.4
    # The forecast of log(risk), and its standard errors
    forecast_scale: float = 0.75  # of the twin's fall
    misfit_power: float = 1.25  # of the twin's risk over the real one
    unlearnt_gain: float = 0.3  # at four times the rows, for what the twin lacks
    slowest_decay: float = 0.5  # the least exponent of the power law
    forecast_error: float = 0.01  # at four times the rows
    forecast_relative_error: float = 0.2  # as a share of the fall
    unlearnt_error: float = 0.5
    untwinned_forecast_error: float = 1.0  # for the variance's share of the risk
