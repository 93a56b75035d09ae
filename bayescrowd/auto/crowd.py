"""The labels as sparse sums.

Auto refits its members a few dozen times, on parts of the data and on simulated copies. It keeps
tables only for the cells, the (worker, label) pairs that occur, so that many classes cost little.
"""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from bayescrowd.data.labels import NO_GOLD, Labels

Floats = NDArray[np.float64]
Integers = NDArray[np.integer]

TINY = 1e-12
IMPOSSIBLE = -1e4  # A log probability whose exponential is 0, even after any discount.


class Crowd:
    """Sums between items, labels, cells and workers. `history` is as in `Prior`."""

    def __init__(self, labels: Labels, history: Floats | None = None) -> None:
        self.labels, self.history = labels, history
        self.n_classes = size = labels.n_classes
        codes, self.cell = np.unique(
            labels.worker * np.int64(size) + labels.label, return_inverse=True
        )
        self.cell_worker, self.cell_label = np.divmod(codes, size)
        self._item_cells = _incidence(labels.item, self.cell, (labels.n_items, len(codes)))
        self._worker_cells = _summing(self.cell_worker, labels.n_workers)
        self._item_labels = _summing(labels.item, labels.n_items)
        self.graded = np.flatnonzero(labels.gold != NO_GOLD)
        # A label that nothing else can contradict does not show how good workers are.
        self.checked = (labels.per_item() > 1) | (labels.gold != NO_GOLD)
        self.label_shares = normalise(np.bincount(labels.label, minlength=size).astype(float) + 1)
        self._cell_items = self._item_cells.T

    def counts(self, q: Floats) -> tuple[Floats, Floats]:
        """Sums of `q`, which is [item, class, ...], by cell and by worker."""
        by_cell = self._cell_items @ q.reshape(len(q), -1)
        by_worker = (self._worker_cells @ by_cell).reshape(-1, *q.shape[1:])
        return by_cell.reshape(-1, *q.shape[1:]), by_worker

    def checked_counts(self, q: Floats) -> tuple[Floats, Floats]:
        """`counts` over the checked items, with the history."""
        (by_cell, by_worker), past = self.counts(q * self.checked[:, None]), self.past
        return by_cell + past[0], by_worker + past[1]

    def hard_counts(self, true: Integers) -> tuple[Floats, Floats]:
        """`counts` for one class on each checked item."""
        size, (first, item) = self.n_classes, self._checked_labels
        flat = np.bincount(first + true[item], minlength=len(self.cell_label) * size)
        by_cell = flat.reshape(-1, size).astype(float)
        return by_cell, self.per_worker(by_cell)

    @cached_property
    def _checked_labels(self) -> tuple[Integers, Integers]:
        keep = self.checked[self.labels.item]
        return self.cell[keep] * self.n_classes, self.labels.item[keep].astype(np.intp)

    @cached_property
    def past_right(self) -> Floats | float:
        return 0.0 if self.history is None else np.diagonal(self.history, axis1=1, axis2=2)

    @cached_property
    def past(self) -> tuple[Floats, Floats]:
        """Answers carried over from earlier fits, as [cell, class] and [worker, class]."""
        if self.history is None:
            return np.zeros((1, 1)), np.zeros((1, 1))
        return self.at_cells(self.history), self.history.sum(2)

    def at_cells(self, table: Floats) -> Floats:
        """From [worker, class, ..., label] to [cell, class, ...]."""
        return table[self.cell_worker, ..., self.cell_label]

    def table(self, by_cell: Floats) -> Floats:
        """From counts as [cell, class, ...] to [worker, class, ..., label], with the history."""
        table = np.zeros((self.labels.n_workers, *by_cell.shape[1:], self.n_classes))
        table[self.cell_worker, ..., self.cell_label] = by_cell
        if self.history is None:
            return table
        return table + (
            self.history[:, :, None] / table.shape[2] if table.ndim > 3 else self.history
        )

    def per_worker(self, by_cell: Floats) -> Floats:
        return self._worker_cells @ by_cell

    def per_item(self, by_label: Floats) -> Floats:
        sums = self._item_labels @ by_label.reshape(len(by_label), -1)
        return sums.reshape(-1, *by_label.shape[1:])

    def evidence(self, answers: Floats) -> Floats:
        """Each item's log likelihood in each state, from answer probabilities by cell."""
        sums = self._item_cells @ log(answers).reshape(len(answers), -1)
        return sums.reshape(-1, *answers.shape[1:])

    def with_gold(self, log_joint: Floats) -> Floats:
        """Rule out the other classes of each gold item, in place."""
        other = np.arange(self.n_classes) != self.labels.gold[self.graded, None]
        log_joint[self.graded] += IMPOSSIBLE * other.reshape(
            other.shape + (1,) * (log_joint.ndim - 2)
        )
        return log_joint

    def posterior(self, log_joint: Floats) -> Floats:
        """State probabilities from [item, class, ...], which is overwritten."""
        flat = self.with_gold(log_joint).reshape(len(log_joint), -1)
        return softmax(flat).reshape(log_joint.shape)

    def left_out(self, by_cell: Floats, by_worker: Floats, own: Floats) -> Floats:
        """Each label's probability in each state, from counts that leave its item out.

        `own` is what each label added to the counts, as [label, class, ...].
        """
        shape = (-1,) + (1,) * (own.ndim - 1)
        same_cell, same_worker = (count.reshape(shape) for count in self._repeats)
        seen = np.maximum(by_cell[self.cell] - same_cell * own, TINY)
        return seen / np.maximum(by_worker[self.labels.worker] - same_worker * own, seen)

    @cached_property
    def _repeats(self) -> tuple[Integers, Integers]:
        """How often each label's cell, and its worker, occur on its item."""
        item = self.labels.item.astype(np.int64) * (len(self.cell) + self.labels.n_workers)
        return _occurrences(item + self.cell), _occurrences(item + self.labels.worker)


def log(values: Floats) -> Floats:
    return np.log(np.maximum(values, TINY))


def normalise(values: Floats) -> Floats:
    return values / values.sum(-1, keepdims=True)


def softmax(logits: Floats) -> Floats:
    """Along the rows of a matrix. Transposed, because NumPy reduces short rows slowly."""
    columns = np.array(logits.T, order="C")
    columns -= columns.max(0)
    np.exp(columns, out=columns)
    columns /= columns.sum(0)
    return np.ascontiguousarray(columns.T)


def _incidence(rows: Integers, columns: Integers, shape: tuple[int, int]) -> csr_array:
    return csr_array((np.ones(len(rows)), (rows, columns)), shape=shape)


def _summing(group: Integers, n_groups: int) -> csr_array:
    return _incidence(group, np.arange(len(group)), (n_groups, len(group)))


def _occurrences(keys: Integers) -> Integers:
    _, where, count = np.unique(keys, return_inverse=True, return_counts=True)
    return count[where]
