"""What a worker's one skill adds to the first layer, where that stands without a gap.

Its Dirichlet rows are independent, so each is learned from its own few labels, and their errors
cancel in an accuracy. The hierarchical model knows better on both counts. Only the difference
between the two is taken, so the first layer keeps its average over the posterior.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from bayescrowd.arrays import Arrays, Floats, log, normalise, softmax
from bayescrowd.data.labels import NO_GOLD
from bayescrowd.population.em import Rates, chances, m_step, mean_confusion
from bayescrowd.population.workers import SKILLS, Population
from bayescrowd.truth.hearing import Heard
from bayescrowd.truth.voices import Perception

STEPS = 8  # in which the population is learned


class Pooled(NamedTuple):
    probabilities: Floats  # [item, class]
    doubt: Floats | None = None  # [worker]: the spread that accuracies lack, in log odds
    confusion: Floats | None = None  # [worker, class, label]: the hierarchical model's means


def pool(heard: Heard, q: Floats) -> Pooled:
    """`q` is the first layer's [item, class]."""
    crowd = heard.crowd
    rates = m_step(crowd, Population.assumed(crowd), q * crowd.checked[:, None], STEPS)
    evidence = crowd.item_sums(lambda rows: log(chances(crowd, rates, rows)))
    q = np.where(crowd.labels.gold[:, None] == NO_GOLD, shifted(q, heard.seen, evidence), q)
    return Pooled(q, _doubt(heard, rates), mean_confusion(crowd, rates))


def shifted(q: Floats, seen: Perception, evidence: Floats) -> Floats:
    """`q` plus the difference that it makes to score the labels by this pooled `evidence`."""
    pooled = softmax(seen.base + evidence)
    return normalise(np.maximum(q + pooled - seen.alone(), np.minimum(q, pooled)))


def _doubt(heard: Heard, rates: Rates) -> Floats:
    population, shares = rates.population, rates.shares
    skill, weight = population.skill, population.concentration
    # A skill is known only to its step on the grid.
    variance = skill @ SKILLS**2 - (skill @ SKILLS) ** 2 + np.diff(SKILLS)[0] ** 2 / 12
    right = np.einsum("wkk->wk", heard.voices.confusion[:-1])
    noise, accuracy = right * (1 - right), right @ shares
    shared = (noise * weight / rates.by_worker) @ shares
    apart = 1 / (rates.by_worker + 1) - 1 / (rates.by_worker - weight + heard.prior.sum(2) + 1)
    lacking = (1 - population.guessing) * (shared**2 * variance + (noise * apart) @ shares**2)
    return np.sqrt(lacking.clip(min=0)) / (accuracy * (1 - accuracy))


def widen(draws: Arrays, doubt: Floats, stride: int, rng: np.random.Generator) -> None:
    """In place, move each draw of an accuracy by the `doubt`, and the worker's rows with it."""
    for accuracy, confusion in zip(draws["accuracy"], draws["confusion"], strict=True):
        old = accuracy.clip(1e-6, 1 - 1e-6)
        new: Any = expit(logit(old) + doubt * rng.standard_normal(old.shape))
        # Either the errors or the right answers shrink, so each row stays a distribution.
        errors, hits = (
            np.minimum(x, 1)[::stride, :, None] for x in ((1 - new) / (1 - old), new / old)
        )
        right = np.einsum("dwkk->dwk", confusion)
        wrong = 1 - hits * (1 - errors * (1 - right))
        right[:] = 0
        confusion *= (wrong / confusion.sum(3).clip(min=1e-30))[..., None]
        right[:], accuracy[:] = 1 - wrong, new
