"""The ordinal model's prior: from standard normal sites to workers and the spread of scores.

A worker has three effects: a bias at the mean rating, a slope, and the logarithm of a noise.

    effect[worker] = centre + spread × deviation[worker]

Labels cannot tell a lenient crowd from better items. So the biases and slopes are relative to the
crowd: their deviations have a weighted mean of 0, and their centres are 0 and 1. Gold or a history
ties the scale down, and then the centres are learned. Workers whose ratings do not follow the
others' stay out of that mean. Where that is beyond doubt, their slope is not pooled either, or a
lone spammer's would be pulled to 1.

Workers who copy each other would pass for noiseless, and their ratings would become the scores. So
their noise is at least what the rest of the crowd shows it to be.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from bayescrowd.arrays import Floats, log, softmax
from bayescrowd.data.labels import NO_GOLD, Labels
from bayescrowd.models.ordinal.following import following, scatter_of_copies
from bayescrowd.models.ordinal.perceptions import Blocks, Sums, expected_sums
from bayescrowd.models.ordinal.scale import SHAPE_DEGREE, Raters, Scale, answer_table

BIAS, SLOPE, LOG_NOISE = range(3)
# Lengths are shares of the scale's span. On 1 to 5, the usual noise is 0.7 and the usual bias 0.35.
NOISE, CENTRE_WIDTHS = 0.14, (0.15, 0.3, 0.7)
SPREADS, SPREAD_WIDTH = (0.07, 0.1, 0.3), 0.7
# A few busy workers of one slope must not rule out other slopes for everyone else.
LEAST_SPREADS = np.array([0, 0.15, 0])
# The first two coefficients make a normal curve, which may be narrow and anywhere on the scale.
BELL, SHAPE_WIDTHS = -1.5, (10.0, 10.0, 2.0, 2.0, 1.0, 1.0)
OUTLIER_SPREAD = 1.0  # of a slope that is not pooled
HISTORY_STEPS, USUAL_WEIGHT = 40, 0.5

Sites = dict[str, Array]


class RatingPrior(NamedTuple):
    """Its arrays are NumPy's or JAX's."""

    pivot: Any  # the mean rating
    centre: Any  # [effect]
    centre_width: Any  # [effect]; 0 for a centre that is fixed
    spread: Any  # [effect]
    spread_width: Any  # in logarithms
    shape_width: Any  # [degree]
    anchor: Any  # [worker]: the weights of the crowd's mean, as a unit vector
    outlier: Any  # [worker, effect]: whether it is left unpooled
    least_variance: Any  # [worker]: of the noise; 0 but for copies
    information: Any  # [worker, effect]: roughly what the labels tell, as a precision
    blocks: Any  # the labels, as `Blocks`
    history: Any | None  # `Sums`, as one array
    n_gold: Any  # None without gold

    def centres(self, deviation: Array) -> Array:
        return self.centre + self.centre_width * deviation

    def spreads(self, deviation: Array) -> Array:
        return jnp.hypot(self.spread * jnp.exp(self.spread_width * deviation), LEAST_SPREADS)

    def by_worker(self, effect: Array | int | slice, spread: Array) -> Array:
        """Each worker's own spread, from the crowd's."""
        return jnp.where(self.outlier[:, effect], OUTLIER_SPREAD, spread)

    def worker_spreads(self, sites: Sites) -> Array:
        """As [worker, effect]."""
        return self.by_worker(slice(None), self.spreads(sites["spread_deviation"]))

    def effects(self, sites: Sites) -> Array:
        """As [worker, effect]."""
        deviation = sites["worker_deviation"]
        common = self.anchor[:, None] * (self.anchor @ deviation) * (np.arange(3) != LOG_NOISE)
        centres = self.centres(sites["centre_deviation"])
        return centres + self.worker_spreads(sites) * (deviation - common)

    def variance(self, log_noise: Array) -> Array:
        return self.least_variance + jnp.exp(2 * log_noise)

    def raters(self, effects: Array) -> Raters:
        bias, slope, log_noise = effects.T
        return Raters(bias + (1 - slope) * self.pivot, slope, jnp.sqrt(self.variance(log_noise)))

    def effects_of(self, raters: Raters) -> Array:
        """The inverse of `raters`, but for `least_variance`."""
        bias = raters.intercept + (raters.slope - 1) * self.pivot
        return jnp.stack([bias, raters.slope, jnp.log(raters.noise)], axis=1)

    def log_volume(self, effect: Array | int, spread: Array) -> Array:
        """Laplace's term for integrating the workers out, without which EM's spread runs off."""
        return (
            -jnp.log1p(self.information[:, effect] * self.by_worker(effect, spread) ** 2).sum() / 2
        )

    def coefficients(self, deviation: Array) -> Array:
        return BELL * (np.arange(SHAPE_DEGREE) == 1) + self.shape_width * deviation

    def log_density(self, deviation: Array, scale: Scale) -> Array:
        """Of the scores, as [class, substate], up to a constant."""
        widths = np.log(np.diff(scale.edges))[:, None]
        return jnp.asarray(scale.basis) @ self.coefficients(deviation) + widths


def rating_prior(labels: Labels, scale: Scale, history: Floats | None, width: float) -> RatingPrior:
    ratings, lengths = scale.levels[labels.label], np.array([scale.span, 1, 1])
    counts, noise = labels.per_worker().astype(float), NOISE * scale.span
    past = None
    if history is not None and history.any():
        with jax.enable_x64(True):
            past = np.asarray(_history_sums(history, scale))
    is_tied = labels.has_gold or past is not None
    variance = ratings.var() if labels.n_labels else 0.0
    follows, is_outlier = following(labels, ratings)
    rounding = np.diff(scale.levels).mean() ** 2 / 12
    weights = counts * follows if labels.n_labels else counts + 1
    per_label = np.array([1 / noise**2, variance / noise**2, 2])
    return RatingPrior(
        pivot=np.float64(ratings.mean() if labels.n_labels else scale.levels.mean()),
        centre=np.array([0, 1, np.log(noise)]),
        centre_width=width * lengths * CENTRE_WIDTHS * [is_tied, is_tied, True],
        spread=lengths * SPREADS,
        spread_width=np.float64(width * SPREAD_WIDTH),
        shape_width=width * np.array(SHAPE_WIDTHS),
        anchor=weights / np.linalg.norm(weights),
        outlier=is_outlier[:, None] & (np.arange(3) == SLOPE),
        least_variance=np.maximum(scatter_of_copies(labels, ratings) - rounding, 0),
        information=(counts + (0 if past is None else past[0]))[:, None] * per_label,
        blocks=Blocks.of(labels, scale),
        history=past,
        n_gold=np.float64((labels.gold != NO_GOLD).sum()) if labels.has_gold else None,
    )


def regression(counts: Array, raters: Raters, scale: Scale) -> tuple[Raters, Sums]:
    """One EM step for each worker alone. A little of a usual worker keeps it defined."""
    sums, x = expected_sums(counts, raters, scale), scale.scores
    square = (x**2).mean()
    usual = np.array([1, x.mean(), square, x.mean(), square, square + (NOISE * scale.span) ** 2])
    return sums.plus(jnp.asarray(USUAL_WEIGHT * usual[:, None])).least_squares(), sums


def usual_raters(n_workers: int, scale: Scale) -> Raters:
    ones = jnp.ones(n_workers)
    return Raters(0 * ones, ones, NOISE * scale.span * ones)


def _history_sums(history: Floats, scale: Scale) -> Array:
    """A history counts labels by class. This finds the perceptions that would give those counts."""
    by_class = log((history.sum((0, 2)) + 1) / np.diff(scale.edges))
    shares = softmax(np.interp(scale.scores, scale.levels, by_class))[..., None]

    def step(raters: Raters, _: None) -> tuple[Raters, Array]:
        joint = shares * answer_table(raters, scale)
        counts = jnp.asarray(history[:, :, None]) * joint / joint.sum(2, keepdims=True)
        raters, sums = regression(counts, raters, scale)
        return raters, jnp.stack(sums)

    return lax.scan(step, usual_raters(len(history), scale), length=HISTORY_STEPS)[1][-1]
