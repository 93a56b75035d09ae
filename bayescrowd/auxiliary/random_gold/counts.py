"""How many of a domain's items truly have each outcome. A domain is a group, or a worker's labels.

    count = the gold items' count + the other items × (their mean prediction + a rectifier)

The rectifier is the mean residual of the domain's gold items, drawn by the Bayesian bootstrap. With
few of them it is shrunk to that of similar domains, as in the Fay-Herriot model: the prior variance
of a domain's own bias is that of one residual, divided by a strength that is learned.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayescrowd.arrays import Floats, Integers, normalise
from bayescrowd.auxiliary.random_gold.pooling import SMALL, STRENGTHS, Strength, dirichlet
from bayescrowd.data.labels import NO_GOLD
from bayescrowd.kernel.sparse import Sparse, incidence
from bayescrowd.models.grouped import FEWEST_POOLED

MOST_BUCKETS = 1000
ENOUGH_GOLD = 10  # Pooling fades out as a domain's gold items pass this number.


@dataclass(frozen=True)
class Bootstrap:
    """Random weights on the gold items. Every domain uses the same, so their draws are paired."""

    bucket: Integers  # [item]: past `MOST_BUCKETS`, gold items share their weights at random
    weights: Floats  # [draw, bucket]
    sampling_weights: Floats  # [item]

    @classmethod
    def of(
        cls, gold: Integers, sampling_weights: Floats, n_draws: int, rng: np.random.Generator
    ) -> "Bootstrap":
        known, bucket = gold != NO_GOLD, np.zeros(len(gold), int)
        bucket[known] = rng.permutation(known.sum()) % MOST_BUCKETS
        return cls(bucket, rng.standard_exponential((n_draws, bucket.max() + 1)), sampling_weights)


@dataclass(frozen=True)
class Units:
    """What is counted: items with their class, or answers with whether they are right."""

    item: Integers  # [unit]
    predicted: Floats  # [unit, outcome]
    outcome: Integers  # [unit], or NO_GOLD


class TrueCounts:
    """`members` is [domain, unit]. Domains of one `family` are pooled.

    Their figures are kept as [domain, outcome or 1]. Variances are summed over outcomes.
    """

    def __init__(
        self, members: Sparse, family: Integers, units: Units, bootstrap: Bootstrap
    ) -> None:
        known = units.outcome != NO_GOLD
        gold, rest, p = members[:, known], members[:, ~known], units.predicted[~known]
        observed = (units.outcome[known, None] == np.arange(p.shape[1])).astype(float)
        item, residuals = units.item[known], observed - units.predicted[known]
        self._family, self._families = family, incidence(family, family.max() + 1)
        self._known, self._n_rest = gold @ observed, rest.sum(1)[:, None]
        self._predicted = normalise(rest @ p + SMALL)
        self._variance = (rest @ _variance(p) + SMALL) / (self._n_rest + SMALL)

        # Each domain's weights are scaled to add up to its effective number of gold items.
        gold = gold.multiply(bootstrap.sampling_weights[item])
        self._scale = ((gold.power(2).sum(1) + SMALL) / (gold.sum(1) + SMALL))[:, None]
        gold = gold.multiply(1 / self._scale).tocsr()
        self._n_gold, self._weights = gold.sum(1)[:, None], bootstrap.weights
        buckets = incidence(bootstrap.bucket[item], self._weights.shape[1]).T
        columns = *residuals.T, np.ones(len(item))
        self._sums = [gold @ buckets.multiply(column[:, None]).tocsr() for column in columns]
        self._strength = self._learn_strength(gold @ residuals)

        # A bootstrap is too sure of a small sample, so `_lacking` adds the variance of some more
        # residuals. Two make up for dividing by n + 1 and not n - 1. The rest stand for a rare
        # error that the gold happens not to hold, which matters less with each one that it does.
        squares = residuals**2
        errors = gold @ squares.sum(1, keepdims=True) / 2
        self._lacking = 2 + 2 / (1 + errors) / self._variance
        # `_unseen` is the centre and scale of such an error that all domains share. The centre is
        # the half count of Jeffreys' prior where the errors run one way.
        n_sampled = max(len(np.unique(item)), 1)
        skew = (squares * residuals).sum(0) / (squares.sum(0) + 1)
        errors = squares.sum(0) * n_sampled / max(len(item), 1)
        self._unseen = skew / 2 / n_sampled, 1 / np.sqrt(1 + errors) / n_sampled

    def draw(self, draws: slice, rng: np.random.Generator) -> Floats:
        """As [draw, domain, outcome], with these draws of the bootstrap."""
        weights = np.ascontiguousarray(self._weights[draws].T)
        sums = np.stack([(each @ weights).T for each in self._sums], axis=-1)
        residuals, n_gold = sums[..., :-1], sums[..., -1:]
        strength = self._strength.draw(len(sums), rng)[..., None]
        strength /= 1 + (self._n_gold / ENOUGH_GOLD) ** 2
        bias, chance = self._deviations(strength, rng)
        own, pooled = bias + residuals / (n_gold + strength), strength / (n_gold + strength)

        # The pooled rectifier makes a family's total agree with its gold's mean residual.
        mean = self._in_family(self._scale * residuals)
        mean /= self._in_family(self._scale * n_gold) + SMALL
        due = self._even_gold
        pooled = pooled * self._in_family(due * (mean - own)) / (self._in_family(due * pooled) + 1)

        unseen = rng.laplace(*self._unseen, (len(sums), 1, residuals.shape[2]))
        predicted = (1 - unseen.sum(-1, keepdims=True)) * self._predicted + unseen
        return self._known + self._n_rest * self._in_range(predicted + own + pooled + chance)

    @cached_property
    def _even_gold(self) -> Floats:
        """Each domain's part, by its size, of the effective number of its family's gold items."""
        total, squares = (self._in_family(self._scale**n * self._n_gold) for n in (1, 2))
        return total**2 / (squares + SMALL) * self._n_rest / (self._in_family(self._n_rest) + SMALL)

    def _deviations(self, strength: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """From the predicted shares: the bias that the gold leaves open, and chance in the rest.

        In units of one residual's variance, the first has about strength / (n_gold + strength)²
        and the second 1 / n_rest. One Dirichlet draw has their sum, and is split between them.
        """
        worth = self._n_gold + strength
        bias = (strength + self._lacking * self._n_gold / worth) / worth**2
        both = bias + 1 / self._n_rest.clip(min=1)
        concentration = (_variance(self._predicted) / (self._variance * both) - 1).clip(min=0.1)
        deviation = dirichlet(concentration * self._predicted, rng) - self._predicted
        return deviation * (bias / both), deviation * (1 - bias / both)

    def _in_range(self, shares: Floats) -> Floats:
        """Clipping inflates a rare outcome, so each family's excess goes back to the others."""
        clipped = normalise(shares.clip(min=SMALL))
        found, due = (self._in_family(self._n_rest * each) for each in (clipped, shares))
        excess = found - normalise(due.clip(min=SMALL)) * found.sum(-1, keepdims=True)
        taken = clipped * excess.clip(min=0) / (found + SMALL)
        return clipped - taken + taken.sum(-1, keepdims=True) * normalise((-excess).clip(min=SMALL))

    def _learn_strength(self, residuals: Floats) -> Strength:
        n_gold = self._n_gold
        if len(n_gold) < FEWEST_POOLED:  # Too few to show how alike domains are.
            return Strength.weakest(len(n_gold))
        own = residuals - n_gold * self._in_family(residuals) / (self._in_family(n_gold) + 1)
        squares = (own**2).sum(1, keepdims=True) / (n_gold + SMALL)
        inflation = 1 + n_gold / STRENGTHS
        deviance = squares / (self._variance * inflation) + np.log(inflation)
        return Strength.learn(-deviance / 2 * (self._n_rest > 0))

    def _in_family(self, values: Floats) -> Floats:
        """Each domain's family's sum of [..., domain, outcome]."""
        by_domain = values.swapaxes(0, -2)
        sums = self._families @ by_domain.reshape(len(by_domain), -1)
        return sums[self._family].reshape(by_domain.shape).swapaxes(0, -2)


def _variance(p: Floats) -> Floats:
    return (p * (1 - p)).sum(1, keepdims=True)
