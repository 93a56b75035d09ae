"""The best account of some labels in which workers err independently, whatever the fit's prior.

A test of independence must not blame the workers for a prior that does not suit them. So this is
Dawid-Skene with its prior learned from the crowd, in which each item is judged by the counts of
the other items alone. An item weighs only its few likeliest classes, so the cost is the same for
any number of classes.
"""

from dataclasses import dataclass

import numpy as np

from bayescrowd.checks.sample import Floats, Integers, Sample, log, posterior

MOST_CANDIDATES = 6
STRENGTHS = 2.0 ** np.arange(-1, 9)  # How many labels the crowd's mean row may be worth.
ITERATIONS, LEARN_EVERY, SETTLED = 24, 6, 1e-4


@dataclass(frozen=True)
class Account:
    """What a model makes of a sample. Each item has a few candidate states."""

    classes: Integers  # [candidate, item]
    q: Floats  # [candidate, item]: its probability
    right: Floats  # [candidate, label]: the chance that this worker would name its class
    shares: Floats  # [class]


def independent_account(sample: Sample, start: Floats) -> Account:
    """`start` is [item, class]: the probabilities to begin from."""
    size = sample.n_classes
    classes = candidates(start)
    q = among(classes, start, sample)
    true = classes.take(sample.item, axis=1)
    hit = true == sample.label
    by_worker = sample.worker * size + true
    worker_row = _Tally(by_worker, sample, sample.worker)
    worker_cell = _Tally(
        by_worker * size + sample.label, sample, sample.worker * size + sample.label
    )
    crowd_row = _Tally(true, sample, np.zeros_like(sample.label))
    crowd_cell = _Tally(true * size + sample.label, sample, sample.label)

    for iteration in range(ITERATIONS):
        weight = q.take(sample.item, axis=1)
        accuracy = ((weight * hit).sum() + 1) / (len(sample.item) + 2)
        even = np.where(hit, accuracy, (1 - accuracy) / (size - 1))
        crowd_total = crowd_row.elsewhere(weight) + size
        usual = (crowd_cell.elsewhere(weight) + size * even) / crowd_total
        cell, row = worker_cell.elsewhere(weight), worker_row.elsewhere(weight)
        totals = np.bincount(classes.ravel(), q.ravel(), size) + 1
        log_shares = log(totals[classes] - q)
        if iteration % LEARN_EVERY == 0:
            fits = [(weight * log((cell + s * usual) / (row + s))).sum() for s in STRENGTHS]
            strength = STRENGTHS[np.argmax(fits)]
        evidence = sample.item_sums(log((cell + strength * usual) / (row + strength)))
        before, q = q, posterior(sample.clamp(evidence + log_shares, classes))
        if iteration >= LEARN_EVERY and np.abs(q - before).sum(0).mean() < SETTLED:
            break

    usually_right = (crowd_row.marked_elsewhere(weight * hit) + size * accuracy) / crowd_total
    right = (worker_row.marked_elsewhere(weight * hit) + strength * usually_right) / (
        row + strength
    )
    return Account(classes, q, right, totals / totals.sum())


def candidates(scores: Floats) -> Integers:
    """From [item, class] to each item's best few classes, as [candidate, item]."""
    if scores.shape[1] <= MOST_CANDIDATES:
        return np.indices(scores.T.shape)[0]
    return np.argpartition(-scores, MOST_CANDIDATES, axis=1)[:, :MOST_CANDIDATES].T.copy()


def among(classes: Integers, scores: Floats, sample: Sample) -> Floats:
    """Probabilities of the candidates, in proportion to the scores."""
    return posterior(sample.clamp(log(np.take_along_axis(scores.T, classes, 0)), classes))


class _Tally:
    """For each [candidate, label], the weight that the other items put on the same key."""

    def __init__(self, keys: Integers, sample: Sample, within_item: Integers) -> None:
        self._keys = keys if keys.max() < 4 * keys.size else dense(keys)
        self._group = dense(sample.item * (within_item.max() + 1) + within_item)
        self._alike = np.bincount(self._group)[self._group].astype(np.float64)

    def elsewhere(self, weight: Floats) -> Floats:
        """For weights that are the same on all of an item's labels."""
        return np.maximum(self._total(weight) - weight * self._alike, 0)

    def marked_elsewhere(self, weight: Floats) -> Floats:
        own = np.stack([np.bincount(self._group, row)[self._group] for row in weight])
        return np.maximum(self._total(weight) - own, 0)

    def _total(self, weight: Floats) -> Floats:
        return np.bincount(self._keys.ravel(), weight.ravel()).take(self._keys)


def dense(keys: Integers) -> Integers:
    return np.unique(keys, return_inverse=True)[1].reshape(keys.shape)
