"""The models that auto blends. One loop fits each by EM, with posterior means for its M-step."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from bayescrowd.arrays import Floats, confusion_matrix, log, normalise, softmax
from bayescrowd.auto.crowd import Crowd
from bayescrowd.auto.population import Population
from bayescrowd.kernel.tables import Tables

# Stopping early keeps a fit near the vote, which it needs the more, the fewer items there are.
FEWEST_ITERATIONS, MOST_ITERATIONS, ITEMS_PER_ITERATION = 8, 40, 25
LEARN_AT = (0, 1, 2, 4, 6, 9, 12, 16, 20, 25, 30, 35)  # Learning the population is the slow step.
# A point fit to little data can put every item in one class, unless the vote holds it firmly.
POINT_VOTE_WEIGHT = 50.0

# Clusters start as the items of a class that won about these shares of the vote.
CLUSTER_AGREEMENT = np.array([1.0, 0.7, 0.4])
CLUSTER_SPREAD = 0.1
# The priors of EBCC (Li, Rubinstein and Cohn), with the total on wrong answers capped.
CLUSTER_DIAGONAL, CLUSTER_OFF_DIAGONAL, CLUSTER_ERROR_TOTAL, CLUSTER_SHARE = 4.0, 1.0, 4.0, 0.1

HARD_BLUR = 0.7  # How often a worker sees a hard item as one of a random class.
HARD_PRIOR = 0.1  # Counts on easy and on hard, per item, which keep both in use.


class Member(ABC):
    """Making one fits it, to the checked items that are `used`."""

    name: ClassVar[str]
    summary_key: ClassVar[str]  # its key under `members` in summary.json, which must not change

    state: Floats  # [class, substate]
    by_cell: Floats  # [cell, class, substate or 1]: expected counts, with the prior
    by_worker: Floats  # [worker, class, substate or 1]

    def __init__(self, crowd: Crowd, used: Floats | float = 1.0) -> None:
        self.crowd, self.used = crowd, used * crowd.checked.astype(float)
        q = self.first_e_step()
        for iteration in range(iterations(crowd)):
            self.q = q * self.used[:, None, None]  # [item, class, substate]
            self.m_step(iteration)
            previous, q = q, crowd.e_step(self.state, self.answers_at_cells())
        # The share of an item's probability that the last iteration moved, on average.
        self.last_change = float(np.abs((q - previous).sum(2)).sum(1).mean() / 2)
        # As [item, class], with each item scored by counts that leave it out.
        by_state = crowd.per_item(log(self.left_out())) + log(self.state)
        self.log_joint: Floats = np.logaddexp.reduce(by_state, axis=2)

    @abstractmethod
    def first_e_step(self) -> Floats: ...

    @abstractmethod
    def m_step(self, iteration: int) -> None:
        """Set `state`, `by_cell` and `by_worker` from `q`."""

    @abstractmethod
    def answers(self) -> Floats:
        """Answer probabilities as [worker and then a newcomer, class, substate, label]."""

    def answers_at_cells(self) -> Floats:
        return self.by_cell / self.by_worker[self.crowd.cell_worker]

    def left_out(self) -> Floats:
        """Each label's probability in each state, had its item not been counted."""
        return self.crowd.left_out(self.by_cell, self.by_worker, self.q[self.crowd.labels.item])

    def tables(self) -> Tables:
        return Tables(self.state, self.answers())


class Hierarchical(Member):
    """Dawid-Skene under a `Population`."""

    name, summary_key = "hierarchical", "pooled"

    def first_e_step(self) -> Floats:
        crowd = self.crowd
        self.population = Population.assumed(crowd.labels.n_workers, crowd.n_classes)
        return crowd.e_step(np.ones(1), self.population.mean.T[crowd.cell_label, :, None])

    def m_step(self, iteration: int) -> None:
        crowd, q = self.crowd, self.q[..., 0]
        by_cell, by_worker = crowd.with_past(crowd.counts(q))
        if iteration in LEARN_AT:
            self.population = self.population.learn(crowd, by_cell, by_worker)
            self.prior_by_cell = self.population.at_cells(crowd)
        self.by_cell = (by_cell + self.prior_by_cell)[..., None]
        self.by_worker = (by_worker + self.population.concentration)[..., None]
        self.state = normalise(q.sum(0) + class_prior(crowd))[:, None]

    def answers(self) -> Floats:
        counts = self.crowd.table(self.crowd.counts(self.q[..., 0])) + self.population.table()
        return _with_newcomer(counts, self.population.newcomer())[:, :, None]


class Clustered(Member):
    """Three clusters within each class. The vote holds the class shares, and gives the start."""

    name, summary_key = "clustered", "subtypes"

    def __init__(self, base: Hierarchical) -> None:
        crowd, size, count = base.crowd, base.crowd.n_classes, len(CLUSTER_AGREEMENT)
        wrong = min(CLUSTER_OFF_DIAGONAL * (size - 1), CLUSTER_ERROR_TOTAL)
        self._prior = prior = confusion_matrix(CLUSTER_DIAGONAL, wrong, size)
        self._prior_by_cell = (prior.T[crowd.cell_label] + crowd.past_by_cell / count)[..., None]
        self._prior_by_worker = (prior.sum(1) + crowd.past_by_worker / count)[..., None]
        self._newcomer = np.repeat(base.population.newcomer()[:, None], count, axis=1)
        super().__init__(crowd, base.used)

    def first_e_step(self) -> Floats:
        votes = softmax(self.crowd.with_gold(log(self.crowd.labels.votes().astype(float))))
        self._voted_classes = self.used @ votes + class_prior(self.crowd)
        distance = (votes[:, :, None] - CLUSTER_AGREEMENT) ** 2
        return votes[:, :, None] * normalise(np.exp(-distance / CLUSTER_SPREAD))

    def m_step(self, iteration: int) -> None:
        counts, total = self.crowd.counts(self.q), self.q.sum(0)
        self.by_cell = counts + self._prior_by_cell
        self.by_worker = self.crowd.per_worker(counts) + self._prior_by_worker
        shares = normalise(self._voted_classes + total.sum(1))
        self.state = shares[:, None] * normalise(total + CLUSTER_SHARE)

    def answers(self) -> Floats:
        counts = self.crowd.table(self.crowd.counts(self.q)) + self._prior[:, None]
        return _with_newcomer(counts, self._newcomer)


class EasyHard(Member):
    """Easy items, and hard ones on which all workers' confusion rows blur together.

    Its counts are by the class that a worker saw, which on a hard item may not be the true one.
    """

    name, summary_key = "easy-hard", "difficulty"

    def __init__(self, base: Hierarchical) -> None:
        self._population, self._prior_by_cell = base.population, base.prior_by_cell
        self.state = np.repeat(base.state / 2, 2, axis=1)
        self.by_cell, self.by_worker = base.by_cell, base.by_worker
        super().__init__(base.crowd, base.used)

    def first_e_step(self) -> Floats:
        return self.crowd.e_step(self.state, self.answers_at_cells())

    def m_step(self, iteration: int) -> None:
        crowd, total = self.crowd, self.q.sum(0)
        self._counted_under = self.answers_at_cells()
        self._counts = _as_seen(crowd.counts(self.q), self._counted_under)
        by_cell, by_worker = crowd.with_past(self._counts)
        self.by_cell = (by_cell + self._prior_by_cell)[..., None]
        self.by_worker = (by_worker + self._population.concentration)[..., None]
        levels = normalise(total.sum(0) + HARD_PRIOR * self.used.sum() + 1)
        self.state = np.outer(normalise(total.sum(1) + class_prior(crowd)), levels)

    def answers_at_cells(self) -> Floats:
        return _easy_and_hard(super().answers_at_cells()[..., 0])

    def left_out(self) -> Floats:
        crowd = self.crowd
        own = _as_seen(self.q[crowd.labels.item], self._counted_under[crowd.cell])
        return _easy_and_hard(crowd.left_out(self.by_cell[..., 0], self.by_worker[..., 0], own))

    def answers(self) -> Floats:
        counts = self.crowd.table(self._counts) + self._population.table()
        return _easy_and_hard(_with_newcomer(counts, self._population.newcomer()))


def all_members(base: Hierarchical) -> list[Member]:
    """In the order in which a saved fit holds them."""
    return [base, Clustered(base), EasyHard(base)]


def class_prior(crowd: Crowd, weight: float = POINT_VOTE_WEIGHT) -> Floats:
    """A flat prior on the class shares, plus `weight` items shared out as the labels are."""
    return 1 + weight * crowd.label_shares


def iterations(crowd: Crowd) -> int:
    wanted = crowd.checked.sum() // ITEMS_PER_ITERATION
    return int(np.clip(wanted, FEWEST_ITERATIONS, MOST_ITERATIONS))


def _with_newcomer(counts: Floats, newcomer: Floats) -> Floats:
    return np.concatenate([normalise(counts), newcomer[None]])


def _blur(by_class: Floats) -> Floats:
    return (1 - HARD_BLUR) * by_class + HARD_BLUR * by_class.mean(1, keepdims=True)


def _easy_and_hard(easy: Floats) -> Floats:
    return np.stack([easy, _blur(easy)], axis=2)


def _as_seen(counts: Floats, answers: Floats) -> Floats:
    """From counts and probabilities as [..., class, level] to counts by the class that was seen."""
    ratio = counts / answers
    return answers[..., 0] * (ratio[..., 0] + _blur(ratio[..., 1]))
