"""The Bradley-Terry model with Davidson's ties, as a multinomial logistic regression.

    log p(first), log p(second), log p(tie) = lead / 2, -lead / 2, ties,  less a constant
    lead = strength[first] - strength[second] + position × the order in which it was shown

Its columns are the strengths, and then `ties` and `position`.
"""

import numpy as np

from bayescrowd.arrays import Floats, Integers, softmax
from bayescrowd.data.pairs import Pairs
from bayescrowd.kernel.sparse import Sparse, incidence
from bayescrowd.truth.regression import Posterior, regress

TIES, POSITION = -2, -1
TIE_SPREAD, POSITION_SPREAD = 3.0, 1.0  # of their normal priors


def leads(codes: Integers, n_systems: int) -> Sparse:
    """As [item, system]: 1 for its first, and -1 for its second."""
    return (incidence(codes[:, 0], n_systems) - incidence(codes[:, 1], n_systems)).T


def halves(n_classes: int) -> Floats:
    """As [class, 1]: what a lead adds to each class."""
    return np.array([[0.5], [-0.5], [0]])[:n_classes]


def design(pairs: Pairs, n_classes: int) -> Sparse:
    """With a row for each class of each item."""
    from scipy.sparse import csr_array, hstack, kron

    is_tie, every = np.eye(3)[:n_classes, 2:], np.ones((len(pairs.order), 1))
    parts = [
        kron(leads(pairs.codes, len(pairs.ids)), halves(n_classes)),
        kron(csr_array(every), is_tie),
        kron(csr_array(pairs.order[:, None]), halves(n_classes)),
    ]
    return hstack(parts, format="csr")


def spreads(n_systems: int, of_strengths: float, has_position: bool) -> Floats:
    return np.r_[np.full(n_systems, of_strengths), TIE_SPREAD, POSITION_SPREAD * has_position]


class Contests:
    """Items with the same systems in the same order share a row."""

    def __init__(self, pairs: Pairs, n_classes: int) -> None:
        keys = np.column_stack([pairs.codes, pairs.order])
        _, first, cell = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        self._cell = cell.ravel()  # NumPy 2.0.0 gives it a second axis.
        self._rows, self._n_classes = design(pairs.of_items(first), n_classes), n_classes
        self._sums = incidence(self._cell, len(first))

    def probabilities(self, point: Floats) -> Floats:
        """As [item, class]."""
        return softmax((self._rows @ point).reshape(-1, self._n_classes))[self._cell]

    def fitted(self, q: Floats, spread: Floats, start: Floats | None = None) -> Posterior:
        """As if the items' probabilities, as [item, class], were counts of known classes."""
        counts = self._sums @ q
        return regress(self._rows, 0 * counts, counts, 0 * spread, spread, start)


def item_scores(pairs: Pairs, residuals: Floats) -> Sparse:
    """Each item's part of the gradient as [item, column], from its posterior less its prior."""
    n_items, size = residuals.shape
    by_item = incidence(np.arange(n_items).repeat(size), n_items)
    return by_item @ design(pairs, size).multiply(residuals.reshape(-1, 1)).tocsr()
