"""From the members' evidence to item probabilities.

n equally good workers whose errors have correlation ρ are worth n / (1 + (n - 1)ρ) independent
ones. Each member's log evidence is scaled to match, the members are averaged in log space, and
the probabilities are averaged over the posterior of ρ.
"""

from dataclasses import dataclass

import numpy as np

from bayescrowd.arrays import Floats, Integers, log, softmax
from bayescrowd.data.labels import NO_GOLD, Labels


@dataclass(frozen=True)
class Evidence:
    """What the members make of some items."""

    log_joint: Floats  # [member, item, class]
    effective_labels: Floats  # [item]
    gold: Integers  # [item]

    @classmethod
    def of(cls, labels: Labels, log_joints: list[Floats], nats: Floats) -> "Evidence":
        """`nats` is each worker's `information`."""
        count = effective_labels(labels.item, nats[labels.worker], labels.n_items)
        return cls(np.stack(log_joints), count, labels.gold)


@dataclass(frozen=True)
class Discount:
    weights: Floats  # [member]
    shares: Floats  # [member, class]
    unmodelled: Floats  # [member]: the part of ρ that the member does not model itself
    rho: Floats  # the values of ρ
    rho_probability: Floats
    # A fit that absorbs shared errors also overstates the rare classes, so this part of the
    # class prior is not discounted.
    undiscounted: float

    @property
    def misfit(self) -> float:
        """The probability that workers share errors at all."""
        return float(self.rho_probability[self.rho > 0].sum())

    @property
    def mean_rho(self) -> float:
        return float(self.rho @ self.rho_probability)

    def probabilities(self, evidence: Evidence) -> Floats:
        total = np.zeros(evidence.log_joint.shape[1:])
        for rho, probability in zip(self.rho, self.rho_probability, strict=True):
            total += probability * softmax(self.logits(evidence, rho, self.weights))
        return total

    def logits(self, evidence: Evidence, rho: float, weights: Floats) -> Floats:
        """Class logits for one ρ and one weighing of the members."""
        total = np.zeros(evidence.log_joint.shape[1:])
        others = evidence.effective_labels[:, None] - 1
        for member in np.flatnonzero(weights):
            kept = 1 / (1 + others * rho * self.unmodelled[member])
            undiscounted = self.undiscounted * log(self.shares[member])
            discounted = kept * (evidence.log_joint[member] - undiscounted)
            total += weights[member] * (discounted + undiscounted)
        graded = np.flatnonzero(evidence.gold != NO_GOLD)
        total[graded] = -np.inf
        total[graded, evidence.gold[graded]] = 0
        return total


def information(shares: Floats, confusion: Floats) -> Floats:
    """What one label from each worker tells about the class, in nats."""
    overall = shares @ confusion
    nats = (confusion * log(confusion)).sum(2) @ shares - (overall * log(overall)).sum(1)
    return np.maximum(nats, 1e-9)


def effective_labels(item: Integers, nats: Floats, n_items: int) -> Floats:
    """Kish's effective number of labels: an expert among guessers still counts as one."""
    total, squares = (np.bincount(item, nats**power, n_items) for power in (1, 2))
    return np.divide(total**2, squares, out=np.ones(n_items), where=squares > 0)
