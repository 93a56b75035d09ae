"""Acceleration of EM by squared extrapolation (Varadhan and Roland's SQUAREM).

After two plain iterations, the counts are extrapolated along the path that they took. Working on
their square roots keeps them from turning negative, and serves every model alike. The caller
rejects an extrapolation that lowers the objective.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from bayescrowd.kernel.tables import Tables

GROWTH = 4.0


class Path(NamedTuple):
    older: Tables
    old: Tables
    longest: Array  # the bound on the step length; 1 is a plain step


def begin(counts: Tables) -> Path:
    return Path(counts, counts, jnp.full((), GROWTH, float))


def next_input(path: Path, counts: Tables, extrapolate: Array) -> tuple[Tables, Path]:
    """The counts for the next M-step, and the path with the present ones added."""
    chosen = lax.cond(extrapolate, _extrapolate, lambda path, counts: counts, path, counts)
    return chosen, Path(path.old, counts, path.longest)


def adapt(path: Path, extrapolated: Array, accepted: Array) -> Path:
    longest = jnp.clip(path.longest * jnp.where(accepted, GROWTH, GROWTH**-2), 2, 1e3)
    return path._replace(longest=jnp.where(extrapolated, longest, path.longest))


def _extrapolate(path: Path, counts: Tables) -> Tables:
    older, old, new = jax.tree.map(jnp.sqrt, (path.older, path.old, counts))
    # The first and second differences of the path.
    first = jax.tree.map(jnp.subtract, old, older)
    second = jax.tree.map(lambda a, b, c: c - 2 * b + a, older, old, new)
    ratio = (first.answer**2).sum() / jnp.maximum((second.answer**2).sum(), 1e-300)
    step = jnp.clip(jnp.sqrt(ratio), 1, path.longest)
    return jax.tree.map(lambda a, r, v: (a + 2 * step * r + step**2 * v) ** 2, older, first, second)
