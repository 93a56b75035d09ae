"""NumPyro's NUTS kernel, compiled once with the data as arguments.

`MCMC.run` would compile again for each chain and each call.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from numpyro import handlers
from numpyro.contrib.funsor import config_enumerate, enum
from numpyro.distributions import biject_to, constraints
from numpyro.infer.hmc import HMCState, hmc
from numpyro.infer.util import potential_energy

from bayescrowd.inference.chains import Stepper, record_block
from bayescrowd.inference.tiled import Task
from bayescrowd.kernel.differentiable import Observed, observe
from bayescrowd.kernel.tiled import item_posterior
from bayescrowd.kernel.tiles import Tiles
from bayescrowd.models.base import Draw, Model, Parameters
from bayescrowd.models.priors import Prior
from bayescrowd.models.program import crowd
from bayescrowd.models.simplex import StickBreaking


class Settings(NamedTuple):
    warmup: int
    target_accept: float
    max_tree_depth: int
    block: int


class NutsStepper(Stepper):
    def __init__(self, task: Task, tiles: Tiles, settings: Settings) -> None:
        data = jax.device_put((task.prior, observe(task.labels)))
        self._bound = task.model, settings, *data
        self._tiles = tiles

    def begin(self, key: Array, parameters: Parameters) -> HMCState:
        return _begin(*self._bound, key, parameters)

    def advance(
        self, state: HMCState, state_sums: Array, draws: int, thin: int
    ) -> tuple[Any, Array, Parameters, Parameters]:
        carry, records = _advance(*self._bound, self._tiles, state, state_sums, draws)
        return carry[0], carry[1], records[0], records[1]


def potential(model: Model, prior: Prior, observed: Observed, position: Parameters) -> Array:
    """Minus the log density at unconstrained `position`, with the states enumerated."""
    program = enum(config_enumerate(handlers.seed(crowd, 0)), first_available_dim=-2)
    return potential_energy(program, (model, prior, observed), {}, position, enum=True)


class _Constrain(Draw):
    """Reads each site's value from an unconstrained position."""

    def __init__(self, position: Parameters) -> None:
        self._position = position

    def dirichlet(self, name: str, concentration: Array) -> Array:
        return StickBreaking()(self._position[name])

    def gamma(self, name: str, shape: Array, rate: float) -> Array:
        return biject_to(constraints.positive)(self._position[name])


class _Unconstrain(Draw):
    """Collects the unconstrained position of given parameters."""

    def __init__(self, parameters: Parameters) -> None:
        self._parameters = parameters
        self.position: Parameters = {}

    def dirichlet(self, name: str, concentration: Array) -> Array:
        value = self._parameters[name]
        self.position[name] = StickBreaking().inv(value / value.sum(-1, keepdims=True))
        return value

    def gamma(self, name: str, shape: Array, rate: float) -> Array:
        self.position[name] = biject_to(constraints.positive).inv(self._parameters[name])
        return self._parameters[name]


def _kernel(
    energy: Callable[[Parameters], Array], settings: Settings, key: Array, position: Parameters
) -> tuple[HMCState, Callable[[HMCState], HMCState]]:
    init, sample = hmc(energy, algo="NUTS")
    state = init(
        position,
        settings.warmup,
        step_size=0.1,
        target_accept_prob=settings.target_accept,
        max_tree_depth=settings.max_tree_depth,
        rng_key=key,
    )
    return state, sample


@partial(jax.jit, static_argnums=0)
def _energy(model: Model, prior: Prior, observed: Observed, position: Parameters) -> Array:
    """`potential`, traced once: tracing through funsor is slow."""
    return potential(model, prior, observed, position)


@partial(jax.jit, static_argnums=(0, 1))
def _begin(
    model: Model,
    settings: Settings,
    prior: Prior,
    observed: Observed,
    key: Array,
    parameters: Parameters,
) -> HMCState:
    sites = _Unconstrain(parameters)
    model.sample_sites(prior, sites)
    state, _ = _kernel(partial(_energy, model, prior, observed), settings, key, sites.position)
    # Weak types would turn strong after the first block, and cause a second compilation.
    return jax.tree.map(lambda leaf: jnp.asarray(leaf, jnp.result_type(leaf)), state)


@partial(jax.jit, static_argnums=(0, 1), donate_argnames="state_sums")
def _advance(
    model: Model,
    settings: Settings,
    prior: Prior,
    observed: Observed,
    tiles: Tiles,
    state: HMCState,
    state_sums: Array,
    draws: Array,
) -> tuple[tuple[HMCState, Array], tuple[Parameters, Parameters]]:
    # NumPyro's sampling function works only after its init has run; the compiler drops that work.
    _, sample = _kernel(partial(_energy, model, prior, observed), settings, state.rng_key, state.z)

    def describe(state: HMCState) -> tuple[Parameters, Parameters]:
        statistics = {
            "lp": -state.potential_energy,
            "energy": state.energy,
            "diverging": state.diverging,
            "n_steps": state.num_steps,
            "step_size": state.adapt_state.step_size,
            "acceptance_rate": state.accept_prob,
        }
        return model.summarise(model.sample_sites(prior, _Constrain(state.z))), statistics

    def draw(carry: tuple[HMCState, Array]) -> tuple[tuple[HMCState, Array], Any]:
        state = sample(carry[0])
        record = describe(state)
        sums = carry[1] + item_posterior(model.tables(record[0]), tiles)[0]
        return (state, sums), record

    blank = jax.eval_shape(describe, state)
    return record_block(draw, (state, state_sums), blank, draws, settings.block)
