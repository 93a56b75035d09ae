"""Metropolis steps that shift or stretch all the scores, and the workers to match.

Only gold resists such a move, so with a little gold the posterior is a long ridge. Gibbs steps
creep along it, since the drawn scores hold the workers in place. Here the scores are summed out.
"""

from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.polynomial import legendre

from bayescrowd.kernel.variates import normals, open_uniforms, random_bits, subkey
from bayescrowd.models.ordinal.prior import BIAS, NOISE, SLOPE, RatingPrior, Sites
from bayescrowd.models.ordinal.scale import SHAPE_DEGREE, Scale

# A polynomial is moved by reading it at moved points, and finding its coefficients again.
_POINTS, _POWERS = np.linspace(-1, 1, SHAPE_DEGREE + 1), np.arange(SHAPE_DEGREE + 1)
_FROM_VALUES = np.linalg.inv(legendre.legvander(_POINTS, SHAPE_DEGREE))[1:]
_TO_POWERS = np.linalg.solve(_POINTS[:, None] ** _POWERS, legendre.legvander(_POINTS, SHAPE_DEGREE))


def realign(
    key: Array,
    sites: Sites,
    prior: RatingPrior,
    scale: Scale,
    log_likelihood: Callable[[Sites], Array],
) -> Sites:
    """One shift, and then one stretch."""

    def step(number: Array, state: tuple[Sites, Array]) -> tuple[Sites, Array]:
        """Step 0 only measures the start, so that the likelihood is compiled once."""
        (sites, density), (move_key, choice_key) = state, random_bits(subkey(key, number), (2,))
        size, threshold = open_uniforms(choice_key, (2,))
        length = 3**size * NOISE * scale.span / jnp.sqrt(prior.n_gold) * normals(move_key, ())
        shift, log_factor = length * (number == 1), 4 * length / scale.span * (number == 2)
        moved = _moved(sites, shift, log_factor, prior, scale)
        proposed = log_likelihood(moved) - sum((site**2).sum() for site in moved.values()) / 2
        # A stretch divides the centre and each unpooled slope by its factor, and each coefficient
        # of the density by a power of it.
        jacobian = -log_factor * (1 + prior.outlier.sum() + _POWERS.sum())
        accept = jnp.log(threshold) < proposed - density + jacobian
        return lax.cond(accept, lambda: (moved, proposed), lambda: state)

    return lax.fori_loop(0, 3, step, (sites, jnp.full((), -jnp.inf, float)))[0]


def _moved(
    sites: Sites, shift: Array, log_factor: Array, prior: RatingPrior, scale: Scale
) -> Sites:
    """Each score becomes pivot + factor × (score - pivot) + shift. One of the two is idle."""
    centre, spread = prior.centres(sites["centre_deviation"]), sites["spread_deviation"]
    spreads, workers = prior.worker_spreads(sites), sites["worker_deviation"]
    changes = jnp.array([-centre[SLOPE] * shift, centre[SLOPE] * jnp.expm1(-log_factor), 0])
    to_bias = -shift * spreads[:, SLOPE] / spreads[:, BIAS] * workers[:, SLOPE]
    workers = workers.at[:, BIAS].add(to_bias) * jnp.exp(-log_factor * prior.outlier)

    middle, half = scale.edges[[0, -1]].mean(), scale.span / 2
    earlier = prior.pivot + (middle + half * _POINTS - prior.pivot - shift) * jnp.exp(-log_factor)
    shape = prior.coefficients(sites["shape_deviation"])
    values = jnp.polyval((_TO_POWERS[:, 1:] @ shape)[::-1], (earlier - middle) / half)
    return {
        "centre_deviation": sites["centre_deviation"] + changes / prior.centre_width,
        "spread_deviation": spread.at[SLOPE].add(-log_factor / prior.spread_width),
        "worker_deviation": workers,
        "shape_deviation": sites["shape_deviation"]
        + (_FROM_VALUES @ values - shape) / prior.shape_width,
    }
