"""From the members' evidence to item probabilities.

n equally good workers whose errors have correlation ρ are worth n / (1 + (n - 1)ρ) independent
ones. Each member's log evidence is scaled to match, the members are averaged in log space, and
the probabilities are averaged over the posterior of ρ.

Weaker evidence would hand a rare class a share of every item. So an offset for each class keeps
the items' probabilities averaging to the shares that the members found.
"""

from dataclasses import dataclass, replace

import numpy as np

from bayescrowd.arrays import Floats, Integers, log, normalise, softmax
from bayescrowd.data.labels import NO_GOLD, Labels
from bayescrowd.population.rules import rule_votes

MOST_STEPS, CLOSE_ENOUGH = 50, 1e-6  # for the offsets
LEAST_INFORMATION = 1e-9


@dataclass(frozen=True)
class Evidence:
    """What the members make of some items."""

    log_joint: Floats  # [member, item, class]
    effective_labels: Floats  # [item]
    gold: Integers  # [item]
    known: Floats  # see `Member.known`. Workers' shared errors do not weaken this part.

    @classmethod
    def of(
        cls, labels: Labels, log_joints: list[Floats], nats: Floats, rules: Floats, known: Floats
    ) -> "Evidence":
        """`nats` is each worker's `information`, and `rules` are the `rule_weights`."""
        count = effective_labels(labels.item, nats[labels.worker], labels.n_items)
        return cls(np.stack(log_joints) + rule_votes(labels, rules), count, labels.gold, known)

    def shares(self) -> Floats:
        """As [member, class]: the mean of the items' probabilities, with no discount."""
        return np.stack([softmax(self.with_gold(each.copy())).mean(0) for each in self.log_joint])

    def with_gold(self, logits: Floats) -> Floats:
        """Make each gold item certain, in place."""
        graded = np.flatnonzero(self.gold != NO_GOLD)
        logits[graded] = -np.inf
        logits[graded, self.gold[graded]] = 0
        return logits


@dataclass(frozen=True)
class Discount:
    weights: Floats  # [member]
    shares: Floats  # [member, class]
    unmodelled: Floats  # [member, class]: the part of ρ that the member does not model itself
    rho: Floats  # the values of ρ
    rho_probability: Floats
    offset: Floats  # [ρ, class]
    # The part of the class prior that is not discounted. Only fits saved by 979774c have less.
    undiscounted: float = 1.0

    @property
    def misfit(self) -> float:
        """The probability that workers share errors at all."""
        return float(self.rho_probability[self.rho > 0].sum())

    @property
    def mean_rho(self) -> float:
        return float(self.rho @ self.rho_probability)

    def probabilities(self, evidence: Evidence) -> Floats:
        total = np.zeros(evidence.log_joint.shape[1:])
        for index, probability in enumerate(self.rho_probability):
            total += probability * self.given_rho(evidence, index)
        return total

    def given_rho(self, evidence: Evidence, index: int) -> Floats:
        return softmax(self.logits(evidence, self.rho[index], self.weights) + self.offset[index])

    def calibrated(self, evidence: Evidence) -> "Discount":
        """With the offsets that suit these items."""
        shares = self.weights @ evidence.shares()
        offset = [offset_for(self.logits(evidence, rho, self.weights), shares) for rho in self.rho]
        return replace(self, offset=np.array(offset))

    def logits(self, evidence: Evidence, rho: float, weights: Floats) -> Floats:
        """Class logits for one ρ and one weighing of the members, before the offset."""
        total = np.zeros(evidence.log_joint.shape[1:])
        others = evidence.effective_labels[:, None] - 1
        for member in np.flatnonzero(weights):
            prior = self.undiscounted * log(self.shares[member]) + evidence.known
            # The evidence against a class is the errors that it implies, so its own ρ applies.
            against = evidence.log_joint[member] - prior
            against -= against.max(1, keepdims=True)
            total += weights[member] * (
                prior + against / (1 + others * rho * self.unmodelled[member])
            )
        return evidence.with_gold(total)


def offset_for(logits: Floats, shares: Floats) -> Floats:
    """What to add to each class's logits for the probabilities to average to `shares`."""
    offset, start = np.zeros(len(shares)), softmax(logits)
    for _ in range(MOST_STEPS):
        p = normalise(start * np.exp(offset))
        gap = shares - p.mean(0)
        if np.abs(gap).max() < CLOSE_ENOUGH:
            break
        step = np.linalg.solve(np.diag(p.mean(0) + CLOSE_ENOUGH) - p.T @ p / len(p), gap)
        offset += step / max(1, np.abs(step).max())
    return offset


def information(shares: Floats, confusion: Floats) -> Floats:
    """What one label from each worker tells about the class, in nats."""
    overall = shares @ confusion
    nats = (confusion * log(confusion)).sum(2) @ shares - (overall * log(overall)).sum(1)
    return np.maximum(nats, LEAST_INFORMATION)


def effective_labels(item: Integers, nats: Floats, n_items: int) -> Floats:
    """Kish's effective number of labels: an expert among guessers still counts as one."""
    total, squares = (np.bincount(item, nats**power, n_items) for power in (1, 2))
    return np.divide(total**2, squares, out=np.ones(n_items), where=squares > 0)
