"""What workers perceived before they rounded it to a label (Albert and Chib's augmentation).

Given the perceptions, each worker is a linear regression on the scores. EM takes their expected
sums, and Gibbs draws them.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import DTypeLike

from bayescrowd.kernel.variates import open_uniforms, random_bits
from bayescrowd.models.ordinal.scale import (
    LAPSE,
    Raters,
    Scale,
    differences,
    normal_cdf,
    with_lapses,
)

SMALLEST_TAIL = 1e-12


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
    cuts = raters.cuts(scale)
    density = jnp.exp(-(cuts**2) / 2) / np.sqrt(2 * np.pi)
    mass = differences(normal_cdf(cuts), 0, 1)
    weight = counts * (1 - LAPSE) / with_lapses(mass, len(scale.levels))
    # The moments of a truncated normal ε, summed over the labels.
    n = (weight * mass).sum(3)
    first = -(weight * differences(density, 0, 0)).sum(3)
    second = n - (weight * differences(cuts * density, 0, 0)).sum(3)
    x, mean, noise = jnp.asarray(scale.scores), raters.perceived(scale), raters.noise[:, None, None]
    y, yy = n * mean + noise * first, n * mean**2 + 2 * mean * noise * first + noise**2 * second
    return Sums(*(each.sum((1, 2)) for each in (n, n * x, n * x**2, y, x * y, yy)))


class ScoredLabels(NamedTuple):
    """Each label beside its item's sampled score. Padding has a worker past the last."""

    worker: Array
    score: Array
    low: Array  # the edges of the label
    high: Array

    @classmethod
    def of(cls, counts: Array, scale: Scale, worker: Array) -> "ScoredLabels":
        """From whole counts as [worker, class, substate, label], and their workers in order."""
        ends = jnp.cumsum(counts.ravel().astype(jnp.int32))
        cell = jnp.cumsum(jnp.zeros(len(worker), jnp.int32).at[ends].add(1, mode="drop"))
        state, label = jnp.divmod(cell % counts[0].size, len(scale.levels))
        edges = jnp.asarray(np.r_[-np.inf, scale.edges[1:-1], np.inf])
        score = jnp.asarray(scale.scores.ravel())[state]
        return lax.optimization_barrier(cls(worker, score, edges[label], edges[label + 1]))

    def log_likelihood(self, raters: Raters, n_classes: int) -> Array:
        """As [worker], with the perceptions integrated out."""
        low, high = self._cuts(*self._normals(raters), jnp.float32)
        logs = jnp.log(with_lapses(normal_cdf(high) - normal_cdf(low), n_classes))
        return self._by_worker(lax.optimization_barrier(logs).astype(float), raters)

    def sampled_sums(self, key: Array, raters: Raters, n_classes: int) -> Sums:
        mean, noise = self._normals(raters)
        low, high = map(normal_cdf, self._cuts(mean, noise, float))
        place, lapse = (open_uniforms(each, mean.shape) for each in random_bits(key, (2,)))
        quantile = jnp.clip(low + place * (high - low), SMALLEST_TAIL, 1 - SMALLEST_TAIL)
        y = mean + noise * np.sqrt(2) * lax.erf_inv(2 * quantile - 1)
        is_meant = lapse * with_lapses(high - low, n_classes) > LAPSE / n_classes
        x, y, n = lax.optimization_barrier((self.score, y, is_meant.astype(float)))
        terms = jnp.stack([n, n * x, n * x**2, n * y, n * x * y, n * y**2], axis=1)
        return Sums(*self._by_worker(terms, raters).T)

    def _normals(self, raters: Raters) -> tuple[Array, Array]:
        """The mean and the standard deviation of each perception."""
        intercept, slope, noise = (each.at[self.worker].get(mode="clip") for each in raters)
        return lax.optimization_barrier((intercept + slope * self.score, noise))

    def _cuts(self, mean: Array, noise: Array, dtype: DTypeLike) -> list[Array]:
        return [((edge - mean) / noise).astype(dtype) for edge in (self.low, self.high)]

    def _by_worker(self, values: Array, raters: Raters) -> Array:
        return jax.ops.segment_sum(values, self.worker, len(raters.noise), indices_are_sorted=True)
