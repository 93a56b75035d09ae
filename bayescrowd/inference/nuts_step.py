"""NumPyro's NUTS kernel as a pure step, so that it compiles once with the data as arguments.

`MCMC.run` would compile again for each chain and each call.
"""

from collections.abc import Callable
from functools import partial

import jax
from jax import Array
from numpyro.infer.hmc import HMCState, hmc

from bayescrowd.inference.mcmc import State
from bayescrowd.inference.tiled import Target
from bayescrowd.models import sites
from bayescrowd.models.generative import Parameters
from bayescrowd.models.program import potential

_potential = jax.jit(potential, static_argnums=0)  # Traced once: tracing through funsor is slow.


def init(target: Target, key: Array, parameters: Parameters) -> State:
    position = sites.unconstrain(partial(target.model.sample_parameters, target.prior), parameters)
    first, _ = _kernel(target, key, position)
    return _described(target, first)


def step(target: Target, state: State, sums: Array) -> tuple[State, Array]:
    # NumPyro's sampling function works only after its init has run; the compiler drops that work.
    _, sample = _kernel(target, state.own.rng_key, state.own.z)
    state = _described(target, sample(state.own))
    return state, sums + target.labels.state_probabilities(target.model.tables(state.parameters))


def _kernel(
    target: Target, key: Array, position: Parameters
) -> tuple[HMCState, Callable[[HMCState], HMCState]]:
    energy = partial(_potential, target.model, target.prior, target.observed)
    begin, sample = hmc(energy, algo="NUTS")
    return begin(position, step_size=0.1, rng_key=key, **dict(target.tuning)), sample


def _described(target: Target, own: HMCState) -> State:
    statistics = {
        "lp": -own.potential_energy,
        "energy": own.energy,
        "diverging": own.diverging,
        "n_steps": own.num_steps,
        "step_size": own.adapt_state.step_size,
        "acceptance_rate": own.accept_prob,
    }
    parameters = sites.constrain(partial(target.model.sample_parameters, target.prior), own.z)
    return State(parameters, statistics, own)
