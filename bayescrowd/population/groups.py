"""Each group's class shares. It is the prior of `models.grouped`, on a grid in NumPy."""

import numpy as np

from bayescrowd.arrays import Floats, log, normalise, softmax
from bayescrowd.data.labels import Partition
from bayescrowd.population.dirichlet import log_marginal

FEWEST_POOLED = 5  # Fewer groups cannot show how much groups differ.
POOL_RATE = 0.05  # Under a flat α, the pool is worth about 20 items for each class.
POOL_SIZES = np.geomspace(0.05, 2000, 32)  # what the pool may be worth, in items for each class


def group_counts(groups: Partition, by_item: Floats) -> Floats:
    """From [item, class] to [group, class]."""
    sums = [np.bincount(groups.codes, each, len(groups.ids)) for each in by_item.T]
    return np.stack(sums, axis=1)


def mean_shares(counts: Floats) -> Floats:
    return normalise(counts + mean_pool(counts))


def left_out_lift(groups: Partition, q: Floats) -> Floats:
    """What each item's group adds to its log class shares, judged by the group's other items."""
    counts = group_counts(groups, q)
    pool = mean_pool(counts)
    others = np.maximum(counts[groups.codes] - q, 0) + pool
    return log(normalise(others)) - log(normalise(counts.sum(0) + len(counts) * pool))


def mean_pool(counts: Floats) -> Floats:
    if len(counts) < FEWEST_POOLED:
        return np.ones(counts.shape[1])
    n_classes, n_items = counts.shape[1], counts.sum(1)
    sizes = n_classes * POOL_SIZES
    # The pool's mean under each of its possible totals. A large group tells little more about it
    # than one of the pool's own size does.
    weights = (sizes[:, None] + 1) / (sizes[:, None] + np.maximum(n_items, 1))
    means = normalise(weights @ counts + 1)
    fits = np.array([log_marginal(counts, pool).sum() for pool in sizes[:, None] * means])
    chance = softmax(fits + n_classes * np.log(sizes) - POOL_RATE * sizes)
    return np.exp(chance @ np.log(sizes)) * (chance @ means)
