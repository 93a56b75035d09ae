"""Draws under the kinds' scenarios: every item's class, and then the parameters given those."""

import numpy as np

from bayescrowd.arrays import Integers, normalise, pick
from bayescrowd.auto.conditionals import Conditionals, Draw
from bayescrowd.auto.crowd import SMALL
from bayescrowd.auto.kinds.fitting import KindsFit
from bayescrowd.auto.population import SKILL_PRIOR
from bayescrowd.auto.selection import Selection

SKILL_SWEEPS = 4


class KindScenarios:
    def __init__(self, selection: Selection, fit: KindsFit, rng: np.random.Generator) -> None:
        self._fit, self.q = fit, fit.probabilities
        self.conditionals = Conditionals(selection.base, self.q, rng)
        self._drift = selection.constants.class_drift * fit.sharing.by_kind.max()

    def draw(self, rng: np.random.Generator) -> Draw:
        q = self._fit.given(int(rng.integers(len(self._fit.scenarios.shares))))
        if groups := self.conditionals.crowd.labels.groups:  # A kind may lean another way in each.
            q *= np.exp(rng.normal(0, self._drift, (len(groups.ids), q.shape[1])))[groups.codes]
        true = pick(q, rng)
        return self.conditionals.parameters(true, rng, self._skills(true, rng))

    def _skills(self, true: Integers, rng: np.random.Generator) -> Integers:
        """Each worker's skill or habit, under shares of those that are drawn for each kind.

        With one distribution for all, kinds whose workers gave few labels would look too alike.
        """
        crowd, population = self.conditionals.crowd, self.conditionals.population
        kinds, size = self._fit.em.kinds, len(population.shares)
        weights = population.kind_given(crowd, crowd.certain_counts(crowd.hard_counts(true)))
        likelihood, prior = weights / population.shares, SKILL_PRIOR.sum() * population.shares
        skills = pick(weights, rng)
        for _ in range(SKILL_SWEEPS):
            counts = np.bincount(kinds * size + skills, minlength=self._fit.em.n_kinds * size)
            shares = normalise(rng.gamma(counts.reshape(-1, size) + prior) + SMALL)
            skills = pick(likelihood * shares[kinds], rng)
        return skills
