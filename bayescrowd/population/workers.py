"""The prior that workers share, learned from all of them.

    kind[worker] ~ a distribution on SKILLS and HABITS
    with a skill:  confusion[worker, class] ~ Dirichlet(concentration × mean[class], tilted)
    with a habit:  confusion[worker, every class] = one draw from a Dirichlet

A skill moves the log odds of a right answer in all of a worker's rows, so the rows borrow strength
from each other. A worker with a habit is a guesser: the answers do not depend on the item.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bayescrowd.arrays import Floats, Integers, normalise, softmax
from bayescrowd.kernel.sparse import incidence
from bayescrowd.population.crowd import SMALL, Counts, Crowd
from bayescrowd.population.dirichlet import Urns, fresh_draws, log_rising

SKILLS = np.linspace(-3, 3, 17)  # Shifts in the log odds of a right answer.
HABITS = np.array([0.2, 10.0])  # Assumed concentrations: of lopsided guessers, and of even ones.
SKILL_PRIOR, HABIT_PRIOR = 3 * normalise(np.exp(-(SKILLS**2) / 2)), np.full(len(HABITS), 0.1)
KIND_PRIOR = np.concatenate([SKILL_PRIOR, HABIT_PRIOR])
# Where learning starts, and what scant data fall back on: a worker knows the class this often, and
# otherwise answers as the crowd does. Above one half, a lone label stands however rare its class.
KNOWS, CONCENTRATION = 0.6, 8.0
CONCENTRATION_SPREAD = 1.0  # of its prior, in logs
# What the accuracy over all classes is worth in each class: so many labels, and this share of the
# class's own. Among workers with a few labels each, little else holds the class shares in place.
ACCURACY_WEIGHT, ACCURACY_SHARE = 60.0, 0.2
VOTE_WEIGHT = 8.0  # See `Population.class_prior`.
LEAST_INFORMEDNESS = 0.15  # Informedness is 0 for a guesser, and 1 for a perfect worker.
STEPS, DAMPING = 3, 0.7  # of the updates to the mean, and to the concentration


@dataclass(frozen=True)
class Population:
    mean: Floats  # [class, label], for a worker of skill 0
    concentration: float
    habits: Floats  # [habit, label]: Dirichlet concentrations
    shares: Floats  # [kind]: the skills, and then the habits
    kind: Floats  # [worker, kind]: each worker's posterior

    @classmethod
    def assumed(cls, crowd: Crowd) -> "Population":
        shares, mean = normalise(KIND_PRIOR), _assumed_mean(crowd.label_shares())
        habits = np.outer(HABITS, np.ones(crowd.n_classes))
        kind = np.tile(shares, (crowd.labels.n_workers, 1))
        return cls(mean, CONCENTRATION, habits, shares, kind)

    def only_guessers(self, crowd: Crowd) -> "Population":
        """The assumed population, keeping only what this one knows of guessers."""
        habits = self.shares[len(SKILLS) :]
        shares = np.concatenate([(1 - habits.sum()) * normalise(SKILL_PRIOR), habits])
        mean = _assumed_mean(crowd.label_shares(self.guessing))
        return Population(mean, CONCENTRATION, self.habits, shares, self.kind)

    @cached_property
    def guessing(self) -> Floats:
        """Each worker's probability of being a guesser."""
        return self.kind[:, len(SKILLS) :].sum(1).clip(max=1)

    @cached_property
    def skill(self) -> Floats:
        """As [worker, skill]: each worker's posterior, if they are no guesser."""
        return normalise(self.kind[:, : len(SKILLS)] + SMALL * SKILL_PRIOR)

    @property
    def skill_shares(self) -> Floats:
        """Among the workers who are no guessers."""
        return normalise(self.shares[: len(SKILLS)])

    @property
    def uninformative(self) -> NDArray[np.bool_]:
        """The likely guessers, and those whose skill makes them hardly differ from one."""
        traces = self.skill @ self.right.sum(1)
        informedness = (traces - 1) / (len(self.mean) - 1)
        return (self.guessing > 0.5) | (np.abs(informedness) < LEAST_INFORMEDNESS)

    @cached_property
    def right(self) -> Floats:
        """As [skill, class]: the mean chance of a right answer."""
        return self._errors * np.diag(self.mean) * np.exp(SKILLS[:, None])

    @cached_property
    def _errors(self) -> Floats:
        """As [skill, class]: the factor on the other entries of the mean's row."""
        return 1 / (1 + np.diag(self.mean) * np.expm1(SKILLS[:, None]))

    def mean_rows(self, skill: Floats) -> Floats:
        """From distributions as [..., skill] to mean answers as [..., class, label]."""
        rows, classes = (skill @ self._errors)[..., None] * self.mean, np.arange(len(self.mean))
        rows[..., classes, classes] = skill @ self.right
        return rows

    @cached_property
    def rows(self) -> Floats:
        """Dirichlet concentrations as [skill, class, label]."""
        return self.concentration * self.mean_rows(np.eye(len(SKILLS)))

    def table(self) -> Floats:
        """The workers' concentrations as [worker, class, label]."""
        return self.mean_rows(self.concentration * self.skill)

    def at_cells(self, crowd: Crowd) -> Floats:
        """The workers' concentrations as [cell, class]."""
        worker, label, skill = crowd.cell_worker, crowd.cell_label, self.concentration * self.skill
        prior = (skill @ self._errors)[worker] * self.mean.T[label]
        prior[np.arange(len(label)), label] = (skill @ self.right)[worker, label]
        return prior

    def guesses(self, crowd: Crowd) -> Floats:
        """As [worker, label]: each worker's expected answers, if they are a guesser."""
        weights = normalise(self.kind[:, len(SKILLS) :] + SMALL)
        pairs = zip(weights.T, self.habits, strict=True)
        return np.sum([each[:, None] * normalise(crowd.given + habit) for each, habit in pairs], 0)

    def or_guessed(self, crowd: Crowd, answers: Floats) -> Floats:
        """Mix answer probabilities, as [worker, class, label], with those of a guesser."""
        return answers + self.guessing[:, None, None] * (self.guesses(crowd)[:, None] - answers)

    def cells_or_guessed(
        self, crowd: Crowd, answers: Floats, cells: Integers | slice = slice(None)
    ) -> Floats:
        """The same for the answers of these cells, as [cell, class]."""
        guessing = self.guessing[crowd.cell_worker]
        guessed = guessing * self.guesses(crowd)[crowd.cell_worker, crowd.cell_label]
        return (1 - guessing)[cells, None] * answers + guessed[cells, None]

    def class_prior(self, crowd: Crowd) -> Floats:
        """A flat prior on the class shares, plus a few items shared out as the labels are."""
        return 1 + VOTE_WEIGHT * crowd.label_shares(self.guessing)

    def _kind_given(self, crowd: Crowd, counts: Counts, urns: Urns, prior: Floats) -> Floats:
        """Each worker's posterior over kinds."""
        chance, count = counts.by_worker.if_any()
        totals = (chance * log_rising(self.concentration, count)).sum(1, keepdims=True)
        given = counts.by_cell.mean.sum(1, keepdims=True)
        habits = crowd.per_worker(log_rising(self.habits.T[crowd.cell_label], given))
        habits -= log_rising(self.habits.sum(1), crowd.per_worker(given))
        fits = np.hstack([urns.log_rising(prior) - totals, habits])
        return softmax(fits + np.log(self.shares))

    def learn(self, crowd: Crowd, counts: Counts) -> "Population":
        """One step up the Dirichlet-multinomial likelihood of the counts."""
        urns = Urns(crowd, counts.by_cell)
        true, label = urns.true, urns.label
        prior = np.where(
            (true == label)[:, None],
            self.right.T[true],
            self._errors.T[true] * self.mean[true, label, None],
        )
        prior *= self.concentration
        kind = self._kind_given(crowd, counts, urns, prior)
        is_counted = counts.by_worker.mean.sum(1) > 0
        shares = normalise(kind[is_counted].sum(0) + KIND_PRIOR)
        learned, skill = replace(self, shares=shares, kind=kind), kind[:, : len(SKILLS)]
        draws, variance = urns.fresh_draws(prior, skill)
        answers, tried = np.zeros(self.mean.shape), (incidence(true, len(self.mean)) @ draws).T
        answers[true, label] = draws.sum(1)
        assumed = _assumed_mean(crowd.label_shares(learned.guessing))
        mean = _mean(self.mean, answers, tried, assumed)

        # Newton's step in the log of the concentration.
        chance, count = counts.by_worker.if_any()
        usual = (fresh_draws(self.concentration, count) * chance).sum(2) @ skill.sum(1)
        pull = np.log(self.concentration / CONCENTRATION) / CONCENTRATION_SPREAD**2
        slope = draws.sum() - usual[0] - pull
        curvature = max(abs(usual[1] - variance), abs(slope)) + 1 / CONCENTRATION_SPREAD**2
        concentration = self.concentration * np.exp(DAMPING * slope / curvature)
        habits = _habits(self.habits, crowd, kind[:, len(SKILLS)] * is_counted)
        return replace(learned, mean=mean, concentration=float(concentration), habits=habits)


def _habits(habits: Floats, crowd: Crowd, lopsided: Floats) -> Floats:
    """Minka's step for the lopsided habit, given each worker's probability of having it.

    Were it not learned, many small workers with one answer would be likelier as perfect workers
    in a world of one class.
    """
    old, given = habits[0], crowd.given[crowd.cell_worker, crowd.cell_label]
    fresh = fresh_draws(old[crowd.cell_label], given)[0] * lopsided[crowd.cell_worker]
    exposure = lopsided @ fresh_draws(old.sum(), crowd.given.sum(1))[0] / old.sum()
    new = (np.bincount(crowd.cell_label, fresh, len(old)) + HABITS[0]) / (exposure + 1)
    return np.stack([new, habits[1]])


def _assumed_mean(label_shares: Floats) -> Floats:
    return KNOWS * np.eye(len(label_shares)) + (1 - KNOWS) * label_shares


def _mean(mean: Floats, answers: Floats, tried: Floats, assumed: Floats) -> Floats:
    """Rows whose accuracy leans on that of all classes. With few draws, they are `assumed`.

    The fresh draws are counted as [class, label] in `answers`, and as [skill, class] in `tried`.
    """
    diagonal = np.eye(len(mean), dtype=bool)
    leaning = (len(mean) - 1) * normalise(np.where(diagonal, 0, assumed))
    errors = normalise(np.where(diagonal, 0, answers + leaning))
    right = answers[diagonal]
    accuracy, weight = mean[diagonal], ACCURACY_WEIGHT + ACCURACY_SHARE * tried.sum(0)
    for _ in range(STEPS):
        pooled = accuracy @ tried.sum(0) + ACCURACY_WEIGHT * assumed[diagonal]
        overall = pooled / (tried.sum() + ACCURACY_WEIGHT)
        odds = accuracy / (1 - accuracy)
        tilted = odds * np.exp(SKILLS[:, None])
        expected = (tried * tilted / (1 + tilted)).sum(0) + weight * accuracy
        observed = right + weight * overall
        total = tried.sum(0) + weight
        odds *= observed / expected * (total - expected) / (total - observed)
        accuracy = odds / (1 + odds)
    return np.where(diagonal, accuracy, errors * (1 - accuracy[:, None]))
