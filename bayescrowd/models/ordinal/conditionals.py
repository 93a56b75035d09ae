"""Updates of the ordinal model's sites, given the items' scores and the workers' perceptions.

With a key, each is a draw from a conditional, for Gibbs. With None it moves to the mode, for EM.
"""

from collections.abc import Callable, Iterable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from bayescrowd.kernel.variates import normals, open_uniforms, subkey
from bayescrowd.models.ordinal.perceptions import Sums
from bayescrowd.models.ordinal.prior import BIAS, LOG_NOISE, SLOPE, RatingPrior, Sites
from bayescrowd.models.ordinal.scale import SHAPE_DEGREE

CANDIDATES = 16
_LENGTHS = 2.0 ** np.arange(5, -14, -1)
SEARCH_STEPS = np.r_[0, _LENGTHS, -_LENGTHS]  # in standard deviations

Key = Array | None
LogDensity = Callable[[Array], Array]


def update_workers(key: Key, sums: Sums, sites: Sites, prior: RatingPrior) -> Sites:
    linear_key, noise_key = subkeys(key, 2)
    precision, pivot = 1 / prior.variance(prior.effects(sites)[:, LOG_NOISE]), prior.pivot
    # The sums about the pivot, where a bias and a slope are nearly independent.
    x, y = sums.x - pivot * sums.n, sums.y - pivot * sums.n
    squares = jnp.stack([sums.n, sums.xx - pivot * (x + sums.x)])
    products = jnp.stack([y, sums.xy - pivot * (x + sums.y)])

    def linear(effect: Array, sites: Sites) -> Sites:
        pull = (products[effect] - prior.effects(sites)[:, 1 - effect] * x) * precision
        own_key = _subkey(linear_key, effect)
        return _update_linear_effect(
            own_key, effect, squares[effect] * precision, pull, sites, prior
        )

    sites = lax.fori_loop(BIAS, SLOPE + 1, linear, sites)  # A loop compiles once.
    error = sums.squared_error(*prior.raters(prior.effects(sites))[:2])
    return _update_noise(noise_key, sums.n, error, sites, prior)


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

    def on_grid(candidates: Array) -> Array:
        """At the far ends a variance can overflow or vanish, and such a point is never chosen."""
        logs = jax.vmap(log_density)(candidates)
        return jnp.where(jnp.isfinite(logs), logs, -jnp.inf)

    if key is None:
        candidates = value + width * SEARCH_STEPS.reshape(shape)
        chosen = on_grid(candidates).argmax(0)
    else:
        size, place, choice = open_uniforms(key, (3, *value.shape))
        ranks = np.arange(CANDIDATES).reshape(shape) - jnp.floor(place * CANDIDATES)
        candidates = value + width * 4 ** (2 * size - 1.25) * ranks
        logs = on_grid(candidates)
        below = jnp.cumsum(jnp.exp(logs - logs.max(0)), axis=0)
        chosen = (below < choice * below[-1]).sum(0)
    return jnp.take_along_axis(candidates, chosen[None], 0)[0]


def _update_linear_effect(
    key: Key, effect: Array | int, precision: Array, pull: Array, sites: Sites, prior: RatingPrior
) -> Sites:
    """Each worker's log likelihood of the effect e is pull × e - precision × e² / 2.

    The centre and the spread are updated with the workers integrated out, so that they move freely
    however few labels each worker has.
    """
    (population_key, worker_key), anchor = subkeys(key, 2), prior.anchor

    def posterior(centre: Array, spread: Array) -> tuple[Array, Array]:
        """Of each worker's distance from the centre, before the anchored mean is held at 0."""
        variance = 1 / (precision + prior.by_worker(effect, spread) ** -2)
        return variance * (pull - precision * centre), variance

    def log_likelihood(centre: Array, spread: Array) -> Array:
        mean, variance = posterior(centre, spread)
        each = centre * (pull - precision * centre / 2) + mean**2 / variance / 2
        at_mode = each.sum() - (anchor @ mean) ** 2 / (anchor**2 @ variance) / 2
        if key is None:
            return at_mode + prior.log_volume(effect, spread)
        shrinkage = variance / prior.by_worker(effect, spread) ** 2
        return at_mode + (jnp.log(shrinkage).sum() - jnp.log(anchor**2 @ shrinkage)) / 2

    sites = _update_population(
        population_key, effect, log_likelihood, precision.sum(), sites, prior
    )
    centre, spread = _population(effect, sites, prior)
    mean, variance = posterior(centre, spread)
    size = len(mean) + 1
    chance = jnp.zeros(size) if worker_key is None else normals(worker_key, (size,))
    free = mean + jnp.sqrt(variance) * chance[1:]
    anchored = free - variance * anchor * (anchor @ free) / (anchor**2 @ variance)
    deviation = anchored / prior.by_worker(effect, spread) + anchor * chance[0]
    return _with(sites, "worker_deviation", effect, deviation)


def _update_noise(key: Key, n: Array, error: Array, sites: Sites, prior: RatingPrior) -> Sites:
    """The population is updated given the noises, and then given their deviations."""
    worker_key, first_key, second_key = subkeys(key, 3)
    centre, spread = _population(LOG_NOISE, sites, prior)

    def fit(log_noise: Array) -> Array:
        variance = prior.variance(log_noise)
        return -(n * jnp.log(variance) + error / variance) / 2

    log_noise = update(
        worker_key,
        prior.effects(sites)[:, LOG_NOISE],
        lambda value: fit(value) - ((value - centre) / spread) ** 2 / 2,
        (2 * n + spread**-2) ** -0.5,
    )

    def given_noises(centre: Array, spread: Array) -> Array:
        volume = prior.log_volume(LOG_NOISE, spread) if key is None else -len(n) * jnp.log(spread)
        return volume - (((log_noise - centre) / spread) ** 2).sum() / 2

    precision = len(n) / prior.spread[LOG_NOISE] ** 2
    sites = _update_population(first_key, LOG_NOISE, given_noises, precision, sites, prior)
    centre, spread = _population(LOG_NOISE, sites, prior)
    deviation = (log_noise - centre) / spread

    def given_deviations(centre: Array, spread: Array) -> Array:
        volume = prior.log_volume(LOG_NOISE, spread) if key is None else 0
        return volume + fit(centre + spread * deviation).sum()

    sites = _with(sites, "worker_deviation", LOG_NOISE, deviation)
    return _update_population(second_key, LOG_NOISE, given_deviations, 2 * n.sum(), sites, prior)


def _update_population(
    key: Key,
    effect: Array | int,
    log_likelihood: Callable[[Array, Array], Array],
    centre_precision: Array,
    sites: Sites,
    prior: RatingPrior,
) -> Sites:
    """An effect's centre and then its spread, from a likelihood of the two."""
    precisions = jnp.stack(
        [
            centre_precision * prior.centre_width[effect] ** 2,
            len(prior.anchor) * prior.spread_width**2,
        ]
    )

    def with_both(both: Array) -> Sites:
        with_centre = _with(sites, "centre_deviation", effect, both[0])
        return _with(with_centre, "spread_deviation", effect, both[1])

    def step(number: Array, both: Array) -> Array:
        def log_density(value: Array) -> Array:
            tried = with_both(both.at[number].set(value))
            return log_likelihood(*_population(effect, tried, prior)) - value**2 / 2

        width = (1 + precisions[number]) ** -0.5
        return both.at[number].set(update(_subkey(key, number), both[number], log_density, width))

    start = jnp.stack([sites["centre_deviation"][effect], sites["spread_deviation"][effect]])
    return with_both(lax.fori_loop(0, 2, step, start))


def _population(effect: Array | int, sites: Sites, prior: RatingPrior) -> tuple[Array, Array]:
    centres, spreads = sites["centre_deviation"], sites["spread_deviation"]
    return prior.centres(centres)[effect], prior.spreads(spreads)[effect]


def _with(sites: Sites, name: str, effect: Array | int, value: Array) -> Sites:
    return sites | {name: sites[name].at[..., effect].set(value)}


def _subkey(key: Key, number: Array | int) -> Key:
    return None if key is None else subkey(key, number)


def subkeys(key: Key, number: int) -> Iterable[Key]:
    return [_subkey(key, each) for each in range(number)]
