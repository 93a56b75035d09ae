"""The workers' Dirichlet rows, given a draw of the true classes.

Only `rows` and `mean` make a table of workers × classes², so most draws cost far less.
"""

from typing import NamedTuple

import numpy as np

from bayescrowd.arrays import Floats, Integers, normalise
from bayescrowd.kernel.sparse import incidence
from bayescrowd.truth.hearing import Heard

# Drawn classes make small groups and small workers look too alike. So a prior is worth this many
# items at most, over all of a worker's rows.
MOST_WEIGHT = 20.0
RIDGE, LEAST_COUNT = 0.01, 1e-3


class Counts(NamedTuple):
    by_cell: Floats  # [cell, class]
    tried: Floats  # [worker, class]
    mixing: Floats  # [voice, true class, perceived class]


class TrueWorkers:
    """Each worker's prior has its rows mixed as their voice's answers to true classes mix them.

    A guesser's equal rows then stay equal.
    """

    def __init__(self, heard: Heard) -> None:
        self._crowd = crowd = heard.crowd
        size, voice = crowd.n_classes, heard.voices.voice[:-1]
        prior = lightened(heard.prior, MOST_WEIGHT / size)
        prior = prior if crowd.history is None else prior + crowd.history
        self._weight, shape = prior.sum(2), normalise(prior)
        self._members = [np.flatnonzero(voice == n) for n in range(heard.voices.n_voices)]
        # As [class, label, worker], since NumPy is slow along short rows.
        self._shapes = [np.moveaxis(shape[own], 0, 2).copy() for own in self._members]
        answers = heard.voices.confusion[:-1] * crowd.labels.per_worker()[:, None, None]
        self._perceived = rows = normalise(np.stack([answers[own].sum(0) for own in self._members]))
        gram = rows @ rows.swapaxes(1, 2) + RIDGE * np.eye(size)
        self._inverse = np.linalg.solve(gram, rows).swapaxes(1, 2)
        self._voices = incidence(
            voice[crowd.cell_worker] * size + crowd.cell_label, len(rows) * size
        )
        self._first, self._sizes = crowd.cell * size, crowd.labels.per_item()

    def count(self, classes: Integers) -> Counts:
        size, n_cells = self._crowd.n_classes, len(self._crowd.cell_label)
        flat = np.bincount(self._first + classes.repeat(self._sizes), minlength=n_cells * size)
        by_cell = flat.reshape(n_cells, size).astype(float)
        true = (self._voices @ by_cell).reshape(-1, size, size).swapaxes(1, 2)
        totals = true.sum(2, keepdims=True)
        change = (true - totals * self._perceived) / (totals + 1)
        mixing = np.eye(size) + change @ self._inverse
        return Counts(by_cell, self._crowd.per_worker(by_cell), mixing)

    def rows(self, counts: Counts) -> Floats:
        """Concentrations as [worker, class, label]."""
        return self._crowd.table(counts.by_cell) + self._prior(counts.mixing)

    def right_and_wrong(self, counts: Counts) -> tuple[Floats, Floats]:
        """The diagonal of `rows`, and the rest of each row, as [worker, class]."""
        right, crowd = np.empty(self._weight.shape), self._crowd
        for own, shape, mixing in zip(self._members, self._shapes, counts.mixing, strict=True):
            right[own] = np.einsum("jkw,kj->wk", shape, mixing)
        least = LEAST_COUNT / crowd.n_classes
        right = self._weight * right.clip(least, 1 - least)
        right[crowd.cell_worker, crowd.cell_label] += counts.by_cell[crowd.is_own_class]
        return right, counts.tried + self._weight - right

    def terms_of_mean(self, counts: Counts) -> tuple[Floats, Floats, Floats]:
        """What is averaged over the draws, for `mean`."""
        inverse = 1 / (counts.tried + self._weight)
        return counts.by_cell * inverse[self._crowd.cell_worker], inverse, counts.mixing

    def mean(self, by_cell: Floats, inverse: Floats, mixing: Floats) -> Floats:
        """The confusion matrices."""
        return self._crowd.table(by_cell) + inverse[..., None] * self._prior(mixing)

    def _prior(self, mixings: Floats) -> Floats:
        rows = np.empty((*self._weight.shape, size := self._crowd.n_classes))
        for own, shape, mixing in zip(self._members, self._shapes, mixings, strict=True):
            mixed = (mixing @ shape.reshape(size, -1)).reshape(shape.shape)
            np.maximum(mixed, LEAST_COUNT / size, out=mixed)
            mixed *= (self._weight[own].T / mixed.sum(1))[:, None]
            rows[own] = mixed.transpose(2, 0, 1)
        return rows


def lightened(concentration: Floats, most: float) -> Floats:
    return concentration * np.minimum(most / concentration.sum(-1, keepdims=True), 1)
