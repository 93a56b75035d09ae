"""Three clusters within each class. The vote holds the class shares, and gives the start."""

import numpy as np

from bayescrowd.arrays import Floats, confusion_matrix, log, normalise, softmax
from bayescrowd.auto.members.base import Member, with_newcomer
from bayescrowd.auto.members.hierarchical import Hierarchical
from bayescrowd.population.crowd import SMALL

# Clusters start as the items of a class that won about these shares of the vote.
AGREEMENT = np.array([1.0, 0.7, 0.4])
SPREAD = 0.1
# The priors of EBCC (Li, Rubinstein and Cohn), with the total on wrong answers capped.
DIAGONAL, OFF_DIAGONAL, ERROR_TOTAL, SHARE = 4.0, 1.0, 4.0, 0.1


class Clustered(Member):
    name, summary_key = "clustered", "subtypes"

    def __init__(self, base: Hierarchical) -> None:
        crowd, size, count = base.crowd, base.crowd.n_classes, len(AGREEMENT)
        wrong = min(OFF_DIAGONAL * (size - 1), ERROR_TOTAL)
        self._prior = prior = confusion_matrix(DIAGONAL, wrong, size)
        self._prior_by_cell = (prior.T[crowd.cell_label] + crowd.past_by_cell / count)[..., None]
        self._prior_by_worker = (prior.sum(1) + crowd.past_by_worker / count)[..., None]
        self.population = base.population
        super().__init__(crowd, base.used)

    def first_e_step(self) -> Floats:
        crowd = self.crowd
        votes = softmax(crowd.with_gold(log(crowd.votes(1 - self.population.guessing) + SMALL)))
        self._voted_classes = self.used @ votes + self.population.class_prior(crowd)
        distance = (votes[:, :, None] - AGREEMENT) ** 2
        return votes[:, :, None] * normalise(np.exp(-distance / SPREAD))

    def m_step(self) -> None:
        counts, total = self.crowd.counts(self.q), self.q.sum(0)
        self.by_cell = counts + self._prior_by_cell
        self.by_worker = self.crowd.per_worker(counts) + self._prior_by_worker
        shares = normalise(self._voted_classes + total.sum(1))
        self.state = shares[:, None] * normalise(total + SHARE)

    def answers(self) -> Floats:
        counts = self.crowd.table(self.crowd.counts(self.q)) + self._prior[:, None]
        newcomer = np.repeat(self.population.newcomer()[:, None], len(AGREEMENT), axis=1)
        return with_newcomer(counts, newcomer)
