"""Telling when a fit has its classes flipped.

Renaming the hidden classes leaves the likelihood as it is, and R-hat sees nothing when all chains
agree on the wrong names. The right names are those under which workers agree with the truth most.
"""

import numpy as np
from numpy.typing import NDArray

# A renaming counts when it raises the share of right answers by this much. Less than that is two
# classes that workers hardly tell apart, where neither naming is the wrong one.
LEAST_GAIN = 0.02


def pooled_answers(
    class_prior: NDArray[np.floating],
    confusion: NDArray[np.floating],
    per_worker: NDArray[np.integer],
) -> NDArray[np.float64]:
    """All workers' answers together, as [class, label]."""
    return class_prior[:, None] * np.tensordot(per_worker.astype(np.float64), confusion, 1)


def better_order(answers: NDArray[np.float64]) -> NDArray[np.int64] | None:
    """The hidden class that each label should name, or None if the classes are not flipped."""
    least = np.trace(answers) + LEAST_GAIN * answers.sum()
    if min(answers.max(0).sum(), answers.max(1).sum()) <= least:
        return None
    from scipy.optimize import linear_sum_assignment

    labels, order = linear_sum_assignment(answers.T, maximize=True)
    return order if answers[order, labels].sum() > least else None
