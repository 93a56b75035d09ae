"""The labels as auto counts them: with the history, and without those that teach nothing."""

from functools import cached_property

import numpy as np

from bayescrowd.arrays import Floats, Integers, normalise
from bayescrowd.data.labels import NO_GOLD, Labels
from bayescrowd.kernel.sparse import SparseLabels

SMALL = 1e-12  # A count or a draw that stands in for 0.


class Crowd(SparseLabels):
    """`history` is as in `Prior`. `past_by_cell` and `past_by_worker` hold it as [..., class]."""

    def __init__(self, labels: Labels, history: Floats | None = None) -> None:
        super().__init__(labels)
        self.history = history
        self.past_by_cell = np.zeros((1, 1)) if history is None else self.at_cells(history)
        self.past_by_worker = np.zeros((1, 1)) if history is None else history.sum(2)
        # A label that nothing else can contradict does not show how good workers are.
        self.checked = (labels.per_item() > 1) | (labels.gold != NO_GOLD)
        given = np.bincount(labels.label, minlength=self.n_classes)
        self.label_shares = normalise(given.astype(float) + 1)

    def hard_counts(self, true: Integers) -> Floats:
        """`counts` for one class on each checked item."""
        size, (first, item) = self.n_classes, self._checked_labels
        flat = np.bincount(first + true[item], minlength=len(self.cell_label) * size)
        return flat.reshape(-1, size).astype(float)

    def with_past(self, by_cell: Floats) -> tuple[Floats, Floats]:
        """Counts by cell and by worker, with the history added."""
        return by_cell + self.past_by_cell, self.per_worker(by_cell) + self.past_by_worker

    def table(self, by_cell: Floats) -> Floats:
        """From counts as [cell, class, ...] to [worker, class, ..., label], with the history."""
        table = np.zeros((self.labels.n_workers, *by_cell.shape[1:], self.n_classes))
        table[self.cell_worker, ..., self.cell_label] = by_cell
        if self.history is not None:
            table += self.history[:, :, None] / table.shape[2] if table.ndim > 3 else self.history
        return table

    def left_out(self, by_cell: Floats, by_worker: Floats, own: Floats) -> Floats:
        """Each label's probability in each state, from counts that leave its item out.

        `own` is what each label added to the counts, as [label, class, ...].
        """
        shape = (-1,) + (1,) * (own.ndim - 1)
        same_cell, same_worker = (count.reshape(shape) for count in self._repeats)
        seen = np.maximum(by_cell[self.cell] - same_cell * own, SMALL)
        return seen / np.maximum(by_worker[self.labels.worker] - same_worker * own, seen)

    @cached_property
    def _checked_labels(self) -> tuple[Integers, Integers]:
        keep = self.checked[self.labels.item]
        return self.cell[keep] * self.n_classes, self.labels.item[keep].astype(np.intp)

    @cached_property
    def _repeats(self) -> tuple[Integers, Integers]:
        """How often each label's cell, and its worker, occur on its item."""
        item = self.labels.item.astype(np.int64) * (len(self.cell) + self.labels.n_workers)
        return _occurrences(item + self.cell), _occurrences(item + self.labels.worker)


def _occurrences(keys: Integers) -> Integers:
    _, where, count = np.unique(keys, return_inverse=True, return_counts=True)
    return count[where]
