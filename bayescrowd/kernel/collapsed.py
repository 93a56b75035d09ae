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
import pandas as pd
from jax import Array, lax

from bayescrowd.arrays import Floats, Integers, pad, softmax
from bayescrowd.data.labels import NO_GOLD, Labels
from bayescrowd.data.sample import starts_run
from bayescrowd.kernel.tiled import at, put
from bayescrowd.kernel.tiles import label_cells, round_up
from bayescrowd.kernel.variates import open_uniforms, subkey

DIGITS = 280  # A product of probabilities may fall this many powers of ten without underflow.
TINY = 1e-20  # A floor on `odds`, so that they use up few of those powers of ten.
# A turn is about the golden angle, which repeats least. Without jitter, items would stay in step.
TURN, JITTER = 0.382, 0.02
LEAST_PRIOR = 1e-12  # A smaller concentration would be lost when a count is added to it.
PIECE = 1024  # items
LONGEST_PERIOD = 8  # sweeps
LEAST_TALLY, MOST_PADDED = 2**11, 2**13  # entries
SWAP_ITEMS = 256  # A sweep ends with SWAP_ITEMS // items swaps, so only small crowds have any.


class Tally(NamedTuple):
    """Counts given the items' classes, or the prior's concentrations on the same entries."""

    by_cell: Any  # [cell and then spares, class]
    by_worker: Any  # [worker and then spares, class]
    by_class: Any  # [class]


class Scan(NamedTuple):
    """The labels in item order. Shapes are rounded up, so that a compilation is reused."""

    n_items: Any
    periods: Any  # [piece]: it is visited in one sweep of so many. They rise, and 0 is padding.
    start: Any  # [item + 1]: where each item's labels begin
    gold: Any  # [item]
    cell: Any  # [label]
    worker: Any  # [label]
    diagonal: Any  # [worker, class]: where the right answers are in `by_cell`, when it is flat
    alpha: Any  # [class]
    learns_shares: Any  # 0 if the class shares are held equal, or else 1
    # Each of these is None where it is not needed, and is then not compiled.
    repeats: Any  # [label, 2]: how many earlier labels of the item have this cell, and this worker
    run: Any  # how many labels' probabilities are multiplied before a logarithm is taken
    swaps: Any
    odds: Any  # [item, class]: what is known besides the labels, as a factor on the shares


class Assignment(NamedTuple):
    classes: Any  # [item]
    phases: Any  # [item]: uniform, and independent of all else; see `_turned`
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


def number_cells(labels: Labels) -> Integers:
    """As [worker, label]: each cell's row in a `Tally`. All that never occur share the next row."""
    occurs = np.bincount(label_cells(labels), minlength=labels.n_workers * labels.n_classes) > 0
    return np.where(occurs, occurs.cumsum() - 1, occurs.sum()).reshape(labels.n_workers, -1)


def bucket(size: int, least: int, most: int) -> int:
    """A size that other data will share: `least` times a power of 4, or finer past `most`."""
    while least < size:
        least *= 4
    return least if least <= most else round_up(size)


def visiting_periods(q: Floats) -> Integers:
    """Sweeps between visits to each item, from rough probabilities as [item, class].

    Visits in proportion to an item's standard deviation give the most mixing for their cost. It is
    measured against the items that make up each class's doubt, or rare classes would be neglected.
    Any periods that are fixed beforehand leave the posterior as it is.
    """
    variance = q * (1 - q) + TINY
    usual = np.vecdot(variance.T, variance.T) / variance.sum(0)
    rate = np.sqrt(2 * (variance / usual).max(1)).clip(1 / LONGEST_PERIOD, 1)
    return 2 ** np.log2(1 / rate).astype(np.int32)


def scan_of(
    labels: Labels, periods: Integers, cells: Integers, alpha: Floats | None, beta: Floats
) -> tuple[Scan, Tally]:
    """With β as a `Tally`. The items' `periods` must rise, and `alpha` is None for equal shares."""
    sizes, cell = labels.per_item(), cells.ravel()[label_cells(labels)].astype(np.int32)
    longest_odds = np.log10(labels.n_labels + beta.sum(2).max()) - np.log10(beta.min())
    beta = np.maximum(beta, LEAST_PRIOR)
    # Draws copy these tables, so large ones get little padding.
    least, most = (max(1, entries // labels.n_classes) for entries in (LEAST_TALLY, MOST_PADDED))
    by_cell = np.ones((bucket(min(cells.size, labels.n_labels), least, most) + 1, labels.n_classes))
    by_cell[cells] = beta.transpose(0, 2, 1)
    by_worker = pad(beta.sum(2), bucket(labels.n_workers, -(-least // 4), most) + 1, 1)
    diagonal = cells * labels.n_classes + np.arange(labels.n_classes)
    run = max(1, int(DIGITS / longest_odds))
    swaps = min(SWAP_ITEMS // labels.n_items, labels.n_items // 2)
    n_items = -(-bucket(labels.n_items, 4 * PIECE, 64 * PIECE) // PIECE) * PIECE
    n_labels, repeats = bucket(labels.n_labels, 2**17, 2**19), None
    if not starts_run(labels).all():
        frame = pd.DataFrame({"item": labels.item, "cell": cell, "worker": labels.worker})
        earlier = [frame.groupby(["item", key]).cumcount() for key in ("cell", "worker")]
        repeats = pad(np.stack(earlier, axis=1).astype(np.int32), n_labels)
    scan = Scan(
        n_items=np.int32(labels.n_items),
        periods=pad(periods[::PIECE], n_items // PIECE),
        start=pad(np.r_[0, sizes.cumsum()], n_items + 1).astype(np.int32),
        gold=pad(labels.gold, n_items),
        cell=pad(cell, n_labels),
        worker=pad(labels.worker, n_labels),
        diagonal=pad(diagonal.astype(np.int32), len(by_worker)),
        alpha=np.ones(labels.n_classes) if alpha is None else alpha,
        learns_shares=np.float64(alpha is not None),
        repeats=repeats,
        run=np.int32(run) if sizes.max() > run else None,
        swaps=np.int32(swaps) if swaps else None,
        odds=None if labels.evidence is None else pad(softmax(labels.evidence) + TINY, n_items),
    )
    return scan, Tally(by_cell, by_worker, np.zeros(labels.n_classes))


def tally(labels: Labels, scan: Scan, like: Tally, classes: Integers) -> Tally:
    """The counts for these classes."""
    true = classes[labels.item]

    def count(rows: Any, table: Floats) -> Floats:
        entries = np.asarray(rows)[: labels.n_labels] * np.int64(labels.n_classes) + true
        return np.bincount(entries, minlength=table.size).reshape(table.shape).astype(float)

    by_class = np.bincount(classes, minlength=labels.n_classes).astype(float)
    return Tally(count(scan.cell, like.by_cell), count(scan.worker, like.by_worker), by_class)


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
        turn = TURN + JITTER * (open_uniforms(subkey(key, item), ()) - 0.5)
        new, phase = _turned(q, old, at(state.phases, item), turn)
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


def _turned(q: Array, old: Array, phase: Array, turn: Array) -> tuple[Array, Array]:
    """The class and phase after a turn of a wheel on which the classes have arcs of length `q`.

    The phase is the place within the class's arc. A turn keeps the distribution, and since the
    phase is kept too, an item goes round its classes instead of jumping at random. Slow drifts, as
    of the class shares, then gain momentum and stop being random walks.
    """
    place = jnp.where(jnp.arange(len(q)) < old, q, 0).sum() + phase * at(q, old) + turn

    def is_past(carry: tuple[Array, Array]) -> Array:
        return (carry[1] >= at(q, carry[0])) & (carry[0] < len(q) - 1)

    def pass_arc(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        return carry[0] + 1, carry[1] - at(q, carry[0])

    new, rest = lax.while_loop(is_past, pass_arc, (jnp.int32(0), place - jnp.floor(place)))
    return new, jnp.fmin(rest / at(q, new), 1)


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
