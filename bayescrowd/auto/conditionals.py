"""The hierarchical member's parameters given the items' classes, and the reverse."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bayescrowd.arrays import Floats, Integers, normalise, pick
from bayescrowd.auto.collapsed import CollapsedSweeps
from bayescrowd.auto.members import Hierarchical
from bayescrowd.population import groups
from bayescrowd.population.crowd import SMALL
from bayescrowd.population.workers import SKILLS

LEARNING_STEPS = 15
KIND_SWEEPS = 16  # The workers' kinds cost more to draw than a sweep, so they are kept for several.
UNCHECKED_WORTH = 30  # The most that all unchecked items together count for, in the class shares.


@dataclass(frozen=True)
class Draw:
    """Parameters, with each confusion row split into its diagonal and its errors."""

    shares: Floats  # [class]
    kind: Integers  # [worker]: see `Population`
    habits: Floats  # [guesser, label]
    right: Floats  # [worker, class]
    errors: Floats  # [cell, class]: shares of the row's errors; the rest is on labels never given
    counts: Floats  # [cell, class]
    rho: float = 0.0
    group_shares: Floats | None = None  # [group, class]

    @property
    def guessers(self) -> NDArray[np.bool_]:
        return self.kind >= len(SKILLS)


class Conditionals:
    def __init__(self, base: Hierarchical, q: Floats, rng: np.random.Generator) -> None:
        """Learn the population again from draws of `q`: soft counts make workers look too alike."""
        crowd, population = base.crowd, base.population
        for _ in range(LEARNING_STEPS):
            population = population.learn(
                crowd, crowd.certain_counts(crowd.hard_counts(pick(q, rng)))
            )
        self.crowd, self.population = crowd, population
        self._rows, self._class_prior = population.rows, population.class_prior(crowd)
        unchecked = UNCHECKED_WORTH / max(int(np.sum(~crowd.checked)), UNCHECKED_WORTH)
        self._item_weights = np.where(crowd.checked, 1, unchecked)
        self._past_right = 0 if crowd.history is None else np.einsum("wkk->wk", crowd.history)

    def step(self, true: Integers, sweeps: int, rng: np.random.Generator) -> Draw:
        """A draw after so many collapsed sweeps from these classes."""
        others, kind = ~self.crowd.checked, None
        by_class = np.bincount(true[others], self._item_weights[others], self.crowd.n_classes)
        alpha = self._class_prior + by_class
        for done in range(0, 0 if others.all() else sweeps, KIND_SWEEPS):
            kind = self._kinds(self.crowd.hard_counts(true), rng)
            shares = self._group_shares(true, rng)
            true = self._collapsed(true, kind, alpha, shares, min(KIND_SWEEPS, sweeps - done), rng)
        return self.parameters(true, rng, kind)

    def parameters(
        self, true: Integers, rng: np.random.Generator, kind: Integers | None = None
    ) -> Draw:
        """A draw given the items' classes, and perhaps the workers' kinds."""
        crowd, rows, counts = self.crowd, self._rows, self.crowd.hard_counts(true)
        by_cell, by_worker = crowd.with_past(counts)
        kind = self._kinds(counts, rng) if kind is None else kind
        skill, guessers = kind.clip(max=len(SKILLS) - 1), kind >= len(SKILLS)
        right = np.diagonal(rows, axis1=1, axis2=2)[skill] + self._past_right
        right += crowd.per_worker(np.where(self.crowd.is_own_class, counts, 0))
        wrong = by_cell + rows[skill[crowd.cell_worker], :, crowd.cell_label]
        wrong[self.crowd.is_own_class] = 0
        all_wrong = by_worker + self.population.concentration - right
        never_given = np.maximum(all_wrong - crowd.per_worker(wrong), 0)

        right, wrong = rng.gamma(right) + SMALL, rng.gamma(wrong)
        all_wrong = crowd.per_worker(wrong) + rng.gamma(never_given) + SMALL
        by_class = np.bincount(true, self._item_weights, crowd.n_classes)
        shares = rng.dirichlet(by_class + self._class_prior)
        by_group = self._group_shares(true, rng)
        if crowd.labels.groups and by_group is not None:
            shares = groups.overall(crowd.labels.groups, by_group)
        errors = wrong / all_wrong[crowd.cell_worker]
        right /= right + all_wrong
        habit = self.population.habits[kind[guessers] - len(SKILLS)]
        right[guessers] = habits = normalise(rng.gamma(crowd.given[guessers] + habit) + SMALL)
        return Draw(shares, kind, habits, right, errors, counts, group_shares=by_group)

    def classes(self, draw: Draw) -> Floats:
        """Each item's class probabilities under one draw."""
        right = draw.right[self.crowd.cell_worker]
        answers = np.where(self.crowd.is_own_class, right, (1 - right) * draw.errors)
        answers[draw.guessers[self.crowd.cell_worker]] = 1
        if (partition := self.crowd.labels.groups) and draw.group_shares is not None:
            return self.crowd.e_step(draw.group_shares[partition.codes], answers)
        return self.crowd.e_step(draw.shares, answers)

    def confusion(self, draw: Draw, rng: np.random.Generator) -> Floats:
        """Whole matrices, drawing the labels that a worker never gave."""
        crowd, diagonal = self.crowd, np.eye(self.crowd.n_classes, dtype=bool)
        shape = self._rows[draw.kind.clip(max=len(SKILLS) - 1)] + (
            0 if crowd.history is None else crowd.history
        )
        errors = rng.gamma(shape) + SMALL * shape
        errors[:, diagonal] = errors[crowd.cell_worker, :, crowd.cell_label] = 0
        left = np.maximum(1 - crowd.per_worker(draw.errors), 0)
        errors *= (left / np.maximum(errors.sum(2), SMALL**2))[..., None]
        errors[crowd.cell_worker, :, crowd.cell_label] = draw.errors + SMALL
        errors[draw.guessers] = draw.habits[:, None]
        return with_diagonal(errors, draw.right)

    def _group_shares(self, true: Integers, rng: np.random.Generator) -> Floats | None:
        if not (partition := self.crowd.labels.groups):
            return None
        by_item = self._item_weights[:, None] * np.eye(self.crowd.n_classes)[true]
        return groups.draw_shares(groups.group_counts(partition, by_item), rng)

    def _kinds(self, counts: Floats, rng: np.random.Generator) -> Integers:
        return pick(self.population.kind_given(self.crowd, self.crowd.certain_counts(counts)), rng)

    @cached_property
    def _collapsed(self) -> CollapsedSweeps:
        return CollapsedSweeps(self.crowd, self.population)


def with_diagonal(table: Floats, right: Floats) -> Floats:
    """Rows with this diagonal, and errors in the table's proportions."""
    diagonal = np.eye(table.shape[1], dtype=bool)
    table[:, diagonal] = 0
    table *= ((1 - right) / table.sum(2))[..., None]
    table[:, diagonal] = right
    return table
