"""Steps on each worker with the perceptions integrated out: Metropolis, or a line search for EM.

Perceptions hold a worker in place if they nearly always give one label, or if their noise is small
beside a level. These steps free them. Workers who count towards the crowd's mean are tied to each
other by it, so they move only in their noise.
"""

from collections.abc import Callable
from functools import partial

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.lax import optimization_barrier as barrier

from bayescrowd.kernel.variates import normals, open_uniforms, random_bits, subkey
from bayescrowd.models.ordinal.perceptions import ScoredLabels, Sums
from bayescrowd.models.ordinal.prior import BIAS, LOG_NOISE, RatingPrior, Sites
from bayescrowd.models.ordinal.scale import Raters, Scale, answer_table

STEPS = 4
LENGTHS = np.array([0.0, 3, 15, 63])  # as multiples of EM's own step


def search(before: Sites, sites: Sites, counts: Array, prior: RatingPrior, scale: Scale) -> Sites:
    """Take each worker further along EM's last step, if that suits the expected `counts`."""
    end = sites["worker_deviation"]
    may_move = (prior.anchor == 0)[:, None] | (np.arange(3) == LOG_NOISE)
    tried = end + LENGTHS[:, None, None] * (end - before["worker_deviation"]) * may_move

    def fit(raters: Raters) -> Array:
        return (counts * jnp.log(answer_table(raters, scale))).sum((1, 2, 3))

    def log_density(deviation: Array) -> Array:
        effects = prior.effects(sites | {"worker_deviation": deviation})
        return _log_density(fit, prior, effects, deviation)

    best = jnp.nanargmax(lax.map(log_density, tried), axis=0)
    return sites | {"worker_deviation": tried[best, np.arange(len(end))]}


def walk(key: Array, labels: ScoredLabels, sites: Sites, prior: RatingPrior, scale: Scale) -> Sites:
    spreads, is_free = prior.worker_spreads(sites), prior.anchor == 0
    start, log_precision = sites["worker_deviation"], jnp.log1p(prior.information * spreads**2)
    origin = prior.effects(sites) - spreads * start  # No move changes the crowd's mean.
    fit = partial(labels.log_likelihood, n_classes=len(scale.levels))

    def step(number: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        """Step 0 only measures the start, so that the likelihood is compiled once."""
        deviation, density = state
        move_key, choice_key = random_bits(subkey(key, number), (2,))
        size, side, threshold = barrier(open_uniforms(choice_key, (3, len(deviation))))
        # Such workers are less well known than their number of labels implies, so lengths vary.
        lengths = jnp.exp(-log_precision * (0.25 + 0.3 * size[:, None])) * (number > 0)
        shift = barrier(normals(move_key, deviation.shape) * lengths)
        # Stretching the perceptions about an end label's edge keeps that label's share.
        log_factor, stretches = shift[:, LOG_NOISE] * spreads[:, LOG_NOISE], number % 2 == 0
        edge = jnp.where(side < 0.5, scale.edges[1], scale.edges[-2]) - prior.pivot
        arm = origin + spreads * deviation - edge[:, None] * (np.arange(3) == BIAS)
        move = jnp.where(stretches, jnp.expm1(log_factor)[:, None] * arm / spreads, shift)
        moved = deviation + jnp.where(np.arange(3) == LOG_NOISE, shift, move * is_free[:, None])
        proposed = _log_density(fit, prior, origin + spreads * moved, moved)
        accept = jnp.log(threshold) < proposed - density + 2 * log_factor * is_free * stretches
        return jnp.where(accept[:, None], moved, deviation), jnp.where(accept, proposed, density)

    end, _ = lax.fori_loop(0, STEPS + 1, step, (start, jnp.full(len(start), -jnp.inf, float)))
    return sites | {"worker_deviation": end}


def _log_density(
    log_likelihood: Callable[[Raters], Array], prior: RatingPrior, effects: Array, deviation: Array
) -> Array:
    """Of each worker's deviations, given the other sites."""
    raters = prior.raters(effects)
    past = 0 if prior.history is None else Sums(*prior.history).log_likelihood(raters)
    return log_likelihood(raters) + past - (deviation**2).sum(1) / 2
