"""A model's prior as NumPyro sites, and what follows from tracing them."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax import Array, lax
from numpyro import handlers
from numpyro.distributions import biject_to
from numpyro.infer.util import potential_energy

from bayescrowd.arrays import log_gammas, softmax
from bayescrowd.models.simplex import Dirichlet

ADAM_STEPS, ADAM_STEP_SIZE = 300, 0.1

Values = dict[str, Array]
Program = Callable[[], Values]  # a model's `sample_parameters`, with its prior given


def dirichlet(name: str, concentration: Array) -> Array:
    """One probability vector along the last axis for each row of `concentration`."""
    rows = Dirichlet(jnp.asarray(concentration), validate_args=False)
    return numpyro.sample(name, rows.to_event())


def gamma(name: str, shape: Array, rate: float) -> Array:
    return numpyro.sample(name, dist.Gamma(shape, rate, validate_args=False).to_event())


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


def maximise(program: Program, log_likelihood: Callable[[Values], Array]) -> Values:
    """Parameters near the posterior mode, by gradient steps in the unconstrained space."""

    def posterior() -> None:
        numpyro.factor("likelihood", log_likelihood(program()))

    gradient = jax.grad(lambda position: potential_energy(posterior, (), {}, position))
    origin = jax.tree.map(jnp.zeros_like, unconstrain(program, handlers.seed(program, 0)()))
    adam = numpyro.optim.Adam(ADAM_STEP_SIZE)

    def step(_: Array, state: Any) -> Any:
        return adam.update(gradient(adam.get_params(state)), state)

    end = lax.fori_loop(0, ADAM_STEPS, step, adam.init(origin))
    return constrain(program, adam.get_params(end))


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
