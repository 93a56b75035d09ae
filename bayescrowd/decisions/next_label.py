"""What one more label on an item is likely to say, and what it is worth.

Workers share errors, so a label on a much-labelled item mostly repeats what is already there. With
correlation ρ the labels of an item are a Pólya urn: after n of them, the next is the worker's own
with probability (1 - ρ) / (1 + (n - 1)ρ), and otherwise a copy of an earlier one.
"""

from dataclasses import dataclass

import numpy as np

from bayescrowd.arrays import CELLS_AT_ONCE, Floats, Integers, pick
from bayescrowd.data.labels import Labels

MOST_RHO = 0.9
# Where errors are shared, a fit can be sure of an item on which the workers split, by trusting the
# wrong ones. So the plain vote gets this much say in how doubtful an item is.
VOTE_WEIGHT_PER_RHO, MOST_VOTE_WEIGHT = 3.0, 0.3


@dataclass(frozen=True)
class NextLabel:
    confusion: Floats  # [worker, class, label]
    typical: Floats  # [class, label]: for a label from whoever comes next
    rho: float

    @classmethod
    def of(cls, labels: Labels, probabilities: Floats, confusion: Floats) -> "NextLabel":
        typical = np.tensordot(labels.per_worker() / labels.n_labels, confusion, 1)
        return cls(confusion, typical, error_correlation(labels, probabilities, confusion))

    def p_own(self, n_labels: Integers) -> Floats:
        """The probability that the next label is not a copy."""
        return (1 - self.rho) / (1 + (n_labels - 1) * self.rho)

    def gain(self, probabilities: Floats, votes: Integers) -> Floats:
        """Roughly how much one more label lowers the chance that each item's label is wrong.

        It is that chance, times the share of it that a typical label removes at a tie. The exact
        gain of one label would not do: it is 0 wherever it takes two to turn the decision.
        """
        chosen, n_labels = probabilities.argmax(1)[:, None], votes.sum(1)
        sure, agreeing = (np.take_along_axis(x, chosen, 1)[:, 0] for x in (probabilities, votes))
        by_vote = (agreeing + 1 / votes.shape[1]) / (n_labels + 1)
        vote_weight = min(MOST_VOTE_WEIGHT, VOTE_WEIGHT_PER_RHO * self.rho)
        doubt = np.maximum(1 - (1 - vote_weight) * sure - vote_weight * by_vote, 0)
        informedness = (self.typical.max(0).sum() - 1) / (len(self.typical) - 1)
        return doubt * informedness * np.sqrt(self.p_own(n_labels))


def error_correlation(labels: Labels, probabilities: Floats, confusion: Floats) -> float:
    """The correlation between two labels of one item, given its class. Large data is sampled."""
    n_classes = labels.n_classes
    rng = np.random.default_rng(0)
    chosen = rng.random(labels.n_items) * labels.n_labels * n_classes < CELLS_AT_ONCE
    rows = np.flatnonzero(chosen[labels.item])
    items, starts, where, sizes = np.unique(
        labels.item[rows], return_index=True, return_inverse=True, return_counts=True
    )
    worker, label = labels.worker[rows], labels.label[rows]
    shared = total = 0.0
    for _ in range(int(np.clip(CELLS_AT_ONCE // (len(rows) * n_classes + 1), 1, 8))):
        residual = -confusion[worker, pick(probabilities[items], rng)[where]]
        residual[np.arange(len(rows)), label] += 1
        squares = np.add.reduceat((residual**2).sum(1), starts)
        shared += (((np.add.reduceat(residual, starts) ** 2).sum(1) - squares) / sizes).sum()
        total += (squares * (sizes - 1) / sizes).sum()
    return float(np.clip(shared / total, 0, MOST_RHO)) if total > 0 else 0.0
