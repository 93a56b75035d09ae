"""Uniform, gamma and Dirichlet draws for whole arrays at once.

`jax.random` would take most of a Gibbs sweep, and most of its compilation: its generator is a
cipher, and its gamma sampler loops over elements. Here the generator is SplitMix64, and a key is
one unsigned 64-bit number.
"""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.extend.random import define_prng_impl
from jax.typing import DTypeLike

from bayescrowd.kernel.tables import across_last

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
MIXERS = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


def random_bits(key: Array, shape: tuple[int, ...]) -> Array:
    """The first outputs of SplitMix64 from the seed `key`. Each can serve as a new key."""
    return _mix(key + GOLDEN * (lax.iota(jnp.uint64, math.prod(shape)) + 1)).reshape(shape)


def subkey(key: Array, number: Array | int) -> Array:
    """Entry `number` of `random_bits(key, ...)`."""
    return _mix(key + GOLDEN * (jnp.asarray(number, jnp.uint64) + 1))


def jax_key(key: Array) -> Array:
    """The key in the form that `jax.random` takes, which then uses this generator too."""
    return jax.random.wrap_key_data(_halves(key), impl=_SPLITMIX)


def open_uniforms(key: Array, shape: tuple[int, ...]) -> Array:
    """Uniforms strictly between 0 and 1."""
    return _to_uniform(random_bits(key, shape), float)


def normals(key: Array, shape: tuple[int, ...]) -> Array:
    return _to_normal(random_bits(key, shape)).astype(float)


def log_gamma(key: Array, shape: Array) -> Array:
    """The logarithms of Gamma(shape, 1) draws, by Marsaglia and Tsang's method.

    A shape below 1 is raised by 1 and the draw multiplied by U^(1/shape). In logarithms this
    cannot underflow. The work is in single precision, which rounds a draw by about a millionth.
    """
    shape = shape.astype(jnp.float32)
    small = shape < 1
    d = jnp.where(small, shape + 1, shape) - 1 / 3
    c = 1 / jnp.sqrt(9 * d)

    def propose(state: tuple[Array, Array]) -> tuple[Array, Array]:
        attempt, steps = state
        bits = lax.optimization_barrier(random_bits(subkey(key, attempt), shape.shape))
        t = lax.optimization_barrier(c * _to_normal(bits))
        # Their test, with the large terms cancelled by hand. NaN, and so rejected, below t = -1.
        bound = 3 * d * (jnp.log1p(t) - t + t**2 / 2 - t**3 / 3)
        accept = jnp.log(_to_uniform(bits << 32, jnp.float32)) < bound
        return attempt + 1, jnp.where(jnp.isnan(steps) & accept, t, steps)

    # NaN marks a draw still to be made. A shape that is not finite would be rejected for ever.
    start = jnp.ones((), jnp.uint64), jnp.where(jnp.isfinite(d), jnp.nan, jnp.zeros_like(d))
    _, steps = lax.while_loop(lambda state: jnp.isnan(state[1]).any(), propose, start)
    lowered = jnp.log(_to_uniform(random_bits(subkey(key, 0), shape.shape), jnp.float32)) / shape
    logs = jnp.log(d * (1 + steps) ** 3) + jnp.where(small, lowered, 0)
    return lax.optimization_barrier(logs.astype(float))


def dirichlets(key: Array, concentrations: dict[str, Array]) -> dict[str, Array]:
    """One Dirichlet draw along the last axis of each array, from a single gamma call."""
    shapes = jnp.concatenate([array.ravel() for array in concentrations.values()])
    flat = log_gamma(key, lax.optimization_barrier(shapes))
    draws, start = {}, 0
    for name, array in concentrations.items():
        logs = flat[start : start + array.size].reshape(-1, array.shape[-1])
        shifted = lax.optimization_barrier((logs - across_last(jnp.maximum, logs)[:, None]).ravel())
        gammas = lax.optimization_barrier(jnp.exp(shifted)).reshape(logs.shape)
        draws[name] = (gammas / across_last(jnp.add, gammas)[:, None]).reshape(array.shape)
        start += array.size
    return draws


def _mix(bits: Array) -> Array:
    bits = (bits ^ (bits >> 30)) * MIXERS[0]
    bits = (bits ^ (bits >> 27)) * MIXERS[1]
    return bits ^ (bits >> 31)


def _to_uniform(bits: Array, dtype: DTypeLike) -> Array:
    """From the top 31 bits, since a signed 32-bit conversion is the one that vectorises."""
    return ((bits >> 33).astype(jnp.int32).astype(dtype) + 0.5) * 2.0**-31


def _to_normal(bits: Array) -> Array:
    """From the top 24 bits, in single precision: right to 1e-7, out to 5.4 standard deviations."""
    centred = ((bits >> 40).astype(jnp.int32) * 2 + (1 - 2**24)).astype(jnp.float32)
    return math.sqrt(2) * lax.erf_inv(centred * np.float32(2.0**-24))


def _halves(keys: Array) -> Array:
    return lax.bitcast_convert_type(keys, jnp.uint32)


def _whole(halves: Array) -> Array:
    return lax.bitcast_convert_type(halves, jnp.uint64)


_SPLITMIX = define_prng_impl(
    key_shape=(2,),
    seed=lambda seed: _halves(seed.astype(jnp.uint64)),
    split=lambda key, shape: _halves(random_bits(_whole(key), shape)),
    random_bits=lambda key, width, shape: random_bits(_whole(key), shape).astype(f"uint{width}"),
    fold_in=lambda key, number: _halves(subkey(_whole(key), number)),
    name="splitmix64",
)
