"""Collapsed Gibbs sweeps: each item's class given all the others, with θ and π integrated out.

    p(z[i] = k | the rest) ∝ (α[k] + M[k]) Π (β[a, k, c] + N[a, k, c]) / Σ_c (β + N)[a, k, c]

The product is over the labels (a, c) of item i. M counts the other items by class, and N counts
their labels. Only the cells, the (worker, label) pairs that occur, are counted, so a sweep costs
labels × classes however many workers there are.
"""

import operator
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from bayescrowd.data.labels import NO_GOLD
from bayescrowd.kernel.scan import PIECE, Scan, Tally
from bayescrowd.kernel.tiled import at, put
from bayescrowd.kernel.variates import open_uniforms, subkey

# A turn is about the golden angle, which repeats least. Without jitter, items would stay in step.
TURN, JITTER = 0.382, 0.02
# Only a phase's tick is kept. Rounding errors would grow in the rest, and differ between machines.
TICKS = 256


class Assignment(NamedTuple):
    classes: Any  # [item]
    phases: Any  # [item]: uniform among the `TICKS`, and independent of all else; see `_turned`
    counts: Tally


class Sums(NamedTuple):
    q: Any  # [item, class]: the class probabilities, added up over an item's visits
    sweeps: Any  # how many were made. The first visits every item.


class Stretch(NamedTuple):
    """Some draws of one chain."""

    key: Any
    thin: Any  # sweeps for each draw
    parts: Any
    ends: Any  # [part + 1, and spares]: 0, and the draws made by the end of each part


class Counts(NamedTuple):
    """After each draw. Those by cell are far larger, so they are only kept after each part."""

    by_cell: Any  # [part, cell, class]
    right: Any  # [draw, worker, class]: the labels that name their item's class
    by_worker: Any  # [draw, worker, class]
    by_class: Any  # [draw, class]


def sweeps_under(
    prior: Tally, block: int, scan: Scan, state: Assignment, sums: Sums, stretch: Stretch
) -> tuple[Assignment, Sums, Counts]:
    """`sweeps`, for a state that holds the counts alone. The arrays are NumPy's or traced."""
    state = state._replace(counts=Tally(*map(operator.add, state.counts, prior)))
    state, sums, rows = sweeps(block, scan, state, sums, stretch)
    return state._replace(counts=Tally(*map(less_prior, state.counts, prior))), sums, rows


def less_prior(both: Any, prior: Any) -> Any:
    """It is in the library of `prior`, so that NumPy's callers compile nothing."""
    library = prior.__array_namespace__()
    return library.round(library.asarray(both) - prior)


@partial(jax.jit, static_argnums=0, donate_argnames="sums")
def sweeps(
    block: int, scan: Scan, state: Assignment, sums: Sums, stretch: Stretch
) -> tuple[Assignment, Sums, Counts]:
    """All counts by cell and by worker include β here, which halves what a sweep reads.

    Those that it gives are in `block` rows, used or not.
    """
    results = _draws(block, scan, state, sums, stretch)
    if jax.__version_info__[:2] != (0, 10):
        return results
    # JAX 0.10 must be asked to emit the loops as one piece of machine code, or they take ten times
    # as long. It aborts if an index goes unused, which the spare rows of a `Tally` rule out. No
    # other JAX is given this private hint: 0.12 does the same by itself.
    from jax.experimental.xla_metadata import set_xla_metadata

    return set_xla_metadata(results, xla_cpu_small_call="true", inlineable="false")


@partial(jax.jit, static_argnums=0)
def _draws(
    block: int, scan: Scan, state: Assignment, sums: Sums, stretch: Stretch
) -> tuple[Assignment, Sums, Counts]:
    def draw(index: Array, carry: tuple[Assignment, Sums, Counts]) -> Any:
        def sweep(number: Array, both: tuple[Assignment, Sums]) -> tuple[Assignment, Sums]:
            return _sweep(scan, subkey(stretch.key, index * stretch.thin + number), *both)

        (state, sums), rows = lax.fori_loop(0, stretch.thin, sweep, carry[:2]), carry[2]
        by_cell, by_worker, by_class = state.counts
        right = by_cell.ravel().at[scan.diagonal].get(mode="promise_in_bounds")
        small = map(put, rows[1:], [index] * 3, (right, by_worker, by_class))
        return state, sums, Counts(rows.by_cell, *small)

    def part(number: Array, carry: tuple[Assignment, Sums, Counts]) -> Any:
        state, sums, rows = lax.fori_loop(
            at(stretch.ends, number), at(stretch.ends, number + 1), draw, carry
        )
        by_cell = put(rows.by_cell, number, state.counts.by_cell)
        return state, sums, rows._replace(by_cell=by_cell)

    by_cell, by_worker, by_class = state.counts
    small = (jnp.zeros((block, *row.shape)) for row in (by_worker, by_worker, by_class))
    blank = Counts(jnp.zeros((len(stretch.ends) - 1, *by_cell.shape)), *small)
    return lax.fori_loop(0, stretch.parts, part, (state, sums, blank))


def _sweep(scan: Scan, key: Array, state: Assignment, sums: Sums) -> tuple[Assignment, Sums]:
    # In pieces, since XLA does not make machine code of a loop that has large arrays by item.
    def update_piece(number: Array, both: tuple[Assignment, Array]) -> tuple[Assignment, Array]:
        ((classes, phases, counts), sums), first = both, number * PIECE
        cut = partial(lax.dynamic_slice_in_dim, start_index=first, slice_size=PIECE)
        paste = partial(lax.dynamic_update_slice_in_dim, start_index=first, axis=0)
        piece = scan._replace(
            n_items=jnp.minimum(scan.n_items - first, PIECE),
            start=cut(scan.start, slice_size=PIECE + 1),
            gold=cut(scan.gold),
            odds=None if scan.odds is None else cut(scan.odds),
        )
        before = Assignment(cut(classes), cut(phases), counts)
        after, q = _update(piece, subkey(key, number + 1), before, cut(sums))
        classes, phases = paste(classes, after.classes), paste(phases, after.phases)
        return Assignment(classes, phases, after.counts), paste(sums, q)

    is_due = (scan.periods > 0) & (sums.sweeps & (scan.periods - 1) == 0)
    state, q = lax.fori_loop(np.int32(0), is_due.sum(dtype=np.int32), update_piece, (state, sums.q))
    if scan.swaps is not None:
        state = _swaps(scan, subkey(key, 0), state)
    return state, Sums(q, sums.sweeps + 1)


def _update(scan: Scan, key: Array, state: Assignment, sums: Array) -> tuple[Assignment, Array]:
    def update(item: Array, carry: tuple[Assignment, Array]) -> tuple[Assignment, Array]:
        (classes, phases, counts), sums = carry
        # Read from the first state: reading the array that is written would copy it each time.
        old = at(state.classes, item)
        odds = _conditional(scan, counts, item, old)
        q = odds / odds.sum()
        new, phase = _turned(q, old, at(state.phases, item), subkey(key, item))
        counts = _move(scan, counts, item, old, new)
        moved = Assignment(put(classes, item, new), put(phases, item, phase), counts)
        return moved, _add(sums, item, q)

    return lax.fori_loop(np.int32(0), scan.n_items, update, (state, sums))


def _swaps(scan: Scan, key: Array, state: Assignment) -> Assignment:
    def swap(number: Array, state: Assignment) -> Assignment:
        return _swap(scan, subkey(key, number), state)

    return lax.fori_loop(np.int32(0), scan.swaps, swap, state)


def _swap(scan: Scan, key: Array, state: Assignment) -> Assignment:
    """A Metropolis step in which two random items exchange classes.

    With few items and many workers, a class may suit either of two items and not both. One item at
    a time, the chain would have to pass through the unlikely state between.
    """
    uniforms = open_uniforms(key, (3,))
    one, other = (uniforms[:2] * scan.n_items).astype(jnp.int32)
    first, second = at(state.classes, one), at(state.classes, other)
    there = _conditional(scan, state.counts, one, first)
    counts = _move(scan, state.counts, one, first, second)
    back = _conditional(scan, counts, other, second)
    accept = uniforms[2] < at(there, second) / at(there, first) * at(back, first) / at(back, second)
    item = jnp.where(accept, other, one)  # It takes the first's class, or the first goes back.
    classes = put(put(state.classes, one, second), item, first)
    return Assignment(classes, state.phases, _move(scan, counts, item, second, first))


def _conditional(scan: Scan, counts: Tally, item: Array, old: Array) -> Array:
    """The class probabilities, up to a factor, of an item that is counted in class `old`."""
    classes = jnp.arange(len(scan.alpha))
    own = lax.optimization_barrier((classes == old).astype(float))

    def multiply(label: Array, odds: Array) -> Array:
        cell, worker = at(scan.cell, label), at(scan.worker, label)
        given, total = at(counts.by_cell, cell) - own, at(counts.by_worker, worker) - own
        if scan.repeats is not None:  # The item's earlier labels are counted, and its later not.
            same_cell, same_worker = at(scan.repeats, label)[:, None] * (1 - 2 * own)
            given, total = given + same_cell, total + same_worker
        return odds * (given / total)

    gold, first, last = at(scan.gold, item), at(scan.start, item), at(scan.start, item + 1)
    shares = scan.alpha + scan.learns_shares * (counts.by_class - own)
    if scan.odds is not None:
        shares *= at(scan.odds, item)
    shares = jnp.where((gold == NO_GOLD) | (gold == classes), shares, 0)
    if scan.run is None:
        return lax.fori_loop(first, last, multiply, shares)

    def add_run(number: Array, logs: Array) -> Array:
        begin = first + number * scan.run
        end = jnp.minimum(begin + scan.run, last)
        return logs + jnp.log(lax.fori_loop(begin, end, multiply, jnp.ones_like(logs)))

    logs = lax.fori_loop(np.int32(0), -((first - last) // scan.run), add_run, jnp.log(shares))
    return jnp.exp(logs - logs.max())


def _turned(q: Array, old: Array, phase: Array, key: Array) -> tuple[Array, Array]:
    """The class and phase after a turn of a wheel on which the classes have arcs of length `q`.

    The phase is the place within the class's arc. A turn keeps the distribution, and since the
    phase is kept too, an item goes round its classes instead of jumping at random. Slow drifts, as
    of the class shares, then gain momentum and stop being random walks.
    """
    within, jitter = (open_uniforms(each, ()) for each in (key, ~key))
    place = jnp.where(jnp.arange(len(q)) < old, q, 0).sum() + (phase + within) / TICKS * at(q, old)
    place += TURN + JITTER * (jitter - 0.5)

    def is_past(carry: tuple[Array, Array]) -> Array:
        return (carry[1] >= at(q, carry[0])) & (carry[0] < len(q) - 1)

    def pass_arc(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        return carry[0] + 1, carry[1] - at(q, carry[0])

    new, rest = lax.while_loop(is_past, pass_arc, (jnp.int32(0), place - jnp.floor(place)))
    return new, jnp.fmin(TICKS * rest / at(q, new), TICKS - 1).astype(jnp.int32)


def _move(scan: Scan, counts: Tally, item: Array, old: Array, new: Array) -> Tally:
    classes = jnp.arange(len(scan.alpha))
    change = (classes == new).astype(float) - (classes == old)

    def recount(label: Array, tables: tuple[Array, Array]) -> tuple[Array, Array]:
        cell, worker = at(scan.cell, label), at(scan.worker, label)
        return _add(tables[0], cell, change), _add(tables[1], worker, change)

    first = at(scan.start, item)
    last = jnp.where(new == old, first, at(scan.start, item + 1))  # Most items stay as they are.
    by_cell, by_worker = lax.fori_loop(first, last, recount, counts[:2])
    return Tally(by_cell, by_worker, counts.by_class + change)


def _add(rows: Array, index: Array, row: Array) -> Array:
    # Fused, the read and the write of a large array would keep its loop from being machine code.
    return put(rows, index, lax.optimization_barrier(at(rows, index) + row))
