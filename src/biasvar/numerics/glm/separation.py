"""Tell a likelihood of classes that has no maximum from one that is only very flat about it."""

import numpy as np
from scipy.optimize import linprog

from biasvar.numerics.arrays import FloatArray
from biasvar.numerics.glm.likelihood import Likelihood
from biasvar.numerics.glm.newton import Existence
from biasvar.numerics.sums.rows import Block, is_coded, long_block

_MOST_CELLS = 100_000  # of the linear programme


def watch_separation(likelihood: Likelihood) -> Existence:
    rows = likelihood.rows

    def proves_minimum(step: FloatArray) -> bool:
        # If Newton's step moves no log odds by 1, it yields positive multipliers under which the
        # rows' signed features cancel, and so proves that no direction separates the classes.
        def reach(block: Block) -> float:
            scores = likelihood.scores(block, step)
            return float((scores.max(axis=0, initial=0) - scores.min(axis=0, initial=0)).max())

        return rows.sum(reach, max, long_block(rows)) < 0.5

    least_weight = rows.sum(lambda b: 1.0 if b.weights is None else float(b.weights.min()), min)
    return Existence(0.69 * least_weight, proves_minimum)  # a wrong row costs at least log 2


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
