"""A first look at how each worker follows the others, which settles parts of the prior."""

from typing import NamedTuple

import numpy as np

from bayescrowd.arrays import Floats
from bayescrowd.data.columns import Mask
from bayescrowd.data.labels import Labels
from bayescrowd.kernel.sparse import incidence

SURE = 2.5  # standard errors
# Copies agree this far beyond chance, and disagree at most this share as often as a usual pair.
COPY_KAPPA, COPY_DISAGREEMENT, FEWEST_COMMON, MOST_COMPARED = 0.9, 0.25, 30, 1000


class Following(NamedTuple):
    """Each is [worker]."""

    follows: Mask  # Their ratings rise with the others' at least half as fast as is usual.
    is_outlier: Mask  # They surely do not.


def following(labels: Labels, ratings: Floats) -> Following:
    nobody = np.zeros(labels.n_workers, bool)
    if not labels.n_labels:
        return Following(~nobody, nobody)
    # Those who surely use the scale in reverse are turned round, or they would cancel the rest.
    products, squares, _ = _regressions(labels, ratings, ratings)
    is_reversed = products < -SURE * np.sqrt(ratings.var() * squares)
    turned = np.where(is_reversed[labels.worker], 2 * ratings.mean() - ratings, ratings)
    products, squares, _ = _regressions(labels, ratings, turned)
    if (total := np.where(is_reversed, -products, products).sum()) <= 0:
        return Following(~nobody, nobody)
    if is_reversed.any() and labels.per_worker() @ np.sign(products) < 0:
        products = -products  # Most of the labels say which way the scale runs.
    expected = squares * total / squares.sum()
    follows, error = products >= expected / 2, np.sqrt(ratings.var() * squares)
    return Following(follows, ~follows & (expected - products > SURE * error))


def copies(labels: Labels) -> Mask:
    """The workers who nearly always give another's ratings, where other pairs do not."""
    found, counts = np.zeros(labels.n_workers, bool), labels.per_worker()
    busy = np.argsort(-counts, kind="stable")[:MOST_COMPARED]
    busy = busy[counts[busy] >= FEWEST_COMMON]
    if len(busy) < 3:
        return found

    def matches(codes: np.ndarray, size: int) -> Floats:
        rows = incidence(labels.worker, labels.n_workers, codes, size)[busy]
        return (rows @ rows.T).toarray()

    answers = labels.item.astype(np.int64) * labels.n_classes + labels.label
    common = matches(labels.item, labels.n_items)
    agreement = matches(answers, labels.n_items * labels.n_classes) / np.maximum(common, 1)
    chance = matches(labels.label, labels.n_classes) / np.outer(counts[busy], counts[busy])
    tested = (common >= FEWEST_COMMON) & (chance < COPY_KAPPA) & ~np.eye(len(busy), dtype=bool)
    if tested.any():
        apart = (1 - agreement) / np.maximum(1 - chance, 1e-9)
        least = min(1 - COPY_KAPPA, COPY_DISAGREEMENT * float(np.median(apart[tested])))
        found[busy] = (tested & (apart < least)).any(1)
    return found


def scatter_of_copies(labels: Labels, ratings: Floats) -> Floats:
    """The variance of a copy's ratings about their line on the rest of the crowd; else 0."""
    found = copies(labels)
    return found * _regressions(labels, ratings, ratings, ~found[labels.worker])[2]


def _regressions(
    labels: Labels, own: Floats, theirs: Floats, counted: Mask | None = None
) -> tuple[Floats, Floats, Floats]:
    """Of each worker's ratings on the others' mean: two sums, of xy and x², and the scatter."""
    weight = np.ones(len(own)) if counted is None else counted.astype(float)
    n_others, sums = (
        np.bincount(labels.item, x)[labels.item] - x for x in (weight, weight * theirs)
    )
    others = sums / np.maximum(n_others, 1)

    def total(values: np.ndarray) -> Floats:
        return np.bincount(labels.worker, values * (n_others > 0), labels.n_workers).astype(float)

    n = np.maximum(total(np.ones(len(others))), 1)
    x, y = (each - (total(each) / n)[labels.worker] for each in (others, own))
    products, squares = total(x * y), total(x**2)
    return products, squares, (total(y**2) - products**2 / np.maximum(squares, 1e-12)) / n
