"""Telling when a fit has its classes flipped.

Renaming the hidden classes leaves the likelihood as it is, and R-hat sees nothing when all chains
agree on the wrong names. The right names are those under which workers agree with the truth most.
"""

from abc import abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayescrowd.arrays import Floats, Integers
from bayescrowd.inference.chains import Chain, Sampler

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


class OrientedSampler(Sampler):
    """One that guards against flipped classes. `class_prior` is a chain's draws in this phase."""

    def __init__(self, *, oriented: bool, anchored: bool) -> None:
        self.oriented, self._anchored = oriented, anchored

    @abstractmethod
    def answers(self, chain: Chain, class_prior: Floats) -> Floats:
        """All workers' expected answers in this phase, as [class, label], up to a factor."""

    @abstractmethod
    def renamed(self, number: int, chain: Chain, class_prior: Floats, order: Integers) -> Any:
        """A state near the chain's, in which class `order[k]` has become class k."""

    def reorient(self, number: int, chain: Chain, class_prior: Floats) -> Any:
        order = better_order(self.answers(chain, class_prior))
        if order is None or self._anchored or not self.oriented:
            return chain.state
        return self.renamed(number, chain, class_prior, order)

    def flipped_chains(self, chains: list[Chain], class_prior: Floats) -> list[int]:
        flipped = [
            better_order(each) is not None for each in map(self.answers, chains, class_prior)
        ]
        if self._anchored and all(flipped):
            return []  # Gold or a prior has shown that these workers are mostly wrong.
        return np.flatnonzero(flipped).tolist()
