"""The prior that workers share, learned from all of them.

    skill[worker] ~ a distribution on SKILLS
    confusion[worker, class] ~ Dirichlet(concentration × mean[class], its log odds moved by skill)

One skill moves all of a worker's rows, so the rows borrow strength from each other.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import digamma, gammaln

from bayescrowd.arrays import Floats, Integers, confusion_matrix, normalise, softmax
from bayescrowd.auto.crowd import Crowd

SKILLS = np.linspace(-3, 3, 17)  # Shifts in the log odds of a right answer.
SKILL_PRIOR = 3 * normalise(np.exp(-(SKILLS**2) / 2))
ACCURACY, CONCENTRATION = 0.7, 8.0  # Where learning starts, and what scant data fall back on.
ACCURACY_WEIGHT = 20.0
NEGLIGIBLE = 1e-3  # Smaller expected counts are skipped.
STEPS = 3


@dataclass(frozen=True)
class Population:
    mean: Floats  # [class, label], for a worker of skill 0
    concentration: float
    shares: Floats  # [skill]
    skill: Floats  # [worker, skill]: each worker's posterior

    @classmethod
    def assumed(cls, n_workers: int, n_classes: int) -> "Population":
        mean = confusion_matrix(ACCURACY, 1 - ACCURACY, n_classes)
        shares = normalise(SKILL_PRIOR)
        return cls(mean, CONCENTRATION, shares, np.tile(shares, (n_workers, 1)))

    @cached_property
    def rows(self) -> Floats:
        """Dirichlet concentrations as [skill, class, label]."""
        return self.concentration * _tilted(self.mean)

    @cached_property
    def _log_gamma_rows(self) -> Floats:
        return gammaln(self.rows).reshape(len(SKILLS), -1)

    def table(self) -> Floats:
        """The workers' concentrations as [worker, class, label]."""
        return np.tensordot(self.skill, self.rows, 1)

    def at_cells(self, crowd: Crowd) -> Floats:
        """The workers' concentrations as [cell, class]."""
        rows, prior = self.rows, np.empty((len(crowd.cell_label), crowd.n_classes))
        for label in range(crowd.n_classes):
            cells = np.flatnonzero(crowd.cell_label == label)
            prior[cells] = self.skill[crowd.cell_worker[cells]] @ rows[:, :, label]
        return prior

    def newcomer(self) -> Floats:
        """The expected confusion matrix of a worker who has given no label."""
        return np.tensordot(self.shares, _tilted(self.mean), 1)

    def skill_given(self, crowd: Crowd, by_cell: Floats) -> Floats:
        """Each worker's posterior over skills, from counts as [cell, class]."""
        count, worker, entry = _entries(crowd, by_cell)
        rows = self.rows.reshape(len(SKILLS), -1)
        fit = gammaln(count + rows[:, entry]) - self._log_gamma_rows[:, entry]
        fits = np.stack([np.bincount(worker, row, len(self.skill)) for row in fit], axis=1)
        return softmax(fits + np.log(self.shares))

    def learn(self, crowd: Crowd, by_cell: Floats, by_worker: Floats) -> "Population":
        """One step up the Dirichlet-multinomial likelihood of the counts."""
        size, skill = crowd.n_classes, self.skill_given(crowd, by_cell)
        shares = normalise(skill[by_worker.sum(1) > 0].sum(0) + SKILL_PRIOR)

        # Minka's fixed point: how many of the counts were fresh draws from the prior's mean.
        count, worker, entry = _entries(crowd, by_cell)
        rows = self.rows.reshape(len(SKILLS), -1)
        fresh = rows[:, entry] * (digamma(count + rows[:, entry]) - digamma(rows)[:, entry])
        draws = np.stack([np.bincount(entry, row, size**2) for row in fresh * skill[worker].T])
        exposure = (digamma(by_worker + self.concentration) - digamma(self.concentration)).sum()
        concentration = (draws.sum() + 1) / (exposure + 1 / CONCENTRATION)
        mean = _mean(self.mean, draws.reshape(-1, size, size))
        return Population(mean, float(concentration), shares, skill)


def _entries(crowd: Crowd, by_cell: Floats) -> tuple[Floats, Integers, Integers]:
    """The counts that matter, with each one's worker and its place in a flat confusion matrix."""
    cell, true = np.nonzero(by_cell > NEGLIGIBLE)
    entry = true * crowd.n_classes + crowd.cell_label[cell]
    return by_cell[cell, true], crowd.cell_worker[cell], entry


def _tilted(mean: Floats) -> Floats:
    return normalise(mean * np.exp(SKILLS[:, None, None] * np.eye(len(mean))))


def _mean(mean: Floats, draws: Floats) -> Floats:
    """Rows whose accuracy leans on that of all classes, and whose errors lean to even."""
    diagonal = np.eye(len(mean), dtype=bool)
    errors = normalise(np.where(diagonal, 0, draws.sum(0) + 1))
    right, tried = draws.sum(0)[diagonal], draws.sum(2)
    accuracy = mean[diagonal]
    for _ in range(STEPS):
        pooled = accuracy @ tried.sum(0) + ACCURACY_WEIGHT * ACCURACY
        overall = pooled / (tried.sum() + ACCURACY_WEIGHT)
        odds = accuracy / (1 - accuracy)
        tilted = odds * np.exp(SKILLS[:, None])
        expected = (tried * tilted / (1 + tilted)).sum(0) + ACCURACY_WEIGHT * accuracy
        observed = right + ACCURACY_WEIGHT * overall
        total = tried.sum(0) + ACCURACY_WEIGHT
        odds *= observed / expected * (total - expected) / (total - observed)
        accuracy = odds / (1 + odds)
    return np.where(diagonal, accuracy, errors * (1 - accuracy[:, None]))
