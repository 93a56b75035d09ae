"""A member is fitted by EM, with posterior means for its M-step."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from bayescrowd.arrays import CELLS_AT_ONCE, Floats, Integers, log, normalise
from bayescrowd.kernel.tables import Tables
from bayescrowd.population import em
from bayescrowd.population.crowd import Crowd
from bayescrowd.population.loop import moved, settle
from bayescrowd.population.workers import Population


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
        crowd = self.crowd

        def step(state: Any) -> tuple[Any, float]:
            before, earlier, iteration = state
            self.q = before * self.used[:, None, None]  # [item, class, substate]
            self.m_step()
            logs = log(self.state), log(self.or_guessed(self.answers_at_cells()))
            momentum = max(iteration - 1, 0) / (iteration + 2)
            shares, answers = (
                a + momentum * (a - b) for a, b in zip(logs, earlier or logs, strict=True)
            )
            q = crowd.log_e_step(shares + em.group_lift(crowd, self.q.sum(2))[..., None], answers)
            crowd.report(1)
            return (q, logs, iteration + 1), moved(before, q)

        limits = em.SETTLED, em.MOST_ITERATIONS, em.FEWEST_ITERATIONS
        _, iterations, self.last_change = settle(step, (q, None, 0), *limits)
        self.iterations += iterations
        lift, evidence = em.group_lift(crowd, self.q.sum(2)), crowd.labels.evidence
        self.known = lift if evidence is None else lift + evidence  # as in `CrowdFit`
        by_state = log(self.state) + crowd.item_sums(
            lambda rows: log(self.or_guessed(self.left_out(rows), crowd.cell[rows])),
            max(1, CELLS_AT_ONCE // self.state.size),
        )
        self.log_joint = np.logaddexp.reduce(by_state, axis=2) + self.known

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
        return self.population.cells_or_guessed(self.crowd, answers, cells)

    def tables(self) -> Tables:
        answers = self.answers()
        answers[:-1] = self.population.or_guessed(self.crowd, answers[:-1])
        return Tables(self.state, answers)

    def sharing(self) -> Floats:
        """How far each class's errors are shared, from 0 up to 1 for the average or more."""
        return np.ones(self.crowd.n_classes)


def with_newcomer(counts: Floats, newcomer: Floats) -> Floats:
    return np.concatenate([normalise(counts), newcomer[None]])
