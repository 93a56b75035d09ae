"""The parameters given the items' classes, and the reverse."""

from dataclasses import dataclass

import numpy as np

from bayescrowd.auto.crowd import TINY, Crowd, Floats, Integers, log
from bayescrowd.auto.members import class_prior
from bayescrowd.auto.population import Population

LEARNING_STEPS = 30
VOTE_WEIGHT = 8.0


@dataclass(frozen=True)
class Draw:
    """Parameters, with each confusion row split into its diagonal and its errors."""

    shares: Floats  # [class]
    skill: Integers  # [worker]
    right: Floats  # [worker, class]
    errors: Floats  # [cell, class]: shares of the row's errors; the rest is on labels never given
    counts: Floats  # [cell, class]
    rho: float = 0.0


class Conjugate:
    """The parameters given the items' classes."""

    def __init__(
        self, crowd: Crowd, population: Population, q: Floats, rng: np.random.Generator
    ) -> None:
        """Learn the population again from draws of `q`: soft counts make workers look too alike."""
        past_cell, past_worker = crowd.past
        for _ in range(LEARNING_STEPS):
            by_cell, by_worker = crowd.hard_counts(pick(q, rng))
            population = population.learn(crowd, by_cell + past_cell, by_worker + past_worker)
        self.crowd, self.population, self.rng = crowd, population, rng
        self._rows, self._class_prior = population.rows(), class_prior(crowd, VOTE_WEIGHT)
        self._diagonal = crowd.cell_label[:, None] == np.arange(crowd.n_classes)

    def draw(self, true: Integers, skill: Integers | None = None) -> Draw:
        """The workers' skills are drawn too, unless they are given."""
        crowd, rng, rows = self.crowd, self.rng, self._rows
        (counts, by_worker), (past_cell, past_worker) = crowd.hard_counts(true), crowd.past
        if skill is None:
            skill = pick(self.population.skill_given(crowd, counts + past_cell), rng)
        right = np.diagonal(rows, axis1=1, axis2=2)[skill] + crowd.past_right
        right += crowd.per_worker(counts * self._diagonal)
        wrong = counts + past_cell + rows[skill[crowd.cell_worker], :, crowd.cell_label]
        wrong[self._diagonal] = 0
        all_wrong = by_worker + past_worker + self.population.concentration - right
        never_given = np.maximum(all_wrong - crowd.per_worker(wrong), 0)

        right, wrong, never_given = (
            rng.gamma(right) + TINY,
            rng.gamma(wrong),
            rng.gamma(never_given),
        )
        all_wrong = crowd.per_worker(wrong) + never_given + TINY
        shares = rng.dirichlet(
            np.bincount(true, crowd.checked, crowd.n_classes) + self._class_prior
        )
        errors = wrong / all_wrong[crowd.cell_worker]
        return Draw(shares, skill, right / (right + all_wrong), errors, counts)

    def classes(self, draw: Draw) -> Floats:
        """Each item's class probabilities under one draw."""
        right = draw.right[self.crowd.cell_worker]
        answers = np.where(self._diagonal, right, (1 - right) * draw.errors)
        return self.crowd.posterior(self.crowd.evidence(answers) + log(draw.shares))

    def confusion(self, draw: Draw) -> Floats:
        """Whole matrices, drawing the labels that a worker never gave."""
        crowd, diagonal = self.crowd, np.eye(self.crowd.n_classes, dtype=bool)
        shape = self._rows[draw.skill] + (0 if crowd.history is None else crowd.history)
        errors = self.rng.gamma(shape) + TINY * shape
        errors[:, diagonal] = errors[crowd.cell_worker, :, crowd.cell_label] = 0
        left = np.maximum(1 - crowd.per_worker(draw.errors), 0)
        errors *= (left / np.maximum(errors.sum(2), TINY**2))[..., None]
        errors[crowd.cell_worker, :, crowd.cell_label] = draw.errors + TINY
        return with_diagonal(errors, draw.right)


def pick(probabilities: Floats, rng: np.random.Generator) -> Integers:
    """One draw from each row."""
    uniforms = rng.random(len(probabilities))
    below, chosen = np.zeros(len(uniforms)), np.zeros(len(uniforms), np.intp)
    for column in probabilities.T[:-1]:
        below += column
        chosen += below <= uniforms
    return chosen


def with_diagonal(table: Floats, right: Floats) -> Floats:
    """Rows with this diagonal, and errors in the table's proportions."""
    diagonal = np.eye(table.shape[1], dtype=bool)
    table[:, diagonal] = 0
    table *= ((1 - right) / table.sum(2))[..., None]
    table[:, diagonal] = right
    return table
