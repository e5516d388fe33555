"""Tell a likelihood that has no maximum from one that is only very flat about it."""

import numpy as np
from scipy.optimize import linprog

from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.glm.likelihood import Likelihood
from biasvar.numerics.sums.rows import is_coded

_MOST_CELLS = 100_000  # of the linear programme


def only_flat(likelihood: Likelihood, drift: FloatArray) -> bool:
    """Whether a linear programme shows that every direction harms some row's own class.

    Newton's method cannot tell, where the only rows that a column touches are all but certain.
    """
    rows, scores = likelihood.rows, np.pad(likelihood.contrast, ((1, 0), (0, 0)))
    if is_coded(rows) or rows.shape[0] * (len(scores) - 1) * len(drift) > _MOST_CELLS:
        return False
    block = rows.sample(rows.shape[0]).block()
    row, other = np.nonzero(block.y[:, None] != np.arange(len(scores)))
    own_less_other = scores[block.y[row].astype(np.intp)] - scores[other]
    design = np.column_stack([np.ones(len(row)), block.X[row]])
    margins = (own_less_other[:, :, None] * design[:, None]).reshape(len(row), -1)
    gains = margins @ drift
    if min(gains.max(), -gains.min()) < 1e-9 * np.abs(gains).max():  # the drift itself harms none
        return False
    margins /= np.abs(margins).max(axis=0)
    found = linprog(-margins.sum(axis=0), -margins, np.zeros(len(row)), bounds=(-1, 1))
    return bool(found.success and found.fun > -1e-7)
