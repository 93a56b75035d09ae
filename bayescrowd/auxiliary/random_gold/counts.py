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
ENOUGH_GOLD = 10  # Pooling fades out as a domain's gold items pass this number.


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
        self._scale = (gold.power(2).sum(1) + SMALL)[:, None] / (gold.sum(1) + SMALL)[:, None]
        gold = gold.multiply(1 / self._scale).tocsr()
        residuals = observed - units.predicted[known]
        buckets = incidence(bootstrap.bucket[item], bootstrap.weights.shape[1]).T.tocsr()
        columns = *residuals.T, np.ones(len(item))
        self._sums = [gold @ buckets.multiply(column[:, None]).tocsr() for column in columns]
        self._weights, self._family = bootstrap.weights, family
        self._families = incidence(family, family.max() + 1)
        self._n_gold = gold.sum(1)
        rate = (self._families @ self._n_gold) / (self._families @ self._n_rest + SMALL)
        self._due = (rate[family] * self._n_rest)[:, None]  # gold items, at the family's rate
        self._strength = self._learn_strength(gold @ residuals)

        # The gold may by chance hold no case of a rare error. So allow for about one item more or
        # fewer of each outcome than it shows, and for less where it shows many errors.
        n_sampled = max(len(np.unique(item)), 1)
        errors = n_sampled * (residuals**2).sum(0) / max(len(item), 1)
        self._unseen = 1 / (n_sampled * np.sqrt(1 + errors))

    def draw(self, draws: slice, rng: np.random.Generator) -> Floats:
        """As [draw, domain, outcome], with these draws of the bootstrap."""
        weights = np.ascontiguousarray(self._weights[draws].T)
        sums = np.stack([(each @ weights).T for each in self._sums], axis=-1)
        residuals, n_gold = sums[..., :-1], sums[..., -1:]
        strength = self._strength.draw(len(sums), rng) / (1 + (self._n_gold / ENOUGH_GOLD) ** 2)

        # Two variances, as multiples of a residual's. One is of the bias that the gold leaves open,
        # with the two items that the bootstrap's variance lacks. One is of chance in the rest.
        worth = self._n_gold + strength
        bias = (strength + 2 * self._n_gold / worth) / worth**2
        chance = 1 / self._n_rest.clip(min=1)
        ratio = (1 - (self._predicted**2).sum(1)) / (self._variance * (bias + chance))
        shares = dirichlet((ratio - 1).clip(min=0.1)[..., None] * self._predicted, rng)
        drawn_bias = (shares - self._predicted) * (bias / (bias + chance))[..., None]
        own = residuals / (n_gold + strength[..., None])

        # The pooled rectifier makes a family's total agree with its gold's mean residual.
        pooled = strength[..., None] / (n_gold + strength[..., None])
        mean = self._in_family(self._scale * residuals)
        mean /= self._in_family(self._scale * n_gold) + SMALL
        left_over = self._in_family(self._due * (mean - own - drawn_bias))
        shares += own + pooled * left_over / (self._in_family(self._due * pooled) + 1)

        unseen = rng.laplace(0, self._unseen, (len(sums), 1, len(self._unseen)))
        shares += unseen - unseen.sum(-1, keepdims=True) * self._predicted
        return self._known + _not_negative(shares, self._n_rest[:, None])

    def _in_family(self, values: Floats) -> Floats:
        """Each domain's family's sum of [draw, domain, outcome]."""
        by_domain = values.swapaxes(0, 1)
        sums = self._families @ by_domain.reshape(len(by_domain), -1)
        return sums[self._family].reshape(by_domain.shape).swapaxes(0, 1)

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
