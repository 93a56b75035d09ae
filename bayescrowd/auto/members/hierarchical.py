"""The hierarchical model of `population.em`, as a member."""

from bayescrowd.arrays import Floats
from bayescrowd.auto.members.base import Member, with_newcomer
from bayescrowd.population import em
from bayescrowd.population.crowd import Crowd


class Hierarchical(Member):
    name, summary_key = "hierarchical", "pooled"

    def __init__(self, crowd: Crowd, used: Floats | float = 1.0) -> None:
        self.crowd, self.used, self.iterations = crowd, used * crowd.checked.astype(float), 0
        self._follow(em.fit_crowd(crowd, used))

    def resume(self) -> None:
        self._follow(em.fit_from(self.crowd, self.used, self.population, self.fit.probabilities()))

    def m_step(self) -> None:
        self._take(em.m_step(self.crowd, self.population, self.q.sum(2)))

    def answers(self) -> Floats:
        counts = self.crowd.table(self.crowd.counts(self.q.sum(2))) + self.population.table()
        return with_newcomer(counts, self.population.newcomer())[:, :, None]

    def _follow(self, fit: em.CrowdFit) -> None:
        self._take(fit.rates)
        self.fit, self.q, self.last_change = fit, fit.rates.q[..., None], fit.last_change
        self.known, self.log_joint = fit.known, fit.log_joint
        self.iterations += fit.iterations

    def _take(self, rates: em.Rates) -> None:
        self.population, self.state = rates.population, rates.shares[:, None]
        self.by_cell, self.by_worker = rates.by_cell[..., None], rates.by_worker[..., None]
