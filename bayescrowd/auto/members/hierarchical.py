"""Dawid-Skene under a `Population`."""

import numpy as np

from bayescrowd.arrays import Floats, normalise
from bayescrowd.auto.crowd import SMALL
from bayescrowd.auto.members.base import Member, with_newcomer
from bayescrowd.auto.population import Population

SCREENING_VOTE, SCREENING_STEPS = 2.0, 8  # The log odds that one vote is worth, and steps to learn.


class Hierarchical(Member):
    name, summary_key = "hierarchical", "pooled"

    def first_e_step(self) -> Floats:
        """A vote without the guessers. With them, it could put every item in one class.

        They are found by an earlier vote, in which a worker's usual answer counts for nothing.
        """
        crowd = self.crowd
        unusual = crowd.is_own_class - normalise(crowd.given + SMALL)[crowd.cell_worker]
        q = crowd.log_e_step(np.zeros(1), SCREENING_VOTE * unusual)
        counts, screened = crowd.uncertain_counts(q * self.used[:, None]), Population.assumed(crowd)
        for _ in range(SCREENING_STEPS):
            screened = screened.learn(crowd, counts).only_guessers(crowd)
        self.population = screened
        answers = self.or_guessed(self.population.mean.T[crowd.cell_label, :, None])
        return crowd.e_step(crowd.label_shares(screened.guessing)[:, None], answers)

    def m_step(self) -> None:
        crowd, q = self.crowd, self.q.sum(2)
        counts = crowd.uncertain_counts(q)
        self.population = population = self.population.learn(crowd, counts)
        self.prior_by_cell = population.at_cells(crowd)
        self.by_cell = (counts.by_cell.mean + self.prior_by_cell)[..., None]
        self.by_worker = (counts.by_worker.mean + population.concentration)[..., None]
        self.state = normalise(q.sum(0) + population.class_prior(crowd))[:, None]

    def answers(self) -> Floats:
        counts = self.crowd.table(self.crowd.counts(self.q.sum(2))) + self.population.table()
        return with_newcomer(counts, self.population.newcomer())[:, :, None]
