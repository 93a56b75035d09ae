"""Shares in the population, given the counts. Small domains borrow strength from the others."""

from dataclasses import dataclass

import numpy as np

from bayescrowd.arrays import Floats, log_gammas, normalise, softmax
from bayescrowd.population.dirichlet import log_marginal

STRENGTHS = 2.0 ** np.arange(6)  # How many items a prior may be worth.
STEPS = 30
SMALL = 1e-9


@dataclass(frozen=True)
class Strength:
    """Each domain's posterior over `STRENGTHS`, under a prior that is learned from them all.

    The mixture has heavy tails, so a domain that is unlike the others is hardly pooled.
    """

    posterior: Floats  # [domain, strength]

    @classmethod
    def learn(cls, log_likelihood: Floats) -> "Strength":
        posterior = softmax(log_likelihood)
        for _ in range(STEPS):
            posterior = softmax(log_likelihood + np.log(posterior.sum(0) + 1))
        return cls(posterior)

    @classmethod
    def weakest(cls, n_domains: int) -> "Strength":
        return cls(np.tile(STRENGTHS[0] == STRENGTHS, (n_domains, 1)).astype(float))

    @classmethod
    def of_counts(cls, counts: Floats) -> "Strength":
        """By the Dirichlet-multinomial likelihood of [domain, ..., outcome]."""
        centre = normalise(counts.sum(0) + 1 / counts.shape[-1])
        fits = (log_marginal(counts, strength * centre) for strength in STRENGTHS)
        return cls.learn(np.column_stack([fit.reshape(len(counts), -1).sum(1) for fit in fits]))

    def draw(self, n_draws: int, rng: np.random.Generator) -> Floats:
        """As [draw, domain]."""
        chance = rng.random((n_draws, len(self.posterior)))
        return STRENGTHS[
            np.asarray(sum(below < chance for below in self.posterior.cumsum(1).T[:-1]))
        ]


def population_shares(counts: Floats, strength: Strength, rng: np.random.Generator) -> Floats:
    """One draw for each draw of the counts, as [draw, domain, ..., outcome].

    The prior's centre weighs each domain so that pooling leaves the overall shares as they are.
    """
    prior = np.expand_dims(strength.draw(len(counts), rng), tuple(range(2, counts.ndim)))
    pooled = prior / (prior + counts.sum(-1, keepdims=True))
    centre = dirichlet((pooled * counts).sum(1, keepdims=True) + 1 / counts.shape[-1], rng)
    return dirichlet(counts + prior * centre, rng)


def dirichlet(concentration: Floats, rng: np.random.Generator) -> Floats:
    return softmax(log_gammas(concentration + SMALL, rng))
