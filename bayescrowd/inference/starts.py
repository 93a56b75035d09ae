"""Where a fit begins. A start is a set of counts, so that any model can take an M-step from it."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array

from bayescrowd.arrays import Floats, Integers, normalise
from bayescrowd.data.labels import NO_GOLD, Labels
from bayescrowd.kernel.tables import Tables
from bayescrowd.kernel.tiles import label_cells
from bayescrowd.models.priors import confusion_concentration

ROW_COUNT = 50.0  # Counts in a made-up row: enough to outweigh a usual prior.
DIAGONAL_START = 0.8
RANDOM_CLASS, RANDOM_DIAGONAL, RANDOM_ERROR_TOTAL = 3.0, 4.8, 3.2
NOISE_SHAPE = 4.0


class Counts(NamedTuple):
    classes: Floats  # [class]
    answers: Floats  # [worker, class, label]

    def renamed(self, order: Integers) -> "Counts":
        return Counts(self.classes[order], self.answers[:, order])


def vote_shares(labels: Labels) -> Floats:
    """Each item's share of votes, as [item, class]. Gold overrides the votes."""
    shares = labels.votes().astype(np.float64)
    shares[~shares.any(1)] = 1
    known = np.flatnonzero(labels.gold != NO_GOLD)
    shares[known] = 0
    shares[known, labels.gold[known]] = 1
    shares /= shares.sum(1, keepdims=True)
    return shares


def answer_counts(labels: Labels, probabilities: Floats) -> Floats:
    """Expected counts as [worker, class, label], given each item's class probabilities."""
    size, bounds = labels.n_classes, np.r_[0, labels.per_item()].cumsum(dtype=np.int32)
    # The labels are in order of item, so they are a sparse [cell, item] matrix as they stand.
    parts = np.ones(labels.n_labels), label_cells(labels), bounds
    by_cell = csc_array(parts, (labels.n_workers * size, labels.n_items)) @ probabilities
    return by_cell.reshape(-1, size, size).swapaxes(1, 2).copy()


def vote_start(labels: Labels) -> Counts:
    shares = vote_shares(labels)
    return Counts(shares.sum(0), answer_counts(labels, shares))


def for_restart(number: int, rng: np.random.Generator, first: Counts) -> Counts:
    """The first start, then equally good workers, then random ones who beat chance on the whole."""
    if number == 0:
        return first
    shape, size = first.answers.shape, len(first.classes)
    if number == 1:
        rows = confusion_concentration(DIAGONAL_START, (1 - DIAGONAL_START) / (size - 1), size)
        return Counts(np.full(size, ROW_COUNT), np.broadcast_to(ROW_COUNT * rows, shape))
    usual = confusion_concentration(RANDOM_DIAGONAL, RANDOM_ERROR_TOTAL / (size - 1), size)
    rows = rng.gamma(usual, size=shape)
    return Counts(
        ROW_COUNT * rng.dirichlet(np.full(size, RANDOM_CLASS)), ROW_COUNT * normalise(rows)
    )


def dispersed(rng: np.random.Generator, counts: Counts) -> Counts:
    """The counts, each off by a random factor of about a half."""
    return Counts(*(part * _noise(rng, part.shape) for part in counts))


def over_substates(rng: np.random.Generator, counts: Counts, n_substates: int) -> Tables:
    """Divide the counts among substates, unevenly, or the substates would stay alike."""
    state = np.repeat(counts.classes[:, None] / n_substates, n_substates, axis=1)
    answer = counts.answers[:, :, None]
    if n_substates > 1:
        noise = _noise(rng, (*answer.shape[:2], n_substates, answer.shape[3]))
        answer = answer * noise / noise.sum(2, keepdims=True)
    return Tables(state, answer)


def _noise(rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
    return rng.gamma(NOISE_SHAPE, 1 / NOISE_SHAPE, shape)
