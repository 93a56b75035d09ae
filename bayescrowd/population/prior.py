"""Empirical Bayes: from a fitted `Population` to one Dirichlet prior on each confusion row.

The population is a mixture, and a Dirichlet stands in for it by matching moments. The model is
then plain Dawid-Skene, which every method can fit.
"""

from typing import NamedTuple

import numpy as np

from bayescrowd.arrays import Floats, Integers, normalise, pick
from bayescrowd.data.labels import NO_GOLD, Labels, of_items
from bayescrowd.population.crowd import Crowd
from bayescrowd.population.em import CrowdFit, fit_crowd
from bayescrowd.population.workers import Population

MOST_CELLS, LEAST_LABELS = 1_000_000, 20_000  # From more labels × classes, a sample is used.
DRAWS = 12
# A row is worth at least a label for each class, up to this. Lighter rows forget the usual errors.
LEAST_WEIGHT = 5
# A guesser's rows are worth these labels, and these for each one given, so they stay nearly equal.
GUESSER_WEIGHT, GUESSER_WEIGHT_PER_LABEL = 10.0, 3.0


class Learned(NamedTuple):
    concentration: Floats  # [worker, class, label]
    # The hierarchical model's own estimates, from which a fit can start:
    shares: Floats  # [class]
    confusion: Floats  # [worker, class, label]
    renamed_by_gold: bool


def learn_prior(labels: Labels, history: Floats | None = None) -> Learned:
    """It depends on no seed, so every method and every run gets the same prior."""
    rng = np.random.default_rng(0)
    fit = fit_crowd(Crowd(of_items(labels, affordable_items(labels, rng)), history))
    return Learned(concentrations(fit, rng), fit.rates.shares, fit.confusion(), fit.renamed_by_gold)


def concentrations(fit: CrowdFit, rng: np.random.Generator) -> Floats:
    return _with_guessers(skilled_rows(fit, rng), fit)


def affordable_items(labels: Labels, rng: np.random.Generator) -> Integers:
    """Of the labelled items. Gold is scarce, so it goes first, into up to half of the places."""
    items = np.flatnonzero(labels.is_labelled)
    share = max(MOST_CELLS // labels.n_classes, LEAST_LABELS) / max(labels.n_labels, 1)
    if share >= 1:
        return items
    items, size = rng.permutation(items), int(np.ceil(share * len(items)))
    is_gold = labels.gold[items] != NO_GOLD
    is_first = is_gold & (is_gold.cumsum() <= size // 2)
    return np.sort(items[np.argsort(~is_first, kind="stable")[:size]])


def skilled_rows(fit: CrowdFit, rng: np.random.Generator) -> Floats:
    """Each worker's concentrations if they are no guesser, as [worker, class, label].

    The population is learned again from drawn classes: expected counts make workers look too alike.
    """
    crowd, population, moments = fit.crowd, fit.population, []
    for _ in range(DRAWS):
        counts = crowd.certain_counts(pick(fit.rates.q, rng))
        population = population.learn(crowd, counts)
        moments.append(_moments(population))
    mean, variance = (np.mean(each, axis=0) for each in zip(*moments, strict=True))
    right, shares = np.diag(mean), fit.rates.shares
    # A skill moves all of a worker's rows together, and Dirichlet rows are independent. So they
    # share the weight between them, or the prior on a worker's accuracy would be too narrow.
    weight = ((right * (1 - right) / variance - 1) * (shares @ shares))[:, None]
    # The floors can make the rows heavier than that, which would pull all workers to the mean.
    # Moving the mean by this much of a worker's own skill undoes the pull.
    excess = 1 - weight / _rows(mean, weight).sum(1, keepdims=True)
    own = fit.population.mean_rows(fit.population.skill)
    return _rows(mean + excess * (own - mean), weight)


def _rows(mean: Floats, weight: Floats) -> Floats:
    """The diagonal rises with the floor, or the mean accuracy would fall as classes are added."""
    size = mean.shape[-1]
    is_right, right = np.eye(size, dtype=bool), np.einsum("...kk->...k", mean)[..., None]
    errors = np.where(is_right, 0, _floored(np.maximum(weight, min(size, LEAST_WEIGHT)) * mean))
    return _floored(errors + is_right * errors.sum(-1, keepdims=True) * right / (1 - right))


def _moments(population: Population) -> tuple[Floats, Floats]:
    """Over the workers: the mean of the rows, and the variance of each entry on the diagonal."""
    chance, right = population.skill_shares, population.right
    mean = population.mean_rows(chance)
    within = right * (1 - right) / (population.concentration + 1)
    return mean, chance @ ((right - np.diag(mean)) ** 2 + within)


def _with_guessers(rows: Floats, fit: CrowdFit) -> Floats:
    """Mix each worker's rows with equal ones, by the probability that the worker guesses."""
    crowd, guessing = fit.crowd, fit.population.guessing[:, None]
    usual, habit = normalise(rows), fit.population.guesses(crowd)
    weight = GUESSER_WEIGHT + GUESSER_WEIGHT_PER_LABEL * crowd.given.sum(1, keepdims=True)
    of_usual = (1 - (usual**2).sum(2)) / (rows.sum(2) + 1)
    of_habit = (1 - (habit**2).sum(1, keepdims=True)) / (weight + 1)
    gap = habit[:, None] - usual
    variance = (1 - guessing) * (of_usual + guessing * (gap**2).sum(2)) + guessing * of_habit
    mean = usual + guessing[..., None] * gap
    return _floored(mean * ((1 - (mean**2).sum(2)) / variance - 1)[..., None])


def _floored(concentration: Floats) -> Floats:
    """No entry is below Perks's 1/K. Less would all but rule an answer out, and slow a sampler."""
    return np.maximum(concentration, 1 / concentration.shape[-1])
