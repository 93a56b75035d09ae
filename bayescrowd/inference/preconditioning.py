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

from bayescrowd.inference.em import Point, em_update
from bayescrowd.inference.tiled import Target
from bayescrowd.models.conjugate import normalise, with_history
from bayescrowd.models.generative import Parameters

EM_STEPS = 30
BEND = 2.0  # ramp(z) = (z + √(z² + BEND)) / 2
LOGISTIC_SD = np.pi / np.sqrt(3)


class Tail(NamedTuple):
    prior: Array
    counts: Array


class Warp(NamedTuple):
    """The map for one site."""

    centre: Array
    slope: Array
    tails: tuple[Tail, ...] = ()  # the left and the right

    def __call__(self, y: Array) -> tuple[Array, Array]:
        """x, and the log Jacobian."""
        x, stretch = self.centre + self.slope * y, jnp.broadcast_to(self.slope, y.shape)
        for sign, (prior, counts) in zip((-1, 1), self.tails, strict=False):
            z = sign * y - counts
            root = jnp.sqrt(z**2 + BEND)
            x, stretch = x + sign * (z + root) / (2 * prior), stretch + (1 + z / root) / (2 * prior)
        return x, jnp.log(stretch).sum()


def warps_from_em(target: Target, parameters: Parameters) -> dict[str, Warp]:
    """For each site of a conjugate model, after some steps of EM from these parameters."""
    from bayescrowd.models.sites import unconstrain

    target = replace(target, prior=replace(target.prior, mode_shift=jnp.zeros(())))
    model, prior = target.grouped, target.prior
    first = Point(
        parameters, *target.labels.expected_counts(model.tables(parameters), jnp.zeros(()))
    )
    point = lax.fori_loop(
        0, EM_STEPS, lambda _, at: em_update(target, at.counts, at.parameters), first
    )
    rows = model.conditionals(with_history(point.counts, prior), point.parameters, prior)
    means = point.parameters | {name: normalise(each) for name, each in rows.items()}
    middle = unconstrain(partial(model.sample_parameters, prior), means)
    bare = model.conditionals(jax.tree.map(jnp.zeros_like, point.counts), point.parameters, prior)
    return {name: _warp(each, rows.get(name), bare.get(name)) for name, each in middle.items()}


def warped(warps: dict[str, Warp], position: Parameters) -> tuple[Parameters, Array]:
    """The model's own coordinates, and the log Jacobian. A site with no warp is left as it is."""
    moved = {name: warp(position[name]) for name, warp in warps.items()}
    log_jacobian = sum((each[1] for each in moved.values()), jnp.zeros(()))
    return position | {name: each[0] for name, each in moved.items()}, log_jacobian


def _warp(middle: Array, posterior: Array | None, prior: Array | None) -> Warp:
    """`middle` is the coordinate of the posterior's mean: log(a / b), less the site's origin."""
    if posterior is None or prior is None:
        return Warp(middle, jnp.ones(()) / LOGISTIC_SD**2)
    (a, b), (prior_a, prior_b) = _sticks(posterior), _sticks(prior)
    # Gamma(a) is Gamma(a + 1) × uniform^(1/a). The first factor's logarithm is nearly normal.
    centre = middle + jnp.log1p(0.5 / a) - jnp.log1p(0.5 / b)
    slope = jnp.sqrt(1 / (a + 1) + 1 / (b + 1)) / LOGISTIC_SD
    return Warp(centre, slope, (Tail(prior_a, a - prior_a), Tail(prior_b, b - prior_b)))


def _sticks(concentration: Array) -> tuple[Array, Array]:
    """Each piece, and all the later ones."""
    axis = concentration.ndim - 1
    return concentration[..., :-1], lax.cumsum(concentration[..., 1:], axis=axis, reverse=True)
