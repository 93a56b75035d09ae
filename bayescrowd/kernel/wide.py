"""The functions of `tiled`, on all tiles at once, for accelerators.

A GPU would sit idle through a loop of small tiles. These take the same arguments and give the same
results, in a few steps that are each as wide as the labels.
"""

import jax
import jax.numpy as jnp
from jax import Array

from bayescrowd.kernel.tables import Tables
from bayescrowd.kernel.tiled import as_tables, log_rows, pick
from bayescrowd.kernel.tiles import Tiles


def expected_counts(tables: Tables, tiles: Tiles) -> tuple[Tables, Array]:
    q, log_likelihood = item_posterior(tables, tiles)
    weight = jnp.asarray(tiles.weight)
    return _counts(tables, tiles, q * weight[..., None]), jnp.vdot(weight, log_likelihood)


def sampled_counts(
    tables: Tables, tiles: Tiles, uniforms: Array, state_sums: Array
) -> tuple[Tables, Array]:
    q, _ = item_posterior(tables, tiles)
    state = pick(q.reshape(uniforms.size, -1), uniforms.ravel()).reshape(uniforms.shape)
    drawn = jax.nn.one_hot(state, q.shape[2], dtype=q.dtype) * jnp.asarray(tiles.weight)[..., None]
    return _counts(tables, tiles, drawn), state_sums + q


@jax.jit
def item_posterior(tables: Tables, tiles: Tiles) -> tuple[Array, Array]:
    log_weight, rows = log_rows(tables)
    if tiles.group is not None:
        log_weight = log_weight[jnp.asarray(tiles.group)]
    evidence = log_weight + rows[jnp.asarray(tiles.head)].sum(1)
    evidence = evidence.at[_tail_tiles(tiles)].add(rows[jnp.asarray(tiles.tail)], mode="drop")
    if tiles.log_prior is not None:
        evidence += jnp.repeat(tiles.log_prior, tables.state.shape[-1], axis=2)
    used = (jnp.arange(len(evidence)) < tiles.used)[:, None]
    q, log_likelihood = jax.nn.softmax(evidence), jax.nn.logsumexp(evidence, axis=2)
    return jnp.where(used[..., None], q, 0), jnp.where(used, log_likelihood, 0)


def _counts(tables: Tables, tiles: Tiles, q: Array) -> Tables:
    """From each slot's weight on each state, as [tile, lane, state]."""
    in_tail = q.at[_tail_tiles(tiles)].get(mode="fill", fill_value=0)
    by_state, by_cell = map(jnp.zeros_like, log_rows(tables))
    by_state = q.sum((0, 1)) if tiles.group is None else by_state.at[tiles.group].add(q)
    by_cell = by_cell.at[tiles.head].add(q[:, None])
    return as_tables(by_state, by_cell.at[tiles.tail].add(in_tail), tables)


def _tail_tiles(tiles: Tiles) -> Array:
    """The tile of each row of the tail. Rows of padding get one past the last."""
    rows = jnp.arange(jnp.shape(tiles.tail)[0])
    return jnp.searchsorted(jnp.asarray(tiles.tail_start), rows, side="right") - 1
