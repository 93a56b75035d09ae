"""Where a fit begins. A start is a set of counts, so that any model can take an M-step from it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayescrowd.data.labels import NO_GOLD, Labels
from bayescrowd.kernel.tiled import Tables
from bayescrowd.kernel.tiles import label_cells

Counts = tuple[NDArray[np.float64], NDArray[np.float64]]  # [class] and [worker, class, label]

FIRM = 50.0  # Counts in a made-up row: enough to outweigh a usual prior.
DIAGONAL_START = 0.8
RANDOM_CLASS, RANDOM_DIAGONAL, RANDOM_ERROR_TOTAL = 3.0, 4.8, 3.2
NOISE_SHAPE = 4.0
LABELS_AT_ONCE = 2**18


def vote_shares(labels: Labels) -> NDArray[np.float64]:
    """Each item's share of votes, as [item, class]. Gold overrides the votes."""
    shares = labels.votes().astype(np.float64)
    shares[~shares.any(1)] = 1
    known = np.flatnonzero(labels.gold != NO_GOLD)
    shares[known] = 0
    shares[known, labels.gold[known]] = 1
    shares /= shares.sum(1, keepdims=True)
    return shares


def answer_counts(labels: Labels, probabilities: NDArray[np.float64]) -> NDArray[np.float64]:
    """Expected counts as [worker, class, label], given each item's class probabilities."""
    n_workers, n_classes = labels.n_workers, labels.n_classes
    cells, step = label_cells(labels), max(LABELS_AT_ONCE, n_workers * n_classes)
    counts = np.zeros((n_workers, n_classes, n_classes))
    for start in range(0, len(cells), step):
        own, items = (codes[start : start + step].astype(np.intp) for codes in (cells, labels.item))
        for true in range(n_classes):
            sums = np.bincount(own, probabilities[items, true], n_workers * n_classes)
            counts[:, true] += sums.reshape(n_workers, n_classes)
    return counts


def vote_start(labels: Labels) -> Counts:
    shares = vote_shares(labels)
    return shares.sum(0), answer_counts(labels, shares)


def diagonal_start(n_workers: int, n_classes: int) -> Counts:
    row = _matrix(DIAGONAL_START, 1 - DIAGONAL_START, n_classes)
    return np.full(n_classes, FIRM), np.broadcast_to(FIRM * row, (n_workers, *row.shape))


def random_start(rng: np.random.Generator, n_workers: int, n_classes: int) -> Counts:
    """Workers of all kinds, better than chance on the whole."""
    shape = _matrix(RANDOM_DIAGONAL, RANDOM_ERROR_TOTAL, n_classes)
    rows = rng.gamma(shape, size=(n_workers, *shape.shape))
    shares = rng.dirichlet(np.full(n_classes, RANDOM_CLASS))
    return FIRM * shares, FIRM * rows / rows.sum(2, keepdims=True)


def dispersed(rng: np.random.Generator, counts: Counts) -> Counts:
    """The counts, each off by a random factor of about a half."""
    return counts[0] * _noise(rng, counts[0].shape), counts[1] * _noise(rng, counts[1].shape)


def over_substates(rng: np.random.Generator, counts: Counts, n_substates: int) -> Tables:
    """Divide the counts among substates, unevenly, or the substates would stay alike."""
    state: Any = np.repeat(counts[0][:, None] / n_substates, n_substates, axis=1)
    answer: Any = counts[1][:, :, None]
    if n_substates > 1:
        noise = _noise(rng, (*answer.shape[:2], n_substates, answer.shape[3]))
        answer = answer * noise / noise.sum(2, keepdims=True)
    return Tables(state, answer)


def _noise(rng: np.random.Generator, shape: tuple[int, ...]) -> NDArray[np.float64]:
    return rng.gamma(NOISE_SHAPE, 1 / NOISE_SHAPE, shape)


def _matrix(diagonal: float, error_total: float, n_classes: int) -> NDArray[np.float64]:
    return np.where(np.eye(n_classes, dtype=bool), diagonal, error_total / (n_classes - 1))
