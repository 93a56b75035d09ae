"""How many more labels a worker needs for a verdict, or that no number would do."""

import numpy as np
from scipy.special import ndtr, ndtri

from bayescrowd.arrays import Floats
from bayescrowd.checks.informedness import FEWEST_LABELS
from bayescrowd.decisions.evidence import Rate
from bayescrowd.results import tables

MOST_FLOOR = 0.75  # Of the variance that a verdict allows. Nearer than that, the count runs away.


def labels_to_settle(rate: Rate, p_below: Floats, certainty: float, has_floor: bool) -> Floats:
    """How many give an even chance of a verdict, in the normal approximation; or infinity.

    `has_floor` says that a part of the doubt is about the truth itself, as when errors are shared.
    More of a worker's labels do not shrink that part.
    """
    mean = tables.mean(rate.draws)
    variance = np.einsum("cdw,cdw->w", rate.draws, rate.draws, dtype=float)
    variance = np.maximum(variance / rate.draws[..., 0].size - mean**2, 1e-12)
    noise = np.maximum(mean * (1 - mean) / rate.efficiency, 1e-12)  # the variance from one label
    floor = has_floor * np.maximum(variance - noise / np.maximum(rate.n_labels, 1), 0)
    wanted = variance * _shrinkage_needed(p_below, certainty) ** 2
    reachable = (floor < MOST_FLOOR * wanted) | (rate.n_labels < FEWEST_LABELS)
    floor = np.minimum(floor, MOST_FLOOR * wanted)
    # The posterior is worth this many labels: the worker's own at least, and more with a prior.
    worth = np.maximum(noise / (variance - floor), rate.n_labels)
    more = np.maximum(worth * (variance - wanted) / (wanted - floor), FEWEST_LABELS - rate.n_labels)
    return np.where(reachable, np.ceil(more / rate.share).clip(min=1), np.inf)


def _shrinkage_needed(p_below: Floats, certainty: float) -> Floats:
    """If new labels shrink the posterior's spread by a factor u, its mean moves by √(1 - u²)."""
    sure, distance = ndtri(certainty), np.abs(ndtri(p_below.clip(1e-6, 1 - 1e-6)))
    low, high = np.zeros_like(distance), np.ones_like(distance)
    for _ in range(30):
        shrink = (low + high) / 2
        move = np.sqrt(1 - shrink**2)
        needed = sure * shrink
        settles = ndtr((distance - needed) / move) + ndtr((-distance - needed) / move) >= 0.5
        low, high = np.where(settles, shrink, low), np.where(settles, high, shrink)
    return low
