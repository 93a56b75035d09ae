"""Workers who vote for one class or abstain, as labelling rules do.

Such a worker's answer never varies, so the population takes them for a guesser. But a rule chooses
its items, and a spammer does not. Rules for different classes show that by avoiding each other.
Failing that, the other workers' labels decide; where there are none, the worker is taken to be a
rule. Rules for one class do not vouch for each other: spammers given the same items would too.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from bayescrowd.arrays import Floats, log, softmax
from bayescrowd.data.labels import NO_GOLD, Labels, select
from bayescrowd.population.em import CrowdFit
from bayescrowd.population.loop import moved
from bayescrowd.population.workers import KNOWS

ONE_CLASS, MOST_ITEMS = 0.9, 0.9  # A rule gives one class this often, on under this share of items.
MOST_DIFFERING, LEAST_Z = 0.6, 4.0  # Rules' pairs of votes that differ, against chance.
RULE_PRIOR = 0.9  # The share of rules among those who give one class, worth one worker.
LEAST_CHANGE = 0.05  # Votes that move less of an item's probability, on average, are left out.
TIE_BREAK = 0.2  # How far `_silence` may raise or lower a vote. It is too rough to do more.
STEPS = 30


def could_be_rules(labels: Labels, given: Floats) -> NDArray[np.bool_]:
    """`given` counts each worker's labels, as [worker, label]."""
    per_worker = labels.per_worker()
    abstains = (per_worker > 0) & (per_worker < MOST_ITEMS * labels.n_items)
    return abstains & (given.max(1) >= ONE_CLASS * given.sum(1))


def rule_weights(base: CrowdFit) -> Floats:
    """The log odds that a vote adds to its class, as [worker and then a newcomer, label]."""
    crowd, labels, shares = base.crowd, base.crowd.labels, base.rates.shares
    weights = np.zeros((labels.n_workers + 1, labels.n_classes))
    given = crowd.given
    suspects = np.flatnonzero(could_be_rules(labels, given) & (base.population.guessing > 0.5))
    if not len(suspects):
        return weights
    q = base.probabilities()
    is_rule = np.ones(len(suspects))
    if not _agree(select(labels, np.isin(labels.worker, suspects))):
        ratio = 1 - KNOWS + KNOWS * q[labels.item, labels.label] / shares[labels.label]
        evidence = np.bincount(labels.worker, log(ratio), labels.n_workers)[suspects]
        for _ in range(STEPS):
            is_rule = expit(evidence + logit((is_rule.sum() + RULE_PRIOR) / (len(suspects) + 1)))
    own, knows = given[suspects].argmax(1), KNOWS * is_rule
    weights[suspects, own] = np.log1p(knows / ((1 - knows) * shares[own]))
    weights *= 1 + TIE_BREAK * np.tanh(_silence(labels, weights, q))
    items_moved = len(q) * moved(q, softmax(log(q) + rule_votes(labels, weights)))
    return weights if items_moved > LEAST_CHANGE * np.sum(labels.gold == NO_GOLD) else 0 * weights


def _agree(labels: Labels) -> bool:
    """Whether votes for different classes avoid each other's items, as spammers' votes do not."""
    votes = labels.votes().astype(float)
    size, shares = votes.sum(1), votes.sum(0) / labels.n_labels
    differing = (size**2 - (votes**2).sum(1)).sum() / 2
    by_chance = (1 - shares @ shares) * (size @ (size - 1)) / 2
    most = min(MOST_DIFFERING * by_chance, by_chance - LEAST_Z * np.sqrt(by_chance))
    return bool(differing < most)


def _silence(labels: Labels, weights: Floats, q: Floats) -> Floats:
    """Each class's log odds, against the mean, on an item where every rule abstains."""
    voted = (log(q) + rule_votes(labels, weights)).argmax(1)
    by_rules = labels.item[weights[labels.worker, labels.label] > 0]
    items, votes = (
        np.bincount(each, minlength=labels.n_classes) for each in (voted, voted[by_rules])
    )
    log_odds = np.log(items + 1) - votes / (items + 1)
    return log_odds - log_odds.mean()


def rule_votes(labels: Labels, weights: Floats) -> Floats:
    """The rules' evidence, as [item, class]."""
    place, size = labels.item * np.int64(labels.n_classes) + labels.label, labels.n_classes
    votes = np.bincount(place, weights[labels.worker, labels.label], labels.n_items * size)
    return votes.reshape(-1, size)
