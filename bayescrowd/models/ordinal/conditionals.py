"""Updates of the ordinal model's sites, given the items' scores and the workers' perceptions.

With a key, each is a draw from a conditional, for Gibbs. With None it moves to the mode, for EM.
"""

from collections.abc import Callable, Iterable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.lax import optimization_barrier as barrier

from bayescrowd.kernel.variates import normals, open_uniforms, subkey
from bayescrowd.models.ordinal.perceptions import Sums
from bayescrowd.models.ordinal.prior import BIAS, LOG_NOISE, SLOPE, RatingPrior, Sites
from bayescrowd.models.ordinal.scale import SHAPE_DEGREE

CANDIDATES = 16
_LENGTHS = 2.0 ** np.arange(5, -14, -1)
SEARCH_STEPS = np.r_[0, _LENGTHS, -_LENGTHS]  # in standard deviations
POPULATION = "centre_deviation", "spread_deviation"

Key = Array | None
LogDensity = Callable[[Array], Array]


def update_workers(key: Key, sums: Sums, sites: Sites, prior: RatingPrior) -> Sites:
    """Each worker's noise, and then each effect with its population."""
    (noise_key, effect_key), effects = subkeys(key, 2), prior.effects(sites)
    centre = prior.centres(sites["centre_deviation"])[LOG_NOISE]
    spread = prior.spreads(sites["spread_deviation"])[LOG_NOISE]
    # About the pivot, a bias and a slope are nearly independent.
    sums = sums.about(prior.pivot)
    error = sums.squared_error(effects[:, BIAS], effects[:, SLOPE])

    def log_density(value: Array) -> Array:
        return _noise_fit(value, sums.n, error, prior) - ((value - centre) / spread) ** 2 / 2

    width = (2 * sums.n + spread**-2) ** -0.5
    log_noise = update(noise_key, effects[:, LOG_NOISE], log_density, width)

    def step(effect: Array, state: tuple[Sites, Array]) -> tuple[Sites, Array]:
        return _update_effect(_subkey(effect_key, effect), effect, sums, *state, prior)

    # A loop compiles once.
    return lax.fori_loop(0, 3, step, (sites, effects.at[:, LOG_NOISE].set(log_noise)))[0]


def update_shape(key: Key, start: Array, log_likelihood: LogDensity, information: Array) -> Array:
    """Along each of the directions in which the posterior is about independent."""
    root = jnp.linalg.cholesky(information + jnp.eye(SHAPE_DEGREE))
    directions = jax.scipy.linalg.solve_triangular(root, jnp.eye(SHAPE_DEGREE), lower=True)

    def along(number: Array, deviation: Array) -> Array:
        def log_density(step: Array) -> Array:
            moved = deviation + step * directions[number]
            return log_likelihood(moved) - moved @ moved / 2

        own_key = _subkey(key, number)
        return deviation + directions[number] * update(own_key, jnp.zeros(()), log_density, 1.0)

    return lax.fori_loop(0, SHAPE_DEGREE, along, start)


def update(key: Key, value: Array, log_density: LogDensity, width: Array | float) -> Array:
    """Each entry by itself, on a grid through its value, so that no loop is needed.

    A draw is exact because the value lies at a random place in a grid of random spacing. `width`
    is roughly the standard deviation, and must not depend on the value.
    """
    shape = -1, *[1] * value.ndim
    if key is None:
        steps, luck = SEARCH_STEPS.reshape(shape), jnp.zeros(())
    else:
        uniforms = barrier(open_uniforms(key, (CANDIDATES + 2, *value.shape)))
        ranks = np.arange(CANDIDATES).reshape(shape) - jnp.floor(uniforms[0] * CANDIDATES)
        steps, luck = 4 ** (2 * uniforms[1] - 1.25) * ranks, -jnp.log(-jnp.log(uniforms[2:]))
    candidates = barrier(value + width * steps)
    logs = jax.vmap(log_density)(candidates) + luck  # With Gumbel luck, the best is a draw.
    # At the far ends a variance can overflow or vanish, and such a point is never chosen.
    chosen = barrier(jnp.where(jnp.isfinite(logs), logs, -jnp.inf)).argmax(0)
    return jnp.take_along_axis(candidates, chosen[None], 0, mode="promise_in_bounds")[0]


def _update_effect(
    key: Key, effect: Array, sums: Sums, sites: Sites, effects: Array, prior: RatingPrior
) -> tuple[Sites, Array]:
    """An effect's centre and spread, which carry the workers along however few labels each has.

    A bias or a slope has a normal likelihood, so the workers are integrated out and drawn again. A
    log noise has a nearly normal one, so each keeps its place in the posterior that this implies.
    """
    is_noise, (bias, slope, log_noise) = effect == LOG_NOISE, effects.T
    anchor, error = prior.anchor * ~is_noise, sums.squared_error(bias, slope)
    precision, pull = barrier(_normal_likelihoods(sums, error, effects, prior)[effect])

    def posterior(both: Array) -> tuple[Array, Array, Array, Array]:
        """The centre; and each worker's spread, and the mean and variance of their deviation."""
        centre = prior.centres(both[0])[effect]
        spread = prior.by_worker(effect, prior.spreads(both[1])[effect])
        variance = 1 / (1 + precision * spread**2)
        return centre, spread, variance * spread * (pull - precision * centre), variance

    def placed(mean: Array, variance: Array, place: Array) -> tuple[Array, Array]:
        """The deviations once their anchored mean is held at 0, and that mean's variance."""
        free, total = mean + jnp.sqrt(variance) * place, anchor**2 @ variance + is_noise
        return free - variance * anchor * (anchor @ free) / total, total

    both = jnp.stack([sites[name][effect] for name in POPULATION])
    centre, spread, mean, variance = posterior(both)
    place = jnp.where(is_noise, ((log_noise - centre) / spread - mean) * lax.rsqrt(variance), 0)

    def log_density(both: Array) -> Array:
        centre, spread, mean, variance = posterior(both)
        deviation, total = placed(mean, variance, place)
        e = centre + spread * deviation
        normal = e * (pull - precision * e / 2)
        fit = jnp.where(is_noise, _noise_fit(e, sums.n, error, prior), normal) - deviation**2 / 2
        if key is None:
            volume = prior.log_volume(effect, prior.spreads(both[1])[effect])
            return fit.sum() + volume - both @ both / 2
        return (fit + jnp.log(variance) / 2).sum() - (jnp.log(total) + both @ both) / 2

    # What the labels tell of the two, at the usual spread. An anchor holds the workers' mean.
    usual = prior.spread[effect] ** 2 * precision
    of_centre = (precision / (1 + is_noise * usual)).sum() * prior.centre_width[effect] ** 2
    told = jnp.stack([of_centre, ((usual / (1 + usual)) ** 2).sum() * prior.spread_width**2])

    def step(number: Array, both: Array) -> Array:
        def along(value: Array) -> Array:
            return log_density(_with(both, number, value))

        width = lax.rsqrt(1 + told[number])
        return _with(both, number, update(_subkey(key, number), both[number], along, width))

    both, size = lax.fori_loop(0, 2, step, both), len(pull) + 1
    centre, spread, mean, variance = barrier(posterior(both))
    chance = jnp.zeros(size) if key is None else barrier(normals(subkey(key, 2), (size,)))
    deviation, _ = barrier(placed(mean, variance, jnp.where(is_noise, place, chance[1:])))
    new = zip(
        (*POPULATION, "worker_deviation"), (*both, deviation + anchor * chance[0]), strict=True
    )
    sites = sites | {name: _with(sites[name], effect, value) for name, value in new}
    return sites, _with(effects, effect, centre + spread * deviation)


def _normal_likelihoods(sums: Sums, error: Array, effects: Array, prior: RatingPrior) -> Array:
    """A worker's log likelihood of each effect e is about pull × e - precision × e² / 2."""
    (bias, slope, log_noise), own = effects.T, error - sums.n * prior.least_variance
    linear = jnp.array([[sums.n, sums.y - slope * sums.x], [sums.xx, sums.xy - bias * sums.x]])
    noise = (
        2 * sums.n * (own / error) ** 2 * jnp.array([jnp.ones_like(own), jnp.log(own / sums.n) / 2])
    )
    noise = jnp.where((own > 0) & (sums.n > 0), noise, 0)
    return jnp.concatenate([linear / prior.variance(log_noise), noise[None]])


def _noise_fit(log_noise: Array, n: Array, error: Array, prior: RatingPrior) -> Array:
    variance = prior.variance(log_noise)
    return -(n * jnp.log(variance) + error / variance) / 2


def _with(array: Array, index: Array, value: Array) -> Array:
    """`array.at[..., index].set(value)`, which would compile to several more kernels."""
    return jnp.where(np.arange(array.shape[-1]) == index, value[..., None], array)


def _subkey(key: Key, number: Array | int) -> Key:
    return None if key is None else subkey(key, number)


def subkeys(key: Key, number: int) -> Iterable[Key]:
    return [_subkey(key, each) for each in range(number)]
