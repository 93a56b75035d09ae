"""Dawid-Skene under a `Population`, by EM with posterior means for its M-step.

The E-step scores each item by counts that leave it out. Otherwise a worker's only label on a class
would vouch for itself, and a crowd of such workers would collapse.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bayescrowd.arrays import Floats, log, normalise, softmax
from bayescrowd.data.labels import unpicked_gold
from bayescrowd.population.crowd import SMALL, Crowd
from bayescrowd.population.groups import left_out_lift
from bayescrowd.population.loop import moved, settle
from bayescrowd.population.naming import order_by_gold
from bayescrowd.population.workers import Population

FEWEST_ITERATIONS, MOST_ITERATIONS, SETTLED = 5, 40, 5e-4
SCREENING_VOTE, SCREENING_STEPS = 2.0, 8  # The log odds that one vote is worth, and steps to learn.


class Rates(NamedTuple):
    """An M-step's result. Its counts include the history and the prior."""

    q: Floats  # [item, class]: what was counted
    population: Population
    shares: Floats  # [class]
    by_cell: Floats  # [cell, class]
    by_worker: Floats  # [worker, class]


@dataclass(frozen=True)
class CrowdFit:
    crowd: Crowd
    rates: Rates
    known: Floats  # the `side_evidence`, which is part of the next
    log_joint: Floats  # [item, class]: log p(its labels, its class), without its own gold
    renamed_by_gold: bool = False

    @property
    def population(self) -> Population:
        return self.rates.population

    def probabilities(self) -> Floats:
        """As [item, class], with the gold."""
        return softmax(self.crowd.with_gold(self.log_joint.copy()))

    def confusion(self) -> Floats:
        return mean_confusion(self.crowd, self.rates)


class State(NamedTuple):
    fit: CrowdFit
    q: Floats  # [item, class]: for the next M-step
    move: Floats  # the last change in `q`
    iterations: int = 0


def m_step(crowd: Crowd, population: Population, q: Floats, steps: int = 1) -> Rates:
    counts = crowd.uncertain_counts(q)
    for _ in range(steps):
        population = population.learn(crowd, counts)
    shares = normalise(q.sum(0) + population.class_prior(crowd))
    by_cell = counts.by_cell.mean + population.at_cells(crowd)
    return Rates(q, population, shares, by_cell, counts.by_worker.mean + population.concentration)


def e_step(crowd: Crowd, rates: Rates) -> CrowdFit:
    by_labels = crowd.item_sums(lambda rows: log(chances(crowd, rates, rows)))
    known = side_evidence(crowd, rates.q)
    return CrowdFit(crowd, rates, known, by_labels + log(rates.shares) + known)


def init(crowd: Crowd, population: Population, q: Floats) -> State:
    fit = e_step(crowd, m_step(crowd, population, q * crowd.checked[:, None]))
    return State(fit, first := fit.probabilities(), first - q)


def step(state: State) -> tuple[State, float]:
    """Items that keep their course gain Nesterov's momentum, and those that turn back are damped.

    Plain EM takes hundreds of steps to settle a rare class's share. And two items that are a
    worker's only ones would chase each other for ever.
    """
    before, crowd = state.fit, state.fit.crowd
    fit = e_step(crowd, m_step(crowd, before.population, state.q * crowd.checked[:, None]))
    q, momentum = fit.probabilities(), state.iterations / (state.iterations + 3)
    ahead = crowd.with_gold(fit.log_joint + momentum * (fit.log_joint - before.log_joint))
    has_turned = np.vecdot(q - state.q, state.move)[:, None] < 0
    after = np.where(has_turned, (q + state.q) / 2, softmax(ahead))
    return State(fit, after, after - state.q, state.iterations + 1), moved(state.q, q)


def mean_confusion(crowd: Crowd, rates: Rates) -> Floats:
    """Posterior means as [worker, class, label], with no item left out."""
    counts = crowd.table_with_past(crowd.counts(rates.q)) + rates.population.table()
    return rates.population.or_guessed(crowd, normalise(counts))


def chances(crowd: Crowd, rates: Rates, rows: slice = slice(None)) -> Floats:
    """The probability of each of these labels, as [label, class], with its item left out."""
    own = rates.q[crowd.labels.item[rows]]
    answers = crowd.left_out(rates.by_cell, rates.by_worker, own, rows)
    return rates.population.cells_or_guessed(crowd, answers, crowd.cell[rows])


def chances_of_right(crowd: Crowd, rates: Rates) -> Floats:
    """The same for the right answer, in the place of each label."""
    worker, population = crowd.labels.worker, rates.population
    seen = np.where(crowd.is_own_class, crowd.with_past(crowd.counts(rates.q))[0], 0)
    right = crowd.per_worker(seen) + population.concentration * population.skill @ population.right
    own, given = rates.q[crowd.labels.item], crowd.given_on_item()
    total = rates.by_worker[worker] - own * given.sum(1, keepdims=True)
    chance = (right[worker] - own * given) / total
    return chance + population.guessing[worker, None] * (population.guesses(crowd)[worker] - chance)


def side_evidence(crowd: Crowd, q: Floats) -> Floats:
    """What an item's group and probabilities add to its log odds, as [item or 1, class or 1]."""
    groups = crowd.labels.groups
    return crowd.evidence + left_out_lift(groups, q) if groups else crowd.evidence


def fit_crowd(crowd: Crowd, start: Floats | None = None) -> CrowdFit:
    """Learn from the checked items. `start` is as [item, class]."""
    population = _screened(crowd)
    if start is not None:
        return fit_from(crowd, population, start)
    # A vote without the guessers. With them, it could put every item in one class.
    answers = population.cells_or_guessed(crowd, population.mean.T[crowd.cell_label])
    vote = crowd.e_step(crowd.label_shares(population.guessing), answers)
    fit = fit_from(crowd, population, vote)
    if not crowd.labels.random_gold:
        return fit
    q = softmax(fit.log_joint)
    if (order := order_by_gold(q, unpicked_gold(crowd.labels))) is None:
        return fit
    renamed = softmax(crowd.with_gold(log(q[:, order])))
    return replace(fit_from(crowd, population, renamed), renamed_by_gold=True)


def fit_from(crowd: Crowd, population: Population, q: Floats) -> CrowdFit:
    return settle(step, init(crowd, population, q), SETTLED, MOST_ITERATIONS, FEWEST_ITERATIONS).fit


def _screened(crowd: Crowd) -> Population:
    """The guessers, found by a vote in which a worker's usual answer counts for nothing."""
    unusual = crowd.is_own_class - normalise(crowd.given + SMALL)[crowd.cell_worker]
    q = crowd.log_e_step(np.zeros(1), SCREENING_VOTE * unusual)
    counts = crowd.uncertain_counts(q * crowd.checked[:, None])
    population = Population.assumed(crowd)
    for _ in range(SCREENING_STEPS):
        population = population.learn(crowd, counts).only_guessers(crowd)
    return population
