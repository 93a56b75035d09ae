"""NumPyro's Dirichlet, with a cheaper and more exact form of its stick-breaking transform.

NumPyro's form takes half of a gradient's time, and clips a share of the stick at 1 − 1e-16, which
a small concentration often passes. Its origin is the uniform vector, so that its random starts flip
the classes half of the time. Here the origin is a prior's mean, on the side of good workers.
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
    """It maps 0 to `centre`, normalised."""

    def __init__(self, centre: Array) -> None:
        self.centre = centre

    def __call__(self, x: Array) -> Array:
        size = x.shape[-1]
        x += _log_odds(self.centre)
        flat = lax.optimization_barrier(x.ravel())  # A short last axis would not vectorise.
        both = lax.optimization_barrier((jax.nn.sigmoid(flat), jax.nn.sigmoid(-flat)))
        taken, left = (each.reshape(x.shape) for each in both)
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
        return _log_odds(y) - _log_odds(self.centre)

    def log_abs_det_jacobian(self, x: Array, y: Array, intermediates: Any = None) -> Array:
        # The determinant's factors telescope to the product of the pieces.
        return jnp.log(y).sum(-1)

    def tree_flatten(self) -> Any:
        return (self.centre,), (("centre",), {})


def _log_odds(pieces: Array) -> Array:
    """Of each piece against all later ones."""
    later = lax.cumsum(pieces[..., 1:], axis=pieces.ndim - 1, reverse=True)
    return jnp.log(pieces[..., :-1] / later)


class Simplex(constraints.Constraint):
    """A constraint of our own, so that other models keep NumPyro's transform."""

    event_dim = 1

    def __init__(self, centre: Array) -> None:
        self.centre = centre

    def __call__(self, x: Array) -> Array:
        return constraints.simplex(x)

    def feasible_like(self, prototype: Array) -> Array:
        return constraints.simplex.feasible_like(prototype)

    def tree_flatten(self) -> Any:
        return (self.centre,), (("centre",), {})


class Dirichlet(dist.Dirichlet):
    @constraints.dependent_property(is_discrete=False, event_dim=1)
    def support(self) -> Simplex:
        return Simplex(jnp.asarray(self.concentration, float))


biject_to.register(Simplex, lambda simplex: StickBreaking(simplex.centre))
