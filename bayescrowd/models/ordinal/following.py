"""A first look at how each worker follows the others, which settles parts of the prior."""

from typing import NamedTuple

import numpy as np

from bayescrowd.arrays import Floats, Mask
from bayescrowd.data.labels import Labels
from bayescrowd.population.copies import near_copies

SURE = 2.5  # standard errors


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


def scatter_of_copies(labels: Labels, ratings: Floats) -> Floats:
    """The variance of a copy's ratings about their line on the rest of the crowd; else 0."""
    found = np.isin(np.arange(labels.n_workers), near_copies(labels))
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
