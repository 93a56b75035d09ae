"""Gamma and Dirichlet draws for whole arrays at once.

`jax.random.gamma` runs a rejection loop per element, and would take most of a Gibbs sweep.
"""

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.scipy.special import ndtri


def open_uniforms(key: Array, shape: tuple[int, ...]) -> Array:
    """Uniforms strictly between 0 and 1, from 32 random bits each."""
    return (jax.random.bits(key, shape, jnp.uint32).astype(float) + 0.5) * 2.0**-32


def log_gamma(key: Array, shape: Array) -> Array:
    """The logarithms of Gamma(shape, 1) draws, by Marsaglia and Tsang's method.

    A shape below 1 is raised by 1 and the draw multiplied by U^(1/shape). In logarithms this
    cannot underflow.
    """
    small = shape < 1
    d = jnp.where(small, shape + 1, shape) - 1 / 3
    c = lax.rsqrt(9 * d)

    def propose(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        attempt, draws, pending = state
        u, v, w = lax.optimization_barrier(
            open_uniforms(jax.random.fold_in(key, attempt), (3, *shape.shape))
        )
        x = lax.optimization_barrier(ndtri(u))
        root = 1 + c * x
        log_cube = lax.optimization_barrier(3 * jnp.log(jnp.maximum(root, 1e-100)))
        accept = (root > 0) & (jnp.log(v) < x * x / 2 + d * (1 - root**3 + log_cube))
        proposal = log_cube + jnp.where(small, jnp.log(w) / shape, 0)
        return attempt + 1, jnp.where(pending, proposal, draws), pending & ~accept

    # A shape that is not a number would be rejected for ever.
    start = jnp.uint32(0), jnp.zeros_like(d), jnp.isfinite(d)
    _, draws, _ = lax.while_loop(lambda state: state[2].any(), propose, start)
    return jnp.log(d) + draws


def dirichlets(key: Array, concentrations: dict[str, Array]) -> dict[str, Array]:
    """One Dirichlet draw along the last axis of each array, from a single gamma call."""
    flat = log_gamma(key, jnp.concatenate([array.ravel() for array in concentrations.values()]))
    draws, start = {}, 0
    for name, array in concentrations.items():
        draws[name] = jax.nn.softmax(flat[start : start + array.size].reshape(array.shape))
        start += array.size
    return draws
