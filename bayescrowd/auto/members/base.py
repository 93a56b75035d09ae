"""One loop fits each member by EM, with posterior means for its M-step."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from bayescrowd.arrays import CELLS_AT_ONCE, Floats, Integers, log, normalise
from bayescrowd.auto.crowd import Crowd
from bayescrowd.auto.groups import left_out_lift
from bayescrowd.auto.population import Population
from bayescrowd.kernel.tables import Tables

FEWEST_ITERATIONS, MOST_ITERATIONS = 5, 40  # in one round
SETTLED = 5e-4  # in `Member.last_change`


class Member(ABC):
    """Making one fits it, to the checked items that are `used`."""

    name: ClassVar[str]
    summary_key: ClassVar[str]  # its key under `members` in summary.json, which must not change

    population: Population
    state: Floats  # [class, substate]
    by_cell: Floats  # [cell, class, substate or 1]: expected counts, with the prior
    by_worker: Floats  # [worker, class, substate or 1]

    def __init__(self, crowd: Crowd, used: Floats | float = 1.0) -> None:
        self.crowd, self.used = crowd, used * crowd.checked.astype(float)
        self.iterations = 0
        self._iterate(self.first_e_step())

    def resume(self) -> None:
        """Run another round of EM from where the last one stopped."""
        self._iterate(self._e_step())

    def _iterate(self, q: Floats) -> None:
        crowd, earlier, lift = self.crowd, None, np.zeros((1, 1))
        for step in range(1, MOST_ITERATIONS + 1):
            self.iterations += 1
            self.q = q * self.used[:, None, None]  # [item, class, substate]
            self.m_step()
            # Nesterov's momentum. Plain EM takes hundreds of steps to settle a rare class's share.
            now = log(self.state), log(self.or_guessed(self.answers_at_cells()))
            momentum = max(step - 2, 0) / (step + 1)
            state, answers = (
                a + momentum * (a - b) for a, b in zip(now, earlier or now, strict=True)
            )
            if groups := crowd.labels.groups:
                lift = left_out_lift(groups, self.q.sum(2))
            earlier, previous, q = now, q, crowd.log_e_step(state + lift[..., None], answers)
            # The share of an item's probability that this iteration moved, on average.
            self.last_change = float(np.abs(q - previous).sum() / (2 * len(q)))
            crowd.report(1)
            if step > FEWEST_ITERATIONS and self.last_change < SETTLED:
                break
        # As [item or 1, class or 1]: what an item's group and probabilities add to `log_joint`.
        self.known = lift if crowd.labels.evidence is None else lift + crowd.labels.evidence
        self.log_joint = self._left_out_log_joint() + self.known

    def _left_out_log_joint(self) -> Floats:
        """As [item, class], with each item scored by counts that leave it out."""
        crowd, step = self.crowd, max(1, CELLS_AT_ONCE // self.state.size)
        by_state = np.tile(log(self.state), (crowd.labels.n_items, 1, 1))
        for start in range(0, crowd.labels.n_labels, step):
            rows = slice(start, start + step)
            logs = log(self.or_guessed(self.left_out(rows), crowd.cell[rows]))
            item = crowd.labels.item[rows]
            first = np.flatnonzero(np.diff(item, prepend=-1))
            by_state[item[first]] += np.add.reduceat(logs, first)
        return np.asarray(np.logaddexp.reduce(by_state, axis=2))

    def first_e_step(self) -> Floats:
        return self._e_step()

    def _e_step(self) -> Floats:
        return self.crowd.e_step(self.state, self.or_guessed(self.answers_at_cells()))

    @abstractmethod
    def m_step(self) -> None:
        """Set `state`, `by_cell` and `by_worker` from `q`."""

    @abstractmethod
    def answers(self) -> Floats:
        """Answer probabilities as [worker and then a newcomer, class, substate, label].

        Like `answers_at_cells` and `left_out`, they take it that the worker is no guesser.
        """

    def answers_at_cells(self) -> Floats:
        return self.by_cell / self.by_worker[self.crowd.cell_worker]

    def left_out(self, rows: slice) -> Floats:
        """The probability of each of these labels in each state, had its item not been counted."""
        own = self.q[self.crowd.labels.item[rows]]
        return self.crowd.left_out(self.by_cell, self.by_worker, own, rows)

    def or_guessed(self, answers: Floats, cells: Integers | slice = slice(None)) -> Floats:
        """Mix answer probabilities, as [cell, class, substate], with those of a guesser."""
        worker, label = self.crowd.cell_worker, self.crowd.cell_label
        guessing = self.population.guessing[worker]
        guessed = guessing * self.population.guesses(self.crowd)[worker, label]
        return (1 - guessing)[cells, None, None] * answers + guessed[cells, None, None]

    def tables(self) -> Tables:
        answers = self.answers()
        answers[:-1] = self.population.or_guessed(self.crowd, answers[:-1])
        return Tables(self.state, answers)

    def sharing(self) -> Floats:
        """How far each class's errors are shared, from 0 up to 1 for the average or more."""
        return np.ones(self.crowd.n_classes)


def with_newcomer(counts: Floats, newcomer: Floats) -> Floats:
    return np.concatenate([normalise(counts), newcomer[None]])
