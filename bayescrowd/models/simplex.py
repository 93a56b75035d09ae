"""NumPyro's Dirichlet, with a cheaper and more exact form of its stick-breaking transform.

The coordinates are NumPyro's own. Its form takes half of a gradient's time, and clips a share
of the stick at 1 − 1e-16, which a small concentration often passes.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpyro.distributions as dist
from jax import Array, lax
from numpyro.distributions import biject_to, constraints
from numpyro.distributions.transforms import StickBreakingTransform

from bayescrowd.kernel.tables import MOST_UNROLLED


class StickBreaking(StickBreakingTransform):
    def __call__(self, x: Array) -> Array:
        size = x.shape[-1]
        x = lax.optimization_barrier(x - jnp.log(size - jnp.arange(size)))
        taken, left = lax.optimization_barrier((jax.nn.sigmoid(x), jax.nn.sigmoid(-x)))
        one = jnp.ones((*x.shape[:-1], 1), x.dtype)
        if size > MOST_UNROLLED:
            sticks = jnp.concatenate([one, jnp.cumprod(left, axis=-1)], axis=-1)
            return lax.optimization_barrier(sticks * jnp.concatenate([taken, one], axis=-1))
        stick, pieces = one[..., 0], []
        for index in range(size):
            pieces.append(stick * taken[..., index])
            stick *= left[..., index]
        return lax.optimization_barrier(jnp.stack([*pieces, stick], axis=-1))

    def _inverse(self, y: Array) -> Array:
        return super()._inverse(y / y.sum(-1, keepdims=True))  # A start may not sum to 1 exactly.

    def log_abs_det_jacobian(self, x: Array, y: Array, intermediates: Any = None) -> Array:
        # The determinant's factors telescope to the product of the pieces.
        return jnp.log(y).sum(-1)


class _Simplex(type(constraints.simplex)):  # type: ignore[misc]
    """A constraint of our own, so that other models keep NumPyro's transform."""


class Dirichlet(dist.Dirichlet):
    support = _Simplex()


biject_to.register(_Simplex, lambda _: StickBreaking())
