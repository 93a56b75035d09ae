"""Easy items, and hard ones on which all workers' confusion rows blur together.

The counts are by the class that a worker saw, which on a hard item may not be the true one.
"""

import numpy as np

from bayescrowd.arrays import Floats, normalise
from bayescrowd.auto.members.base import Member, with_newcomer
from bayescrowd.auto.members.hierarchical import Hierarchical

BLUR = 0.7  # How often a worker sees a hard item as one of a random class.
LEVEL_PRIOR = 0.1  # Counts on easy and on hard, per item, which keep both in use.
CLASS_WEIGHT = 50.0  # How many items the overall share of hard ones is worth, in each class.


class EasyHard(Member):
    name, summary_key = "easy-hard", "difficulty"

    def __init__(self, base: Hierarchical) -> None:
        self.population, self._prior_by_cell = base.population, base.population.at_cells(base.crowd)
        self.state = np.repeat(base.state / 2, 2, axis=1)
        self.by_cell, self.by_worker = base.by_cell, base.by_worker
        super().__init__(base.crowd, base.used)

    def m_step(self) -> None:
        crowd, total = self.crowd, self.q.sum(0)
        self._counted_under = self.answers_at_cells()
        self._counts = _as_seen(crowd.counts(self.q), self._counted_under)
        by_cell, by_worker = crowd.with_past(self._counts)
        self.by_cell = (by_cell + self._prior_by_cell)[..., None]
        self.by_worker = (by_worker + self.population.concentration)[..., None]
        by_level = total + LEVEL_PRIOR * total.sum(1, keepdims=True)
        levels = normalise(by_level + CLASS_WEIGHT * normalise(by_level.sum(0) + 1))
        self.state = normalise(total.sum(1) + self.population.class_prior(crowd))[:, None] * levels

    def sharing(self) -> Floats:
        hard = normalise(self.state)[:, 1]
        return np.minimum(hard / self.state[:, 1].sum(), 1)

    def answers_at_cells(self) -> Floats:
        return _easy_and_hard(super().answers_at_cells()[..., 0])

    def left_out(self, rows: slice) -> Floats:
        crowd, by_cell, by_worker = self.crowd, self.by_cell[..., 0], self.by_worker[..., 0]
        own = _as_seen(self.q[crowd.labels.item[rows]], self._counted_under[crowd.cell[rows]])
        return _easy_and_hard(crowd.left_out(by_cell, by_worker, own, rows))

    def answers(self) -> Floats:
        counts = self.crowd.table(self._counts) + self.population.table()
        return _easy_and_hard(with_newcomer(counts, self.population.newcomer()))


def _blur(by_class: Floats) -> Floats:
    return (1 - BLUR) * by_class + BLUR * by_class.mean(1, keepdims=True)


def _easy_and_hard(easy: Floats) -> Floats:
    return np.stack([easy, _blur(easy)], axis=2)


def _as_seen(counts: Floats, answers: Floats) -> Floats:
    """From counts and probabilities as [..., class, level] to counts by the class that was seen."""
    ratio = counts / answers
    return answers[..., 0] * (ratio[..., 0] + _blur(ratio[..., 1]))
