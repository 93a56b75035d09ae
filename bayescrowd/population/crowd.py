"""The labels as they are counted: with the history, and without those that teach nothing."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayescrowd.arrays import Floats, Integers, normalise
from bayescrowd.data.labels import Labels
from bayescrowd.data.sample import starts_run
from bayescrowd.kernel.sparse import SparseLabels, incidence
from bayescrowd.kernel.tiles import label_cells

SMALL = 1e-12  # A count or a draw that stands in for 0.
FEWEST_CHECKED = 5  # labels with gold or another label beside them, for a worker to count


class Count(NamedTuple):
    """A number of labels, which is uncertain where their items' classes are."""

    mean: Floats
    log_zero: Floats  # the log probability that it is 0

    def if_any(self) -> tuple[Floats, Floats]:
        """The probability that it is above 0, and its mean if so."""
        chance = np.minimum(-np.expm1(self.log_zero), self.mean)
        return chance, self.mean / np.maximum(chance, SMALL)


class Counts(NamedTuple):
    by_cell: Count  # [cell, class]
    by_worker: Count  # [worker, class]


class Crowd(SparseLabels):
    """`history` is as in `Prior`. `past_by_cell` and `past_by_worker` hold it as [..., class]."""

    def __init__(self, labels: Labels, history: Floats | None = None) -> None:
        past = np.zeros((labels.n_workers, labels.n_classes)) if history is None else history.sum(1)
        super().__init__(labels, np.flatnonzero(past).astype(np.int32))
        self.history = history
        self.past_by_cell = np.zeros((1, 1)) if history is None else self.at_cells(history)
        self.past_by_worker = np.zeros((1, 1)) if history is None else history.sum(2)
        # A worker whom nothing can contradict does not show how good workers are. Other workers'
        # lone labels do count: the items that got a second label are seldom a random sample.
        self.checked = (labels.per_item() > 1) | labels.has_other_evidence
        known = np.bincount(labels.worker, self.checked[labels.item]) >= FEWEST_CHECKED
        self.checked[labels.item[known[labels.worker]]] = True
        self._given_here = labels_given(labels)
        self.given = self._given_here + past  # [worker, label]

    def label_shares(self, guessing: Floats | None = None) -> Floats:
        """How the labels are shared out, leaving out guessers by their probability of being one."""
        weights = np.ones(self.labels.n_workers) if guessing is None else 1 - guessing
        return normalise(weights @ self._given_here + 1)

    def uncertain_counts(self, q: Floats) -> Counts:
        """From class probabilities, with the history."""
        log_zero = self.counts(np.log(np.maximum(1 - q, SMALL))) - self.past_by_cell
        by_cell, by_worker = self.with_past(self.counts(q))
        return Counts(Count(by_cell, log_zero), Count(by_worker, self.per_worker(log_zero)))

    def certain_counts(self, true: Integers) -> Counts:
        """From one class for each item, of which only the checked count, with the history."""
        size, (first, item) = self.n_classes, self._checked_labels
        flat = np.bincount(first + true[item], minlength=len(self.cell_label) * size)
        counts = self.with_past(flat.reshape(-1, size).astype(float))
        return Counts(*(Count(each, np.full_like(each, -np.inf)) for each in counts))

    def with_past(self, by_cell: Floats) -> tuple[Floats, Floats]:
        """Counts by cell and by worker, with the history added."""
        return by_cell + self.past_by_cell, self.per_worker(by_cell) + self.past_by_worker

    def table_with_past(self, by_cell: Floats) -> Floats:
        """`table`, with the history."""
        return self.table(by_cell) + (0 if self.history is None else self.history)

    def left_out(self, by_cell: Floats, by_worker: Floats, own: Floats, rows: slice) -> Floats:
        """Some labels' probabilities in each class, from counts that leave each one's item out.

        `own` is what each of them added to the counts, as [label, class].
        """
        same_cell, same_worker = (count[rows, None] for count in self._repeats)
        seen = np.maximum(by_cell[self.cell[rows]] - same_cell * own, SMALL)
        return seen / np.maximum(by_worker[self.labels.worker[rows]] - same_worker * own, seen)

    def given_on_item(self) -> Floats:
        """As [label, class]: how often the label's worker named each class on its item."""
        pair = starts_run(self.labels).cumsum() - 1
        return (incidence(pair, len(pair)) @ self.is_own_class[self.cell].astype(float))[pair]

    @cached_property
    def _checked_labels(self) -> tuple[Integers, Integers]:
        keep = self.checked[self.labels.item]
        return self.cell[keep] * self.n_classes, self.labels.item[keep].astype(np.intp)

    @cached_property
    def _repeats(self) -> tuple[Integers, Integers]:
        """How often each label's cell, and its worker, occur on its item."""
        if (new := starts_run(self.labels)).all():
            once = np.broadcast_to(1, len(new))
            return once, once
        pair = new.cumsum()
        return _occurrences(pair * self.n_classes + self.labels.label), _occurrences(pair)


def _occurrences(keys: Integers) -> Integers:
    _, where, count = np.unique(keys, return_inverse=True, return_counts=True)
    return count[where]


def labels_given(labels: Labels, weights: Floats | None = None) -> Floats:
    """How often each worker gave each label, as [worker, label], or the sums of their `weights`."""
    size = labels.n_workers * labels.n_classes
    sums = np.bincount(label_cells(labels), weights, size)
    return sums.reshape(-1, labels.n_classes).astype(float)
