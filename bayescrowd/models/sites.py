"""A model's prior as NumPyro sites, and what follows from tracing them."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax import Array
from numpyro import handlers
from numpyro.distributions import biject_to
from numpyro.infer.util import compute_log_probs, potential_energy

from bayescrowd.arrays import log_gammas, softmax
from bayescrowd.models.rprop import rprop
from bayescrowd.models.simplex import Dirichlet

Values = dict[str, Array]
Program = Callable[[], Values]  # a model's `sample_parameters`, with its prior given


def dirichlet(name: str, concentration: Array) -> Array:
    """One probability vector along the last axis for each row of `concentration`."""
    rows = Dirichlet(jnp.asarray(concentration), validate_args=False)
    return numpyro.sample(name, rows.to_event())


def gamma(name: str, shape: Array, rate: float) -> Array:
    return numpyro.sample(name, dist.Gamma(shape, rate, validate_args=False).to_event())


def normal(name: str, scale: Array) -> Array:
    return numpyro.sample(name, dist.Normal(0, scale, validate_args=False).to_event())


def half_normal(name: str, scale: Array) -> Array:
    return numpyro.sample(name, dist.HalfNormal(scale, validate_args=False).to_event())


def constrain(program: Program, position: Values) -> Values:
    """The parameters at a position in the unconstrained space where NUTS moves."""
    return _run(program, lambda name, prior: biject_to(prior.support)(position[name]))


def unconstrain(program: Program, parameters: Values) -> Values:
    position = {}

    def invert(name: str, prior: Any) -> Array:
        position[name] = biject_to(prior.support).inv(parameters[name])
        return parameters[name]

    _run(program, invert)
    return position


def origin(program: Program) -> Values:
    """The parameters at 0 in the unconstrained space. A Dirichlet's is its mean."""

    def zero(name: str, prior: Any) -> Array:
        transform = biject_to(prior.support)
        return transform(jnp.zeros(transform.inverse_shape(prior.shape())))

    return _run(program, zero)


def log_priors(program: Program, parameters: Values) -> Values:
    """Each site's log density."""
    return compute_log_probs(program, (), {}, parameters)[0]


def maximise(
    program: Program, log_likelihood: Callable[[Values], Array], start: Values, in_log_odds: Array
) -> tuple[Values, Array]:
    """The posterior mode, or a point no worse than `start`, and its log prior.

    With `in_log_odds`, the density is that of the unconstrained coordinates.
    """

    def objective(position: Values) -> tuple[Array, Array]:
        parameters = constrain(program, position)
        natural = sum(log_priors(program, parameters).values())
        log_prior = jnp.where(in_log_odds, -potential_energy(program, (), {}, position), natural)
        return log_likelihood(parameters) + log_prior, log_prior

    position, log_prior = rprop(objective, unconstrain(program, start))
    return constrain(program, position), log_prior


def prior_draw(program: Program, rng: np.random.Generator) -> Values:
    """NumPy draws the Dirichlets and gammas, since JAX's sampler takes seconds to compile."""

    def draw(name: str, prior: Any) -> Array:
        each = prior.base_dist if isinstance(prior, dist.Independent) else prior
        if type(each) is dist.Gamma:
            return jnp.asarray(rng.gamma(each.concentration, size=each.shape()) / each.rate)
        if type(each) is not Dirichlet:
            return prior.sample(jax.random.key(rng.integers(2**32)))
        return jnp.asarray(softmax(log_gammas(np.asarray(each.concentration), rng)))

    return _run(program, draw)


def _run(program: Program, value: Callable[[str, Any], Array]) -> Values:
    """Run the program with each site set to `value(its name, its distribution)`."""

    def substitute(site: dict[str, Any]) -> Array | None:
        return value(site["name"], site["fn"]) if site["type"] == "sample" else None

    return handlers.substitute(program, substitute_fn=substitute)()
