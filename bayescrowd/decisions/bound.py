"""What a random audit proves of the items that it did not see, whatever the model says.

Put the items in an order that is fixed before the audit, and walk down it. The audit is a simple
random sample, so whether it includes the first wrong item, the second and so on has a known law,
however many are wrong and wherever they lie. The limit for k is the most wrong items that can pass
unseen before the audit finds one more than k. All the limits hold together with the stated
certainty, so the cutoff may be chosen afterwards. This is the simultaneous band of Säilynoja,
Bürkner and Vehtari (2022), made one-sided and for sampling without replacement.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln, nbdtrik, xlog1py, xlogy

from bayescrowd.arrays import Floats, Integers, Mask


class Design(NamedTuple):
    """A simple random sample of `n` from the `pool` surest items."""

    n: int
    pool: int
    n_gold: int  # items outside the pool whose classes are known


class Cutoff(NamedTuple):
    reach: Integers  # how many of the surest items are released, the audited among them included
    size: Integers  # how many are released in all
    most_wrong: Integers


def cutoff(
    design: Design,
    places: Integers,
    is_wrong: Mask,
    max_error: float,
    certainty: float,
    n_held: int = 0,
) -> Cutoff:
    """The largest release. The audited items have rising `places`, and both are [..., audit].

    `n_held` of them are held back all the same.
    """
    n, pool, n_gold = design
    limit = np.append(
        limits(n, pool, int(max_error * (pool + n_gold)), certainty), np.full(n + 1, pool)
    )
    # The best cutoffs lie just before an audited item, or at the end of the pool.
    ends, seen = np.insert(places, n, pool, axis=-1), np.arange(n + 1)
    found = np.insert(is_wrong.cumsum(-1), 0, 0, axis=-1)
    n_known = n_gold + n - n_held
    size, most_wrong = n_known + ends - seen, limit[found]
    # The known classes could otherwise carry a few labels that the audit shows to be mostly wrong.
    passes = (most_wrong <= max_error * size) & (2 * found < seen)
    best = np.where(passes, size, 0).argmax(-1)[..., None]
    reach, size, most_wrong = (
        np.take_along_axis(np.where(passes, each, otherwise), best, -1)[..., 0]
        for each, otherwise in ((ends, 0), (size, n_known), (most_wrong, 0))
    )
    return Cutoff(reach, size, np.minimum(most_wrong, size - n_known))


@lru_cache(256)
def limits(n: int, pool: int, allowed: int, certainty: float) -> Integers:
    """For 0, 1, 2, ... wrong items found. Limits above `allowed` would waste certainty."""
    if n == pool:
        return np.zeros(n, int)
    rate, best = n / pool, np.zeros(0, int)
    found = np.arange(min(n, 1 + int(allowed * rate / (1 - rate) + 1)))
    low, high = np.log((1 - certainty) / (len(found) + 1)), 0.0
    for _ in range(12):  # Any rising limits would be valid, so a negative binomial gives the shape.
        level = (low + high) / 2
        limit = np.ceil(nbdtrik(1 - np.exp(level), found + 1, rate)).astype(int)
        limit = np.maximum.accumulate(limit.clip(0, pool - n))
        limit = limit[limit <= allowed]
        if chance_of_crossing(limit, n, pool) <= 1 - certainty:
            low, best = level, limit
        else:
            high = level
    return best


def chance_of_crossing(limit: Integers, n: int, pool: int) -> float:
    """That for some k, the first `limit[k] + k + 1` wrong items hold no more than k of the sample.

    A simple random sample is a series of coin tosses, given that they come to `n` heads.
    """
    rate, found = n / pool, np.arange(len(limit))
    tosses = np.minimum(limit + found + 1, pool)
    lead, first_crossing = np.ones(1), np.zeros(len(limit))  # The lead is the heads less k.
    for k, more in enumerate(np.diff(tosses, prepend=0)):
        heads = _binomial(np.arange(min(more + 1, len(limit) - k)), more, rate)
        lead = np.convolve(lead, heads)[: len(limit) - k]
        first_crossing[k], lead = lead[0], np.append(lead[1:], 0)
    return float(
        first_crossing @ _binomial(n - found, pool - tosses, rate) / _binomial(n, pool, rate)
    )


def _binomial(heads: ArrayLike, tosses: ArrayLike, rate: float) -> Floats:
    heads, tails = np.asarray(heads), np.subtract(tosses, heads)
    ways = gammaln(heads + tails + 1) - gammaln(heads + 1) - gammaln(tails + 1)
    return np.exp(ways + xlogy(heads, rate) + xlog1py(tails, -rate))
