"""The likelihood on tiles of items, compiled. EM and Gibbs spend nearly all their time here."""

from collections.abc import Callable
from functools import partial, reduce
from typing import TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax

from bayescrowd.kernel.tables import MOST_UNROLLED, Tables, across_last, cell_rows, safe_log
from bayescrowd.kernel.tiles import Tiles

FUSED_ROWS = 5

Carry = TypeVar("Carry")


def expected_counts(tables: Tables, tiles: Tiles) -> tuple[Tables, Array]:
    """The E-step: the expected counts, and the log likelihood."""
    (log_weight, rows), group = log_rows(tables), tiles.group

    def add_tile(tile: Array, carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        by_state, by_cell, total = carry
        weight = at(tiles.weight, tile)
        q, log_likelihood = _posterior(log_weight, rows, tiles, tile, weight)
        by_cell = _fold_cells(tiles, tile, by_cell, partial(_add_rows, values=q))
        by_state = by_state + q if group is None else _add(by_state, at(group, tile), q)
        return by_state, by_cell, total + weight * log_likelihood

    lanes = jnp.shape(tiles.weight)[1]
    by_state = jnp.zeros((lanes, rows.shape[1]) if group is None else log_weight.shape)
    start = by_state, jnp.zeros_like(rows), jnp.zeros(lanes)
    by_state, by_cell, total = lax.fori_loop(0, tiles.used, add_tile, start)
    return as_tables(by_state.sum(0) if group is None else by_state, by_cell, tables), total.sum()


def sampled_counts(
    tables: Tables, tiles: Tiles, uniforms: Array, state_sums: Array
) -> tuple[Tables, Array]:
    """Draw each item's state and count. The tiles must not be collapsed.

    `uniforms` is [tile, lane]. The state probabilities are added to `state_sums`, which is
    [tile, lane, state].
    """
    log_weight, rows = log_rows(tables)
    n_states = rows.shape[1]

    def add_tile(tile: Array, carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        by_state, by_cell, sums = carry
        q, _ = _posterior(log_weight, rows, tiles, tile)
        state = pick(q, at(uniforms, tile))

        def count(counts: Array, cells: Array) -> Array:
            return _add(counts, (cells * n_states + state).ravel(), 1)

        by_cell = _fold_cells(tiles, tile, by_cell, count)
        place = state if tiles.group is None else at(tiles.group, tile) * n_states + state
        by_state = _add(by_state, place, at(tiles.weight, tile))
        return by_state, by_cell, put(sums, tile, at(sums, tile) + q)

    start = jnp.zeros(log_weight.size), jnp.zeros(rows.size, jnp.int32), state_sums
    by_state, by_cell, state_sums = lax.fori_loop(0, tiles.used, add_tile, start)
    return as_tables(by_state, by_cell.reshape(rows.shape).astype(rows.dtype), tables), state_sums


@jax.jit
def item_posterior(tables: Tables, tiles: Tiles) -> tuple[Array, Array]:
    """State probabilities as [tile, lane, state], and log likelihoods as [tile, lane]."""
    log_weight, rows = log_rows(tables)

    def fill_tile(tile: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        q, log_likelihood = _posterior(log_weight, rows, tiles, tile)
        return put(carry[0], tile, q), put(carry[1], tile, log_likelihood)

    shape = jnp.shape(tiles.weight)
    start = jnp.zeros((*shape, rows.shape[1])), jnp.zeros(shape)
    return lax.fori_loop(0, tiles.used, fill_tile, start)


def log_rows(tables: Tables) -> tuple[Array, Array]:
    """The states' log probabilities, by group if there are any, and the `cell_rows`."""
    return safe_log(tables.state).reshape(*tables.state.shape[:-2], -1), cell_rows(tables.answer)


def as_tables(by_state: Array, by_cell: Array, like: Tables) -> Tables:
    n_workers, n_classes, n_substates, _ = like.answer.shape
    answer = by_cell[: n_workers * n_classes].reshape(n_workers, n_classes, n_classes, n_substates)
    return Tables(by_state.reshape(like.state.shape), answer.transpose(0, 2, 3, 1))


def _posterior(
    log_weight: Array, rows: Array, tiles: Tiles, tile: Array, scale: Array | float = 1.0
) -> tuple[Array, Array]:
    """One tile's state probabilities, times `scale`, and its log likelihoods."""
    if tiles.group is not None:
        log_weight = _take(log_weight, at(tiles.group, tile))
    start = jnp.broadcast_to(log_weight, (jnp.shape(tiles.weight)[1], rows.shape[1]))
    if tiles.log_prior is not None:
        log_prior = at(tiles.log_prior, tile)
        start += jnp.repeat(log_prior, rows.shape[1] // log_prior.shape[1], axis=1)
    evidence = _fold_cells(tiles, tile, start, partial(_sum_rows, rows))
    # The barriers keep each step a flat loop that vectorises; fused, it is half as fast.
    barrier = lax.optimization_barrier
    top = barrier(across_last(jnp.maximum, evidence))
    odds = barrier(jnp.exp(barrier((evidence - top[:, None]).ravel()))).reshape(evidence.shape)
    total = barrier(across_last(jnp.add, odds))
    return odds * barrier(scale / total)[:, None], barrier(jnp.log(total)) + top


def _sum_rows(rows: Array, sums: Array, cells: Array) -> Array:
    """Add each lane's rows to its sums, a few at a time, which is what fits in registers."""
    for first in range(0, len(cells), FUSED_ROWS):
        taken = (_take(rows, row) for row in cells[first : first + FUSED_ROWS])
        sums = lax.optimization_barrier(sum(taken, sums))
    return sums


def pick(q: Array, uniforms: Array) -> Array:
    """Invert each row's distribution function."""

    def add(carry: tuple[Array, Array], column: Array) -> tuple[tuple[Array, Array], None]:
        below = carry[1] + column
        return (carry[0] + (below <= uniforms), below), None

    start, is_short = (
        (jnp.zeros(len(q), jnp.uint32), jnp.zeros(len(q))),
        q.shape[1] <= MOST_UNROLLED,
    )
    return lax.optimization_barrier(lax.scan(add, start, q.T[:-1], unroll=is_short)[0][0])


def _fold_cells(
    tiles: Tiles, tile: Array, carry: Carry, update: Callable[[Carry, Array], Carry]
) -> Carry:
    """Apply `update` to one tile's cells, as [row, lane]: the head, then each row of the tail."""
    carry = update(carry, lax.optimization_barrier(at(tiles.head, tile)))
    first, last = at(tiles.tail_start, tile), at(tiles.tail_start, tile + 1)
    return lax.fori_loop(
        first, last, lambda row, so_far: update(so_far, at(tiles.tail, row)[None]), carry
    )


def at(array: jax.typing.ArrayLike, index: Array) -> Array:
    array = jnp.asarray(array)
    return lax.dynamic_index_in_dim(array, index, keepdims=False, allow_negative_indices=False)


def put(array: Array, index: Array, value: Array) -> Array:
    return lax.dynamic_update_index_in_dim(array, value, index, 0, allow_negative_indices=False)


def _take(rows: Array, cells: Array) -> Array:
    return rows.at[cells].get(mode="promise_in_bounds")


def _add(sums: Array, cells: Array, values: Array | int) -> Array:
    return sums.at[cells].add(values, mode="promise_in_bounds")


def _add_rows(sums: Array, cells: Array, values: Array) -> Array:
    """Add each lane's values to its cell in every row."""
    if len(cells) > MOST_UNROLLED:
        return _add(sums, cells, values)
    return reduce(lambda so_far, row: _add(so_far, row, values), cells, sums)
