"""Draws of class shares and of workers' accuracies that rest on the gold, and on no label model."""

from collections.abc import Iterator

import numpy as np

from bayescrowd.arrays import Floats
from bayescrowd.auxiliary.random_gold.counts import Bootstrap, TrueCounts, Units
from bayescrowd.auxiliary.random_gold.features import Features
from bayescrowd.auxiliary.random_gold.pooling import Strength, population_shares
from bayescrowd.auxiliary.random_gold.predictor import cross_fitted
from bayescrowd.auxiliary.random_gold.sampling import (
    group_codes,
    sampling_warning,
    sampling_weights,
)
from bayescrowd.data.labels import NO_GOLD, Labels
from bayescrowd.inference.recorder import storage_plan
from bayescrowd.kernel.sparse import Sparse, incidence
from bayescrowd.kernel.tiles import label_cells
from bayescrowd.models.estimate import GROUP_SHARES, Estimate

DRAWS = 1000
PIECE = 2**16  # Cells drawn at once, few enough to stay in the cache.
# Past these cells, draws of confusion are thinned to save time, by this stride at most.
QUICK_CELLS, QUICK_STRIDE = 2**21, 4


def corrected(labels: Labels, seed: int, features: Features | None = None) -> Estimate:
    """Independent draws for the population that the items came from.

    `features` do not depend on the gold, so one set can serve many samples of it.
    """
    rng = np.random.default_rng(seed)
    p = cross_fitted(features or Features.of(labels), labels.gold, rng)
    bootstrap = Bootstrap.of(labels.gold, sampling_weights(labels), DRAWS, rng)
    items = Units(np.arange(labels.n_items), p, labels.gold)

    sizes = np.array([labels.n_items]) if labels.groups is None else labels.groups.sizes()
    shares = _shares(incidence(group_codes(labels), len(sizes)), items, bootstrap, rng)
    confusion, stride = _confusion(labels, items, bootstrap, rng)
    draws = {
        "class_prior": sizes @ shares / sizes.sum(),
        "accuracy": _accuracy(labels, p, bootstrap, rng),
        "confusion": confusion,
    }
    if labels.groups is not None:
        draws[GROUP_SHARES] = shares

    known = labels.gold != NO_GOLD
    p[known] = labels.gold[known, None] == np.arange(labels.n_classes)
    return Estimate(
        p,
        {name: values[None] for name, values in draws.items()},
        confusion.mean(0, dtype=float),
        stride,
        converged=True,
        warnings=tuple(filter(None, [sampling_warning(labels)])),
    )


def _accuracy(labels: Labels, p: Floats, bootstrap: Bootstrap, rng: np.random.Generator) -> Floats:
    """A unit is an answer to an item, whoever gave it."""
    given = labels.votes() > 0
    item, label = np.nonzero(given)
    right, gold = p[item, label], labels.gold[item]
    outcome = np.where(gold == NO_GOLD, NO_GOLD, gold == label)
    unit = (given.cumsum() - 1).reshape(given.shape)[labels.item, labels.label]
    members = incidence(labels.worker, labels.n_workers, unit, len(item))
    answers = Units(item, np.column_stack([1 - right, right]), outcome)
    return _shares(members, answers, bootstrap, rng)[..., 1].copy()


def _shares(
    members: Sparse, units: Units, bootstrap: Bootstrap, rng: np.random.Generator
) -> Floats:
    """As [draw, domain, outcome]."""
    counts = TrueCounts(members, np.zeros(members.shape[0], int), units, bootstrap)
    shares = np.empty((DRAWS, members.shape[0], units.predicted.shape[1]))
    strength = Strength.of_counts(counts.draw(slice(1), rng)[0])
    for piece in _pieces(shares):
        shares[piece] = population_shares(counts.draw(piece, rng), strength, rng)
    return shares


def _confusion(
    labels: Labels, items: Units, bootstrap: Bootstrap, rng: np.random.Generator
) -> tuple[Floats, int]:
    """The draws and their stride. A domain holds the items to which a worker gave one label."""
    size = labels.n_classes
    dtype, stride = storage_plan(1, DRAWS, entries := labels.n_workers * size**2)
    stride = max(stride, min(1 + DRAWS * entries // QUICK_CELLS, QUICK_STRIDE))
    cells, cell = np.unique(label_cells(labels), return_inverse=True)
    worker, label = np.divmod(cells, size)
    members = incidence(cell, len(cells), labels.item, labels.n_items)
    counts = TrueCounts(members, label, items, bootstrap)

    def table(piece: slice) -> Floats:
        drawn = counts.draw(slice(piece.start * stride, piece.stop * stride, stride), rng)
        full = np.zeros((len(drawn), labels.n_workers, size, size))
        full.swapaxes(2, 3)[:, worker, label] = drawn
        return full

    confusion = np.empty((-(-DRAWS // stride), labels.n_workers, size, size), dtype)
    # By right and wrong alone. A guesser's even spread of errors would argue for a strong prior.
    first = table(slice(0, 1))[0]
    right = first.diagonal(axis1=1, axis2=2)
    strength = Strength.of_counts(np.stack([first.sum(2) - right, right], axis=-1))
    for piece in _pieces(confusion):
        confusion[piece] = population_shares(table(piece), strength, rng)
    return confusion, stride


def _pieces(draws: Floats) -> Iterator[slice]:
    step = max(1, PIECE // draws[0].size)
    return (slice(start, start + step) for start in range(0, len(draws), step))
