"""NumPyro's NUTS as a pure step, which compiles once with the data as arguments.

`MCMC.run` would compile again for each chain and each call. NumPyro is slow to import, so that
waits until NUTS is used.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.flatten_util import ravel_pytree

from bayescrowd.inference.chains import Thinning
from bayescrowd.inference.mcmc import MCMC, Algorithm, State
from bayescrowd.inference.method import Problem
from bayescrowd.inference.preconditioning import Warp, warp_from_em
from bayescrowd.inference.tiled import Overview, Target
from bayescrowd.kernel.differentiable import observe
from bayescrowd.kernel.variates import jax_key, open_uniforms, subkey
from bayescrowd.models.base import Model
from bayescrowd.models.conjugate import ConjugateModel
from bayescrowd.models.generative import GenerativeModel, Parameters
from bayescrowd.options import probability, whole_number
from bayescrowd.runtime.sharding import ShardedLabels

MOST_HALVINGS = 2  # of the step, after a divergence

# From a position to the model's own unconstrained sites, and the log Jacobian.
Coordinates = Callable[[Array], tuple[Parameters, Array]]


class _Own(NamedTuple):
    hmc: Any  # NumPyro's state, at a flat position, and without its keys
    warp: Warp | None
    key: Array


def init(target: Target, key: Array, parameters: Parameters) -> State:
    key, position = lax.bitcast_convert_type(key, jnp.uint64), _flattened(target, parameters)[0]
    warp = None
    if isinstance(target.model, ConjugateModel):  # For the others, EM is no quicker than a warm-up.
        warp = warp_from_em(target, parameters)
        position = 4 * open_uniforms(subkey(key, 1), position.shape) - 2
    coordinates = _coordinates(target, parameters, warp)
    hmc, _ = _kernel(target, coordinates, position)
    return _described(target, coordinates, _Own(hmc, warp, subkey(key, 0)))


def step(target: Target, state: State, sums: Array) -> tuple[State, Array]:
    hmc, warp, key = state.own
    coordinates = _coordinates(target, state.parameters, warp)
    # NumPyro's sampling function works only after its init has run; the compiler drops that work.
    _, sample = _kernel(target, coordinates, hmc.z)
    hmc = sample(_with_key(hmc, jax_key(subkey(key, 1))))
    state = _described(target, coordinates, _Own(hmc, warp, subkey(key, 0)))
    return state, sums + target.labels.state_probabilities(target.grouped.tables(state.parameters))


def with_half_steps(state: State) -> State:
    hmc = state.own.hmc
    tuned = hmc.adapt_state._replace(step_size=hmc.adapt_state.step_size / 2)
    return state._replace(own=state.own._replace(hmc=hmc._replace(adapt_state=tuned)))


@dataclass(frozen=True, kw_only=True)
class NUTS(MCMC):
    """Draw from the posterior by NumPyro's No-U-Turn sampler.

    It is slower than Gibbs, and can mix better. If it diverges, it halves its step and draws again,
    at most twice. Setting `thin` turns that off.

    Args:
        target_accept: The acceptance rate to aim for. Raise it towards 1 for smaller steps and
            fewer divergences. When `fit` chooses the settings, it uses 0.95 for the random-effects
            model.
        max_tree_depth: A draw takes at most 2 to this power leapfrog steps.
    """

    target_accept: float = 0.8
    max_tree_depth: int = 10

    name: ClassVar = "nuts"
    collapses: ClassVar = True
    uses_gradients: ClassVar = True
    passes_per_draw: ClassVar = 50
    table_copies: ClassVar = 50

    def __post_init__(self) -> None:
        super().__post_init__()
        probability(self.target_accept, "target_accept", example=0.95)
        whole_number(self.max_tree_depth, "max_tree_depth", least=1)

    def can_fit(self, model: Model) -> bool:
        return isinstance(model, GenerativeModel)

    def suited_to(self, problem: Problem, given: Collection[str] | None) -> Self:
        if given is None or "target_accept" in given or not problem.model.target_accept:
            return self
        return replace(self, target_accept=problem.model.target_accept)

    def thinning(self, model: Model, overview: Overview, processes: int) -> Thinning:
        return self.within_budget(overview.work, NUTS.draws, retries=MOST_HALVINGS)

    def algorithm(self) -> Algorithm:
        # Importing NumPyro adds to JAX's settings. During a trace, that would compile it twice.
        import bayescrowd.models.program  # noqa: F401

        return Algorithm(init, step, with_half_steps)

    def target(self, problem: Problem, labels: ShardedLabels) -> Target:
        observed = jax.device_put(observe(problem.labels))
        tuning = self.warmup, self.target_accept, self.max_tree_depth
        return replace(super().target(problem, labels), observed=observed, tuning=tuning)


def _flattened(target: Target, parameters: Parameters) -> tuple[Array, Callable[[Array], Any]]:
    """The unconstrained sites as one vector, so that each step on them is compiled once."""
    from bayescrowd.models.sites import unconstrain

    program = partial(target.grouped.sample_parameters, target.prior)
    return ravel_pytree(unconstrain(program, parameters))


def _coordinates(target: Target, like: Parameters, warp: Warp | None) -> Coordinates:
    _, unravel = _flattened(target, like)

    def coordinates(position: Array) -> tuple[Parameters, Array]:
        flat, log_jacobian = warp(position) if warp else (position, jnp.zeros(()))
        return unravel(flat), log_jacobian

    return coordinates


def _kernel(target: Target, coordinates: Coordinates, position: Array) -> tuple[Any, Any]:
    """NumPyro's first state, and its function from one state to the next."""
    from numpyro.infer.hmc import hmc

    from bayescrowd.models.program import potential

    def energy(position: Array) -> Array:
        sites, log_jacobian = coordinates(position)
        return potential(target.grouped, target.prior, target.observed, sites) - log_jacobian

    begin, sample = hmc(energy, algo="NUTS")
    warmup, accept, depth = target.tuning
    options = {"step_size": 0.1, "target_accept_prob": accept, "max_tree_depth": depth}
    return begin(position, warmup, rng_key=jax_key(jnp.uint64(0)), **options), sample


def _with_key(hmc: Any, key: Array | None) -> Any:
    """A checkpoint cannot hold JAX's keys, so each step lends one."""
    return hmc._replace(rng_key=key, adapt_state=hmc.adapt_state._replace(rng_key=key))


def _described(target: Target, coordinates: Coordinates, own: _Own) -> State:
    from bayescrowd.models.sites import constrain

    hmc, (sites, log_jacobian) = own.hmc, coordinates(own.hmc.z)
    statistics = {
        "lp": -hmc.potential_energy - log_jacobian,
        "energy": hmc.energy,
        "diverging": hmc.diverging,
        "n_steps": hmc.num_steps,
        "step_size": hmc.adapt_state.step_size,
        "acceptance_rate": hmc.accept_prob,
    }
    parameters = constrain(partial(target.grouped.sample_parameters, target.prior), sites)
    return State(parameters, statistics, own._replace(hmc=_with_key(hmc, None)))
