"""What an item's class can be told from who labelled it.

Teams that are assigned by topic see mostly one class, and a rule votes only for its own.
Dawid-Skene takes either for a bias of the workers, unless the items' priors know of it.
"""

from dataclasses import dataclass, replace

import numpy as np

from bayescrowd.arrays import Arrays, Floats, Integers, log, normalise, softmax
from bayescrowd.data.labels import Labels, of_items
from bayescrowd.kernel.sparse import incidence
from bayescrowd.population.crowd import Crowd, labels_given
from bayescrowd.population.em import fit_crowd
from bayescrowd.population.groups import mean_shares
from bayescrowd.population.loop import moved
from bayescrowd.population.prior import affordable_items
from bayescrowd.population.rules import LEAST_CHANGE, could_be_rules, rule_votes, rule_weights

ROUNDS = 2


@dataclass(frozen=True)
class Assignment:
    """Workers are numbered as in the fit, and one more, the last, stands for any newcomer."""

    rules: Floats  # [worker, label]: see `rule_weights`
    lifts: Floats  # [worker, class]: the log of its share in their items, over that in all items

    def to_arrays(self) -> Arrays:
        return {"assignment": np.stack([self.rules, self.lifts])} if self.tells else {}

    @classmethod
    def from_arrays(cls, saved: Arrays) -> "Assignment":
        return cls(*saved.get("assignment", np.zeros((2, 0))))

    @property
    def tells(self) -> bool:
        return bool(self.rules.any() or self.lifts.any())

    def evidence(self, labels: Labels, workers: Integers | slice = slice(-1)) -> Floats:
        """As [item, class]. A team's members say the same thing, so their lifts are averaged."""
        lifts = _by_item(labels) @ self.lifts[workers] / labels.per_item().clip(min=1)[:, None]
        return lifts + rule_votes(labels, self.rules[workers])

    def added_to(self, labels: Labels, workers: Integers | slice = slice(-1)) -> Labels:
        if not self.tells:
            return labels
        known = 0 if labels.evidence is None else labels.evidence
        return replace(labels, evidence=known + self.evidence(labels, workers))


def learn_assignment(labels: Labels, history: Floats | None) -> Assignment:
    labels = of_items(labels, affordable_items(labels, np.random.default_rng(0)))
    nothing = np.zeros((labels.n_workers + 1, labels.n_classes))
    crowd = Crowd(labels, history)
    if could_be_rules(labels, crowd.given)[labels.worker].sum() > LEAST_CHANGE * labels.n_items:
        fit = fit_crowd(crowd)
        if (rules := rule_weights(fit)).any():
            # The votes already say which class is common, so its share must not count again.
            q = softmax(log(fit.probabilities()) + rule_votes(labels, rules))
            return Assignment(rules, nothing + log(fit.rates.shares / q.mean(0)))
    # At first each item is judged by the other workers, so that a worker's habits play no part.
    votes, others = labels.votes().astype(float), labels.per_item() - 1.0
    weight, by_worker = np.where(others > 0, 1 / others.clip(min=1), 0), _by_item(labels).T
    own = labels_given(labels, weight[labels.item])
    found = Assignment(nothing, _lifts(by_worker @ (votes * weight[:, None]) - own))
    shares = normalise(votes.sum(0) + 1)
    if moved(shares, softmax(log(shares) + found.evidence(labels))) < LEAST_CHANGE:
        return Assignment(nothing, nothing)
    for _ in range(ROUNDS):
        q = fit_crowd(Crowd(found.added_to(labels), history)).probabilities()
        found = Assignment(nothing, _lifts(by_worker @ q))
    return found


def _lifts(counts: Floats) -> Floats:
    """Workers are pooled like groups, so where they get their items at random the lifts vanish."""
    counts = np.maximum(counts, 0)
    lifts = log(mean_shares(counts)) - log(normalise(counts.sum(0) + 1))
    return np.pad(lifts, ((0, 1), (0, 0)))


def _by_item(labels: Labels) -> Floats:
    return incidence(labels.item, labels.n_items, labels.worker, labels.n_workers)
