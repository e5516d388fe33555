"""Local regression in one column, for many random designs at once.

The designs are laid end to end, out of each other's reach, and smoothed as one table.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from biasvar.frames.encoding import NUMBERS, Encoder
from biasvar.models.local.inputs import read_setting
from biasvar.models.local.regression import LocalRegression
from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.local.fitted import Fitted, rows_in_span
from biasvar.numerics.local.solvers.smoother import Smoother
from biasvar.study.simulation.replicates import Draw, Outcome, Replicates, is_linear_in_y

_FINEST = 1e-5  # of the whole length; moving a row rounds it by 1e-11 of such a radius


def can_lay_end_to_end(model: Any, X: Any) -> bool:
    one_column = isinstance(X, np.ndarray) and X.dtype.kind in "iuf" and X.shape[1:] == (1,)
    return one_column and type(model) is LocalRegression and is_linear_in_y(model)


@dataclass(frozen=True)
class LocalReplicates(Replicates):
    def _at_once(self, draws: list[Draw]) -> list[Outcome | None]:
        setting, count = (
            read_setting(vars(self.model), Encoder(["x"], [NUMBERS])),
            len(self.points.X),
        )
        x = np.array([np.append(self.points.X, draw.X) for draw in draws], dtype=np.float64)
        x -= x.min()
        extents = np.ptp(x[:, count:], axis=1)
        # A design that widens a neighbourhood past its reach is left to a fit of its own.
        reaches = np.maximum(extents, 0.0 if setting.span else setting.bandwidth)
        step = 2 * (x.max() + reaches.max())
        finest = _FINEST * step * len(draws)
        if not finest < extents.min() < 1e90:
            return super()._at_once(draws)
        x += step * np.arange(len(draws))[:, None]
        if setting.span:
            setting = replace(setting, span=rows_in_span(setting.span, self.n) / x[:, count:].size)
        y = np.array([draw.y for draw in draws])
        fitted = Fitted(setting, x[:, count:].reshape(-1, 1), y.ravel(), None)

        def fits_and_radii(at: FloatArray) -> FloatArray:
            assert isinstance(fitted.curve, Smoother)
            table, radii = fitted.curve.settle(at)
            table[:, 1] = radii  # in place of the leverage
            return table

        fits, radii = fitted.each(x.reshape(-1, 1), fits_and_radii).T.reshape(2, *x.shape)
        alone = np.all((finest < radii) & (radii <= reaches[:, None]), axis=1)
        moments = fitted.moments(
            x[:, :count].reshape(-1, 1),
            np.concatenate([draw.law.centre[:, 0] for draw in draws]),
            np.concatenate([draw.law.variance for draw in draws]),
        ).reshape(len(draws), count, 2)
        errors = self.loss.value(y, fits[:, count:, None]).mean(axis=1)
        return [
            Outcome(fit[:count, None], both[:, :1], both[:, 1], error) if sound else None
            for fit, both, error, sound in zip(fits, moments, errors, alone, strict=True)
        ]
