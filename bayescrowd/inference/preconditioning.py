"""Coordinates in which NUTS finds a posterior nearly round, from what EM knows of it.

Given EM's expected counts, a probability vector is Dirichlet, and each of its stick-breaking
coordinates is the log odds of a Beta(α + m, β + n): a prior, plus counts. Where α and m are small,
that has a tail of length 1/α beside a steep wall, and no one step size suits both. The map

    x = centre + slope × y - ramp(-y - m) / α + ramp(y - n) / β

takes a standard logistic y to nearly that distribution. The ramp is softplus, in an algebraic form
that is cheaper. The counts only push the prior's tails outwards, since other classes could explain
those labels. The map is an exact change of variables, so a poor guess costs only time.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from bayescrowd.inference.tiled import Target
from bayescrowd.kernel.tables import Tables
from bayescrowd.models.conjugate import normalise, with_history
from bayescrowd.models.generative import Parameters

EM_STEPS = 30
BEND = 2.0  # ramp(z) = (z + √(z² + BEND)) / 2
LOGISTIC_SD = np.pi / np.sqrt(3)


class Warp(NamedTuple):
    """The map, for all coordinates at once."""

    centre: Array
    slope: Array
    length: Array  # [side, coordinate]: 1 / α and 1 / β
    counts: Array  # m and n

    def __call__(self, y: Array) -> tuple[Array, Array]:
        """x, and the log Jacobian."""
        x, stretch = self.centre + self.slope * y, self.slope
        for sign, length, counts in zip((-1, 1), self.length, self.counts, strict=True):
            z = sign * y - counts
            inverse = lax.rsqrt(z**2 + BEND)
            x += sign * length * (z + (z**2 + BEND) * inverse) / 2
            stretch += length * (1 + z * inverse) / 2
        return x, jnp.log(stretch).sum()


def warp_from_em(target: Target, parameters: Parameters) -> Warp:
    """For a conjugate model, after some steps of EM from these parameters."""
    from bayescrowd.models.sites import unconstrain

    model, prior = target.grouped, replace(target.prior, mode_shift=jnp.zeros(()))

    def step(_: Array, state: tuple[Tables, Parameters]) -> tuple[Tables, Parameters]:
        counts, _ = target.labels.expected_counts(model.tables(state[1]), jnp.zeros(()))
        counts = with_history(counts, prior)
        return counts, model.m_step(counts, state[1], prior)[0]

    nothing = jax.tree.map(jnp.zeros_like, model.tables(parameters))
    counts, parameters = lax.fori_loop(0, EM_STEPS, step, (nothing, parameters))
    rows, bare = (model.conditionals(each, parameters, prior) for each in (counts, nothing))
    means = parameters | {name: normalise(each) for name, each in rows.items()}
    middle = unconstrain(partial(model.sample_parameters, prior), means)
    by_site = [_site(middle[name], rows.get(name), bare.get(name)) for name in sorted(middle)]
    flat = jnp.concatenate([each.reshape(len(each), -1) for each in by_site], axis=1)
    return Warp(flat[0], flat[1], flat[2:4], flat[4:])


def _site(middle: Array, posterior: Array | None, prior: Array | None) -> Array:
    """`middle` is the coordinate of the posterior's mean: log(a / b), less the site's origin."""
    if posterior is None or prior is None:
        return jnp.stack(jnp.broadcast_arrays(middle, LOGISTIC_SD**-2, 0, 0, 0, 0))
    (a, b), (prior_a, prior_b) = _sticks(posterior), _sticks(prior)
    # Gamma(a) is Gamma(a + 1) × uniform^(1/a). The first factor's logarithm is nearly normal.
    centre = middle + jnp.log1p(0.5 / a) - jnp.log1p(0.5 / b)
    slope = jnp.sqrt(1 / (a + 1) + 1 / (b + 1)) / LOGISTIC_SD
    tails = 1 / prior_a, 1 / prior_b, a - prior_a, b - prior_b
    return jnp.stack(jnp.broadcast_arrays(centre, slope, *tails))


def _sticks(concentration: Array) -> tuple[Array, Array]:
    """Each piece, and all the later ones."""
    axis = concentration.ndim - 1
    return concentration[..., :-1], lax.cumsum(concentration[..., 1:], axis=axis, reverse=True)
