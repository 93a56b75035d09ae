"""A rating scale, the grid of scores on it, and the chance of each rating given a score."""

from functools import cache
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.lax import optimization_barrier as barrier

from bayescrowd.arrays import Floats

LEAST_GRID_POINTS = 32
SHAPE_DEGREE = 6  # enough for a skewed, a U-shaped or a two-humped spread of scores
# The share of ratings given at random. Without it, one slip of the hand would move a score far.
LAPSE = 0.005
FAR = 1e30  # Finite, so that gradients stay defined.


class Scale(NamedTuple):
    """A level stands for the scores that are nearest to it. Each substate is an equal slice."""

    levels: Floats  # [class]
    edges: Floats  # [class + 1]: halfway between the levels, and half a step past the ends
    scores: Floats  # [class, substate]: the middle of each slice
    basis: Floats  # [class, substate, degree]: Legendre polynomials of the score

    @property
    def span(self) -> float:
        return float(self.edges[-1] - self.edges[0])

    @property
    def label_edges(self) -> Floats:
        """The end labels take all that lies past them."""
        return np.r_[-FAR, self.edges[1:-1], FAR]

    @property
    def slice_edges(self) -> Floats:
        n_classes, n_substates = self.scores.shape
        positions = np.arange(self.scores.size + 1) / n_substates
        return np.interp(positions, np.arange(n_classes + 1), self.edges)

    @property
    def within_one(self) -> Floats:
        """As [class, label]: 1 where the label is at most one level from the class."""
        ranks = np.arange(len(self.levels))
        return (np.abs(ranks[:, None] - ranks) <= 1).astype(float)


class Raters(NamedTuple):
    """A worker perceives intercept + slope × score + noise × ε. Each is [worker]."""

    intercept: Any  # NumPy's arrays or JAX's
    slope: Any
    noise: Any


def n_slices(n_levels: int) -> int:
    return -(-LEAST_GRID_POINTS // n_levels)


@cache
def scale_of(levels: tuple[float, ...]) -> Scale:
    values = np.array(levels, float)
    padded = np.r_[2 * values[0] - values[1], values, 2 * values[-1] - values[-2]]
    edges, n_substates = (padded[1:] + padded[:-1]) / 2, n_slices(len(values))
    middles = (np.arange(n_substates) + 0.5) / n_substates
    scores = edges[:-1, None] + np.diff(edges)[:, None] * middles
    unit = np.interp(scores, edges[[0, -1]], [-1, 1])
    return Scale(
        values, edges, scores, np.polynomial.legendre.legvander(unit, SHAPE_DEGREE)[..., 1:]
    )


def answer_table(raters: Raters, scale: Scale) -> Array:
    """As [worker, class, substate, label]. It is as precise as the noises."""
    n_levels, n_states = len(scale.levels), scale.scores.size
    # With one long row for each worker, in the kernel's order, it vectorises.
    edge, score = scale.label_edges.repeat(n_states), np.tile(scale.scores.ravel(), n_levels + 1)
    intercept, slope, noise = (each[:, None] for each in raters)
    cuts = (edge - intercept - slope * score) * barrier(1 / noise)
    below = barrier(normal_cdf(cuts.astype(noise.dtype))).astype(cuts.dtype)
    table = with_lapses(below[:, n_states:] - below[:, :-n_states], n_levels)
    return table.reshape(-1, n_levels, *scale.scores.shape).transpose(0, 2, 3, 1)


def with_lapses(probability: Array, n_classes: int) -> Array:
    return (1 - LAPSE) * probability + LAPSE / n_classes


def normal_cdf(x: Array) -> Array:
    """Several times as quick as `ndtr`. In single precision it gives up the far tails."""
    if x.dtype == jnp.float32:
        return 0.5 + 0.5 * lax.erf(x * 0.5**0.5)
    return 0.5 * lax.erfc(-x * 0.5**0.5)
