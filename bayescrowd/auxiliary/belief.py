"""A distribution on each worker's confusion matrix, and the probability that it gives to labels."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bayescrowd.arrays import Floats, Integers, log, log_sum_exp, normalise, softmax
from bayescrowd.population.crowd import SMALL
from bayescrowd.population.dirichlet import log_marginal
from bayescrowd.population.workers import SKILLS, Population

COARSE = slice(None, None, 2)  # Every other skill will do, in half the time.
PRIOR_GUESSER = 0.5  # among workers who change


class ScoredLabels(NamedTuple):
    """Some workers' labels, in order of worker."""

    worker: Integers
    label: Integers
    classes: Floats  # [label, class]: left-out probabilities

    def of(self, workers: Integers) -> "ScoredLabels":
        """Of these workers, who must be in order, numbered from 0."""
        keep = np.isin(self.worker, workers)
        return ScoredLabels(
            workers.searchsorted(self.worker[keep]), self.label[keep], self.classes[keep]
        )


@dataclass(frozen=True)
class Belief:
    """For each worker, a mixture of Dirichlet distributions over a `Population`'s components."""

    log_weights: Floats  # [worker, component]: the skills, and then the habits
    rows: Floats  # [worker, skill, class, label]
    habits: Floats  # [worker, habit, label]

    @classmethod
    def of_anyone(cls, population: Population, n_workers: int) -> "Belief":
        skills, habits = np.split(population.shares, [len(SKILLS)])
        shares = np.concatenate([normalise(skills[COARSE]) * skills.sum(), habits])
        parts = log(shares), population.rows[COARSE] + SMALL, population.habits
        return cls(*(np.broadcast_to(part, (n_workers, *part.shape)) for part in parts))

    def after_change(self) -> "Belief":
        """A worker who changes need not be like the others: no skill is favoured."""
        sizes = [self.rows.shape[1], self.habits.shape[1]]
        shares = np.repeat(np.array([1 - PRIOR_GUESSER, PRIOR_GUESSER]) / sizes, sizes)
        return replace(self, log_weights=np.broadcast_to(log(shares), self.log_weights.shape))

    def given(self, counts: Floats) -> "Belief":
        """The posterior after answers on items of known class, as [worker, class, label]."""
        counts, given = counts[:, None], counts.sum(1)[:, None]
        fits = log_marginal(counts, self.rows[:1]).sum(2), log_marginal(given, self.habits)
        weights = softmax(self.log_weights + np.hstack(fits))
        return Belief(log(weights), self.rows + counts, self.habits + given)

    def eased(self, ease: float) -> "Belief":
        """On easier or harder items. A guesser's answers are the same on any."""
        mean = normalise(self.rows)
        usual = mean.mean(2, keepdims=True)
        rows = normalise(usual * (mean / usual) ** ease) * self.rows.sum(3, keepdims=True)
        return replace(self, rows=rows)

    def observe(self, answers: ScoredLabels) -> tuple[Floats, "Belief"]:
        """Each worker's log marginal likelihood, and the posterior.

        The classes are uncertain, so each label is predicted from the expected counts of those
        before it. That is exact where the classes are known.
        """
        n_workers, n_skills, n_classes, _ = self.rows.shape
        # The loop is faster with [worker, label, skill, class], and in single precision.
        seen = np.array(self.rows.transpose(0, 3, 1, 2), np.float32, order="C")
        totals, classes = seen.sum(1), answers.classes.astype(np.float32)
        fits, given = np.zeros((n_workers, n_skills)), np.zeros((n_workers, 1, n_classes))
        ranks = ranks_within(answers.worker)
        for step in np.split(np.argsort(ranks, kind="stable"), np.bincount(ranks).cumsum()[:-1]):
            worker, label = answers.worker[step], answers.label[step]
            cell, total = seen[worker, label], totals[worker]
            joint = classes[step, None] * cell / total
            predicted = np.einsum("wsc->ws", joint)
            joint /= predicted[..., None]
            seen[worker, label], totals[worker] = cell + joint, total + joint
            fits[worker] += np.log(predicted)
        np.add.at(given[:, 0], (answers.worker, answers.label), 1)
        log_joint = self.log_weights + np.hstack([fits, log_marginal(given, self.habits)])
        marginal, rows = log_sum_exp(log_joint), seen.transpose(0, 2, 3, 1).astype(float)
        return marginal, Belief(log_joint - marginal[:, None], rows, self.habits + given)

    def balanced_accuracy(self) -> Floats:
        traces = np.trace(normalise(self.rows), axis1=2, axis2=3)
        traces = np.hstack([traces, np.ones(self.habits.shape[:2])])
        return (np.exp(self.log_weights) * traces).sum(1) / self.rows.shape[2]


def ranks_within(ordered: Integers) -> Integers:
    """Each value's place in its run of equal values."""
    return np.arange(len(ordered)) - ordered.searchsorted(ordered)
