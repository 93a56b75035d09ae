"""Workers who vote for one class or abstain, as labelling rules do.

Such a worker's answer never varies, so every member takes them for a guesser. But a rule chooses
its items, and a spammer does not. The other workers' labels tell the two apart; where there are
none, the worker is taken to be a rule. Rules never vouch for each other, since spammers who were
given the same items would do so too.
"""

import numpy as np
from scipy.special import expit, logit

from bayescrowd.arrays import Floats, log, softmax
from bayescrowd.auto.members.hierarchical import Hierarchical
from bayescrowd.auto.population import KNOWS
from bayescrowd.data.labels import Labels

RULE_PRIOR = 0.9  # The share of rules among those who give one class, worth one worker.
LEAST_CHANGE = 0.05  # Votes that move less of an item's probability, on average, are left out.
TIE_BREAK = 0.2  # How far `_silence` may raise or lower a vote. It is too rough to do more.
STEPS = 30


def rule_weights(base: Hierarchical) -> Floats:
    """The log odds that a vote adds to its class, as [worker and then a newcomer, label]."""
    crowd, labels, shares = base.crowd, base.crowd.labels, base.state[:, 0]
    weights = np.zeros((labels.n_workers + 1, labels.n_classes))
    one_class = np.count_nonzero(crowd.given, axis=1) == 1
    suspects = np.flatnonzero(one_class & (base.population.guessing > 0.5))
    if not len(suspects):
        return weights
    q = softmax(crowd.with_gold(base.log_joint.copy()))
    ratio = 1 - KNOWS + KNOWS * q[labels.item, labels.label] / shares[labels.label]
    evidence, share = np.bincount(labels.worker, log(ratio), labels.n_workers)[suspects], RULE_PRIOR
    for _ in range(STEPS):
        is_rule = expit(evidence + logit(share))
        share = (is_rule.sum() + RULE_PRIOR) / (len(suspects) + 1)
    own, knows = crowd.given[suspects].argmax(1), KNOWS * is_rule
    weights[suspects, own] = np.log1p(knows / ((1 - knows) * shares[own]))
    weights *= 1 + TIE_BREAK * np.tanh(_silence(labels, weights, q))
    change = np.abs(softmax(log(q) + rule_votes(labels, weights)) - q).sum(1).mean() / 2
    return weights if change >= LEAST_CHANGE else 0 * weights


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
