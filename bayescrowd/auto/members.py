"""The models that auto blends, each fitted by posterior-mean EM on the items where `used` is 1."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from bayescrowd.auto.crowd import Crowd, Floats, log, normalise
from bayescrowd.auto.population import Population

# Stopping early keeps a fit near the vote, which it needs the more, the fewer items there are.
FEWEST_ITERATIONS, MOST_ITERATIONS, ITEMS_PER_ITERATION = 8, 40, 25
LEARN_AT = (0, 1, 2, 4, 6, 9, 12, 16, 20, 25, 30, 35)  # Learning the population is the dear step.
# A point fit to little data lets one class swallow the rest, unless the vote holds it firmly.
POINT_VOTE_WEIGHT = 50.0

# Subtypes start as the items of a class that won about these shares of the vote.
SUBTYPE_AGREEMENT = np.array([1.0, 0.7, 0.4])
SUBTYPE_SPREAD = 0.1
# The priors of EBCC (Li, Rubinstein and Cohn), with the total on wrong answers capped.
SUBTYPE_DIAGONAL, SUBTYPE_OFF_DIAGONAL, SUBTYPE_ERROR_TOTAL, SUBTYPE_SHARE = 4.0, 1.0, 4.0, 0.1

HARD_BLUR = 0.7  # How often a worker sees a hard item as one of a random class.
HARD_PRIOR = 0.1  # Counts on easy and on hard, per item, which keep both in use.


@dataclass(frozen=True)
class Member:
    weight: Floats  # [class, substate]
    log_joint: Floats  # [item, class], each item scored by counts that leave it out
    # Answer probabilities as [worker and then a newcomer, class, substate, label]. Built on
    # demand, since only the last fit needs them.
    answers: Callable[[], Floats]


@dataclass(frozen=True)
class Pool(Member):
    population: Population
    q: Floats  # [item, class]: 0 for the items not used
    by_cell: Floats  # [cell, class]: counts of q, with the prior
    by_worker: Floats  # [worker, class]


def class_prior(crowd: Crowd, weight: float = POINT_VOTE_WEIGHT) -> Floats:
    """A flat prior on the class shares, plus `weight` items shared out as the labels are."""
    return 1 + weight * crowd.label_shares


def iterations(crowd: Crowd) -> int:
    wanted = crowd.checked.sum() // ITEMS_PER_ITERATION
    return int(np.clip(wanted, FEWEST_ITERATIONS, MOST_ITERATIONS))


def pooled(crowd: Crowd, used: Floats) -> Pool:
    """Dawid-Skene under a `Population`."""
    used = used * crowd.checked
    population = Population.assumed(crowd.labels.n_workers, crowd.n_classes)
    past_cell, past_worker = crowd.past
    q = crowd.posterior(crowd.evidence(population.mean.T[crowd.cell_label]))
    for iteration in range(iterations(crowd)):
        own = q * used[:, None]
        by_cell, by_worker = crowd.counts(own)
        by_cell, by_worker = by_cell + past_cell, by_worker + past_worker
        if iteration in LEARN_AT:
            population = population.learn(crowd, by_cell, by_worker)
            prior = population.at_cells(crowd)
        by_cell, by_worker = by_cell + prior, by_worker + population.concentration
        shares = normalise(own.sum(0) + class_prior(crowd))
        q = crowd.posterior(crowd.evidence(by_cell / by_worker[crowd.cell_worker]) + log(shares))

    def answers() -> Floats:
        counts = crowd.table(crowd.counts(own)[0]) + population.table()
        return _with_newcomer(counts, population.newcomer())[:, :, None]

    evidence = crowd.per_item(log(crowd.left_out(by_cell, by_worker, own[crowd.labels.item])))
    return Pool(
        shares[:, None], evidence + log(shares), answers, population, own, by_cell, by_worker
    )


def subtypes(crowd: Crowd, used: Floats, pool: Pool) -> Member:
    """Three groups within each class. The vote anchors the class shares and gives the start."""
    used, size, n_subtypes = used * crowd.checked, crowd.n_classes, len(SUBTYPE_AGREEMENT)
    wrong = min(SUBTYPE_OFF_DIAGONAL, SUBTYPE_ERROR_TOTAL / (size - 1))
    prior = np.where(np.eye(size), SUBTYPE_DIAGONAL, wrong)
    past_cell, past_worker = crowd.past
    prior_cell = (prior.T[crowd.cell_label] + past_cell / n_subtypes)[..., None]
    prior_worker = (prior.sum(1) + past_worker / n_subtypes)[..., None]

    votes = crowd.posterior(log(crowd.labels.votes().astype(float)))
    distance = (votes[:, :, None] - SUBTYPE_AGREEMENT) ** 2
    q = votes[:, :, None] * normalise(np.exp(-distance / SUBTYPE_SPREAD))
    anchor = used @ votes + class_prior(crowd)
    for _ in range(iterations(crowd)):
        own = q * used[:, None, None]
        by_cell, by_worker = crowd.counts(own)
        by_cell, by_worker = by_cell + prior_cell, by_worker + prior_worker
        total = own.sum(0)
        weight = normalise(anchor + total.sum(1))[:, None] * normalise(total + SUBTYPE_SHARE)
        q = crowd.posterior(crowd.evidence(by_cell / by_worker[crowd.cell_worker]) + log(weight))

    def answers() -> Floats:
        counts = crowd.table(crowd.counts(own)[0]) + prior[:, None]
        return _with_newcomer(counts, np.repeat(pool.population.newcomer()[:, None], n_subtypes, 1))

    each = crowd.left_out(by_cell, by_worker, own[crowd.labels.item])
    return Member(weight, _log_joint(crowd, each, weight), answers)


def difficulty(crowd: Crowd, used: Floats, pool: Pool) -> Member:
    """Easy items, and hard ones on which all workers' confusion rows blur together."""
    used = used * crowd.checked
    population, (past_cell, past_worker) = pool.population, crowd.past
    prior_cell = population.at_cells(crowd) + past_cell
    prior_worker = population.concentration + past_worker
    by_cell, by_worker, weight = pool.by_cell, pool.by_worker, pool.weight * np.full(2, 0.5)
    for _ in range(iterations(crowd)):
        clear = by_cell / by_worker[crowd.cell_worker]
        easy_and_hard = _easy_and_hard(clear)
        own = crowd.posterior(crowd.evidence(easy_and_hard) + log(weight)) * used[:, None, None]
        counts = _as_seen(clear, crowd.counts(own)[0] / easy_and_hard)
        by_cell, by_worker = counts + prior_cell, crowd.per_worker(counts) + prior_worker
        total = own.sum(0)
        levels = normalise(total.sum(0) + HARD_PRIOR * used.sum() + 1)
        weight = np.outer(normalise(total.sum(1) + class_prior(crowd)), levels)

    def answers() -> Floats:
        table = crowd.table(counts) + population.table()
        return _easy_and_hard(_with_newcomer(table, population.newcomer()))

    added = _as_seen(clear[crowd.cell], own[crowd.labels.item] / easy_and_hard[crowd.cell])
    each = _easy_and_hard(crowd.left_out(by_cell, by_worker, added))
    return Member(weight, _log_joint(crowd, each, weight), answers)


RICHER = {"subtypes": subtypes, "difficulty": difficulty}


def fit_members(crowd: Crowd, used: Floats, pool: Pool | None = None) -> dict[str, Member]:
    pool = pool or pooled(crowd, used)
    return {"pooled": pool} | {name: fit(crowd, used, pool) for name, fit in RICHER.items()}


def _log_joint(crowd: Crowd, each: Floats, weight: Floats) -> Floats:
    return logsumexp(crowd.per_item(log(each)) + log(weight), axis=2)


def _with_newcomer(counts: Floats, newcomer: Floats) -> Floats:
    return np.concatenate([normalise(counts), newcomer[None]])


def _blur(by_class: Floats) -> Floats:
    return (1 - HARD_BLUR) * by_class + HARD_BLUR * by_class.mean(1, keepdims=True)


def _easy_and_hard(clear: Floats) -> Floats:
    return np.stack([clear, _blur(clear)], axis=2)


def _as_seen(clear: Floats, ratio: Floats) -> Floats:
    """Counts by the class that the worker saw, from counts ÷ probabilities by class and level."""
    return clear * (ratio[..., 0] + _blur(ratio[..., 1]))
