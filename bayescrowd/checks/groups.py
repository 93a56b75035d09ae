"""Do the groups differ in their labels, and do workers err differently in them?"""

from collections.abc import Iterator

import numpy as np
from scipy.special import chdtrc

from bayescrowd.arrays import Floats, Integers
from bayescrowd.data.labels import NO_GOLD, Labels
from bayescrowd.findings import Finding, Topic
from bayescrowd.results.fit import Fit
from bayescrowd.text import counted, listed

FALSE_ALARMS = 0.005
GROUP_BIAS = Finding("group-bias", Topic.UNIDENTIFIED, "Workers err differently in some groups.")
UNLABELLED = Finding("unlabelled-group", Topic.UNIDENTIFIED, "A group has no labelled item.")


def groups_differ(labels: Labels) -> bool:
    """Whether the votes show that class shares differ, which is what identifies two tests."""
    if not labels.groups:
        return False
    votes = labels.votes()
    voted = votes.any(1)
    shares, group = votes[voted] / votes[voted].sum(1, keepdims=True), labels.groups.codes[voted]
    least = min(chdtrc(*_between(group, each)) for each in shares.T)
    return bool(least < FALSE_ALARMS / labels.n_classes)


def group_bias(fit: Fit) -> Iterator[Finding]:
    """On gold items of one class, labels should be right equally often in every group."""
    labels, per_item = fit.labels, fit.labels.per_item()
    if not labels.groups or fit.is_measured:
        return
    gold = np.where(per_item > 0, labels.gold, NO_GOLD)
    right = np.bincount(labels.item, labels.label == gold[labels.item], labels.n_items)
    tests = [
        _between(labels.groups.codes[gold == k], right[gold == k] / per_item[gold == k])
        for k in np.unique(gold[gold != NO_GOLD])
    ]
    if not (tests and chdtrc(*np.sum(tests, axis=0)) < FALSE_ALARMS):
        return
    yield GROUP_BIAS(
        "On the gold items, the labels are right more often in some groups than in others. The "
        "model takes workers to err alike in all, so the groups' shares and differences may be "
        "wrong. If the gold is a random sample, --random-gold corrects them."
    )


def unlabelled_groups(fit: Fit) -> Iterator[Finding]:
    labels = fit.labels
    if not labels.groups or fit.is_measured:
        return
    if not len(ids := labels.groups.ids[labels.labelled_by_group() == 0]):
        return
    yield UNLABELLED(
        f"No item has a label in {counted(len(ids), 'group')} ({listed(ids)}). Probabilities alone "
        "do not count towards class shares, so the shares there are only the prior. Label some of "
        "those items.",
        ids,
    )


def _between(group: Integers, values: Floats) -> tuple[float, float]:
    """The degrees of freedom and the χ² of the differences between the groups' means."""
    sizes, sums = np.bincount(group), np.bincount(group, values - values.mean())
    if not values.var() > 0:
        return 0, 0
    return int(np.count_nonzero(sizes)) - 1, (sums**2 / np.maximum(sizes, 1)).sum() / values.var()
