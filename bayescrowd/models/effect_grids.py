"""Points and weights that sum out an item's independent normal effects."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from bayescrowd.arrays import Floats, softmax

# Korobov lattices by dimension, as (points, generator). On products of probits they are within
# about 0.2% of the integral, with far fewer points than the 441 and 9,261 of a full grid.
LATTICES = {2: (55, 21), 3: (233, 71)}
MOST_EFFECTS = max(LATTICES)
SPREAD = 1.5  # The points are spread wider than the effects, since errors happen in the tails.


class Grid(NamedTuple):
    effects: Floats  # [effect, point]
    weights: Floats  # [point]


@cache
def grid(n_effects: int) -> Grid:
    if n_effects == 1:
        # An even grid beats Gauss-Hermite nodes here: a product of probits is steep, and far from
        # a polynomial.
        effects = np.linspace(-4, 4, 21)
        return Grid(effects[None], softmax(-(effects**2) / 2))
    size, generator = LATTICES[n_effects]
    ranks = (np.outer(generator ** np.arange(n_effects), np.arange(size)) + size // 2) % size
    points = SPREAD * ndtri((ranks + 0.5) / size)
    return Grid(points, softmax(-(points**2).sum(0) / 2 * (1 - SPREAD**-2)))
