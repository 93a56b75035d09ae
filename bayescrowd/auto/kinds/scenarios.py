"""Draws under the kinds' scenarios: every item's class, and then the parameters given those."""

import numpy as np

from bayescrowd.arrays import Floats, Integers, normalise, pick
from bayescrowd.auto.conditionals import Conditionals, Draw
from bayescrowd.auto.kinds.fitting import KindsFit
from bayescrowd.auto.selection import Selection
from bayescrowd.population.crowd import SMALL
from bayescrowd.population.workers import SKILL_PRIOR

SKILL_SWEEPS = 4
DRIFT = 0.25  # in log odds: towards or away from a kind's answers, and towards a class


class KindScenarios:
    def __init__(self, selection: Selection, fit: KindsFit, rng: np.random.Generator) -> None:
        self._fit, self.q = fit, fit.probabilities
        self.conditionals = Conditionals(selection.base, self.q, rng)
        self._group_drift = selection.constants.class_drift

    def draw(self, rng: np.random.Generator) -> Draw:
        true = pick(self._drifted(rng), rng)
        return self.conditionals.parameters(true, rng, self._skills(true, rng))

    def _drifted(self, rng: np.random.Generator) -> Floats:
        """One scenario's class weights, as [item, class], with the doubtful items moved together.

        Real items mislead a kind by degrees, and the model's error does not average out.
        """
        em, scenarios = self._fit.em, self._fit.scenarios
        scenario = scenarios.take(rng.integers(len(scenarios.shares), size=1))
        posterior, groups = em.likelihood.posterior(scenario), em.likelihood.groups
        q, shares_errors = posterior.q[0], scenario.appearance[0, :, 0, 1] > 0
        for own, apparent in zip(em.likelihood.by_kind, posterior.given_apparent, strict=True):
            if shares_errors[own.kind]:
                q[:, own.where(len(groups))] *= np.exp(rng.normal(0, DRIFT) * apparent[0])
        if shares_errors.any():  # A kind may lean another way in each group.
            drift = self._group_drift if em.crowd.labels.groups else DRIFT
            q *= np.exp(rng.normal(0, drift, scenario.shares.shape[1:]))[:, groups]
        return q.T[em.pattern]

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
