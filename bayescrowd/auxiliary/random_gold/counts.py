"""How many of a domain's items truly have each outcome. A domain is a group, or a worker's labels.

    count = the gold items' count + the other items × (their mean prediction + a rectifier)

The rectifier is the mean residual of the domain's gold items, drawn by the Bayesian bootstrap. With
few of them it is shrunk to that of similar domains, as in the Fay-Herriot model.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayescrowd.arrays import Floats, Integers, normalise
from bayescrowd.auxiliary.random_gold.pooling import SMALL, STRENGTHS, Strength, dirichlet
from bayescrowd.auxiliary.random_gold.sums import incidence
from bayescrowd.data.labels import NO_GOLD

MOST_BUCKETS = 1000
ENOUGH_GOLD = 20  # Pooling fades out as a domain's gold items pass this number.


@dataclass(frozen=True)
class Bootstrap:
    """Random weights on the gold items. Every domain uses the same, so their draws are paired."""

    bucket: Integers  # [item]: past `MOST_BUCKETS`, gold items share their weights at random
    weights: Floats  # [draw, bucket]
    represents: Floats  # [item]: in proportion to how many items a gold one stands for

    @classmethod
    def of(
        cls, gold: Integers, represents: Floats, n_draws: int, rng: np.random.Generator
    ) -> "Bootstrap":
        known, bucket = gold != NO_GOLD, np.zeros(len(gold), int)
        bucket[known] = rng.permutation(known.sum()) % MOST_BUCKETS
        return cls(bucket, rng.standard_exponential((n_draws, bucket.max() + 1)), represents)


@dataclass(frozen=True)
class Units:
    """What is counted: items with their class, or answers with whether they are right."""

    item: Integers  # [unit]
    predicted: Floats  # [unit, outcome]
    outcome: Integers  # [unit], or NO_GOLD


class TrueCounts:
    """`members` is a sparse [domain, unit]. Domains with the same `family` are pooled."""

    def __init__(self, members: Any, family: Integers, units: Units, bootstrap: Bootstrap) -> None:
        known, size = units.outcome != NO_GOLD, units.predicted.shape[1]
        gold, rest, p = members[:, known], members[:, ~known], units.predicted[~known]
        observed = (units.outcome[known, None] == np.arange(size)).astype(float)
        self._known, self._n_rest = gold @ observed, rest.sum(1)
        self._predicted = normalise(rest @ p + SMALL)
        self._variance = (rest @ (1 - (p**2).sum(1)) + SMALL) / (self._n_rest + SMALL)

        # Each domain's weights are scaled to add up to its effective number of gold items.
        item = units.item[known]
        gold = gold.multiply(bootstrap.represents[item]).tocsr()
        gold = gold.multiply((gold.sum(1) / (gold.power(2).sum(1) + SMALL))[:, None]).tocsr()
        residuals = observed - units.predicted[known]
        buckets = incidence(bootstrap.bucket[item], bootstrap.weights.shape[1]).T.tocsr()
        columns = *residuals.T, np.ones(len(item))
        self._sums = [gold @ buckets.multiply(column[:, None]).tocsr() for column in columns]
        self._weights, self._family = bootstrap.weights, family
        self._families = incidence(family, family.max() + 1)
        self._n_gold, self._n_sampled = gold.sum(1), len(np.unique(item))
        self._strength = self._learn_strength(gold @ residuals)

    def draw(self, draws: slice, rng: np.random.Generator) -> Floats:
        """As [draw, domain, outcome], with these draws of the bootstrap."""
        weights = np.ascontiguousarray(self._weights[draws].T)
        sums = np.stack([each @ weights for each in self._sums])  # [outcome + 1, domain, draw]
        pooled = np.stack([self._families @ each for each in sums])
        pooled = (pooled[:-1] / (pooled[-1] + 1))[:, self._family]
        strength = self._strength.draw(weights.shape[1], rng)
        strength /= 1 + (self._n_gold / ENOUGH_GOLD) ** 2
        rectifier = ((sums[:-1] + strength.T * pooled) / (sums[-1] + strength.T)).T

        # The gold may by chance hold no case of a rare error. So allow for about one item more or
        # fewer of each outcome than it shows.
        unseen = rng.laplace(size=(len(strength), 1, len(pooled))) / self._n_sampled
        rectifier = rectifier + unseen - unseen.sum(-1, keepdims=True) * self._predicted

        # What the gold leaves open of the domain's own bias, and the chance in its other items.
        left = strength / (self._n_gold + strength) ** 2 + 1 / self._n_rest.clip(min=1)
        ratio = (1 - (self._predicted**2).sum(1)) / (self._variance * left)
        shares = dirichlet((ratio - 1).clip(min=0.1)[..., None] * self._predicted, rng)
        return self._known + _not_negative(shares + rectifier, self._n_rest[:, None])

    def _learn_strength(self, residuals: Floats) -> Strength:
        """A domain's bias has the variance of one residual, divided by the strength."""
        n_gold = self._n_gold[:, None]
        pooled = (self._families @ residuals / (self._families @ n_gold + 1))[self._family]
        squares = ((residuals - n_gold * pooled) ** 2).sum(1, keepdims=True) / (n_gold + SMALL)
        inflation = 1 + n_gold / STRENGTHS
        deviance = squares / (self._variance[:, None] * inflation) + np.log(inflation)
        return Strength.learn(-deviance / 2 * (self._n_rest > 0)[:, None])


def _not_negative(shares: Floats, sizes: Floats) -> Floats:
    """Counts. Clipping alone would inflate a rare outcome, so its total is scaled back."""
    clipped = shares.clip(min=SMALL)
    total, inflated = ((each * sizes).sum(1, keepdims=True) for each in (shares, clipped))
    return normalise(clipped * total.clip(min=SMALL) / (inflated + SMALL) + SMALL) * sizes
