"""The likelihood in NumPy, for work that would spend longer compiling than computing.

The checks and the plan fit dozens of small crowds, each of a new shape; `benchmarks/parts.py`
measures what compiling them would cost. Tables are kept only for the cells, the (worker, label)
pairs that occur, so that many classes cost little.
"""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayescrowd.arrays import CELLS_AT_ONCE, Floats, Integers, log, softmax
from bayescrowd.data.labels import NO_GOLD, Labels, of_items
from bayescrowd.kernel.tables import Tables
from bayescrowd.kernel.tiles import label_cells

Sparse = Any  # a SciPy array


class SparseLabels:
    """Sums between items, labels, cells and workers. `more_cells` are kept though no label is."""

    def __init__(self, labels: Labels, more_cells: Integers | slice = slice(0)) -> None:
        self.labels, self.n_classes = labels, labels.n_classes
        cells, occurs = label_cells(labels), np.zeros(labels.n_workers * self.n_classes, bool)
        occurs[cells] = occurs[more_cells] = True
        codes, self.cell = np.flatnonzero(occurs), (occurs.cumsum() - 1)[cells]
        self.cell_worker, self.cell_label = np.divmod(codes, self.n_classes)
        self._item_cells = incidence(labels.item, labels.n_items, self.cell, len(codes))
        self._cell_items = self._item_cells.T
        self._worker_cells = incidence(self.cell_worker, labels.n_workers)
        # [item or 1, class or 1]: what is known of the items besides their labels, in log odds
        self.evidence = np.zeros((1, 1)) if labels.evidence is None else labels.evidence
        self._graded = np.flatnonzero(labels.gold != NO_GOLD)

    def at_cells(self, table: Floats) -> Floats:
        """From [worker, class, ..., label] to [cell, class, ...]."""
        return table[self.cell_worker, ..., self.cell_label]

    def table(self, by_cell: Floats) -> Floats:
        """From [cell, class] to [worker, class, label]."""
        table = np.zeros((self.labels.n_workers, self.n_classes, self.n_classes))
        table[self.cell_worker, :, self.cell_label] = by_cell
        return table

    def per_worker(self, by_cell: Floats) -> Floats:
        return product(self._worker_cells, by_cell)

    def per_item_from_cells(self, by_cell: Floats) -> Floats:
        return product(self._item_cells, by_cell)

    def item_sums(self, of_rows: Callable[[slice], Floats]) -> Floats:
        """From values as [label, ...] to [item, ...], making only some labels' at once."""
        labels, shape = self.labels, of_rows(slice(0)).shape[1:]
        sums = np.zeros((labels.n_items, *shape))
        at_once = max(1, CELLS_AT_ONCE // math.prod(shape))
        for start in range(0, labels.n_labels, at_once):
            rows = slice(start, start + at_once)
            first = np.flatnonzero(np.diff(labels.item[rows], prepend=-1))
            sums[labels.item[rows][first]] += np.add.reduceat(of_rows(rows), first)
        return sums

    @cached_property
    def is_own_class(self) -> NDArray[np.bool_]:
        """As [cell, class]: whether the cell's label is that class."""
        return self.cell_label[:, None] == np.arange(self.n_classes)

    def counts(self, q: Floats) -> Floats:
        """The expected counts as [cell, class, ...], from `q` as [item, class, ...]."""
        return product(self._cell_items, q)

    def e_step(self, state: Floats, answers: Floats) -> Floats:
        """Each item's class probabilities, from answer probabilities as [cell, class]."""
        return self.log_e_step(log(state), log(answers))

    def log_e_step(self, log_state: Floats, log_answers: Floats) -> Floats:
        return softmax(self._log_joint(log_state, log_answers))

    def log_joint(self, tables: Tables) -> Floats:
        """log p(an item's labels and gold, its state), as [item, class, substate]."""
        return self._log_joint(log(tables.state), log(self.at_cells(tables.answer)))

    def with_gold(self, log_joint: Floats) -> Floats:
        """Rule out, in place, the other classes of each gold item in [item, class, ...]."""
        gold = self._graded, self.labels.gold[self._graded]
        kept = log_joint[gold]
        log_joint[self._graded] = -np.inf
        log_joint[gold] = kept
        return log_joint

    def _log_joint(self, log_state: Floats, log_answers: Floats) -> Floats:
        joint = self.per_item_from_cells(log_answers) + log_state
        if (evidence := self.labels.evidence) is not None:
            joint += evidence.reshape(evidence.shape + (1,) * (joint.ndim - 2))
        return self.with_gold(joint)


def in_pieces(labels: Labels, n_states: int) -> Iterator[tuple[slice, SparseLabels]]:
    """Consecutive ranges of the items, each small enough to score at once."""
    step = max(1, CELLS_AT_ONCE // n_states)
    for start in range(0, labels.n_items, step):
        items = slice(start, start + step)
        yield items, SparseLabels(of_items(labels, items))


def incidence(
    codes: Integers, size: int, columns: Integers | None = None, width: int = 0
) -> Sparse:
    """A sparse [size, width] count of each pair of code and column; by default, a column each."""
    from scipy.sparse import csr_array  # Slow to import, and not every command needs it.

    if columns is None:
        columns, width = np.arange(len(codes)), len(codes)
    return csr_array((np.ones(len(codes)), (codes, columns)), shape=(size, width))


def product(matrix: Sparse, values: Floats) -> Floats:
    """`matrix @ values`, for values with any number of further axes."""
    flat = values.reshape(len(values), math.prod(values.shape[1:]))
    return (matrix @ flat).reshape(matrix.shape[0], *values.shape[1:])
