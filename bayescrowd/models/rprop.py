"""Maximising by Rprop (Riedmiller and Braun), for an M-step that has no closed form.

Each coordinate has its own step, which grows while its gradient keeps its sign and shrinks when
that turns. So workers with ten labels and with ten thousand settle equally fast.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.flatten_util import ravel_pytree

FIRST_STEP, LONGEST_STEP, SETTLED_STEP = 0.02, 1.0, 1e-7
GROWTH, SHRINKAGE = 1.2, 0.5
MOST_STEPS = 100
BOUND = 30.0  # in log odds. A mode on the boundary would draw a coordinate on without end.


class _State(NamedTuple):
    position: Array
    direction: Array
    step: Array
    best: tuple[Array, Array, Array]  # objective, its second value, position
    taken: Array


def rprop(objective: Callable[[Any], tuple[Array, Array]], start: Any) -> tuple[Any, Array]:
    """The best point seen, which may be `start`, and the second value that `objective` gave it."""
    flat, unravel = ravel_pytree(start)
    with_gradient = jax.value_and_grad(lambda position: objective(unravel(position)), has_aux=True)

    def advance(state: _State) -> _State:
        values, gradient = with_gradient(state.position)
        seen = (*values, state.position)
        best = lax.cond(values[0] > state.best[0], lambda: seen, lambda: state.best)
        turn = jnp.sign(gradient) * state.direction
        factor = jnp.select([turn > 0, turn < 0], [GROWTH, SHRINKAGE], 1.0)
        step = jnp.minimum(state.step * factor, LONGEST_STEP)
        direction = jnp.where(turn < 0, 0, jnp.sign(gradient))
        position = jnp.clip(state.position + direction * step, -BOUND, BOUND)
        return _State(position, direction, step, best, state.taken + 1)

    def unsettled(state: _State) -> Array:
        return (state.taken < MOST_STEPS) & (state.step.max() > SETTLED_STEP)

    best = jnp.full((), -jnp.inf, float), jnp.zeros(()), flat
    first = _State(flat, jnp.zeros_like(flat), jnp.full_like(flat, FIRST_STEP), best, jnp.array(0))
    _, second, position = lax.while_loop(unsettled, advance, first).best
    return unravel(position), second
