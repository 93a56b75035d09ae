"""What workers perceived before they rounded it to a label (Albert and Chib's augmentation).

Given the perceptions, each worker is a linear regression on the scores. EM takes their expected
sums, and Gibbs draws them.
"""

from functools import reduce
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.lax import optimization_barrier as barrier

from bayescrowd.arrays import pad
from bayescrowd.data.labels import Labels
from bayescrowd.kernel.tiles import label_cells, round_up
from bayescrowd.kernel.variates import open_uniforms
from bayescrowd.models.ordinal.scale import LAPSE, Raters, Scale, normal_cdf, with_lapses

LANES = 8
ALMOST_ONE = np.nextafter(np.float32(1), np.float32(0))


class Sums(NamedTuple):
    """A regression's sufficient statistics by worker: x is the score, and y the perception."""

    n: Array
    x: Array
    xx: Array
    y: Array
    xy: Array
    yy: Array

    def plus(self, other: Array | None) -> "Sums":
        return self if other is None else Sums(*(jnp.stack(self) + other))

    def about(self, pivot: Array) -> "Sums":
        """With scores and perceptions measured from `pivot`."""
        x, y = self.x - pivot * self.n, self.y - pivot * self.n
        xx, xy = self.xx - pivot * (x + self.x), self.xy - pivot * (x + self.y)
        return Sums(self.n, x, xx, y, xy, self.yy - pivot * (y + self.y))

    def squared_error(self, intercept: Array, slope: Array) -> Array:
        fitted = intercept**2 * self.n + 2 * intercept * slope * self.x + slope**2 * self.xx
        return jnp.maximum(self.yy - 2 * (intercept * self.y + slope * self.xy) + fitted, 0)

    def log_likelihood(self, raters: Raters) -> Array:
        """As [worker]."""
        error = self.squared_error(raters.intercept, raters.slope)
        return -(self.n * jnp.log(raters.noise) + error / (2 * raters.noise**2))

    def least_squares(self) -> Raters:
        mean_x, mean_y = self.x / self.n, self.y / self.n
        slope = (self.xy - mean_x * self.y) / (self.xx - mean_x * self.x)
        intercept = mean_y - slope * mean_x
        return Raters(intercept, slope, jnp.sqrt(self.squared_error(intercept, slope) / self.n))


def expected_sums(counts: Array, raters: Raters, scale: Scale) -> Sums:
    """From counts as [worker, class, substate, label]. Lapses are left out."""
    x, noise = jnp.asarray(scale.scores), raters.noise[:, None, None]
    mean = raters.intercept[:, None, None] + raters.slope[:, None, None] * x
    cuts = (scale.label_edges - mean[..., None]) / noise[..., None]
    density = jnp.exp(-(cuts**2) / 2) / np.sqrt(2 * np.pi)
    mass = jnp.diff(normal_cdf(cuts))
    weight = counts * (1 - LAPSE) / with_lapses(mass, len(scale.levels))
    # The moments of a truncated normal ε, summed over the labels.
    n = (weight * mass).sum(3)
    first = -(weight * jnp.diff(density)).sum(3)
    second = n - (weight * jnp.diff(cuts * density)).sum(3)
    y, yy = n * mean + noise * first, n * mean**2 + 2 * mean * noise * first + noise**2 * second
    return Sums(*(each.sum((1, 2)) for each in (n, n * x, n * x**2, y, x * y, yy)))


class Blocks(NamedTuple):
    """The labels in blocks of one worker each, so that work on every label vectorises."""

    worker: Any  # [block]
    cell: Any  # [pair]: each pair of a worker and a label that occurs, and then padding
    edges: Any  # [side, pair]: of its label. Those of padding are equal.
    pair: Any  # [lane, block]
    rank: Any  # [lane, block]: the label's place among those of its pair

    @classmethod
    def of(cls, labels: Labels, scale: Scale) -> "Blocks":
        cell, counts = np.unique(label_cells(labels), return_counts=True)
        label, sizes = cell % labels.n_classes, labels.per_worker()
        n_blocks, n_pairs = -(-sizes // LANES), round_up(len(cell) + 1)
        worker = np.repeat(np.arange(labels.n_workers, dtype=np.uint32), n_blocks)
        order, gaps = np.arange(labels.n_labels), LANES * n_blocks - sizes
        slots = np.full((2, round_up(len(worker)) * LANES), len(cell), np.uint32)
        slots[:, order + np.repeat(gaps.cumsum() - gaps, sizes)] = (
            np.repeat(np.arange(len(cell)), counts),
            order - np.repeat(counts.cumsum() - counts, counts),
        )
        pair, rank = slots.reshape(2, -1, LANES).swapaxes(1, 2).copy()
        edges = np.stack([pad(scale.label_edges[label + side], n_pairs) for side in range(2)])
        return cls(pad(worker, pair.shape[1]), pad(cell, n_pairs), edges, pair, rank)

    def scored(self, counts: Array, scale: Scale) -> "ScoredLabels":
        """From whole counts as [worker, class, substate, label]. A pair's labels are alike."""
        n_states = scale.scores.size
        by_pair = _take(counts.transpose(0, 3, 1, 2).reshape(-1, n_states), self.cell)
        before = (by_pair @ np.triu(np.ones((n_states, n_states)), 1)).ravel()
        steps = jnp.array([2**n for n in range((n_states - 1).bit_length())], jnp.uint32)

        def bisect(state: Array, step: Array) -> tuple[Array, None]:
            tried = jnp.minimum(state + step, n_states - 1)
            is_reached = _take(before, self.pair * n_states + tried) <= self.rank
            return jnp.where(is_reached, tried, state), None

        state, _ = lax.scan(bisect, jnp.zeros_like(self.pair), steps, reverse=True)
        score = barrier(_take(jnp.asarray(scale.scores.ravel()), state))
        return ScoredLabels(self.worker, score, *(_take(side, self.pair) for side in self.edges))


class ScoredLabels(NamedTuple):
    """`Blocks` of labels, beside their items' sampled scores.

    The work on a label is in single precision. That loses only tails which a lapse outweighs.
    """

    worker: Array
    score: Array
    low: Array  # the edges of the label
    high: Array

    def log_likelihood(self, raters: Raters, n_classes: int) -> Array:
        """As [worker], up to a constant, with the perceptions integrated out."""
        low, high = self._quantiles(*self._normals(raters))
        logs = jnp.log(with_lapses(high - low, n_classes))
        return self._by_worker(barrier(logs).astype(float), raters)

    def sampled_sums(self, key: Array, raters: Raters, n_classes: int) -> Sums:
        mean, noise = self._normals(raters)
        low, high = self._quantiles(mean, noise)
        place, lapse = barrier(open_uniforms(key, (2, *mean.shape)).astype(jnp.float32))
        is_meant = lapse * with_lapses(high - low, n_classes) > LAPSE / n_classes
        centred = jnp.clip(2 * (low + place * (high - low)) - 1, -ALMOST_ONE, ALMOST_ONE)
        error = barrier(lax.erf_inv(centred))
        x, y, n = self.score, mean + noise * np.sqrt(2) * error, is_meant & (self.high > self.low)
        y, n = barrier((y, n.astype(float)))
        terms = jnp.stack([n, n * x, n * x**2, n * y, n * x * y, n * y**2], axis=2)
        return Sums(*self._by_worker(terms, raters).T)

    def _normals(self, raters: Raters) -> tuple[Array, Array]:
        """The mean and the standard deviation of each perception."""
        by_block = _take(barrier(jnp.stack(raters, axis=1)), self.worker)
        intercept, slope, noise = barrier(by_block.T.ravel()).reshape(3, -1)
        return intercept + slope * self.score, noise

    def _quantiles(self, mean: Array, noise: Array) -> list[Array]:
        cuts = ((edge - mean) / noise for edge in (self.low, self.high))
        return [normal_cdf(cut.astype(jnp.float32)) for cut in cuts]

    def _by_worker(self, values: Array, raters: Raters) -> Array:
        sums = jnp.zeros((len(raters.noise), *values.shape[2:]))
        return sums.at[self.worker].add(reduce(jnp.add, values), mode="promise_in_bounds")


def _take(values: Array, index: Any) -> Array:
    return values.at[index].get(mode="promise_in_bounds")
