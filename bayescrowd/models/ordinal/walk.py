"""Metropolis steps on each worker, with the perceptions integrated out.

Drawn perceptions hold a worker in place if they nearly always give one label, or if their noise is
small beside a level. These steps free them. Workers who count towards the crowd's mean are tied to
each other by it, so they move only in their noise.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from bayescrowd.kernel.variates import normals, open_uniforms, random_bits, subkey
from bayescrowd.models.ordinal.perceptions import ScoredLabels, Sums
from bayescrowd.models.ordinal.prior import BIAS, LOG_NOISE, RatingPrior, Sites
from bayescrowd.models.ordinal.scale import Scale

STEPS = 4


def walk(key: Array, labels: ScoredLabels, sites: Sites, prior: RatingPrior, scale: Scale) -> Sites:
    spreads, is_free = prior.spreads(sites["spread_deviation"]), prior.anchor == 0
    precision = 1 + prior.information * spreads**2

    def effects(deviation: Array) -> Array:
        return prior.effects(sites | {"worker_deviation": deviation})

    def log_density(deviation: Array) -> Array:
        raters = prior.raters(effects(deviation))
        fit = labels.log_likelihood(raters, len(scale.levels))
        if prior.history is not None:
            fit += Sums(*prior.history).log_likelihood(raters)
        return fit - (deviation**2).sum(1) / 2

    def step(number: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        deviation, density = state
        move_key, choice_key = random_bits(subkey(key, number), (2,))
        size, side, threshold = open_uniforms(choice_key, (3, len(deviation)))
        # Such workers are less well known than their number of labels implies, so lengths vary.
        shift = normals(move_key, deviation.shape) * precision ** -(0.25 + 0.3 * size[:, None])
        # Stretching the perceptions about an end label's edge keeps that label's share.
        log_factor, stretches = shift[:, LOG_NOISE] * spreads[LOG_NOISE], number % 2 == 0
        edge = jnp.where(side < 0.5, scale.edges[1], scale.edges[-2]) - prior.pivot
        arm = effects(deviation) - edge[:, None] * (np.arange(3) == BIAS)
        move = jnp.where(stretches, jnp.expm1(log_factor)[:, None] * arm / spreads, shift)
        move = (move * is_free[:, None]).at[:, LOG_NOISE].set(shift[:, LOG_NOISE])
        proposed, jacobian = log_density(deviation + move), 2 * log_factor * is_free * stretches
        accept = jnp.log(threshold) < proposed - density + jacobian
        return deviation + move * accept[:, None], jnp.where(accept, proposed, density)

    start = sites["worker_deviation"]
    end, _ = lax.fori_loop(0, STEPS, step, (start, log_density(start)))
    return sites | {"worker_deviation": end}
