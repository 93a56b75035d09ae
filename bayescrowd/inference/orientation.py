"""Telling when a fit has its classes flipped.

Renaming the hidden classes leaves the likelihood as it is, and R-hat sees nothing when all chains
agree on the wrong names. The right names are those under which workers agree with the truth most.
"""

import numpy as np
from numpy.typing import NDArray

from bayescrowd.arrays import Floats

# A renaming counts when it raises the share of right answers by this much. Less than that is two
# classes that workers hardly tell apart, where neither naming is the wrong one.
LEAST_GAIN = 0.02


def better_order(answers: Floats) -> NDArray[np.int64] | None:
    """From all answers as [class, label]: the class that each label should name, or None."""
    least = np.trace(answers) + LEAST_GAIN * answers.sum()
    if min(answers.max(0).sum(), answers.max(1).sum()) <= least:
        return None
    from scipy.optimize import linear_sum_assignment

    labels, order = linear_sum_assignment(answers.T, maximize=True)
    return order if answers[order, labels].sum() > least else None
